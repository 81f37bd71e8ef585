//! Finds the files to read in a folder. Whatever it leaves out, it names.

use std::cmp::Ordering;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use itertools::Itertools;
use walkdir::{DirEntry, WalkDir};

use crate::input::is_named_packed;

/// The names of files that describe a folder.
const DESCRIPTIONS: &[&str] = &["readme", "readme.txt", "license", "license.txt"];

/// The extensions of documents, pictures and checksums. Any other file is read, since an error is better than a
/// wrong count.
const OTHER_EXTENSIONS: &[&str] = &[
    "md", "rst", "html", "pdf", "png", "jpg", "jpeg", "gif", "svg", "webp", "ico", "crc", "md5",
    "sha1", "sha256",
];

/// What a folder holds.
#[derive(Default)]
pub struct FolderFiles {
    /// The files to read, in the order of their names.
    pub files: Vec<PathBuf>,
    pub left_out: Vec<(LeftOut, PathBuf)>,
    /// What could not be looked into.
    pub errors: Vec<String>,
}

/// Why something in a folder is not read.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum LeftOut {
    Hidden,
    NotData,
    /// Opening a pipe waits for a writer, which may never come.
    NotRegular,
    Repeated,
    Output,
}

impl LeftOut {
    pub fn cause(self) -> &'static str {
        match self {
            LeftOut::Hidden => "is hidden",
            LeftOut::NotData => "is no data by its name",
            LeftOut::NotRegular => "is not a regular file",
            LeftOut::Repeated => "is read under another name",
            LeftOut::Output => "this command writes",
        }
    }
}

impl FolderFiles {
    /// Walks a folder, and follows links.
    pub fn of(folder: &Path) -> Self {
        let mut found = FolderFiles::default();
        let mut linked_folders = HashSet::default();
        let mut has_links = false;
        let mut walk = WalkDir::new(folder)
            .follow_links(true)
            .min_depth(1)
            .sort_by(|a, b| by_name(a.file_name(), b.file_name()))
            .into_iter();
        while let Some(entry) = walk.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    found.add_error(folder, &error);
                    continue;
                }
            };
            let is_folder = entry.file_type().is_dir();
            has_links |= entry.path_is_symlink();
            // Links can lead to one folder in more ways than there is time to go.
            let is_repeated = is_folder
                && entry.path_is_symlink()
                && !linked_folders.insert(real_path(entry.path()));
            let cause = if is_repeated {
                Some(LeftOut::Repeated)
            } else {
                why_left_out(&entry)
            };
            match cause {
                Some(cause) => found.left_out.push((cause, entry.into_path())),
                None if is_folder => {}
                None => found.files.push(entry.into_path()),
            }
            if is_folder && cause.is_some() {
                walk.skip_current_dir();
            }
        }
        if has_links {
            found.leave_out_repeats(folder);
        }
        found
    }

    /// Moves the files for which `holds` does to those that are left out.
    pub fn leave_out(&mut self, cause: LeftOut, mut holds: impl FnMut(&Path) -> bool) {
        let files = self.files.extract_if(.., |file| holds(file));
        self.left_out.extend(files.map(|file| (cause, file)));
    }

    /// A file, and a packed one of the same name. They probably hold the same records, though only reading could tell.
    pub fn packed_twins(&self) -> Option<(PathBuf, &PathBuf)> {
        let names: HashSet<_> = self.files.iter().collect();
        let packed = self.files.iter();
        packed
            .filter(|file| is_named_packed(&file.to_string_lossy()))
            .map(|file| (file.with_extension(""), file))
            .find(|(plain, _)| names.contains(plain))
    }

    fn add_error(&mut self, folder: &Path, error: &walkdir::Error) {
        let path = error.path().unwrap_or(folder);
        match error.io_error() {
            // The link leads to a folder above it.
            None => self.left_out.push((LeftOut::Repeated, path.into())),
            Some(_) if path != folder && path.file_name().is_some_and(is_hidden) => {
                self.left_out.push((LeftOut::Hidden, path.into()));
            }
            Some(cause) => self.errors.push(format!("{}: {cause}", path.display())),
        }
    }

    /// A file that a link such as `current` leads to is read once, and under its own name if the folder has that.
    fn leave_out_repeats(&mut self, folder: &Path) {
        let real_folder = real_path(folder);
        let unlinked = |file: &Path| real_folder.join(file.strip_prefix(folder).unwrap_or(file));
        let own_names: HashSet<_> = self.files.iter().map(|file| unlinked(file)).collect();
        let mut linked = HashSet::default();
        self.leave_out(LeftOut::Repeated, |file| {
            let real = real_path(file);
            real != unlinked(file) && (own_names.contains(&real) || !linked.insert(real))
        });
    }
}

fn why_left_out(entry: &DirEntry) -> Option<LeftOut> {
    let is_among = |part: Option<&OsStr>, names: &[&str]| {
        part.is_some_and(|part| names.iter().any(|name| part.eq_ignore_ascii_case(name)))
    };
    let path = entry.path();
    if is_hidden(entry.file_name()) {
        Some(LeftOut::Hidden)
    } else if entry.file_type().is_dir() {
        None
    } else if !entry.file_type().is_file() {
        Some(LeftOut::NotRegular)
    } else if is_among(path.extension(), OTHER_EXTENSIONS)
        || is_among(path.file_name(), DESCRIPTIONS)
    {
        Some(LeftOut::NotData)
    } else {
        None
    }
}

fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

/// The path with no links in it, or as it is if that cannot be found.
pub fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

/// The order of names, in which a run of digits counts as its number, so that `app.log.2` is before `app.log.10`.
fn by_name(a: &OsStr, b: &OsStr) -> Ordering {
    /// A run of digits sorts among other bytes as `0` does, and then by its length and its digits.
    fn parts(name: &OsStr) -> impl Iterator<Item = (u8, usize, &[u8])> {
        let runs = name
            .as_encoded_bytes()
            .chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
        runs.map(|run| {
            if !run[0].is_ascii_digit() {
                return (run[0], 0, run);
            }
            let zeros = run.iter().take_while(|&&digit| digit == b'0').count();
            (b'0', run.len() - zeros, &run[zeros..])
        })
    }
    parts(a).cmp(parts(b)).then_with(|| a.cmp(b))
}

/// A line for each cause, which names the first few files.
pub fn describe_left_out(left_out: &[(LeftOut, PathBuf)]) -> Vec<String> {
    const NAMED: usize = 3;
    let by_cause = left_out.iter().into_group_map_by(|(cause, _)| *cause);
    let describe = |(cause, files): (LeftOut, Vec<&(LeftOut, PathBuf)>)| {
        let names = files.iter().map(|(_, file)| file.display());
        let names = names.take(NAMED).join(", ");
        let more = match files.len().saturating_sub(NAMED) {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        format!("what {} is left out: {names}{more}", cause.cause())
    };
    let in_order = by_cause.into_iter().sorted_by_key(|(cause, _)| *cause);
    in_order.map(describe).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_in_names_are_in_the_order_of_their_values() {
        let names = [
            "B",
            "a-9",
            "a.log",
            "a.log.01",
            "a.log.1",
            "a.log.2.gz",
            "a.log.10",
            "a.log.99999999999999999999999",
            "a.log.x",
            "a9",
        ];
        for [a, b] in names.iter().array_combinations() {
            assert_eq!(by_name(a.as_ref(), b.as_ref()), Ordering::Less, "{a} {b}");
        }
    }
}
