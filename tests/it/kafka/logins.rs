//! Logins that are refused or cut short. The mock has no SASL, so these meet a stand-in for a broker.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use super::cluster::Process;
use super::mistakes::{PASSWORD, at_both_ends, login};
use super::topics::ECHO;
use crate::scratch::Scratch;

const METADATA: i16 = 3;
const SASL_HANDSHAKE: i16 = 17;
const API_VERSIONS: i16 = 18;
const SASL_AUTHENTICATE: i16 = 36;

/// What becomes of one connection's login.
#[derive(Clone, Copy, PartialEq)]
enum Login {
    Accepted,
    Refused,
    /// The connection is closed at this request.
    DroppedAt(i16),
}

/// A broker that knows only logins, and that the topic `events` has one partition.
#[derive(Clone)]
struct StandIn {
    port: u16,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// What the next connections meet. The last holds from then on.
    logins: VecDeque<Login>,
    connections: Vec<TcpStream>,
}

impl StandIn {
    fn start(logins: &[Login]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let broker = StandIn {
            port: listener.local_addr().unwrap().port(),
            state: Arc::default(),
        };
        broker.restart(logins);
        let own = broker.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let mut state = own.state.lock().unwrap();
                let login = state.logins[0];
                if state.logins.len() > 1 {
                    state.logins.pop_front();
                }
                state.connections.push(client.try_clone().unwrap());
                thread::spawn(move || serve(client, login, own.port));
            }
        });
        broker
    }

    /// Closes every connection.
    fn restart(&self, logins: &[Login]) {
        let mut state = self.state.lock().unwrap();
        state.logins = logins.iter().copied().collect();
        for connection in state.connections.drain(..) {
            _ = connection.shutdown(Shutdown::Both);
        }
    }

    fn address(&self) -> String {
        format!("kafka://127.0.0.1:{}/events", self.port)
    }
}

fn serve(mut client: TcpStream, login: Login, port: u16) -> io::Result<()> {
    loop {
        let mut length = [0; 4];
        client.read_exact(&mut length)?;
        let mut request = vec![0; u32::from_be_bytes(length) as usize];
        client.read_exact(&mut request)?;
        let key = i16::from_be_bytes([request[0], request[1]]);
        let version = request[3];
        let body = match key {
            _ if login == Login::DroppedAt(key) => return client.shutdown(Shutdown::Both),
            // Only version 0 of this is spoken. It lists each request with its first and last version.
            API_VERSIONS if version == 0 => shorts(&[
                0,
                0,
                4,
                METADATA,
                0,
                0,
                SASL_HANDSHAKE,
                0,
                1,
                API_VERSIONS,
                0,
                0,
                SASL_AUTHENTICATE,
                0,
                0,
            ]),
            API_VERSIONS => shorts(&[35, 0, 1, API_VERSIONS, 0, 0]),
            SASL_HANDSHAKE => [shorts(&[0]), ints(&[1]), text("PLAIN")].concat(),
            SASL_AUTHENTICATE if login == Login::Accepted => {
                [shorts(&[0]), text(""), ints(&[0])].concat()
            }
            SASL_AUTHENTICATE => [
                shorts(&[58]),
                text(&format!("wrong password {PASSWORD}")),
                ints(&[0]),
            ]
            .concat(),
            _ => metadata(port),
        };
        let length = ints(&[4 + body.len() as i32]);
        client.write_all(&[&length, &request[4..8], &body].concat())?;
    }
}

fn metadata(port: u16) -> Vec<u8> {
    let brokers = [ints(&[1, 1]), text("127.0.0.1"), ints(&[port.into()])];
    let topics = [ints(&[1]), shorts(&[0]), text("events")];
    let partitions = [ints(&[1]), shorts(&[0]), ints(&[0, 1, 1, 1, 1, 1])];
    [brokers, topics, partitions].concat().concat()
}

fn shorts(numbers: &[i16]) -> Vec<u8> {
    numbers
        .iter()
        .flat_map(|number| number.to_be_bytes())
        .collect()
}

fn ints(numbers: &[i32]) -> Vec<u8> {
    numbers
        .iter()
        .flat_map(|number| number.to_be_bytes())
        .collect()
}

fn text(text: &str) -> Vec<u8> {
    [shorts(&[text.len() as i16]), text.into()].concat()
}

fn start(scratch: &Scratch, args: &[&str]) -> Process {
    let config = login("sasl_plaintext", "PLAIN") + "reconnect.backoff.max.ms=100";
    std::fs::write(scratch.path("client.properties"), config).unwrap();
    std::fs::write(scratch.path("rules.spec"), ECHO).unwrap();
    let common = [
        "stream",
        "-s",
        "rules.spec",
        "--kafka-config",
        "client.properties",
    ];
    Process::start(scratch.command(&[&common, args].concat()))
}

#[test]
fn a_refused_login_is_an_error_without_the_password() {
    let address = StandIn::start(&[Login::Refused]).address();
    for ran in at_both_ends(&address, &login("sasl_plaintext", "PLAIN")) {
        ran.says("the login was refused: ")
            .says("wrong password ***");
    }
}

#[test]
fn a_login_that_is_dropped_at_the_start_is_tried_again() {
    for request in [SASL_HANDSHAKE, SASL_AUTHENTICATE] {
        let mut logins = vec![Login::DroppedAt(request); 6];
        logins.push(Login::Accepted);
        let address = StandIn::start(&logins).address();
        let scratch = Scratch::new();
        start(&scratch, &["--to", &address]).end().gives(0, "");
    }
}

#[test]
fn a_login_that_is_dropped_later_is_outlasted_and_one_that_is_refused_is_not() {
    for request in [SASL_HANDSHAKE, SASL_AUTHENTICATE] {
        let broker = StandIn::start(&[Login::Accepted]);
        let scratch = Scratch::new();
        let output = StandIn::start(&[Login::Accepted]);
        let args = [
            "--from",
            &broker.address(),
            "--group",
            "g",
            "--to",
            &output.address(),
        ];
        let mut process = start(&scratch, &args);
        // It turns to the output only once it has found the input.
        process.until("it has found the input", |_| {
            !output.state.lock().unwrap().connections.is_empty()
        });
        let dropped = Login::DroppedAt(request);
        broker.restart(&[dropped, dropped, dropped, dropped, Login::Refused]);
        process
            .end()
            .gives(2, "")
            .says("cannot read: ")
            .says("wrong password ***");
    }
}
