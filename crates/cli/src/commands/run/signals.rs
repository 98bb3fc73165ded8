//! Turns the signals that this process gets into messages.

use std::sync::mpsc::Sender;
use std::{fs, io, thread};

use rustix::process::Signal;
use tokio::runtime::Builder;
use tokio::signal::unix::{SignalKind, signal};

/// Signals that end the run. The commands get them too, and then have their grace period.
pub const TERMINATING: [Signal; 4] = [Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT];
/// Signals that are only forwarded, for jobs that checkpoint on one.
const FORWARDED: [Signal; 2] = [Signal::USR1, Signal::USR2];

/// From now on, sends the signals above and SIGCHLD to `messages`.
pub fn listen<M: Send + 'static>(messages: Sender<M>, wrap: fn(Signal) -> M) -> io::Result<()> {
    let runtime = Builder::new_current_thread().enable_io().build()?;
    let all = TERMINATING.into_iter().chain(FORWARDED).chain([Signal::CHILD]);
    for caught in all.filter(|&caught| caught != Signal::HUP || !ignores_hangups()) {
        let _context = runtime.enter();
        let mut arrivals = signal(SignalKind::from_raw(caught.as_raw()))?;
        let messages = messages.clone();
        runtime.spawn(async move {
            while arrivals.recv().await.is_some() && messages.send(wrap(caught)).is_ok() {}
        });
    }
    let listen = move || runtime.block_on(std::future::pending::<()>());
    thread::Builder::new().name("signals".into()).spawn(listen).map(drop)
}

/// Whether SIGHUP is ignored, as under `nohup`, which a handler would undo. Always false without
/// Linux's `/proc`.
fn ignores_hangups() -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask & (1 << (Signal::HUP.as_raw() - 1)) != 0)
}
