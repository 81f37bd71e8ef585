//! Takes an audit through its files, on all cores and with the results in order.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::HashSet;
use itertools::Itertools;
use jiff::Timestamp;
use rayon::ThreadPoolBuilder;
use rayon::iter::{IntoParallelRefIterator, ParallelIterator};

use super::file::{SharedAudit, audit_file};
use super::folder::files_below;
use super::source::AuditedInput;
use super::tally::Tally;
use super::{AuditResults, Auditor};
use crate::expr::STACK_GROWTH;
use crate::input::{Input, ReadError, Reader};
use crate::record::scope::Scope;
use crate::spec::from_working_folder;
use crate::spec::{Policies, ValReading};
use crate::syntax::{Diagnostic, Diagnostics};

/// The files whose tallies are held at once, before they are added up.
const FILES_AT_ONCE: usize = 1024;

/// Compiled policies, and how to read what is held against them. It can run any number of times.
#[derive(Clone, Debug)]
pub struct Audit {
    policies: Arc<Policies>,
    now: Option<Timestamp>,
    reader: Reader,
    is_strict: bool,
    progress: Arc<AuditProgress>,
}

/// How far an audit has come, for another thread to watch.
#[derive(Debug, Default)]
pub struct AuditProgress {
    done: AtomicU64,
    total: AtomicU64,
}

impl AuditProgress {
    /// How many files are done, and how many have been found.
    pub fn files(&self) -> (u64, u64) {
        let count = |count: &AtomicU64| count.load(Ordering::Relaxed);
        (count(&self.done), count(&self.total))
    }
}

/// A file to audit, or why there is none.
struct AuditTask {
    input: Result<AuditedInput, ReadError>,
    /// A file that was found in a folder has the format of its name, whatever the reader's is.
    is_named: bool,
}

impl Audit {
    /// Compiles the policies and waivers of the specs that `scope` has imported. To have no policy is a mistake.
    pub fn new(scope: &Scope) -> Result<Self, Diagnostics> {
        let items = scope.specs.iter().flat_map(|spec| &spec.items);
        let now = scope.now.unwrap_or_else(Timestamp::now);
        let policies = Policies::compile(items, &scope.definitions, now, ValReading::Constant)?;
        if policies.all.is_empty() {
            return Err(Diagnostic::unplaced("the specs have no `$policy`").into());
        }
        Ok(Audit {
            policies: Arc::new(policies),
            now: scope.now,
            reader: Reader::default(),
            is_strict: false,
            progress: Arc::default(),
        })
    }

    /// Sets how the files are read, and on how many threads.
    pub fn reader(self, reader: Reader) -> Self {
        Audit { reader, ..self }
    }

    /// Lets the findings of `<warn>` policies fail the audit too.
    pub fn strict(self, is_strict: bool) -> Self {
        Audit { is_strict, ..self }
    }

    /// Counts the files in `progress`.
    pub fn progress(self, progress: Arc<AuditProgress>) -> Self {
        Audit { progress, ..self }
    }

    /// Audits files, and the files below folders. `-` is standard input.
    pub fn run(&self, paths: &[impl AsRef<Path>]) -> AuditResults {
        let mut tasks = Vec::new();
        // A file that is named and also lies in a named folder is audited once.
        let mut known = HashSet::default();
        let mut is_new = |path: &PathBuf| paths.len() == 1 || known.insert(path.clone());
        for path in paths.iter().map(AsRef::as_ref) {
            if path != "-" && path.is_dir() {
                let files = files_below(path).into_iter().filter_ok(&mut is_new);
                tasks.extend(files.map(|file| AuditTask {
                    input: file.map(AuditedInput::File),
                    is_named: false,
                }));
                continue;
            }
            let input = match Input::from(path) {
                Input::File(path) => Input::File(from_working_folder(&path)),
                stdin => stdin,
            };
            if is_new(&from_working_folder(path)) {
                tasks.push(AuditTask {
                    input: Ok(AuditedInput::new(input)),
                    is_named: true,
                });
            }
        }
        self.run_tasks(&tasks)
    }

    /// Audits bytes in memory. Findings use `name`, and its extension tells the format as a file's does.
    pub fn run_bytes(&self, name: &str, bytes: impl Into<Vec<u8>>) -> AuditResults {
        self.run_tasks(&[AuditTask {
            input: Ok(AuditedInput::Bytes(name.into(), bytes.into().into())),
            is_named: true,
        }])
    }

    fn run_tasks(&self, tasks: &[AuditTask]) -> AuditResults {
        let shared = Arc::new(SharedAudit {
            auditor: Auditor::new(&self.policies),
            policies: self.policies.clone(),
            now: self.now.unwrap_or_else(Timestamp::now),
        });
        let threads = self.reader.thread_count();
        // A few files share the threads among their blocks, and many have one each.
        let pool = if threads > 1 && tasks.len() > threads {
            let builder = ThreadPoolBuilder::new().num_threads(threads);
            builder.stack_size(STACK_GROWTH).build().ok()
        } else {
            None
        };
        let reader = match pool {
            Some(_) => self.reader.clone().threads(1),
            None => self.reader.clone(),
        };
        let by_name = reader.clone().format(None);
        let AuditProgress { done, total } = &*self.progress;
        total.fetch_add(tasks.len() as u64, Ordering::Relaxed);
        let audit = |task: &AuditTask| {
            let tally = match &task.input {
                Ok(input) => audit_file(
                    input,
                    &shared,
                    if task.is_named { &reader } else { &by_name },
                ),
                Err(error) => Tally::unreadable(error.clone()),
            };
            done.fetch_add(1, Ordering::Relaxed);
            tally
        };
        let mut tally = Tally::default();
        for tasks in tasks.chunks(FILES_AT_ONCE) {
            let tallies: Vec<_> = match &pool {
                Some(pool) => pool.install(|| tasks.par_iter().map(audit).collect()),
                None => crate::stack::grow(STACK_GROWTH, || tasks.iter().map(audit).collect()),
            };
            for next in tallies {
                tally.add(next);
            }
        }
        tally.into_results(&shared, self.is_strict)
    }
}
