//! The store: a snapshot, the log since, the actions to deliver, and the actions and events that failed.
//!
//! It is one redb file whose values are in postcard. Every later release must open what is written here, so a
//! change to a stored type needs a new format number and a reader for the old one.

use std::cell::Cell;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Seek, Write};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use redb::{
    Database, DatabaseError, ReadOnlyTable, ReadTransaction, ReadableDatabase, ReadableTable,
    ReadableTableMetadata, StorageError, TableDefinition, TableError, WriteTransaction,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::action::{Headers, HttpAction};
use super::state::{LogEntry, Snapshot};
use crate::events::stream::{FailedSend, SavedMessage};
use crate::settings::spelling;

const FORMAT: u64 = 1;
const FILE: &str = "store.redb";
const LOCK: &str = "lock";
const ADVICE: &str = "put a backup in its place, or move the whole folder away to start empty";
const CACHE_BYTES: usize = 8 << 20;
/// The progress that redb reports when a repair goes back to the commit before the last, and at no other time.
const PROGRESS_OF_ROLLBACK: f64 = 0.3;

const FACTS: TableDefinition<&str, u64> = TableDefinition::new("facts");
const SNAPSHOT: TableDefinition<(), &[u8]> = TableDefinition::new("snapshot");
/// The events that the snapshot holds back, as they were posted. Not every store has this table.
const HELD: TableDefinition<(), &[u8]> = TableDefinition::new("held");
/// A row holds the entries of one commit.
const LOG: TableDefinition<u64, &[u8]> = TableDefinition::new("log");
const OUTBOX: TableDefinition<OutboxKey, &[u8]> = TableDefinition::new("outbox");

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

/// An event, match or row that a rule failed on, or an event that came late. This is part of the stored format.
#[derive(Serialize, Deserialize)]
pub(super) struct FailedEvent {
    /// The event. A match or a row has only the `id` of the event that caused it, which orders its actions.
    pub json: String,
    pub headers: Headers,
    /// What a retry sends, and the errors that the rules had with it.
    pub send: Option<FailedSend>,
    pub errors: Vec<String>,
    /// The errors of patterns, statements and the clock, which see no event twice.
    pub lasting_errors: Vec<String>,
    pub is_late: bool,
    /// When it failed, in epoch milliseconds.
    pub at: i64,
}

impl FailedEvent {
    pub fn new(json: String, headers: Headers, at: i64) -> Self {
        FailedEvent {
            json,
            headers,
            send: None,
            errors: Vec::new(),
            lasting_errors: Vec::new(),
            is_late: false,
            at,
        }
    }

    /// The message, if it is a match or a row.
    pub fn message(&self) -> Option<&SavedMessage> {
        self.send.as_ref()?.message.as_ref()
    }
}

/// A row of a list of failures, which are numbered from 1 and kept until someone deals with them.
pub(super) trait Failure: Serialize + DeserializeOwned {
    const TABLE: TableDefinition<'static, u64, &'static [u8]>;
    /// The fact that holds the last number that was given out.
    const LAST_NUMBER: &'static str;
}

impl Failure for FailedAction {
    const TABLE: TableDefinition<'static, u64, &'static [u8]> = TableDefinition::new("failed");
    const LAST_NUMBER: &'static str = "last failed";
}

impl Failure for FailedEvent {
    const TABLE: TableDefinition<'static, u64, &'static [u8]> =
        TableDefinition::new("failed events");
    const LAST_NUMBER: &'static str = "last failed event";
}

/// What one commit does to a list of failures.
pub(super) struct ListChanges<F> {
    pub added: Vec<F>,
    /// The numbers of the rows to delete.
    pub forgotten: Vec<u64>,
}

impl<F> Default for ListChanges<F> {
    fn default() -> Self {
        ListChanges {
            added: Vec::new(),
            forgotten: Vec::new(),
        }
    }
}

impl<F> ListChanges<F> {
    fn is_empty(&self) -> bool {
        self.added.is_empty() && self.forgotten.is_empty()
    }
}

/// What one commit writes.
#[derive(Default)]
pub(super) struct Changes {
    /// A snapshot takes the place of the log and of `entries`.
    pub snapshot: Option<Snapshot>,
    pub entries: Vec<LogEntry>,
    pub queued: Vec<(OutboxKey, HttpAction)>,
    pub dequeued: Vec<OutboxKey>,
    pub failed_actions: ListChanges<FailedAction>,
    pub failed_events: ListChanges<FailedEvent>,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
            && self.queued.is_empty()
            && self.dequeued.is_empty()
            && self.failed_actions.is_empty()
            && self.failed_events.is_empty()
    }
}

