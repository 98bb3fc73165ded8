//! A reply's body as it streams in.
//!
//! Invariant: it ends cleanly only if it came whole, in time and within the size limit.

use std::error::Error;
use std::io::{self, Read};
use std::time::{Duration, Instant};

use allot_model::ResourceName;
use allot_model::format::amount;
use reqwest::blocking::Response;

/// How long and how large one reply may be.
#[derive(Clone, Copy, Debug)]
pub struct ReplyLimits {
    /// The time from asking to the reply's last byte.
    pub timeout: Duration,
    /// The size limit, in bytes after decompression.
    pub max_bytes: u64,
}

impl Default for ReplyLimits {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(30), max_bytes: 512 << 20 }
    }
}

impl ReplyLimits {
    pub(super) fn too_slow(self) -> String {
        let seconds = self.timeout.as_secs_f64();
        format!("timed out: no whole reply within {seconds} s; --timeout allows longer")
    }
}

pub(super) struct LimitedBody {
    response: Response,
    limits: ReplyLimits,
    /// When the request was sent.
    pub started: Instant,
    received: u64,
    /// The kind of error that ended it, if one has.
    pub failure: Option<io::ErrorKind>,
}

impl LimitedBody {
    pub fn new(response: Response, limits: ReplyLimits, started: Instant) -> Self {
        Self { response, limits, started, received: 0, failure: None }
    }

    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let too_slow = || io::Error::new(io::ErrorKind::TimedOut, self.limits.too_slow());
        // A body that trickles never trips a time-out on one read.
        let is_late = || self.started.elapsed() >= self.limits.timeout;
        let size = match self.response.read(buffer) {
            Err(_) | Ok(1..) if is_late() => return Err(too_slow()),
            Err(error) => {
                let message = format!("the reply is cut off: {}", root_cause(&error));
                return Err(io::Error::other(message));
            }
            Ok(size) => size,
        };
        self.received += size as u64;
        if self.received > self.limits.max_bytes {
            let limit = amount(&ResourceName::memory(), self.limits.max_bytes.into());
            let why =
                format!("the reply is over the size limit of {limit}; --max-reply allows more");
            return Err(io::Error::other(why));
        }
        Ok(size)
    }
}

impl Read for LimitedBody {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.receive(buffer).inspect_err(|error| self.failure = Some(error.kind()))
    }
}

/// The innermost cause. The outer ones say less, and may quote the URL with its query.
pub(super) fn root_cause(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.last().unwrap_or(error).to_string()
}
