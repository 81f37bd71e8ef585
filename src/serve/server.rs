//! The listener: it accepts connections and stops in good order.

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
use tokio::sync::{Notify, Semaphore};

use super::app::App;
use super::body::MemoryBudget;
use super::delivery::DeliveryPool;
use super::gateway::Gateway;
use super::guard::Guard;
use super::monitor::Monitor;
use super::outbox::Outbox;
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
/// let mut service = Service::default();
/// service.listen = "127.0.0.1:0".parse()?;
/// service.engine = Engine::builder().spec("sum.spec", "$when sum.of (a, b) => (payload = a + b)");
/// let server = Server::bind(service, Destination::Lines(Box::new(std::io::sink())), |_| {})?;
/// let mut connection = std::net::TcpStream::connect(server.address())?;
/// let handle = server.stop_handle();
/// let running = std::thread::spawn(|| server.run());
///
/// let mut reply = String::new();
/// connection.write_all(b"GET /diesel/react/sum/of?a=1&b=2 HTTP/1.0\r\n\r\n")?;
/// connection.read_to_string(&mut reply)?;
/// assert!(reply.ends_with("\r\n\r\n3"));
///
/// handle.stop();
/// running.join().unwrap()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    app: Arc<App>,
    gateway: Arc<Gateway>,
    writer: StateWriter,
    commands: mpsc::Receiver<WriterCommand>,
    signal: StopSignal,
    stop_handle: StopHandle,
    runtime: Runtime,
}

/// Stops a [`Server`] from any thread.
#[derive(Clone, Debug)]
pub struct StopHandle(Arc<Notify>);

impl StopHandle {
    /// Asks the server to stop as it does at SIGTERM, even if it has yet to run. [`Server::run`] returns when it has stopped.
    pub fn stop(&self) {
        self.0.notify_one();
    }
}

type StopSignal = std::pin::Pin<Box<dyn Future<Output = ()> + Send>>;

impl Server {
    /// Prepares the server, or says why it cannot start. `listener` is told what happens, from any thread.
    pub fn bind(
        service: Service,
        actions: Destination,
        listener: impl Fn(Notice<'_>) + Send + Sync + 'static,
    ) -> Result<Self, Diagnostics> {
        let guard = Guard::new(&service)?;
        let service = Arc::new(service);
        let monitor = Arc::new(Monitor::new(listener));
        let (sender, commands) = mpsc::channel();
        let outbox = Outbox::new(DeliveryPool::start(actions, service.timeout, &monitor)?);
        let writer = StateWriter::open(service.clone(), monitor.clone(), outbox)?;
        let wanted = service.listen;
        let app = Arc::new(App {
            service,
            monitor,
            budget: MemoryBudget::new(),
            workers: Workers::default(),
            engine: writer.published.clone(),
            writer: sender,
        });
        let gateway = Arc::new(Gateway::new(guard, app.clone()));
        let cannot_listen =
            |error: io::Error| Diagnostic::unplaced(format!("cannot listen on {wanted}: {error}"));
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .thread_stack_size(THREAD_STACK_BYTES)
            .enable_all()
            .build()
            .map_err(cannot_listen)?;
        let listener = runtime
            .block_on(TcpListener::bind(wanted))
            .map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;
        let signal = runtime
            .block_on(async { stop_signal() })
            .map_err(cannot_listen)?;
        let stop_handle = StopHandle(Arc::default());
        Ok(Server {
            listener,
            address,
            app,
            gateway,
            writer,
            commands,
            signal,
            stop_handle,
            runtime,
        })
    }

    /// The address that it has taken, with the port.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// A function that reads the spec files again. If they do not load, that is reported and the old rules stay.
    pub fn reloader(&self) -> impl Fn() + Send + use<> {
        let service = self.app.service.clone();
        let writer = self.app.writer.clone();
        move || _ = writer.send(WriterCommand::Reload(Box::new(service.read_specs())))
    }

    /// Gives a handle that stops this server.
    pub fn stop_handle(&self) -> StopHandle {
        self.stop_handle.clone()
    }

    /// Serves until a [`StopHandle`], SIGTERM or SIGINT stops it. It then finishes the requests in hand, unless a
    /// signal comes meanwhile, and closes the store.
    pub fn run(self) -> Result<(), Diagnostic> {
        let Server {
            listener,
            app,
            gateway,
            writer,
            commands,
            signal,
            stop_handle,
            runtime,
            ..
        } = self;
        let stop = async {
            tokio::select! { () = signal => {}, () = stop_handle.0.notified() => {} }
        };
        app.monitor.show_all(&writer.state.rules.engine.warnings());
        let mut writer = runtime.spawn_blocking(move || writer.run(&commands));
        let ended = runtime.block_on(async {
            tokio::select! {
                ended = &mut writer => ended,
                () = accept(listener, gateway, app.service.timeout, stop) => {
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
fn stop_signal() -> io::Result<StopSignal> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(Box::pin(async move {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
    }))
}

#[cfg(windows)]
fn stop_signal() -> io::Result<StopSignal> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(Box::pin(async move { _ = interrupt.recv().await }))
}

/// Serves connections until `stop`. This is not `axum::serve`, which limits neither their number nor their time.
async fn accept(
    listener: TcpListener,
    gateway: Arc<Gateway>,
    timeout: Duration,
    stop: impl Future<Output = ()>,
) {
    let mut stop = std::pin::pin!(stop);
    let open = GracefulShutdown::new();
    let permits = Arc::new(Semaphore::new(CONNECTIONS));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(timeout)
        .max_header_size(HEAD_BYTES)
        .half_close(true);
    loop {
        let next = async {
            (
                permits.clone().acquire_owned().await,
                listener.accept().await,
            )
        };
        let (permit, accepted) = tokio::select! {
            next = next => next,
            () = &mut stop => break,
        };
        // Accepting fails for a while when the process is out of files.
        let Ok((stream, peer)) = accepted else {
            tokio::time::sleep(PAUSE_AFTER_FAILED_ACCEPT).await;
            continue;
        };
        _ = stream.set_nodelay(true);
        let gateway = gateway.clone();
        let answer = move |request| gateway.clone().answer(request, peer.ip());
        let mut stream = tokio_io_timeout::TimeoutWriter::new(stream);
        stream.set_timeout(Some(timeout));
        let connection =
            open.watch(http.serve_connection(TokioIo::new(Box::pin(stream)), service_fn(answer)));
        tokio::spawn(async move { drop((connection.await, permit)) });
    }
    drop(listener);
    // This leaves time for a request's head, its body and its rules.
    let finished = tokio::time::timeout(timeout.saturating_mul(3), open.shutdown());
    let again = stop_signal().unwrap_or_else(|_| Box::pin(std::future::pending()));
    tokio::select! { _ = finished => {}, () = again => {} }
}
