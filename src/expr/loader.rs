//! Reads the data files that specs and stories name, and keeps them to the project.

use std::path::{Path, PathBuf};

use crate::settings::spelling;
use crate::syntax::{Diagnostic, Grid, Overlay, Span};
use crate::value::Value;

/// How `load()` or a `$table` reads a file, and from where.
#[derive(Clone, Debug)]
pub(crate) struct Loader {
    /// Gives a file's data, or says why it cannot.
    pub read: fn(&Path) -> Result<Value<'static>, String>,
    /// Gives the cells of a table's file, or says why it cannot.
    pub read_grid: fn(&Path, &Overlay) -> Result<Grid, String>,
    /// The folders that may be read besides the project's.
    pub allowed: Vec<PathBuf>,
    /// The texts that stand in for the files of tables.
    pub overlay: Overlay,
}

impl Loader {
    /// Reads the file at `path`, which the spec or story at `naming` names, or else a command line.
    pub fn load(&self, path: &Path, naming: Option<&Path>) -> Result<Value<'static>, Diagnostic> {
        let allowed = self.allowed.iter().cloned();
        Self::confine_to(path, Self::folders(naming, allowed))?;
        (self.read)(path).map_err(Diagnostic::unplaced)
    }

    /// Reads the rows of a table from the file `name`, which is written at `place`.
    pub fn load_grid(&self, name: &str, place: &Span) -> Result<Grid, Diagnostic> {
        let source = place.source();
        let read = match source.path().zip(source.beside(name)) {
            Some((naming, path)) => Self::confine(&path, naming, self.allowed.iter().cloned())
                .and_then(|()| {
                    (self.read_grid)(&path, &self.overlay).map_err(Diagnostic::unplaced)
                }),
            None => Err(Diagnostic::unplaced(
                "only a spec that is a file can read rows from beside it",
            )
            .help("put them in a Markdown table below the `$table`")),
        };
        read.map_err(|mut unread| {
            unread.span = Some(place.clone());
            unread.with_code("load")
        })
    }

    /// Refuses a path that lies neither in the project of the file at `naming` nor below an `allowed` folder.
    pub fn confine(
        path: &Path,
        naming: &Path,
        allowed: impl Iterator<Item = PathBuf>,
    ) -> Result<(), Diagnostic> {
        Self::confine_to(path, Self::folders(Some(naming), allowed))
    }

    fn confine_to(
        path: &Path,
        mut folders: impl Iterator<Item = PathBuf>,
    ) -> Result<(), Diagnostic> {
        // The reader says what is wrong with a path that leads nowhere.
        let Ok(real) = path.canonicalize() else {
            return Ok(());
        };
        if !folders.any(|folder| real.starts_with(folder)) {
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
        naming: Option<&Path>,
        allowed: impl Iterator<Item = PathBuf>,
    ) -> impl Iterator<Item = PathBuf> {
        let own = naming.map(|naming| Path::new(".").join(naming).with_file_name(""));
        // The root holds every file, and is no project.
        let above = own
            .as_ref()
            .and_then(|own| own.join("..").canonicalize().ok())
            .filter(|folder| folder.parent().is_some());
        own.into_iter()
            .chain([".".into()])
            .chain(allowed)
            .filter_map(|folder| folder.canonicalize().ok())
            .chain(above)
    }
}
