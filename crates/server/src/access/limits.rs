//! Per-client limits on the request rate and on open connections. Their memory is bounded, however
//! many clients there are.

use std::collections::HashMap;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::net::{IpAddr, Ipv6Addr};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use allot_model::format::count;
use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;

use crate::{Caller, Problem};

/// Clients that hash to one cell share its allowance. The hash is keyed, so none can plan that.
const CELLS: usize = 1 << 16;
/// How far ahead of its rate a client may be.
const BURST: Duration = Duration::from_secs(2);

/// A client's network and user. The user keeps others behind one NAT from using up their share.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct ClientKey(Option<IpAddr>, Option<String>);

impl ClientKey {
    fn of(caller: &Caller) -> Self {
        let network = caller.address.map(|address| match address {
            IpAddr::V4(_) => address,
            // One machine commonly has a whole /64 to choose from.
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        });
        Self(network, caller.identity.as_ref().map(|who| who.user.clone()))
    }
}

/// Limits each client's request rate, by the generic cell rate algorithm (GCRA).
pub(super) struct RateLimiter {
    rate: u32,
    start: Instant,
    hasher: RandomState,
    /// When each client will have its whole burst again, in nanoseconds since the start.
    cells: Box<[AtomicU64]>,
}

impl RateLimiter {
    pub fn new(rate: u32) -> Self {
        let cells = (0..CELLS).map(|_| AtomicU64::new(0)).collect();
        Self { rate, start: Instant::now(), hasher: RandomState::new(), cells }
    }

    /// Counts a request, or refuses it if the client is over its rate.
    pub fn admit(&self, caller: &Caller) -> Result<(), Problem> {
        if self.admits_at(&ClientKey::of(caller), self.start.elapsed()) {
            return Ok(());
        }
        let detail = format!("one client may send {} a second", count(self.rate.into(), "request"));
        Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, detail).with_header(RETRY_AFTER, "1"))
    }

    fn admits_at(&self, client: &ClientKey, now: Duration) -> bool {
        let Some(cost) = Duration::from_secs(1).checked_div(self.rate) else { return true };
        let [now, cost, burst] = [now, cost, BURST].map(|time| time.as_nanos() as u64);
        let cell = &self.cells[self.hasher.hash_one(client) as usize % CELLS];
        let charge = |due: u64| Some(due.max(now) + cost).filter(|due| due - now <= burst);
        cell.try_update(Ordering::Relaxed, Ordering::Relaxed, charge).is_ok()
    }
}

impl fmt::Debug for RateLimiter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RateLimiter({} a second)", self.rate)
    }
}

/// Limits the long-lived requests of one kind, in total and for each client.
#[derive(Debug)]
pub(crate) struct ConnectionLimit {
    noun: &'static str,
    max: usize,
    max_per_client: usize,
    open: Arc<Mutex<OpenCounts>>,
}

#[derive(Debug, Default)]
struct OpenCounts {
    total: usize,
    by_client: HashMap<ClientKey, usize>,
}

/// One open request, which is counted until this is dropped.
#[derive(Debug)]
pub(crate) struct ConnectionPermit(Arc<Mutex<OpenCounts>>, ClientKey);

impl ConnectionLimit {
    pub(super) fn new(noun: &'static str, max: usize, max_per_client: usize) -> Self {
        Self { noun, max, max_per_client, open: Arc::default() }
    }

    pub fn take(&self, caller: &Caller) -> Result<ConnectionPermit, Problem> {
        let (Self { noun, max, max_per_client, .. }, client) = (self, ClientKey::of(caller));
        let mut open = lock(&self.open);
        let (status, detail) = if open.by_client.get(&client).unwrap_or(&0) >= max_per_client {
            let detail = format!("one client may have {max_per_client} {noun} open");
            (StatusCode::TOO_MANY_REQUESTS, detail)
        } else if open.total >= *max {
            (StatusCode::SERVICE_UNAVAILABLE, format!("{max} {noun} are open already"))
        } else {
            open.total += 1;
            *open.by_client.entry(client.clone()).or_default() += 1;
            return Ok(ConnectionPermit(self.open.clone(), client));
        };
        Err(Problem::new(status, detail + "; poll instead").with_header(RETRY_AFTER, "1"))
    }
}

impl Drop for ConnectionPermit {
    fn drop(&mut self) {
        let mut open = lock(&self.0);
        open.total -= 1;
        if let Some(held @ 2..) = open.by_client.remove(&self.1) {
            open.by_client.insert(self.1.clone(), held - 1);
        }
    }
}

fn lock(open: &Mutex<OpenCounts>) -> MutexGuard<'_, OpenCounts> {
    open.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(address: &str) -> Caller {
        Caller { address: Some(address.parse().unwrap()), ..Caller::default() }
    }

    #[test]
    fn a_client_gets_its_burst_and_then_its_rate() {
        let (rate_limiter, client) = (RateLimiter::new(100), ClientKey::of(&at("192.0.2.1")));
        let admitted = |milliseconds| {
            let now = Duration::from_millis(milliseconds);
            (0..1000).filter(|_| rate_limiter.admits_at(&client, now)).count()
        };
        assert_eq!([0, 0, 500, 1500, 60_000].map(admitted), [200, 0, 50, 100, 200]);
        let unlimited = RateLimiter::new(0);
        assert!((0..1000).all(|_| unlimited.admits_at(&client, Duration::ZERO)));
    }

    #[test]
    fn connections_are_limited_per_network_and_in_total_and_freed_on_drop() {
        let limit = ConnectionLimit::new("streams", 3, 2);
        let take = |address| limit.take(&at(address)).map_err(|problem| problem.to_string());
        let held = ["2001:db8::1", "2001:db8::2"].map(|address| take(address).unwrap());
        assert!(take("2001:db8::3").unwrap_err().starts_with("one client may have 2"));
        let other = take("2001:db8:1::1").unwrap();
        assert!(take("192.0.2.1").unwrap_err().starts_with("3 streams are open"));
        drop((held, other));
        assert!(lock(&limit.open).by_client.is_empty());
        assert!(take("2001:db8::3").is_ok());
    }
}
