//! Talks to the server after the submission, as a YARN ApplicationMaster does: heartbeats, releases
//! and the finish. It uses other threads, so that a silent server delays neither a signal nor a
//! command's exit.
//!
//! The tasks count as held for one lease from when the last successful heartbeat was *sent*, so
//! this process never believes in a lease that the server has ended.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;
use std::time::{Duration, Instant};

use allot_client::{Client, Error};

use super::{RunError, SupervisorEvent};
use crate::prelude::*;

/// The longest that a heartbeat waits for an event. The reason for a wait can change without one.
const MAX_POLL_WAIT: Duration = Duration::from_secs(2);
const REPLY_TIMEOUT: Duration = Duration::from_secs(10);
const RETRY_PAUSE: Duration = Duration::from_millis(250);
/// How long finishing the application is retried. After that, the lease's expiry frees the tasks.
const FINISH_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct ApplicationMaster {
    client: Client,
    app: String,
    /// Each task's number, and whether it failed.
    releases: Sender<(u32, bool)>,
    events: Sender<SupervisorEvent>,
}

impl ApplicationMaster {
    /// Starts the heartbeats of an application whose submission was sent at `submitted_at`.
    pub fn start(
        client: Client,
        app: &str,
        lease: Duration,
        submitted_at: Instant,
        events: Sender<SupervisorEvent>,
    ) -> Self {
        let (releases, pending_releases) = channel();
        let master = Self { client, app: app.into(), releases, events };
        let (beating, releasing) = (master.clone(), master.clone());
        thread::spawn(move || {
            let failure = beating.send_heartbeats(lease, submitted_at);
            beating.events.send(SupervisorEvent::LeaseLost(failure)).ok();
        });
        thread::spawn(move || releasing.send_releases(pending_releases));
        master
    }

    /// Gives a task back, as soon as the server can be reached.
    pub fn release(&self, task: u32, failed: bool) {
        self.releases.send((task, failed)).ok();
    }

    /// Asks why the application waits. The run does not depend on an answer.
    pub fn ask_why(&self) {
        let Self { client, app, events, .. } = self.clone();
        thread::spawn(move || {
            if let Ok(answer) = client.why(&app) {
                events.send(SupervisorEvent::Explained(Box::new(answer))).ok();
            }
        });
    }

    /// Ends the application, which gives back whatever it still holds.
    pub fn finish(&self, failed: bool) {
        let (client, began) = (self.client.clone().with_timeout(FINISH_TIMEOUT), Instant::now());
        while let Err(error) = client.finish(&self.app, failed) {
            if error.status() == Some(404) {
                return;
            }
            if !error.is_transient() || began.elapsed() >= FINISH_TIMEOUT {
                return terminal::warn(format_args!("{error}; the lease will free the tasks"));
            }
            thread::sleep(RETRY_PAUSE);
        }
    }

    /// Sends heartbeats, and forwards the replies to the supervisor, until an error ends them.
    fn send_heartbeats(&self, lease: Duration, mut renewed: Instant) -> CliError {
        // The server waits half a lease at most. The rest of it is for a second attempt.
        let wait = MAX_POLL_WAIT.min(lease / 2).max(Duration::from_secs(1));
        let client = self.client.clone().with_timeout(REPLY_TIMEOUT.min(lease / 4));
        let (mut cursor, mut is_disconnected) = (0, false);
        loop {
            let sent = Instant::now();
            // After a failure, ask for an immediate reply, to confirm the lease at once.
            let wait = if is_disconnected { Duration::ZERO } else { wait };
            match client.heartbeat(&self.app, cursor, wait) {
                Ok(beat) => {
                    if std::mem::take(&mut is_disconnected) {
                        terminal::note("The server answers again.");
                    }
                    cursor = beat.cursor;
                    renewed = sent;
                    self.events.send(SupervisorEvent::Heartbeat(Box::new(beat))).ok();
                }
                Err(Error::Problem { status: 404, .. }) => {
                    return RunError::AppGone(self.app.clone()).into();
                }
                Err(error) if !error.is_transient() => return error.into(),
                Err(error) if renewed.elapsed() >= lease => {
                    return RunError::LeaseExpired(error).into();
                }
                Err(error) => {
                    if !std::mem::replace(&mut is_disconnected, true) {
                        terminal::warn(format_args!("{error}; trying again while the lease lasts"));
                    }
                    thread::sleep(RETRY_PAUSE);
                }
            }
        }
    }

    fn send_releases(&self, pending_releases: Receiver<(u32, bool)>) {
        for (task, failed) in pending_releases {
            // A permanent error is left for the heartbeat thread to report.
            let release = || self.client.release(&self.app, task, failed);
            while release().is_err_and(|error| error.is_transient()) {
                thread::sleep(RETRY_PAUSE);
            }
        }
    }
}
