//! Replaces a user's file, so that it is never lost or half written.

use std::fs::{self, Metadata};
use std::io::{self, Write};
use std::path::Path;

use crate::Diagnostic;

/// Puts `new` in place of `old` in one step. A link stays a link, and the file keeps its permissions.
pub fn rewrite(path: &Path, old: &[u8], new: &[u8]) -> Result<(), Diagnostic> {
    replace(path, old, new)
        .map_err(|error| Diagnostic::unplaced(format!("cannot write {}: {error}", path.display())))
}

fn replace(path: &Path, old: &[u8], new: &[u8]) -> io::Result<()> {
    let target = path.canonicalize()?;
    let metadata = target.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.permissions().readonly() {
        return Err(io::Error::other("it is read-only"));
    }
    let mut file = tempfile::NamedTempFile::new_in(target.parent().unwrap_or(&target))?;
    file.write_all(new)?;
    keep_owner(file.as_file(), &metadata);
    file.as_file().set_permissions(metadata.permissions())?;
    file.as_file().sync_all()?;
    if fs::read(&target)? != old {
        return Err(io::Error::other(
            "it has changed since it was read, or is not valid in its encoding",
        ));
    }
    file.persist(&target)?;
    Ok(())
}

/// Only root may give a file away, and others may set only a group that they are in.
#[cfg(unix)]
fn keep_owner(file: &fs::File, old: &Metadata) {
    use std::os::unix::fs::{MetadataExt, fchown};

    let _ = fchown(file, None, Some(old.gid()));
    let _ = fchown(file, Some(old.uid()), None);
}

#[cfg(not(unix))]
fn keep_owner(_: &fs::File, _: &Metadata) {}
