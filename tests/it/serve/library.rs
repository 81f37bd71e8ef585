//! A server that a program starts and stops through the library.

use std::io::{Read, Write, sink};
use std::net::{SocketAddr, TcpStream};
use std::sync::mpsc;
use std::thread;

use verdict::serve::{Destination, Server, Service};
use verdict::{Call, Engine};

use crate::scratch::{PATIENCE, Scratch};

fn service(scratch: &Scratch) -> Service {
    let mut service = Service::default();
    service.listen = "127.0.0.1:0".parse().unwrap();
    service.data = scratch.path("data");
    service
}

fn bind(service: Service) -> Server {
    Server::bind(service, Destination::Lines(Box::new(sink())), |_| {}).unwrap()
}

/// `request` is a method and a path.
fn call(address: SocketAddr, request: &str, body: &str) -> String {
    let mut connection = TcpStream::connect(address).unwrap();
    connection.set_read_timeout(Some(PATIENCE)).unwrap();
    write!(
        connection,
        "{request} HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )
    .unwrap();
    let mut reply = String::new();
    connection.read_to_string(&mut reply).unwrap();
    reply
}

#[test]
fn a_stopped_server_leaves_its_store_to_the_next() {
    let scratch = Scratch::new();
    for (request, body) in [
        (
            "POST /rules",
            r#"{"name": "kept", "text": "$when a.b => c.d"}"#,
        ),
        ("GET /rules", ""),
    ] {
        let server = bind(service(&scratch));
        let address = server.address();
        let handle = server.stop_handle();
        let running = thread::spawn(|| server.run());
        assert!(call(address, request, body).contains(r#""name":"kept""#));
        handle.stop();
        running.join().unwrap().unwrap();
    }
}

#[test]
fn a_stop_finishes_the_request_in_hand() {
    let scratch = Scratch::new();
    let (started, has_started) = mpsc::channel();
    let mut service = service(&scratch);
    service.engine = Engine::builder()
        .spec(
            "slow.spec",
            "$when a.slow\n=> test.start\n=> ctx.sleep (duration = 200ms)\n=> (payload = 'done')",
        )
        .executor("test.start", move |_: &mut Call| {
            started.send(()).unwrap();
            Ok(())
        });
    let server = bind(service);
    let address = server.address();
    let handle = server.stop_handle();
    let running = thread::spawn(|| server.run());
    let calling = thread::spawn(move || call(address, "GET /diesel/react/a/slow", ""));
    has_started.recv_timeout(PATIENCE).unwrap();
    handle.stop();
    running.join().unwrap().unwrap();
    assert!(calling.join().unwrap().ends_with("\r\n\r\ndone"));
}

#[test]
fn a_stop_may_come_before_the_run() {
    let scratch = Scratch::new();
    let server = bind(service(&scratch));
    server.stop_handle().stop();
    server.run().unwrap();
}
