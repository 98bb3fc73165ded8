//! Lengths of time as files and flags write them.

use std::time::Duration;

use allot_model::format::excerpt;

/// A hundred years, so that sums of times stay far from overflow.
const MAX_DURATION: Duration = Duration::from_hours(100 * 8766);

#[derive(Debug, thiserror::Error)]
pub enum DurationError {
    #[error("`{}` is over the limit of 100 years", excerpt(.0))]
    TooLong(String),
    #[error("`{}` is not a time such as 90s, 15m or 1h30m", excerpt(.0))]
    Malformed(String),
}

/// Reads a length of time such as `90s`, `15m` or `1h30m`.
pub fn parse_duration(text: &str) -> Result<Duration, DurationError> {
    match humantime::parse_duration(text) {
        Ok(duration) if duration <= MAX_DURATION => Ok(duration),
        Ok(_) => Err(DurationError::TooLong(text.into())),
        Err(_) => Err(DurationError::Malformed(text.into())),
    }
}
