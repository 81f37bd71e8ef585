//! Reads the data files that specs and stories name, and keeps them to the project.

use std::path::{Path, PathBuf};

use crate::settings::spelling;
use crate::syntax::Diagnostic;
use crate::value::Value;

/// How `load()` reads a file, and from where.
#[derive(Clone, Debug)]
pub(crate) struct Loader {
    /// Gives a file's data, or says why it cannot.
    pub read: fn(&Path) -> Result<Value<'static>, String>,
    /// The folders that may be read besides the project's.
    pub allowed: Vec<PathBuf>,
}

impl Loader {
    /// Reads the file at `path`, which the spec or story at `naming` names.
    pub fn load(&self, path: &Path, naming: &Path) -> Result<Value<'static>, Diagnostic> {
        Self::confine(path, naming, self.allowed.iter().cloned())?;
        (self.read)(path).map_err(Diagnostic::unplaced)
    }

    /// Refuses a path that lies neither in the project of the file at `naming` nor below an `allowed` folder.
    pub fn confine(
        path: &Path,
        naming: &Path,
        allowed: impl Iterator<Item = PathBuf>,
    ) -> Result<(), Diagnostic> {
        // The reader says what is wrong with a path that leads nowhere.
        let Ok(real) = path.canonicalize() else {
            return Ok(());
        };
        if !Self::folders(naming, allowed).any(|folder| real.starts_with(folder)) {
            let mistake =
                Diagnostic::unplaced(format!("{} leads outside the project", path.display()));
            let advice = spelling("allow_read").map_or_else(String::new, |flag| {
                format!(", or name its folder with {flag}")
            });
            return Err(mistake.help(format!("move the file below the working directory{advice}")));
        }
        // A pipe or a device may never end.
        if !real.is_file() && !real.is_dir() {
            return Err(Diagnostic::unplaced(format!(
                "{} is not a regular file",
                path.display()
            )));
        }
        Ok(())
    }

    /// The folders below which the file at `naming` may read, with their symbolic links followed.
    fn folders(
        naming: &Path,
        allowed: impl Iterator<Item = PathBuf>,
    ) -> impl Iterator<Item = PathBuf> {
        let own = Path::new(".").join(naming).with_file_name("");
        // The root holds every file, and is no project.
        let above = own
            .join("..")
            .canonicalize()
            .ok()
            .filter(|folder| folder.parent().is_some());
        [own, ".".into()]
            .into_iter()
            .chain(allowed)
            .filter_map(|folder| folder.canonicalize().ok())
            .chain(above)
    }
}
