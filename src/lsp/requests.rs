//! What the server offers, and which file answers each request.

use std::rc::Rc;

use gen_lsp_types::{self as lsp, Uri};
use lsp_server::{ErrorCode, Request};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::diagnostics::Current;
use super::editor::{Editor, path_of};
use super::snapshot::{File, Snapshot, Unit};
use super::text::Encoding;
use super::{completion, formatting, hover, navigation, outline, rename, semantic_tokens, traces};

pub const COMMAND: &str = "workspace/executeCommand";

pub type Answer = Result<Json, Refusal>;

/// Why a request has no result, in words for the user.
#[derive(Debug)]
pub struct Refusal {
    pub code: ErrorCode,
    pub reason: String,
}

impl Refusal {
    pub fn new(code: ErrorCode, reason: impl Into<String>) -> Self {
        Refusal {
            code,
            reason: reason.into(),
        }
    }
}

impl From<String> for Refusal {
    fn from(reason: String) -> Self {
        Refusal::new(ErrorCode::RequestFailed, reason)
    }
}

impl From<serde_json::Error> for Refusal {
    fn from(error: serde_json::Error) -> Self {
        Refusal::new(ErrorCode::InvalidParams, error.to_string())
    }
}

/// The answer to `initialize`.
pub fn greeting(editor: &Editor) -> Json {
    let encoding = match editor.encoding {
        Encoding::Utf8 => "utf-8",
        Encoding::Utf16 => "utf-16",
    };
    let legend =
        json!({"tokenTypes": semantic_tokens::TYPES, "tokenModifiers": semantic_tokens::MODIFIERS});
    json!({
        "serverInfo": {"name": "verdict", "version": env!("CARGO_PKG_VERSION")},
        "capabilities": {
            "positionEncoding": encoding,
            "textDocumentSync": {"openClose": true, "change": lsp::TextDocumentSyncKind::Incremental, "save": true},
            "workspace": {"workspaceFolders": {"supported": true, "changeNotifications": true}},
            "codeActionProvider": {"codeActionKinds": [lsp::CodeActionKind::QuickFix]},
            "codeLensProvider": {},
            "completionProvider": {"triggerCharacters": ["$", ".", "("]},
            "definitionProvider": true,
            "documentFormattingProvider": true,
            "documentSymbolProvider": true,
            "executeCommandProvider": {"commands": [traces::SHOW_TRACE]},
            "hoverProvider": true,
            "referencesProvider": true,
            "renameProvider": {"prepareProvider": true},
            "semanticTokensProvider": {"legend": legend, "full": true},
            "workspaceSymbolProvider": true,
        },
    })
}

/// Gives none for a request that reads the whole workspace or runs a story.
pub fn answer_quickly(
    snapshot: &Snapshot,
    diagnostics: &Current,
    request: &Request,
) -> Option<Answer> {
    let params = &request.params;
    let is_slow = match &*request.method {
        "textDocument/references" | "textDocument/rename" | "workspace/symbol" | COMMAND => true,
        "textDocument/hover" => Cursor::read(snapshot, params)
            .ok()
            .flatten()
            .is_some_and(|at| at.is_on_send()),
        _ => false,
    };
    if is_slow {
        return None;
    }
    Some(quick_answer(snapshot, diagnostics, &request.method, params))
}

