//! The store: a snapshot, the log since, the actions to deliver and those that were refused.
//!
//! It is one redb file whose values are in postcard. Every later release must open what is written here, so a
//! change to a stored type needs a new format number and a reader for the old one.

use std::fs::{self, DirBuilder, File};
use std::ops::Bound;
use std::path::{Path, PathBuf};

use redb::{Database, ReadableDatabase, ReadableTable, ReadableTableMetadata, TableDefinition};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::action::HttpAction;
use super::state::{LogEntry, Snapshot};
use crate::settings::spelling;

const FORMAT: u64 = 1;
const FILE: &str = "store.redb";
const CACHE_BYTES: usize = 8 << 20;

const FACTS: TableDefinition<&str, u64> = TableDefinition::new("facts");
const SNAPSHOT: TableDefinition<(), &[u8]> = TableDefinition::new("snapshot");
/// A row holds the entries of one commit.
const LOG: TableDefinition<u64, &[u8]> = TableDefinition::new("log");
const OUTBOX: TableDefinition<OutboxKey, &[u8]> = TableDefinition::new("outbox");
const FAILED: TableDefinition<u64, &[u8]> = TableDefinition::new("failed");

/// An action's place in the outbox, which is in the order of delivery.
pub(super) type OutboxKey = u128;

pub(super) type StoreError = Box<dyn std::error::Error + Send + Sync>;

/// An action that was refused for good. This is part of the stored format.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct FailedAction {
    pub action: HttpAction,
    pub cause: String,
    /// When it was refused, in epoch milliseconds.
    pub at: i64,
}

/// What one commit writes.
#[derive(Default)]
pub(super) struct Changes {
    /// A snapshot takes the place of the log and of `entries`.
    pub snapshot: Option<Snapshot>,
    pub entries: Vec<LogEntry>,
    pub queued: Vec<(OutboxKey, HttpAction)>,
    pub dequeued: Vec<OutboxKey>,
    pub failed: Vec<FailedAction>,
    /// The numbers of the failed actions to delete.
    pub forgotten: Vec<u64>,
}

pub(super) struct Store {
    folder: PathBuf,
    /// The database and the lock on its folder. There is none until there is something to write.
    database: Option<(Database, File)>,
    pub sizes: Sizes,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Sizes {
    pub snapshot_bytes: usize,
    pub log_bytes: usize,
    pub pending: u64,
    pub failed: u64,
}

impl Store {
    pub fn new(folder: &Path) -> Self {
        Store {
            folder: folder.into(),
            database: None,
            sizes: Sizes::default(),
        }
    }

    pub fn exists(&self) -> bool {
        self.database.is_some()
    }

    /// Opens the store afresh, if it has been made, and gives the snapshot and the log.
    pub fn open(&mut self) -> Result<Option<(Snapshot, Vec<LogEntry>)>, StoreError> {
        self.database = None;
        self.sizes = Sizes::default();
        if !self.folder.join(FILE).try_exists()? {
            return Ok(None);
        }
        let lock = self.lock()?;
        let database = Database::builder()
            .set_cache_size(CACHE_BYTES)
            .open(self.folder.join(FILE))?;
        let reading = database.begin_read()?;
        match reading
            .open_table(FACTS)?
            .get("format")?
            .map(|format| format.value())
        {
            Some(FORMAT) => {}
            Some(other) => {
                return Err(
                    format!("it has format {other}, and this release reads only {FORMAT}").into(),
                );
            }
            None => return Err("it has no format number".into()),
        }
        let mut entries = Vec::new();
        for row in reading.open_table(LOG)?.iter()? {
            let (_, bytes) = row?;
            self.sizes.log_bytes += bytes.value().len();
            entries.append(&mut decode(bytes.value())?);
        }
        self.sizes.pending = reading.open_table(OUTBOX)?.len()?;
        self.sizes.failed = reading.open_table(FAILED)?.len()?;
        let snapshot = reading
            .open_table(SNAPSHOT)?
            .get(())?
            .map(|bytes| decode(bytes.value()))
            .transpose()?;
        self.database = Some((database, lock));
        Ok(Some((snapshot.ok_or("it has no snapshot")?, entries)))
    }

    fn lock(&self) -> Result<File, StoreError> {
        let lock = File::create(self.folder.join("lock"))?;
        match lock.try_lock() {
            Err(fs::TryLockError::WouldBlock) => {
                let advice = spelling("data").map(|data| format!("; give each its own {data}"));
                Err(format!("another process has it open{}", advice.unwrap_or_default()).into())
            }
            locked => Ok(locked.map(|()| lock)?),
        }
    }

    /// Returns once the changes are on the disk. The first commit must have a snapshot.
    pub fn commit(&mut self, changes: &Changes) -> Result<(), StoreError> {
        match &self.database {
            Some((database, _)) => self.sizes = write(database, changes, self.sizes)?,
            None => self.create(changes)?,
        }
        Ok(())
    }

