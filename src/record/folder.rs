//! The folder that `split` writes: a file for each value, with a safe name of its own.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use same_file::Handle;
use unicode_normalization::UnicodeNormalization;

use super::groups::Groups;
use crate::input::{Heading, Input};
use crate::settings::spelling;

/// A file is written once it holds this much, and all of them once they do together.
/// No file stays open, so there may be any number.
const FILE_BYTES: usize = 32 << 10;
const ALL_FILES_BYTES: usize = 16 << 20;

/// Leaves room for a count and an extension in the 255 bytes that file systems allow.
const LONGEST_NAME: usize = 100;

const GAP: &str = "_gap";
const NULL: &str = "_null";
const EMPTY: &str = "_empty";

/// Records that are bound for one file.
#[derive(Debug, Default)]
pub struct SplitRecords {
    /// The records, each with its newline.
    pub bytes: Vec<u8>,
    /// How many they are.
    pub records: u64,
}

/// One file of a [`Folder`].
#[derive(Debug)]
pub struct SplitFile {
    /// Where it lies.
    pub path: PathBuf,
    /// Its value as JSON, where the name alone does not tell it.
    pub value: Option<String>,
    /// The records in it.
    pub records: u64,
    unwritten: Vec<u8>,
}

/// A folder with a file for each value.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    force: bool,
    files: HashMap<Box<str>, SplitFile>,
    /// How often each name has been given out, as a file system that ignores case sees it.
    names: HashMap<String, usize>,
    /// The names of the inputs that lie in the folder, seen the same way.
    inputs: Vec<String>,
    unwritten: usize,
}

impl Folder {
    /// Makes the folder. One that is not empty is refused, unless `force` lets its own files take the place of files
    /// of the same name. None ever takes the place of one of `inputs`.
    pub fn create(path: &Path, force: bool, inputs: &[Input]) -> io::Result<Self> {
        let folder = fs::create_dir_all(path)
            .and_then(|()| path.canonicalize())
            .map_err(at(path))?;
        if !force && fs::read_dir(path).map_err(at(path))?.next().is_some() {
            let advice = spelling("force")
                .map(|force| format!("; `{force}` replaces its slot files"))
                .unwrap_or_default();
            return Err(at(path)(io::Error::other(format!(
                "the folder is not empty{advice}"
            ))));
        }
        let name_within = |input: &Input| {
            let file = match input {
                Input::File(file) => file.canonicalize().ok()?,
                Input::Stdin => stdin_within(&folder)?,
            };
            Some(fold(&file.strip_prefix(&folder).ok()?.to_string_lossy()))
        };
        let devices = ["com", "lpt"]
            .into_iter()
            .flat_map(|port| (0..10).map(move |number| format!("{port}{number}")));
        let reserved = [GAP, NULL, EMPTY, "con", "prn", "aux", "nul"]
            .map(String::from)
            .into_iter()
            .chain(devices);
        let names = reserved.map(|name| (name, 1)).collect();
        let inputs = inputs.iter().filter_map(name_within).collect();
        Ok(Folder {
            path: path.into(),
            force,
            files: HashMap::default(),
            names,
            inputs,
            unwritten: 0,
        })
    }

    /// Appends records to the files of their values. `heading` says how a new file is named and starts.
    pub fn append(&mut self, parts: Groups<SplitRecords>, heading: &Heading) -> io::Result<()> {
        for (key, part) in parts.into_keyed() {
            if !self.files.contains_key(&key) {
                let file = self.add_file(&key, heading)?;
                self.files.insert(key.clone(), file);
            }
            let Some(file) = self.files.get_mut(&key) else {
                continue;
            };
            file.records += part.records;
            self.unwritten += part.bytes.len();
            if file.unwritten.is_empty() {
                file.unwritten = part.bytes;
            } else {
                file.unwritten.extend(part.bytes);
            }
            if file.unwritten.len() >= FILE_BYTES {
                self.unwritten -= file.write()?;
            }
        }
        if self.unwritten >= ALL_FILES_BYTES {
            self.flush()
        } else {
            Ok(())
        }
    }

    /// Writes all that is held back. It must be called at the end.
    pub fn flush(&mut self) -> io::Result<()> {
        self.unwritten = 0;
        self.files
            .values_mut()
            .filter(|file| !file.unwritten.is_empty())
            .try_for_each(|file| file.write().map(drop))
    }

