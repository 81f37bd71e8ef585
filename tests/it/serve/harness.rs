//! A running service, a client for it, and a receiver of its actions.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};
use socket2::{Domain, Socket, Type};

use crate::scratch::{PATIENCE, Scratch};

/// Waits until `look` gives something.
#[track_caller]
pub fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "it never happened");
        thread::sleep(Duration::from_millis(5));
    }
}

/// A request or a reply.
#[derive(Clone, Debug)]
pub struct Http {
    pub first_line: String,
    headers: Vec<(String, String)>,
    pub body: String,
}

impl Http {
    fn read(from: &mut impl BufRead) -> io::Result<Http> {
        let mut line = || {
            from.lines()
                .next()
                .unwrap_or(Err(io::ErrorKind::UnexpectedEof.into()))
        };
        let mut message = Http {
            first_line: line()?,
            headers: Vec::new(),
            body: String::new(),
        };
        while let Some((name, value)) = line()?.split_once(": ") {
            message
                .headers
                .push((name.to_ascii_lowercase(), value.into()));
        }
        let mut body = vec![
            0;
            message
                .header("content-length")
                .map_or(0, |length| length.parse().unwrap())
        ];
        from.read_exact(&mut body)?;
        Ok(Http {
            body: String::from_utf8(body).unwrap(),
            ..message
        })
    }

    pub fn status(&self) -> u16 {
        self.first_line.split(' ').nth(1).unwrap().parse().unwrap()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(own, _)| own == name)
            .map(|(_, value)| value.as_str())
    }

    #[track_caller]
    pub fn json(&self) -> Json {
        serde_json::from_str(&self.body).unwrap()
    }

    /// Asserts the status and all of the body.
    #[track_caller]
    pub fn is(self, status: u16, body: &str) -> Self {
        assert_eq!((self.status(), self.body.as_str()), (status, body));
        self
    }

    /// Asserts the status and a part of the error.
    #[track_caller]
    pub fn refuses(self, status: u16, part: &str) {
        assert!(
            self.status() == status && self.json()["error"].as_str().unwrap().contains(part),
            "{self:?}"
        );
    }
}

pub struct Connection(BufReader<TcpStream>);

impl Connection {
    pub fn write(&mut self, bytes: impl AsRef<[u8]>) -> io::Result<()> {
        self.0.get_mut().write_all(bytes.as_ref())
    }

    pub fn read(&mut self) -> io::Result<Http> {
        Http::read(&mut self.0)
    }

    /// `request` is a method and a path.
    pub fn call(&mut self, request: &str, headers: &[&str], body: &str) -> io::Result<Http> {
        let host = headers
            .iter()
            .all(|header| !header.starts_with("Host:"))
            .then_some("Host: localhost");
        let headers: String = headers
            .iter()
            .copied()
            .chain(host)
            .flat_map(|header| [header, "\r\n"])
            .collect();
        self.write(format!(
            "{request} HTTP/1.1\r\n{headers}Content-Length: {}\r\n\r\n{body}",
            body.len()
        ))?;
        self.read()
    }
}

/// Is killed when it is dropped.
pub struct Served {
    child: Child,
    port: u16,
    out: Arc<Mutex<String>>,
    err: Arc<Mutex<String>>,
}

/// The command with any `specs` folder, on a free port unless `args` name an address, and in a clean environment.
pub fn serve_command(scratch: &Scratch, args: &[&str]) -> Command {
    let listen = if args.contains(&"--listen") {
        &[][..]
    } else {
        &["--listen", "127.0.0.1:0"]
    };
    let specs = if scratch.path("specs").exists() {
        &["-s", "specs"][..]
    } else {
        &[]
    };
    let mut command = scratch.command(&[&["serve"], listen, specs, args].concat());
    command
        .env_remove("VERDICT_TOKEN")
        .env_remove("PERSEO_FE_URL")
        .env_remove("MAX_AGE");
    command
}

fn gather(stream: impl Read + Send + 'static) -> Arc<Mutex<String>> {
    let text = Arc::<Mutex<String>>::default();
    let filled = text.clone();
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    thread::spawn(move || lines.for_each(|line| filled.lock().unwrap().extend([&line, "\n"])));
    text
}

impl Served {
    pub fn start(scratch: &Scratch, args: &[&str]) -> Self {
        Self::of(serve_command(scratch, args))
    }

    pub fn of(command: Command) -> Self {
        Self::try_of(command).unwrap_or_else(|(_, err)| panic!("it did not start: {err}"))
    }

    /// Gives the exit status and stderr if it does not start.
    pub fn try_of(mut command: Command) -> Result<Self, (Option<i32>, String)> {
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (out, err) = (
            gather(child.stdout.take().unwrap()),
            gather(child.stderr.take().unwrap()),
        );
        let mut served = Served {
            child,
            port: 0,
            out,
            err,
        };
        let started = eventually(|| {
            // The thread that gathers stderr lets go of it at its end.
            if Arc::strong_count(&served.err) == 1 {
                return Some(Err((served.child.wait().unwrap().code(), served.stderr())));
            }
            let err = served.stderr();
            let line = err
                .lines()
                .find(|line| line.starts_with("listening on http://"))?;
            line.rsplit(':').next()?.parse().ok().map(Ok)
        });
        served.port = started?;
        Ok(served)
    }