    /// The file gets its name only when it is whole, so that a crash cannot leave half a store.
    fn create(&mut self, changes: &Changes) -> Result<(), StoreError> {
        let mut folder = DirBuilder::new();
        // The folder holds users' events.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        folder.recursive(true).create(&self.folder)?;
        let lock = self.lock()?;
        let path = self.folder.join(FILE);
        let unfinished = self.folder.join("unfinished.redb");
        if path.try_exists()? {
            return Err("another process has made it meanwhile".into());
        }
        let mut file = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
        file.write(true)
            .create(true)
            .truncate(true)
            .open(&unfinished)?;
        let database = Database::builder()
            .set_cache_size(CACHE_BYTES)
            .create(&unfinished)?;
        self.sizes = write(&database, changes, self.sizes)?;
        fs::rename(unfinished, path)?;
        #[cfg(unix)]
        for folder in self.folder.canonicalize()?.ancestors().take(2) {
            File::open(folder)?.sync_all()?;
        }
        self.database = Some((database, lock));
        Ok(())
    }

    pub fn last_key(&self) -> Result<Option<OutboxKey>, StoreError> {
        let Some((database, _)) = &self.database else {
            return Ok(None);
        };
        Ok(database
            .begin_read()?
            .open_table(OUTBOX)?
            .last()?
            .map(|(key, _)| key.value()))
    }

    /// Visits the actions after a key in order, while `visit` asks for more.
    pub fn pending_after(
        &self,
        key: OutboxKey,
        mut visit: impl FnMut(OutboxKey, HttpAction) -> bool,
    ) -> Result<(), StoreError> {
        let Some((database, _)) = &self.database else {
            return Ok(());
        };
        for row in database
            .begin_read()?
            .open_table(OUTBOX)?
            .range((Bound::Excluded(key), Bound::Unbounded))?
        {
            let (key, bytes) = row?;
            if !visit(key.value(), decode(bytes.value())?) {
                break;
            }
        }
        Ok(())
    }

    /// The failed actions after a number: `most` of them, or fewer that are large.
    pub fn failed_after(
        &self,
        number: u64,
        most: usize,
    ) -> Result<Vec<(u64, FailedAction)>, StoreError> {
        let Some((database, _)) = &self.database else {
            return Ok(Vec::new());
        };
        let mut found = Vec::new();
        let mut size = 0;
        for row in database
            .begin_read()?
            .open_table(FAILED)?
            .range((Bound::Excluded(number), Bound::Unbounded))?
        {
            let (number, bytes) = row?;
            found.push((number.value(), decode(bytes.value())?));
            size += bytes.value().len();
            if found.len() == most || size > CACHE_BYTES {
                break;
            }
        }
        Ok(found)
    }
}

fn write(database: &Database, changes: &Changes, mut sizes: Sizes) -> Result<Sizes, StoreError> {
    let writing = database.begin_write()?;
    let is_whole = changes.snapshot.is_some();
    if let Some(snapshot) = &changes.snapshot {
        let bytes = postcard::to_stdvec(snapshot)?;
        writing.open_table(FACTS)?.insert("format", FORMAT)?;
        writing.open_table(SNAPSHOT)?.insert((), &bytes[..])?;
        writing.delete_table(LOG)?;
        writing.open_table(LOG)?;
        sizes.snapshot_bytes = bytes.len();
        sizes.log_bytes = 0;
    } else if !changes.entries.is_empty() {
        let mut log = writing.open_table(LOG)?;
        let bytes = postcard::to_stdvec(&changes.entries)?;
        log.insert(log.len()?, &bytes[..])?;
        sizes.log_bytes += bytes.len();
    }
    if is_whole || !changes.queued.is_empty() || !changes.dequeued.is_empty() {
        let mut outbox = writing.open_table(OUTBOX)?;
        for key in &changes.dequeued {
            outbox.remove(key)?;
        }
        for (key, action) in &changes.queued {
            outbox.insert(key, &postcard::to_stdvec(action)?[..])?;
        }
        sizes.pending = outbox.len()?;
    }
    if is_whole || !changes.failed.is_empty() || !changes.forgotten.is_empty() {
        let mut failed = writing.open_table(FAILED)?;
        let mut facts = writing.open_table(FACTS)?;
        for number in &changes.forgotten {
            failed.remove(number)?;
        }
        let mut last = facts.get("last failed")?.map_or(0, |number| number.value());
        for refused in &changes.failed {
            last += 1;
            failed.insert(last, &postcard::to_stdvec(refused)?[..])?;
        }
        facts.insert("last failed", last)?;
        sizes.failed = failed.len()?;
    }
    writing.commit()?;
    Ok(sizes)
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, StoreError> {
    postcard::from_bytes(bytes).map_err(|_| "it is damaged".into())
}