pub(super) struct Store {
    folder: PathBuf,
    /// The database and the lock on its folder. There is none until there is something to write.
    ///
    /// The lock's file repeats the number of commits, which shows if the database has gone back to an earlier one.
    database: Option<(Database, File)>,
    pub sizes: Sizes,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Sizes {
    pub snapshot_bytes: usize,
    pub log_bytes: usize,
    pub pending: u64,
    pub failed_actions: u64,
    pub failed_events: u64,
    commits: u64,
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

    /// Opens the store afresh, if it has been made, and checks every page. Says whether its last commit was lost.
    pub fn open(&mut self) -> Result<bool, StoreError> {
        self.database = None;
        self.sizes = Sizes::default();
        if !self.folder.join(FILE).try_exists()? {
            let commits =
                File::open(self.folder.join(LOCK)).map_or(0, |mut lock| noted_commits(&mut lock));
            if commits > 0 {
                return Err(format!(
                    "{FILE} is gone, though the file `{LOCK}` has counted its commits; {ADVICE}"
                )
                .into());
            }
            return Ok(false);
        }
        let mut lock = self.lock()?;
        let is_rolled_back = Rc::new(Cell::new(false));
        let noted = is_rolled_back.clone();
        let database = Database::builder()
            .set_cache_size(CACHE_BYTES)
            .set_check_integrity_on_open(true)
            .set_repair_callback(move |repair| {
                if repair.progress() == PROGRESS_OF_ROLLBACK {
                    noted.set(true);
                }
            })
            .open(self.folder.join(FILE))
            .map_err(explain)?;
        let facts = database.begin_read()?.open_table(FACTS)?;
        match facts.get("format")?.map(|format| format.value()) {
            Some(FORMAT) => {}
            Some(other) => {
                return Err(
                    format!("it has format {other}, and this release reads only {FORMAT}").into(),
                );
            }
            None => return Err("it has no format number".into()),
        }
        self.sizes.commits = facts.get("commits")?.map_or(0, |count| count.value());
        let is_behind = self.sizes.commits < noted_commits(&mut lock);
        self.database = Some((database, lock));
        self.note_commits();
        Ok(is_rolled_back.get() || is_behind)
    }

    /// Gives the snapshot and the log, if the store has been made.
    pub fn read(&mut self) -> Result<Option<(Snapshot, Vec<LogEntry>)>, StoreError> {
        let Some((database, _)) = &self.database else {
            return Ok(None);
        };
        let reading = database.begin_read()?;
        let mut entries = Vec::new();
        self.sizes.log_bytes = 0;
        for row in reading.open_table(LOG)?.iter()? {
            let (_, bytes) = row?;
            self.sizes.log_bytes += bytes.value().len();
            entries.append(&mut decode(bytes.value())?);
        }
        self.sizes.pending = reading.open_table(OUTBOX)?.len()?;
        self.sizes.failed_actions = reading.open_table(FailedAction::TABLE)?.len()?;
        if let Some(failed) = table_if_made(&reading, FailedEvent::TABLE)? {
            self.sizes.failed_events = failed.len()?;
        }
        let table = reading.open_table(SNAPSHOT)?;
        let bytes = table.get(())?;
        let mut snapshot: Snapshot = decode(bytes.ok_or("it has no snapshot")?.value())?;
        if let Some(held) = table_if_made(&reading, HELD)?
            && let Some(bytes) = held.get(())?
        {
            snapshot.held = decode(bytes.value())?;
        }
        Ok(Some((snapshot, entries)))
    }

    /// The number is not synced and may fail to be written, since one that is too low only costs a warning.
    fn note_commits(&mut self) {
        if let Some((_, lock)) = &mut self.database {
            _ = lock
                .rewind()
                .and_then(|()| lock.write_all(&self.sizes.commits.to_le_bytes()));
        }
    }

    fn lock(&self) -> Result<File, StoreError> {
        let lock = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(self.folder.join(LOCK))?;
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
        self.note_commits();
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

    /// The failures after a number: `most` of them, or fewer that are large.
    pub fn failed_after<F: Failure>(
        &self,
        number: u64,
        most: usize,
    ) -> Result<Vec<(u64, F)>, StoreError> {
        let Some((database, _)) = &self.database else {
            return Ok(Vec::new());
        };
        let Some(table) = table_if_made(&database.begin_read()?, F::TABLE)? else {
            return Ok(Vec::new());
        };
        let mut found = Vec::new();
        let mut size = 0;
        for row in table.range((Bound::Excluded(number), Bound::Unbounded))? {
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

/// The number of commits in the lock's file. The first release left that empty.
fn noted_commits(lock: &mut File) -> u64 {
    let mut count = [0; 8];
    lock.read_exact(&mut count)
        .map_or(0, |()| u64::from_le_bytes(count))
}

fn write(database: &Database, changes: &Changes, mut sizes: Sizes) -> Result<Sizes, StoreError> {
    let writing = database.begin_write()?;
    let is_whole = changes.snapshot.is_some();
    sizes.commits += 1;
    writing
        .open_table(FACTS)?
        .insert("commits", sizes.commits)?;
    if let Some(snapshot) = &changes.snapshot {
        let bytes = postcard::to_stdvec(snapshot)?;
        writing.open_table(FACTS)?.insert("format", FORMAT)?;
        writing.open_table(SNAPSHOT)?.insert((), &bytes[..])?;
        writing
            .open_table(HELD)?
            .insert((), &postcard::to_stdvec(&snapshot.held)?[..])?;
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
    if is_whole || !changes.failed_actions.is_empty() {
        sizes.failed_actions = write_list(&writing, &changes.failed_actions)?;
    }
    if !changes.failed_events.is_empty() {
        sizes.failed_events = write_list(&writing, &changes.failed_events)?;
    }
    writing.commit()?;
    Ok(sizes)
}

/// Gives the list's new length.
fn write_list<F: Failure>(
    writing: &WriteTransaction,
    changes: &ListChanges<F>,
) -> Result<u64, StoreError> {
    let mut list = writing.open_table(F::TABLE)?;
    let mut facts = writing.open_table(FACTS)?;
    for number in &changes.forgotten {
        list.remove(number)?;
    }
    let mut last = facts
        .get(F::LAST_NUMBER)?
        .map_or(0, |number| number.value());
    for failure in &changes.added {
        last += 1;
        list.insert(last, &postcard::to_stdvec(failure)?[..])?;
    }
    facts.insert(F::LAST_NUMBER, last)?;
    Ok(list.len()?)
}

fn table_if_made<K: redb::Key, V: redb::Value>(
    reading: &ReadTransaction,
    table: TableDefinition<K, V>,
) -> Result<Option<ReadOnlyTable<K, V>>, TableError> {
    match reading.open_table(table) {
        Err(TableError::TableDoesNotExist(_)) => Ok(None),
        opened => opened.map(Some),
    }
}

/// Tells damage from the other reasons why a database does not open.
fn explain(error: DatabaseError) -> StoreError {
    let is_damage = match &error {
        DatabaseError::Storage(StorageError::Io(error)) => {
            matches!(
                error.kind(),
                io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof
            )
        }
        DatabaseError::Storage(StorageError::Corrupted(_)) | DatabaseError::UpgradeRequired(_) => {
            true
        }
        _ => false,
    };
    if !is_damage {
        return error.into();
    }
    format!("{FILE} is damaged ({error}); {ADVICE}").into()
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, StoreError> {
    postcard::from_bytes(bytes).map_err(|_| format!("{FILE} is damaged").into())
}
