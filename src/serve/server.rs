//! The listener: it accepts connections and stops in good order.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::sync::Semaphore;

use super::body::MemoryBudget;
use super::delivery::DeliveryPool;
use super::guard::Guard;
use super::monitor::Monitor;
use super::outbox::Outbox;
use super::routes::App;
use super::workers::Workers;
use super::writer::{StateWriter, WriterCommand};
use super::{Destination, Notice, Service};
use crate::limits::{CONNECTIONS, HEAD_BYTES, THREAD_STACK_BYTES};
use crate::syntax::{Diagnostic, Diagnostics};

const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(50);

/// A service that has loaded its specs, recovered its state and taken its address.
///
/// ```
/// use std::io::{Read, Write};
/// use verdict::Engine;
/// use verdict::serve::{Destination, Server, Service};
///
/// let service = Service {
///     listen: "127.0.0.1:0".parse()?,
///     engine: Engine::builder().spec("sum.spec", "$when sum.of (a, b) => (payload = a + b)"),
///     ..Service::default()
/// };
/// let server = Server::bind(service, Destination::Lines(Box::new(std::io::sink())), |_| {})?;
/// let mut connection = std::net::TcpStream::connect(server.address())?;
/// std::thread::spawn(|| server.run());
///
/// let mut reply = String::new();
/// connection.write_all(b"GET /diesel/react/sum/of?a=1&b=2 HTTP/1.0\r\n\r\n")?;
/// connection.read_to_string(&mut reply)?;
/// assert!(reply.ends_with("\r\n\r\n3"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    app: Arc<App>,
    writer: StateWriter,
    commands: mpsc::Receiver<WriterCommand>,
    stop: Stop,
    runtime: Runtime,
}

type Stop = std::pin::Pin<Box<dyn Future<Output = ()> + Send>>;

impl Server {
    /// Gets all ready, or says why it cannot start. `listener` is told what happens, from any thread.
    pub fn bind(
        service: Service,
        actions: Destination,
        listener: impl Fn(Notice<'_>) + Send + Sync + 'static,
    ) -> Result<Self, Diagnostics> {
        let (guard, service, monitor) = (Guard::new(&service)?, Arc::new(service), Arc::new(Monitor::new(listener)));
        let (sender, commands) = mpsc::channel();
        let outbox = Outbox::new(DeliveryPool::start(actions, service.timeout, &monitor)?);
        let writer = StateWriter::open(service.clone(), monitor.clone(), outbox)?;
        let (address, engine) = (service.listen, writer.published.clone());
        let app = Arc::new(App {
            service,
            monitor,
            guard,
            budget: MemoryBudget::new(),
            workers: Workers::default(),
            engine,
            writer: sender,
        });
        let start = || {
            let runtime = tokio::runtime::Builder::new_multi_thread()
                .thread_stack_size(THREAD_STACK_BYTES)
                .enable_all()
                .build()?;
            let (listener, stop) =
                runtime.block_on(async { io::Result::Ok((TcpListener::bind(address).await?, stop_signal()?)) })?;
            io::Result::Ok(Server { address: listener.local_addr()?, listener, app, writer, commands, stop, runtime })
        };
        Ok(start().map_err(|error| Diagnostic::unplaced(format!("cannot listen on {address}: {error}")))?)
    }

    /// The address that it has taken, with the port.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// A function that reads the spec files again. Their diagnostics are reported, and the old rules then stay.
    pub fn reloader(&self) -> impl Fn() + Send + use<> {
        let (service, writer) = (self.app.service.clone(), self.app.writer.clone());
        move || _ = writer.send(WriterCommand::Reload(Box::new(service.read_specs())))
    }

    /// Serves until SIGTERM or SIGINT, and then finishes the requests in hand, unless a second signal comes.
    pub fn run(self) -> Result<(), Diagnostic> {
        let Server { listener, app, writer, commands, stop, runtime, .. } = self;
        app.monitor.show_all(&writer.state.rules.engine.warnings());
        let mut writer = runtime.spawn_blocking(move || writer.run(&commands));
        let ended = runtime.block_on(async {
            tokio::select! {
                ended = &mut writer => ended,
                () = accept(listener, &app, stop) => {
                    _ = app.writer.send(WriterCommand::Stop);
                    writer.await
                }
            }
        });
        runtime.shutdown_background();
        ended.map_err(|error| Diagnostic::unplaced(format!("the service has stopped: {error}")))?
    }
}

#[cfg(unix)]
fn stop_signal() -> io::Result<Stop> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(Box::pin(async move {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
    }))
}

#[cfg(windows)]
fn stop_signal() -> io::Result<Stop> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(Box::pin(async move { _ = interrupt.recv().await }))
}

async fn accept(listener: TcpListener, app: &Arc<App>, mut stop: Stop) {
    let (timeout, open, places) = (app.service.timeout, GracefulShutdown::new(), Arc::new(Semaphore::new(CONNECTIONS)));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(timeout).max_header_size(HEAD_BYTES).half_close(true);
    loop {
        let next = async { (places.clone().acquire_owned().await, listener.accept().await) };
        let (place, accepted) = tokio::select! {
            next = next => next,
            () = &mut stop => break,
        };
        // Such as when the process is out of files, which passes.
        let Ok((stream, peer)) = accepted else {
            tokio::time::sleep(PAUSE_AFTER_FAILED_ACCEPT).await;
            continue;
        };
        _ = stream.set_nodelay(true);
        let app = app.clone();
        let answer = move |request| {
            let app = app.clone();
            async move { Ok::<_, Infallible>(app.answer(request, peer.ip()).await) }
        };
        let mut stream = tokio_io_timeout::TimeoutWriter::new(stream);
        stream.set_timeout(Some(timeout));
        let connection = open.watch(http.serve_connection(TokioIo::new(Box::pin(stream)), service_fn(answer)));
        tokio::spawn(async move { drop((connection.await, place)) });
    }
    drop(listener);
    // Time for a request's head, its body and its rules.
    let finished = tokio::time::timeout(timeout.saturating_mul(3), open.shutdown());
    let again = stop_signal().unwrap_or_else(|_| Box::pin(std::future::pending()));
    tokio::select! { _ = finished => {}, () = again => {} }
}
