//! A small editor that talks to `verdict lsp`.

use std::collections::BTreeMap;
use std::io::{BufReader, Write};
use std::process::{Child, ChildStdin, Stdio};
use std::sync::mpsc::{Receiver, channel};

use lsp_server::Message;
use serde_json::{Value as Json, json};
use url::Url;

use crate::scratch::{PATIENCE, Scratch};

pub struct Client {
    pub scratch: Scratch,
    child: Child,
    input: ChildStdin,
    messages: Receiver<Message>,
    requests: i32,
    /// The version and the text of each open file.
    buffers: BTreeMap<String, (i64, String)>,
    /// The latest `publishDiagnostics` for each URI.
    published: BTreeMap<String, Json>,
    /// The texts of `showMessage`.
    pub shown: Vec<String>,
    is_utf8: bool,
}

impl Client {
    pub fn new(files: &[(&str, &str)]) -> Self {
        Self::with(files, &[], json!({}))
    }

    pub fn with(files: &[(&str, &str)], flags: &[&str], capabilities: Json) -> Self {
        let scratch = files.iter().fold(Scratch::new(), |scratch, (name, text)| {
            scratch.file(name, text)
        });
        let mut command = scratch.command(&[&["lsp"], flags].concat());
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        let (sender, messages) = channel();
        std::thread::spawn(move || {
            while let Ok(Some(message)) = Message::read(&mut output) {
                let _ = sender.send(message);
            }
        });
        let mut client = Client {
            scratch,
            input: child.stdin.take().unwrap(),
            child,
            messages,
            requests: 0,
            buffers: BTreeMap::new(),
            published: BTreeMap::new(),
            shown: Vec::new(),
            is_utf8: false,
        };
        let greeting = json!({"rootUri": client.uri(""), "capabilities": capabilities});
        let answer = client.request("initialize", greeting).unwrap();
        client.is_utf8 = answer["capabilities"]["positionEncoding"] == "utf-8";
        client.notify("initialized", json!({}));
        client
    }

    pub fn uri(&self, name: &str) -> String {
        Url::from_file_path(self.scratch.path(name)).unwrap().into()
    }

    fn name(&self, uri: &str) -> String {
        let path = Url::parse(uri).unwrap().to_file_path().unwrap();
        let name = path.strip_prefix(self.scratch.path("")).unwrap();
        name.to_str().unwrap().replace('\\', "/")
    }

    pub fn write(&mut self, body: &[u8]) {
        write!(self.input, "Content-Length: {}\r\n\r\n", body.len()).unwrap();
        self.input.write_all(body).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Json) {
        self.write(
            json!({"jsonrpc": "2.0", "method": method, "params": params})
                .to_string()
                .as_bytes(),
        );
    }

    /// Gives the result, or the error's message.
    pub fn request(&mut self, method: &str, params: Json) -> Result<Json, String> {
        self.requests += 1;
        let request =
            json!({"jsonrpc": "2.0", "id": self.requests, "method": method, "params": params});
        self.write(request.to_string().as_bytes());
        loop {
            if let Some(Message::Response(response)) = self.receive() {
                assert_eq!(response.id, self.requests.into());
                return response.response_result.map_err(|error| error.message);
            }
        }
    }

    /// Takes in a notification, and gives any other message.
    #[track_caller]
    fn receive(&mut self) -> Option<Message> {
        let message = self.messages.recv_timeout(PATIENCE);
        let Message::Notification(own) = message
            .clone()
            .unwrap_or_else(|_| panic!("{:#?}", self.published))
        else {
            return message.ok();
        };
        if let Some(text) = own.params["message"].as_str() {
            assert!(!text.contains("has a bug"), "{text}");
            self.shown.push(text.into());
        } else {
            self.published
                .insert(own.params["uri"].as_str().unwrap().into(), own.params);
        }
        None
    }

    /// A file's text as an editor shows it.
    pub fn text(&self, name: &str) -> String {
        match self.buffers.get(name) {
            Some((_, text)) => text.clone(),
            None => self
                .scratch
                .read(name)
                .trim_start_matches('\u{feff}')
                .into(),
        }
    }

    pub fn open(&mut self, name: &str) {
        self.open_with(name, &self.text(name));
    }

