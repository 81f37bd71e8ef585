//! SIGINT and SIGTERM end the input of a command that reads records. A second signal ends the process.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

/// The number of the signal that came, or 0.
static SIGNAL: AtomicUsize = AtomicUsize::new(0);
static IS_INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// The flag that a signal sets, once [`listen`] has been called.
pub fn flag() -> Arc<AtomicBool> {
    IS_INTERRUPTED.clone()
}

pub fn has_come() -> bool {
    IS_INTERRUPTED.load(Ordering::Relaxed)
}

/// The status to exit with, if a signal has come.
pub fn exit_status() -> Option<u8> {
    match SIGNAL.load(Ordering::SeqCst) {
        0 => None,
        signal => Some(128 + signal as u8),
    }
}

/// The handler does all the work itself, since starting a thread for it is a tenth of a short run.
#[cfg(unix)]
#[allow(unsafe_code)]
pub fn listen() -> io::Result<()> {
    use std::sync::atomic::AtomicU64;
    use std::time::Instant;

    use signal_hook::consts::{SIGINT, SIGTERM};
    use signal_hook::low_level;

    /// `timeout` signals its child and then its own process group, so one request can arrive twice.
    const SAME_REQUEST_MILLISECONDS: u64 = 100;
    /// When the first signal came, in milliseconds from the start.
    static FIRST: AtomicU64 = AtomicU64::new(u64::MAX);

    let start = Instant::now();
    for signal in [SIGINT, SIGTERM] {
        let is_interrupted = flag();
        let handle = move || {
            let now = start.elapsed().as_millis() as u64;
            let first = FIRST.fetch_min(now, Ordering::SeqCst);
            if now.saturating_sub(first) >= SAME_REQUEST_MILLISECONDS {
                low_level::exit(128 + signal);
            }
            SIGNAL.store(signal as usize, Ordering::SeqCst);
            is_interrupted.store(true, Ordering::SeqCst);
        };
        // SAFETY: it only reads the clock, uses atomics and calls `_exit`, all of which a signal handler may do.
        unsafe { low_level::register(signal, handle) }?;
    }
    Ok(())
}

#[cfg(not(unix))]
pub fn listen() -> io::Result<()> {
    Ok(())
}
