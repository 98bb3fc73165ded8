//! The system clock, and RFC 3339 formatting.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// The end of the year 9999, the last that RFC 3339 can write.
pub(crate) const MAX_UNIX_SECONDS: u64 = 253_402_300_799;

pub(crate) fn since_epoch() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

/// Seconds since 1970.
pub fn now() -> u64 {
    since_epoch().as_secs()
}

/// Milliseconds since 1970.
pub(crate) fn now_millis() -> u64 {
    since_epoch().as_millis() as u64
}

/// A time in seconds since 1970, as RFC 3339 writes it.
pub fn utc(seconds: u64) -> String {
    let moment = UNIX_EPOCH + Duration::from_secs(seconds.min(MAX_UNIX_SECONDS));
    humantime::format_rfc3339_seconds(moment).to_string()
}
