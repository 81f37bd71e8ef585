//! SIGINT and SIGTERM end the input of a command that reads records. A second signal ends the process.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

/// The number of the signal that came, or 0.
static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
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

#[cfg(unix)]
pub fn listen() -> io::Result<()> {
    use std::time::{Duration, Instant};

    use signal_hook::consts::{SIGINT, SIGTERM};
    use signal_hook::iterator::Signals;
    use signal_hook::{flag, low_level};

    /// `timeout` signals its child and then its own process group, so one request can arrive twice.
    const SAME_REQUEST: Duration = Duration::from_millis(100);

    for signal in [SIGINT, SIGTERM] {
        flag::register_usize(signal, SIGNAL.clone(), signal as usize)?;
        flag::register(signal, IS_INTERRUPTED.clone())?;
    }
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    std::thread::Builder::new().spawn(move || {
        let mut first = None;
        for signal in &mut signals {
            if first.get_or_insert_with(Instant::now).elapsed() >= SAME_REQUEST {
                low_level::exit(128 + signal);
            }
        }
    })?;
    Ok(())
}

#[cfg(not(unix))]
pub fn listen() -> io::Result<()> {
    Ok(())
}