    pub fn connect(&self) -> Connection {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Connection(BufReader::new(stream))
    }

    pub fn call(&self, request: &str, headers: &[&str], body: &str) -> Http {
        self.connect().call(request, headers, body).unwrap()
    }

    pub fn get(&self, path: &str) -> Http {
        self.call(&format!("GET {path}"), &[], "")
    }

    pub fn send(&self, request: &str, body: impl ToString) -> Http {
        self.call(
            request,
            &["Content-Type: application/json"],
            &body.to_string(),
        )
    }

    #[track_caller]
    pub fn add_rule(&self, name: &str, text: &str) -> Json {
        let reply = self.send("POST /rules", json!({"name": name, "text": text}));
        assert_eq!(reply.status(), 200, "{}", reply.body);
        reply.json()
    }

    #[track_caller]
    pub fn event(&self, event: impl ToString) {
        self.send("POST /events", event).is(200, "");
    }

    #[track_caller]
    pub fn metric(&self, name: &str) -> u64 {
        let (metrics, start) = (self.get("/metrics").body, format!("verdict_{name} "));
        metrics
            .lines()
            .find_map(|line| line.strip_prefix(&start))
            .unwrap()
            .parse()
            .unwrap()
    }

    pub fn stderr(&self) -> String {
        self.err.lock().unwrap().clone()
    }

    /// Waits for a part of stderr.
    #[track_caller]
    pub fn says(&self, part: &str) {
        eventually(|| self.stderr().contains(part).then_some(()));
    }

    /// The actions on stdout, once there are `count`.
    #[track_caller]
    pub fn actions(&self, count: usize) -> Vec<Json> {
        let out = eventually(|| {
            Some(self.out.lock().unwrap().clone()).filter(|out| out.lines().count() >= count)
        });
        out.lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// Waits until the store has no action left to deliver.
    pub fn settle(&self) {
        eventually(|| (self.metric("actions_pending") == 0).then_some(()));
    }

    /// Sends SIGTERM, and gives the exit status.
    #[cfg(unix)]
    pub fn terminate(&mut self) -> Option<i32> {
        self.signal();
        eventually(|| self.child.try_wait().unwrap()).code()
    }

    pub fn is_listening(&self) -> bool {
        TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).is_ok()
    }

    /// Sends SIGTERM.
    #[cfg(unix)]
    pub fn signal(&self) {
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill {}", self.child.id())])
                .status()
                .unwrap()
                .success()
        );
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// A request with the status that it got, or none if its connection was dropped.
type Try = (Http, Option<u16>);

/// Holds a port, on which it refuses connections until it listens.
pub struct Receiver {
    socket: Socket,
    seen: Arc<Mutex<Vec<Try>>>,
}

impl Receiver {
    pub fn down() -> Self {
        let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        socket
            .bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into())
            .unwrap();
        Receiver {
            socket,
            seen: Arc::default(),
        }
    }

    pub fn up() -> Self {
        let receiver = Self::down();
        receiver.listen(|_| Some(200));
        receiver
    }

    pub fn listen(&self, answer: impl Fn(&Http) -> Option<u16> + Send + Sync + 'static) {
        self.listen_with(answer, "", "");
    }

    /// Every reply has these lines of headers, and this body.
    pub fn listen_with(
        &self,
        answer: impl Fn(&Http) -> Option<u16> + Send + Sync + 'static,
        headers: &str,
        body: &str,
    ) {
        let rest: Arc<str> =
            format!("{headers}Content-Length: {}\r\n\r\n{body}", body.len()).into();
        self.socket.listen(128).unwrap();
        let (listener, shared) = (
            TcpListener::from(self.socket.try_clone().unwrap()),
            Arc::new((answer, self.seen.clone())),
        );
        thread::spawn(move || {
            for stream in listener.incoming().map_while(Result::ok) {
                let (mut connection, shared) = (Connection(BufReader::new(stream)), shared.clone());
                let rest = rest.clone();
                thread::spawn(move || {
                    while let Ok(request) = connection.read() {
                        let status = shared.0(&request);
                        shared.1.lock().unwrap().push((request, status));
                        let Some(status) = status else { break };
                        _ = connection.write(format!("HTTP/1.1 {status} X\r\n{rest}"));
                    }
                });
            }
        });
    }

    pub fn url(&self) -> String {
        format!(
            "http://{}",
            self.socket.local_addr().unwrap().as_socket().unwrap()
        )
    }

    pub fn tries(&self) -> Vec<Try> {
        self.seen.lock().unwrap().clone()
    }

    /// The requests that it answered with 200, once there are `count`.
    #[track_caller]
    pub fn taken(&self, count: usize) -> Vec<Http> {
        let taken = || {
            self.tries()
                .into_iter()
                .filter(|(_, status)| *status == Some(200))
                .map(|(request, _)| request)
        };
        eventually(|| Some(taken().collect::<Vec<_>>()).filter(|taken| taken.len() >= count))
    }
}
