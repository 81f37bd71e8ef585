//! What the editor has told the server: its abilities, its folders and its open files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gen_lsp_types::{self as lsp, TextDocumentContentChangeEvent as Change, Uri};
use serde_json::Value as Json;

use super::text::{Encoding, Text};
use crate::story::Suite;
use crate::syntax::real_path;

/// Clones share the texts.
#[derive(Clone, Default)]
pub struct Editor {
    /// The specs and the engine that the files go with.
    pub suite: Suite,
    pub encoding: Encoding,
    /// It takes edits that name the version of their file.
    pub checks_versions: bool,
    /// It reports changes on the disk, if it is asked to.
    pub watches_files: bool,
    /// It shows a command's result itself.
    pub shows_traces: bool,
    /// The folders of the workspace, as it spells them.
    pub folders: Vec<PathBuf>,
    pub buffers: BTreeMap<Uri, Buffer>,
}

/// An open file.
#[derive(Clone)]
pub struct Buffer {
    /// Its real path.
    pub path: PathBuf,
    pub version: i32,
    pub text: Arc<Text>,
}

impl Editor {
    /// `greeting` holds the parameters of `initialize`.
    pub fn new(suite: Suite, greeting: &Json) -> Self {
        let is_set = |pointer| greeting.pointer(pointer) == Some(&Json::Bool(true));
        let encodings = greeting["capabilities"]["general"]["positionEncodings"].as_array();
        let takes_utf8 = encodings.is_some_and(|all| all.contains(&"utf-8".into()));
        let folders = greeting["workspaceFolders"]
            .as_array()
            .into_iter()
            .flatten();
        let mut folders: Vec<_> = folders
            .map(|folder| &folder["uri"])
            .chain([&greeting["rootUri"]])
            .filter_map(|uri| Uri::parse(uri.as_str()?).ok()?.to_file_path().ok())
            .collect();
        folders.dedup();
        Editor {
            suite,
            encoding: if takes_utf8 {
                Encoding::Utf8
            } else {
                Encoding::Utf16
            },
            checks_versions: is_set("/capabilities/workspace/workspaceEdit/documentChanges"),
            watches_files: is_set(
                "/capabilities/workspace/didChangeWatchedFiles/dynamicRegistration",
            ),
            shows_traces: is_set("/initializationOptions/showsTraces"),
            folders,
            buffers: BTreeMap::new(),
        }
    }

    /// A text that is no file has no specs, and is passed over.
    pub fn open(&mut self, uri: Uri, version: i32, text: &str) {
        if let Some(path) = path_of(&uri) {
            let text = Arc::new(Text::new(text, self.encoding));
            self.buffers.insert(
                uri,
                Buffer {
                    path,
                    version,
                    text,
                },
            );
        }
    }

    pub fn change(&mut self, params: lsp::DidChangeTextDocumentParams) {
        let uri = &params.text_document.text_document_identifier.uri;
        let Some(buffer) = self.buffers.get_mut(uri) else {
            return;
        };
        buffer.version = params.text_document.version;
        for change in params.content_changes {
            buffer.text = Arc::new(match change {
                Change::TextDocumentContentChangePartial(part) => {
                    buffer.text.edited(part.range, &part.text)
                }
                Change::TextDocumentContentChangeWholeDocument(whole) => {
                    Text::new(&whole.text, self.encoding)
                }
            });
        }
    }

    pub fn change_folders(&mut self, change: lsp::WorkspaceFoldersChangeEvent) {
        let path = |folder: &lsp::WorkspaceFolder| folder.uri.to_file_path().ok();
        for removed in change.removed.iter().filter_map(path) {
            self.folders.retain(|folder| *folder != removed);
        }
        self.folders.extend(change.added.iter().filter_map(path));
    }

    /// The editor's name for a real path. It may have reached the file through a link.
    pub fn uri_of(&self, path: &Path) -> Option<Uri> {
        if let Some((uri, _)) = self.buffers.iter().find(|(_, own)| own.path == path) {
            return Some(uri.clone());
        }
        let through =
            |folder: &PathBuf| Some(folder.join(path.strip_prefix(real_path(folder)).ok()?));
        let spelt = self.folders.iter().find_map(through);
        Uri::from_file_path(spelt.as_deref().unwrap_or(path)).ok()
    }

    /// Edits to several files. An editor that can will refuse them for a buffer that has changed since.
    pub fn workspace_edit(&self, edits: BTreeMap<Uri, Vec<lsp::TextEdit>>) -> lsp::WorkspaceEdit {
        if !self.checks_versions {
            return lsp::WorkspaceEdit::new(Some(edits.into_iter().collect()), None, None);
        }
        let change = |(uri, edits): (Uri, Vec<lsp::TextEdit>)| {
            let text_document = lsp::OptionalVersionedTextDocumentIdentifier {
                version: self.buffers.get(&uri).map(|buffer| buffer.version),
                text_document_identifier: lsp::TextDocumentIdentifier { uri },
            };
            let edits = edits.into_iter().map(Into::into).collect();
            lsp::TextDocumentEdit {
                text_document,
                edits,
            }
            .into()
        };
        lsp::WorkspaceEdit::new(None, Some(edits.into_iter().map(change).collect()), None)
    }
}

/// The real path of a file.
pub fn path_of(uri: &Uri) -> Option<PathBuf> {
    if uri.scheme() != "file" {
        return None;
    }
    Some(real_path(&uri.to_file_path().ok()?))
}