fn quick_answer(snapshot: &Snapshot, diagnostics: &Current, method: &str, params: &Json) -> Answer {
    let cursor = || Cursor::read(snapshot, params);
    let file = || file_in(snapshot, params);
    let document = || -> Result<_, Refusal> {
        Ok(file()?.and_then(|file| Some((snapshot.document(&file.path)?, file))))
    };
    Ok(match method {
        "textDocument/codeAction" => {
            let range = lsp::Range::deserialize(&params["range"])?;
            json!(diagnostics.fixes(&uri_in(params)?, range))
        }
        "textDocument/codeLens" => {
            json!(document()?.map(|(story, file)| traces::lenses(&story, &file)))
        }
        "textDocument/documentSymbol" => {
            json!(document()?.map(|(own, file)| outline::outline(&own, &file.text)))
        }
        "textDocument/formatting" => match document()? {
            Some((own, file)) => json!(formatting::edits(&own, &file.text)?),
            None => Json::Null,
        },
        "textDocument/semanticTokens/full" => {
            json!(file()?.and_then(|file| semantic_tokens::tokens(snapshot, &file)))
        }
        "textDocument/completion" => {
            json!(cursor()?.and_then(|at| completion::items(snapshot, &at.unit, at.offset)))
        }
        "textDocument/definition" => {
            json!(cursor()?.and_then(|at| navigation::definitions(snapshot, &at.unit, at.offset)))
        }
        "textDocument/hover" => {
            json!(cursor()?.and_then(|at| hover::hover(snapshot, &at.unit, at.offset)))
        }
        "textDocument/prepareRename" => match cursor()? {
            Some(at) => json!(rename::prepare(snapshot, &at.unit, at.offset)?),
            None => Json::Null,
        },
        _ => {
            return Err(Refusal::new(
                ErrorCode::MethodNotFound,
                format!("there is no method {method}"),
            ));
        }
    })
}

pub fn answer_slowly(snapshot: &Snapshot, request: &Request) -> Answer {
    let mut params = &request.params;
    if request.method == "workspace/symbol" {
        let query = String::deserialize(&params["query"])?;
        return Ok(json!(outline::workspace_symbols(snapshot, &query)));
    }
    if request.method == COMMAND {
        if params["command"] != traces::SHOW_TRACE {
            return Err(Refusal::new(
                ErrorCode::InvalidParams,
                "there is no such command",
            ));
        }
        params = &params["arguments"][0];
    }
    let Some(Cursor { unit, file, offset }) = Cursor::read(snapshot, params)? else {
        return Ok(Json::Null);
    };
    Ok(match &*request.method {
        "textDocument/references" => {
            let with_definitions = params["context"]["includeDeclaration"] == true;
            json!(navigation::references(
                snapshot,
                &unit,
                offset,
                with_definitions
            ))
        }
        "textDocument/rename" => {
            let name = String::deserialize(&params["newName"])?;
            json!(rename::rename(snapshot, &unit, offset, &name)?)
        }
        COMMAND => json!(traces::trace(&unit, file.text.line_at(offset))?),
        _ => {
            let trace = traces::trace(&unit, file.text.line_at(offset));
            json!(hover::in_markdown(
                hover::fenced("text", &trace.unwrap_or_else(|reason| reason)),
                None
            ))
        }
    })
}

/// The place that a request is about.
struct Cursor {
    unit: Rc<Unit>,
    file: Rc<File>,
    offset: usize,
}

impl Cursor {
    /// Gives none in a file that is no part of any project.
    fn read(snapshot: &Snapshot, params: &Json) -> Result<Option<Self>, Refusal> {
        let position = lsp::Position::deserialize(&params["position"])?;
        Ok(file_in(snapshot, params)?.and_then(|file| {
            Some(Cursor {
                unit: snapshot.unit(&file.path)?,
                offset: file.text.offset(position),
                file,
            })
        }))
    }

    /// Whether it is on the keyword of a `$send`. Not every editor has lenses, so hovering there shows the trace too.
    fn is_on_send(&self) -> bool {
        let sends = self
            .unit
            .story
            .iter()
            .flat_map(|story| traces::sends(story));
        let mut keywords = sends.filter_map(|keyword| self.file.text.find(&keyword));
        keywords.any(|keyword| keyword.contains(&self.offset))
    }
}

fn uri_in(params: &Json) -> serde_json::Result<Uri> {
    Uri::deserialize(&params["textDocument"]["uri"])
}

fn file_in(snapshot: &Snapshot, params: &Json) -> Result<Option<Rc<File>>, Refusal> {
    Ok(path_of(&uri_in(params)?).and_then(|path| snapshot.file(&path)))
}
