//! `verdict init`. The files that it writes lie beside this one.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::{CommandError, Console, ExitStatus, allow_closed_pipe};
use crate::spec::{NO_DOCUMENTS, repository};
use crate::{Diagnostic, printable};

const EXAMPLES: &str = "\
Examples:
  verdict init
  verdict init pricing

Exit status: 0 if the files were written, 2 if one is there already or cannot be written.";

const WORKFLOW: &str = ".github/workflows/verdict.yml";

const FILES: [(&str, &str); 4] = [
    ("specs/shipping.spec", include_str!("shipping.spec")),
    ("stories/shipping.story", include_str!("shipping.story")),
    ("data/orders.csv", include_str!("orders.csv")),
    (WORKFLOW, include_str!("workflow.yml")),
];

const NEXT: &str = "  verdict test     # runs the story
  verdict check    # looks for holes in the table
  verdict stream -s specs --send order.price data/orders.csv    # prices each order
";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct InitArgs {
    /// The folder, which is made if need be [default: the working folder]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
}

pub fn run(args: InitArgs, console: &Console) -> Result<ExitStatus, CommandError> {
    let folder = args.folder.unwrap_or_default();
    let files = FILES.map(|(name, text)| (folder.join(name), text));
    let paths = files.iter().map(|(path, _)| path);
    if let Some(taken) = paths.clone().find(|path| path.symlink_metadata().is_ok()) {
        let mistake = format!(
            "{} is there already, so nothing was written",
            taken.display()
        );
        return Err(Diagnostic::unplaced(mistake)
            .help("name a new folder: `verdict init DIR`")
            .into());
    }
    for (count, (path, text)) in files.iter().enumerate() {
        if let Err(error) = create(path, text) {
            // Half a project would stand in the way of the next try.
            for written in paths.take(count) {
                let _ = fs::remove_file(written);
            }
            let mistake = format!("cannot write {}: {error}", path.display());
            return Err(Diagnostic::unplaced(mistake).into());
        }
    }
    let listed = paths.map(|path| printable(&path.to_string_lossy()).into_owned());
    let report = format!(
        "Wrote:\n  {}\n\nNext{}:\n{NEXT}",
        listed.format("\n  "),
        match folder.to_string_lossy() {
            name if name.is_empty() || name == "." => String::new(),
            name => format!(", in {}", printable(&name)),
        }
    );
    allow_closed_pipe(io::stdout().write_all(report.as_bytes()))?;
    if is_below_top_of_repository(&folder) {
        console.say(format_args!(
            "\nGitHub runs only the workflows at the top of a repository. \
             Move {WORKFLOW} there, and give its last three steps a `working-directory`."
        ));
    }
    Ok(ExitStatus::Yes)
}

/// The mistake with advice to start a project, if it is that no spec or story was found.
pub fn pointing_here(mistake: &Diagnostic) -> Option<Diagnostic> {
    if mistake.code != NO_DOCUMENTS {
        return None;
    }
    let advice = "start a project with `verdict init`";
    let help = match &mistake.help {
        Some(other) => format!("{other}, or {advice}"),
        None => advice.into(),
    };
    Some(mistake.clone().help(help))
}

/// Writes a new file, and makes its folder. It fails where the file exists.
pub fn create(file: &Path, text: &str) -> io::Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::create_new(file)?.write_all(text.as_bytes())
}

fn is_below_top_of_repository(folder: &Path) -> bool {
    let Ok(folder) = Path::new(".").join(folder).canonicalize() else {
        return false;
    };
    repository(&folder).is_some_and(|top| top != folder)
}
