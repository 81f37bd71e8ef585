//! The loop that takes the editor's messages, and keeps the diagnostics up to date.
//!
//! Each change to the files starts a new revision. Its mistakes are found here, as soon as no message waits. Workers look
//! for its findings after a pause, and run its stories if it is a save. What comes back for an older revision is dropped.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io::{self, BufRead, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use gen_lsp_types::{self as lsp, Uri};
use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, Response};
use serde_json::{Value as Json, from_value, json};

use super::diagnostics::{self, Current, Reports};
use super::editor::Editor;
use super::requests::{self, Answer, Refusal};
use super::snapshot::Snapshot;
use super::worker::{Worker, guarded};
use super::{Ending, transport};
use crate::story::Suite;

/// How long the typing must have stopped before the findings are looked for.
const PAUSE: Duration = Duration::from_millis(150);

enum Event {
    /// None is the end of the input.
    Read(io::Result<Option<Message>>),
    /// The slow diagnostics of a revision.
    Found(u64, Sort, Result<Reports, String>),
    /// The answer to a slow request, from a revision.
    Answered(u64, Request, Answer),
}

#[derive(Clone, Copy)]
enum Sort {
    Findings,
    Failures,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Starting,
    Serving,
    ShutDown,
}

/// What the current revision still needs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Due {
    Nothing,
    Check,
    CheckAndTest,
}

struct Server<'o> {
    output: &'o mut dyn Write,
    sender: Sender<Event>,
    waiting: VecDeque<Event>,
    phase: Phase,
    editor: Editor,
    revision: Arc<AtomicU64>,
    due: Due,
    snapshot: Snapshot,
    diagnostics: Current,
    /// What the editor was last sent for each file, and for which version.
    published: BTreeMap<Uri, (Option<i32>, Vec<lsp::Diagnostic>)>,
    checker: Worker,
    tester: Worker,
    answerer: Worker,
}

pub fn run(
    suite: Suite,
    mut input: Box<dyn BufRead + Send>,
    output: &mut dyn Write,
) -> io::Result<Ending> {
    let (sender, events) = channel();
    let reader = sender.clone();
    std::thread::Builder::new().spawn(move || {
        loop {
            let read = transport::read(&mut input);
            let is_last = !matches!(read, Ok(Some(_)));
            if reader.send(Event::Read(read)).is_err() || is_last {
                break;
            }
        }
    })?;
    let editor = Editor {
        suite,
        ..Editor::default()
    };
    let mut server = Server {
        output,
        sender,
        waiting: VecDeque::new(),
        phase: Phase::Starting,
        snapshot: Snapshot::new(&editor),
        editor,
        revision: Arc::default(),
        due: Due::Nothing,
        diagnostics: Current::default(),
        published: BTreeMap::new(),
        checker: Worker::start()?,
        tester: Worker::start()?,
        answerer: Worker::start()?,
    };
    server.serve(&events)?;
    Ok(match server.phase {
        Phase::ShutDown => Ending::ShutDown,
        Phase::Starting | Phase::Serving => Ending::Abandoned,
    })
}