    pub fn open_with(&mut self, name: &str, text: &str) {
        self.buffers.insert(name.into(), (1, text.into()));
        let document =
            json!({"uri": self.uri(name), "languageId": "verdict", "version": 1, "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": document}));
    }

    /// Replaces the first `old`, and sends only that change.
    pub fn replace(&mut self, name: &str, old: &str, new: &str) {
        let text = self.text(name);
        let start = text.find(old).unwrap();
        let range = json!({"start": self.position(&text[..start]), "end": self.position(&text[..start + old.len()])});
        let version = self.buffers[name].0 + 1;
        self.buffers
            .insert(name.into(), (version, text.replacen(old, new, 1)));
        let document = json!({"uri": self.uri(name), "version": version});
        let changes = [json!({"range": range, "text": new})];
        self.notify(
            "textDocument/didChange",
            json!({"textDocument": document, "contentChanges": changes}),
        );
    }

    pub fn save(&mut self, name: &str) {
        std::fs::write(self.scratch.path(name), self.text(name)).unwrap();
        self.notify("textDocument/didSave", self.about(name));
    }

    pub fn close(&mut self, name: &str) {
        self.buffers.remove(name);
        self.notify("textDocument/didClose", self.about(name));
    }

    pub fn about(&self, name: &str) -> Json {
        json!({"textDocument": {"uri": self.uri(name)}})
    }

    /// The place of the `‸` in a piece of a file's text.
    pub fn at(&self, name: &str, piece: &str) -> Json {
        let text = self.text(name);
        let offset = text.find(&piece.replace('‸', "")).expect(piece) + piece.find('‸').unwrap();
        json!({"textDocument": {"uri": self.uri(name)}, "position": self.position(&text[..offset])})
    }

    fn length(&self, text: &str) -> usize {
        if self.is_utf8 {
            text.len()
        } else {
            text.encode_utf16().count()
        }
    }

    fn position(&self, before: &str) -> Json {
        let line = before.rsplit('\n').next().unwrap();
        json!({"line": before.matches('\n').count(), "character": self.length(line)})
    }

    fn offset(&self, text: &str, position: &Json) -> usize {
        let mut offsets = (0..=text.len()).filter(|&at| text.is_char_boundary(at));
        offsets
            .find(|&at| self.position(&text[..at]) == *position)
            .expect("a position within the text")
    }

    /// The text in a range.
    pub fn slice(&self, name: &str, range: &Json) -> String {
        let text = self.text(name);
        text[self.offset(&text, &range["start"])..self.offset(&text, &range["end"])].into()
    }

    /// Each location as `file:line text`.
    pub fn places(&self, locations: &Json) -> Vec<String> {
        let place = |own: &Json| {
            let name = self.name(own["uri"].as_str().unwrap());
            let line = own["range"]["start"]["line"].as_u64().unwrap() + 1;
            format!("{name}:{line} {}", self.slice(&name, &own["range"]))
        };
        locations.as_array().unwrap().iter().map(place).collect()
    }

    /// A file's text with edits made.
    pub fn edited(&self, name: &str, edits: &Json) -> String {
        let mut text = self.text(name);
        for edit in edits.as_array().unwrap().iter().rev() {
            let range = self.offset(&text, &edit["range"]["start"])
                ..self.offset(&text, &edit["range"]["end"]);
            text.replace_range(range, edit["newText"].as_str().unwrap());
        }
        text
    }

    /// The new text of each file that a workspace edit changes.
    pub fn applied(&self, edit: &Json) -> BTreeMap<String, String> {
        let changes = edit["changes"].as_object().unwrap().iter();
        changes
            .map(|(uri, edits)| (self.name(uri), self.edited(&self.name(uri), edits)))
            .collect()
    }

    /// Waits until a file's current version has so many diagnostics, and gives each as `underlined: message`.
    #[track_caller]
    pub fn diagnostics(&mut self, name: &str, count: usize) -> Vec<String> {
        let version = self.buffers.get(name).map(|(version, _)| *version);
        loop {
            if let Some(latest) = self.published.get(&self.uri(name))
                && let Some(all) = latest["diagnostics"].as_array()
                && (latest["version"].as_i64(), all.len()) == (version, count)
            {
                let words = |own: &Json| {
                    format!(
                        "{}: {}",
                        self.slice(name, &own["range"]),
                        own["message"].as_str().unwrap()
                    )
                };
                return all.iter().map(words).collect();
            }
            self.receive();
        }
    }

    /// Tells the server to exit, and gives its status.
    pub fn exit(mut self) -> i32 {
        self.notify("exit", Json::Null);
        self.child.wait().unwrap().code().unwrap()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