    /// The files, in no order.
    pub fn files(&self) -> impl ExactSizeIterator<Item = &SplitFile> {
        self.files.values()
    }

    /// The files of the same extension that were there before, and are neither written now nor an input.
    pub fn leftovers(&self, heading: &Heading) -> io::Result<Vec<PathBuf>> {
        let files: foldhash::HashSet<_> = self.files().map(|file| &file.path).collect();
        let is_input = |path: &Path| {
            path.file_name()
                .is_some_and(|name| self.inputs.contains(&fold(&name.to_string_lossy())))
        };
        let mut paths: Vec<_> = fs::read_dir(&self.path)?
            .map(|entry| Ok(entry?.path()))
            .collect::<io::Result<_>>()?;
        paths.retain(|path| {
            path.extension() == Some(heading.extension.as_ref())
                && !files.contains(path)
                && !is_input(path)
        });
        paths.sort();
        Ok(paths)
    }

    /// The next name for `stem` that is not an input's, and how often the stem has then been given out.
    fn free_name(&mut self, stem: &str, heading: &Heading) -> (String, usize) {
        loop {
            let count = *self
                .names
                .entry(fold(stem))
                .and_modify(|count| *count += 1)
                .or_insert(1);
            let mark = if count > 1 {
                format!("~{count}")
            } else {
                String::new()
            };
            let name = format!("{stem}{mark}.{}", heading.extension);
            if !self.inputs.contains(&fold(&name)) {
                return (name, count);
            }
        }
    }

    fn add_file(&mut self, key: &str, heading: &Heading) -> io::Result<SplitFile> {
        let (stem, is_special) = match key {
            "" => (GAP.into(), true),
            "null" => (NULL.into(), true),
            "\"\"" => (EMPTY.into(), true),
            json => (safe_name(&super::groups::spelt(json).to_text()), false),
        };
        let special = format!("{stem}.{}", heading.extension);
        let (name, count) = if is_special && !self.inputs.contains(&fold(&special)) {
            (special, 1)
        } else {
            self.free_name(&stem, heading)
        };
        let path = self.path.join(name);
        // A new file, and never the old one emptied, since that could be a link to somewhere else.
        if self.force && path.symlink_metadata().is_ok() {
            fs::remove_file(&path).map_err(at(&path))?;
        }
        File::create_new(&path)
            .and_then(|mut file| file.write_all(heading.header().as_bytes()))
            .map_err(at(&path))?;
        let is_name_enough = count == 1 && stem.len() < LONGEST_NAME;
        let value = if is_name_enough {
            None
        } else {
            Some(crate::value::printable(key).into_owned())
        };
        Ok(SplitFile {
            path,
            value,
            records: 0,
            unwritten: Vec::new(),
        })
    }
}

impl SplitFile {
    fn write(&mut self) -> io::Result<usize> {
        let bytes = std::mem::take(&mut self.unwritten);
        File::options()
            .append(true)
            .open(&self.path)
            .and_then(|mut file| file.write_all(&bytes))
            .map_err(at(&self.path))?;
        Ok(bytes.len())
    }
}

/// Keeps letters, digits and harmless marks, and writes the rest as in a URL.
fn safe_name(text: &str) -> String {
    let mut name = String::new();
    for c in text.chars() {
        if name.len() >= LONGEST_NAME {
            break;
        }
        if c.is_alphanumeric() || "-_+@=,".contains(c) || (". ".contains(c) && !name.is_empty()) {
            name.push(c);
        } else {
            name.extend(
                c.encode_utf8(&mut [0; 4])
                    .bytes()
                    .map(percent_encoding::percent_encode_byte),
            );
        }
    }
    name
}

/// What is left of a name on a file system that ignores case and how accents are composed.
fn fold(name: &str) -> String {
    caseless::default_case_fold_str(&name.nfd().collect::<String>().to_uppercase())
        .nfd()
        .collect()
}

/// Names the file in an error.
fn at(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| {
        io::Error::new(
            error.kind(),
            format!(
                "{}: {error}",
                crate::value::printable(&path.to_string_lossy())
            ),
        )
    }
}

/// The file in `folder` that stdin was redirected from.
fn stdin_within(folder: &Path) -> Option<PathBuf> {
    let stdin = Handle::stdin().ok()?;
    let mut files = fs::read_dir(folder)
        .ok()?
        .flatten()
        .map(|entry| entry.path());
    files.find(|file| file.is_file() && Handle::from_path(file).is_ok_and(|file| file == stdin))
}