impl Server<'_> {
    fn serve(&mut self, events: &Receiver<Event>) -> io::Result<()> {
        loop {
            self.waiting.extend(events.try_iter());
            let Some(event) = self.waiting.pop_front() else {
                self.refresh()?;
                self.waiting.extend(events.recv());
                continue;
            };
            match event {
                Event::Read(read) => match read? {
                    None => return Ok(()),
                    Some(Message::Notification(own)) if own.method == "exit" => return Ok(()),
                    Some(Message::Notification(own)) => self.take_notification(own)?,
                    Some(Message::Request(request)) => self.take_request(request)?,
                    Some(Message::Response(_)) => {}
                },
                Event::Found(revision, ..) if revision != self.revision() => {}
                Event::Found(_, _, Err(bug)) => self.show(lsp::MessageType::Error, &bug)?,
                Event::Found(_, sort, Ok(reports)) => {
                    match sort {
                        Sort::Findings => self.diagnostics.findings = reports,
                        Sort::Failures => self.diagnostics.failures = reports,
                    }
                    self.publish()?;
                }
                Event::Answered(revision, request, answer) => {
                    self.finish(revision, request, answer)?
                }
            }
        }
    }

    fn revision(&self) -> u64 {
        self.revision.load(Ordering::Relaxed)
    }

    fn take_notification(
        &mut self,
        Notification { method, params }: Notification,
    ) -> io::Result<()> {
        if self.phase != Phase::Serving {
            return Ok(());
        }
        if method == "initialized" && self.editor.watches_files {
            return self.watch_files();
        }
        match apply(&mut self.editor, &method, params) {
            Ok(Due::Nothing) => {}
            Ok(due) => {
                self.revision.fetch_add(1, Ordering::Relaxed);
                self.due = self.due.max(due);
            }
            Err(error) => self.show(
                lsp::MessageType::Error,
                &format!("cannot read {method}: {error}"),
            )?,
        }
        Ok(())
    }

    fn watch_files(&mut self) -> io::Result<()> {
        let method = "workspace/didChangeWatchedFiles";
        let watchers =
            [json!({"globPattern": "**/*.{spec,story,md,csv,tsv,json,ndjson,yaml,yml,toml}"})];
        let registration =
            json!({"id": method, "method": method, "registerOptions": {"watchers": watchers}});
        let params = json!({"registrations": [registration]});
        self.send(Request::new(
            0.into(),
            "client/registerCapability".into(),
            params,
        ))
    }

    fn take_request(&mut self, request: Request) -> io::Result<()> {
        let answer = match (self.phase, &*request.method) {
            (Phase::Starting, "initialize") => {
                self.phase = Phase::Serving;
                self.editor = Editor::new(self.editor.suite.clone(), &request.params);
                self.snapshot = Snapshot::new(&self.editor);
                Ok(requests::greeting(&self.editor))
            }
            (Phase::Starting, _) => Err(Refusal::new(
                ErrorCode::ServerNotInitialized,
                "`initialize` comes first",
            )),
            (Phase::ShutDown, _) => Err(Refusal::new(
                ErrorCode::InvalidRequest,
                "the server is shut down",
            )),
            (Phase::Serving, "shutdown") => {
                self.phase = Phase::ShutDown;
                Ok(Json::Null)
            }
            _ if self.is_cancelled(&request.id) => {
                Err(Refusal::new(ErrorCode::RequestCanceled, "it was cancelled"))
            }
            _ => {
                self.refresh()?;
                match guarded(|| {
                    requests::answer_quickly(&self.snapshot, &self.diagnostics, &request)
                }) {
                    Ok(Some(answer)) => answer,
                    Ok(None) => {
                        self.answer_later(request);
                        return Ok(());
                    }
                    Err(bug) => Err(Refusal::new(ErrorCode::InternalError, bug)),
                }
            }
        };
        self.respond(request.id, answer)
    }

    fn is_cancelled(&self, id: &RequestId) -> bool {
        self.waiting.iter().any(|event| {
            matches!(event, Event::Read(Ok(Some(Message::Notification(own))))
                if own.method == "$/cancelRequest" && own.params["id"] == json!(id))
        })
    }

    fn answer_later(&self, request: Request) {
        let editor = self.editor.clone();
        let sender = self.sender.clone();
        let revision = self.revision();
        self.answerer.add(move || {
            let answer = guarded(|| requests::answer_slowly(&Snapshot::new(&editor), &request))
                .unwrap_or_else(|bug| Err(Refusal::new(ErrorCode::InternalError, bug)));
            let _ = sender.send(Event::Answered(revision, request, answer));
        });
    }

    fn finish(&mut self, revision: u64, request: Request, answer: Answer) -> io::Result<()> {
        if request.method == requests::COMMAND {
            if let Ok(Json::String(trace)) = &answer
                && !self.editor.shows_traces
            {
                self.show(lsp::MessageType::Info, trace)?;
            }
        } else if revision != self.revision() {
            let stale = Refusal::new(ErrorCode::ContentModified, "a file has changed meanwhile");
            return self.respond(request.id, Err(stale));
        }
        self.respond(request.id, answer)
    }

    /// Finds the mistakes of a new revision, and sets the workers to it.
    fn refresh(&mut self) -> io::Result<()> {
        let due = std::mem::replace(&mut self.due, Due::Nothing);
        if due == Due::Nothing {
            return Ok(());
        }
        // Freeing a large project takes time, so that waits until the editor has its diagnostics.
        let _outdated = std::mem::replace(&mut self.snapshot, Snapshot::new(&self.editor));
        self.diagnostics = Current::default();
        match guarded(|| diagnostics::mistakes(&self.snapshot)) {
            Ok(mistakes) => self.diagnostics.mistakes = mistakes,
            Err(bug) => self.show(lsp::MessageType::Error, &bug)?,
        }
        self.publish()?;
        self.find_later(Sort::Findings);
        if due == Due::CheckAndTest {
            self.find_later(Sort::Failures);
        }
        Ok(())
    }

    fn find_later(&self, sort: Sort) {
        let (worker, find, start): (_, fn(&Snapshot) -> Reports, _) = match sort {
            Sort::Findings => (&self.checker, diagnostics::findings, Instant::now() + PAUSE),
            Sort::Failures => (&self.tester, diagnostics::failures, Instant::now()),
        };
        let editor = self.editor.clone();
        let sender = self.sender.clone();
        let latest = self.revision.clone();
        let revision = self.revision();
        worker.add(move || {
            std::thread::sleep(start.saturating_duration_since(Instant::now()));
            if latest.load(Ordering::Relaxed) == revision {
                let reports = guarded(|| find(&Snapshot::new(&editor)));
                let _ = sender.send(Event::Found(revision, sort, reports));
            }
        });
    }

    /// Sends the diagnostics of each file whose version or diagnostics have changed.
    fn publish(&mut self) -> io::Result<()> {
        let files = self.diagnostics.files().chain(self.published.keys());
        let files: BTreeSet<Uri> = files.chain(self.editor.buffers.keys()).cloned().collect();
        for uri in files {
            let version = self.editor.buffers.get(&uri).map(|buffer| buffer.version);
            let diagnostics = self.diagnostics.of(&uri).map(|own| own.diagnostic.clone());
            let latest = (version, diagnostics.collect::<Vec<_>>());
            if self.published.get(&uri) != Some(&latest) {
                let params =
                    lsp::PublishDiagnosticsParams::new(uri.clone(), version, latest.1.clone());
                self.send(Notification::new(
                    "textDocument/publishDiagnostics".into(),
                    params,
                ))?;
                self.published.insert(uri, latest);
            }
        }
        Ok(())
    }

    fn show(&mut self, kind: lsp::MessageType, message: &str) -> io::Result<()> {
        let params = lsp::ShowMessageParams::new(kind, message.into());
        self.send(Notification::new("window/showMessage".into(), params))
    }

    fn respond(&mut self, id: RequestId, answer: Answer) -> io::Result<()> {
        self.send(match answer {
            Ok(result) => Response {
                id,
                response_result: Ok(result),
            },
            Err(refusal) => Response::new_err(id, refusal.code as i32, refusal.reason),
        })
    }

    fn send(&mut self, message: impl Into<Message>) -> io::Result<()> {
        message.into().write(&mut self.output)
    }
}

/// Tells the editor's state of a notification, and says what that calls for.
fn apply(editor: &mut Editor, method: &str, mut params: Json) -> serde_json::Result<Due> {
    Ok(match method {
        "textDocument/didOpen" => {
            let opened = from_value::<lsp::DidOpenTextDocumentParams>(params)?.text_document;
            editor.open(opened.uri, opened.version, &opened.text);
            Due::CheckAndTest
        }
        "textDocument/didChange" => {
            editor.change(from_value(params)?);
            Due::Check
        }
        "textDocument/didClose" => {
            let closed: lsp::DidCloseTextDocumentParams = from_value(params)?;
            editor.buffers.remove(&closed.text_document.uri);
            Due::CheckAndTest
        }
        "workspace/didChangeWorkspaceFolders" => {
            let event = params.get_mut("event").map(Json::take);
            editor.change_folders(from_value(event.unwrap_or_default())?);
            Due::CheckAndTest
        }
        "textDocument/didSave" | "workspace/didChangeWatchedFiles" => Due::CheckAndTest,
        _ => Due::Nothing,
    })
}
