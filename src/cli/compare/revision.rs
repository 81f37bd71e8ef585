//! The specs at a revision of a git repository, checked out into a temporary folder.
//!
//! It takes every spec and symbolic link, and each other file whose name one of them mentions. So `$use`, `load()` and
//! tables find what they found then, and a large repository is not copied whole.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use foldhash::HashSet;
use tempfile::TempDir;

use crate::{Diagnostic, Source};

/// The mode of a symbolic link in git's index.
const LINK: &str = "120000";

pub struct Checkout {
    folder: TempDir,
    /// The top of the repository.
    root: PathBuf,
    /// What stands for the path that was asked for.
    pub path: PathBuf,
    /// What stands for the working folder, if that is in the repository.
    pub working_folder: Option<PathBuf>,
}

impl Checkout {
    pub fn new(revision: &str, path: &Path) -> Result<Self, Diagnostic> {
        let failed = |error: std::io::Error| {
            Diagnostic::unplaced(format!(
                "cannot read {} at git:{revision}: {error}",
                path.display()
            ))
        };
        let real = path.canonicalize().map_err(failed)?;
        let inside = if real.is_dir() {
            &real
        } else {
            real.parent().unwrap_or(&real)
        };
        let root =
            output(git(inside).args(["rev-parse", "--show-toplevel"]), "").map_err(failed)?;
        let root = Path::new(root.trim_end_matches(['\r', '\n']))
            .canonicalize()
            .map_err(failed)?;
        let tree = format!("{revision}^{{tree}}");
        let tree = output(
            git(&root).args(["rev-parse", "--verify", "--end-of-options", &tree]),
            "",
        );
        let tree = tree.map_err(|_| {
            Diagnostic::unplaced(format!("the repository at {} has no revision `{revision}`", root.display()))
                .help("name a branch, a tag or a commit, as in git:HEAD; a shallow clone may have to fetch it")
        })?;
        let folder = TempDir::with_prefix("verdict-").map_err(failed)?;
        let files = folder.path().join("files");
        check_out(&root, tree.trim(), &folder.path().join("index"), &files).map_err(failed)?;
        let copy_of = |own: &Path| Some(files.join(own.strip_prefix(&root).ok()?));
        let copy = copy_of(&real).filter(|own| own.exists()).ok_or_else(|| {
            Diagnostic::unplaced(format!(
                "there is no spec at {} in git:{revision}",
                path.display()
            ))
        })?;
        let here = Path::new(".").canonicalize().ok();
        Ok(Checkout {
            path: copy,
            working_folder: here.and_then(|here| copy_of(&here)),
            folder,
            root,
        })
    }

    /// What stands for a spec or folder, if the revision has it.
    pub fn copy_of(&self, path: &Path) -> Option<PathBuf> {
        let real = path.canonicalize().ok()?;
        let copy = self
            .folder
            .path()
            .join("files")
            .join(real.strip_prefix(&self.root).ok()?);
        Some(copy).filter(|copy| copy.exists())
    }

    /// The text with the names of the copies as `name:path`.
    pub fn renamed(&self, text: &str, name: &str) -> String {
        let files = self.folder.path().join("files").join("");
        text.replace(&*files.to_string_lossy(), &format!("{name}:"))
    }
}

/// It uses an index of its own, so the repository stays as it is.
fn check_out(root: &Path, tree: &str, index: &Path, files: &Path) -> std::io::Result<()> {
    let run = |args: &[&OsStr], input: &str| {
        let mut command = git(root);
        command.args([
            "-c",
            "core.splitIndex=false",
            "-c",
            "core.sparseCheckout=false",
        ]);
        output(command.env("GIT_INDEX_FILE", index).args(args), input)
    };
    run(&["read-tree", tree].map(OsStr::new), "")?;
    let listing = run(&["ls-files", "--stage", "-z"].map(OsStr::new), "")?;
    let entries = listing
        .split('\0')
        .filter_map(|entry| entry.split_once('\t'));
    let (first, others): (Vec<_>, Vec<_>) = entries.partition(|(about, file)| {
        let is_named =
            |own: &OsStr| own.eq_ignore_ascii_case("spec") || own.eq_ignore_ascii_case("md");
        about.starts_with(LINK) || Path::new(file).extension().is_some_and(is_named)
    });
    let mut prefix = std::ffi::OsString::from("--prefix=");
    prefix.push(files.join(""));
    let copy = |entries: &[(&str, &str)]| {
        let names: String = entries.iter().flat_map(|(_, file)| [file, "\0"]).collect();
        run(
            &[
                "checkout-index".as_ref(),
                &prefix,
                "-z".as_ref(),
                "--stdin".as_ref(),
            ],
            &names,
        )
    };
    // `$use` may reach as far as the repository does.
    std::fs::create_dir_all(files.join(".git"))?;
    copy(&first)?;
    let mut mentioned = HashSet::default();
    for (_, file) in &first {
        let file = files.join(file);
        let text = match file.read_link() {
            Ok(target) => target.to_string_lossy().into_owned(),
            Err(_) => {
                Source::read(file).map_or_else(|_| String::new(), |own| own.text().to_owned())
            }
        };
        mentioned.extend(text.split(['"', '\'', '/', '\\', '\n']).map(str::to_owned));
    }
    let is_mentioned = |(_, file): &(&str, &str)| {
        let name = file.rsplit(['"', '\'', '/']).next();
        name.is_some_and(|name| mentioned.contains(name))
    };
    copy(&others.into_iter().filter(is_mentioned).collect::<Vec<_>>()).map(drop)
}

fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.arg("-C").arg(folder);
    command
}

/// Runs git, and gives what it prints. It fails with what git complains of.
fn output(command: &mut Command, input: &str) -> std::io::Result<String> {
    let command = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command
        .spawn()
        .map_err(|error| std::io::Error::other(format!("git cannot be run: {error}")))?;
    let stdin = child.stdin.take();
    let output = std::thread::scope(|scope| {
        // A git that leaves early says why itself.
        scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
        child.wait_with_output()
    })?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(std::io::Error::other(
            complaint.trim().trim_start_matches("fatal: ").to_owned(),
        ));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
