//! The pauses between heavy requests, which are repeated less often than a reading.

use std::time::{Duration, Instant};

use allot_formats::source::SourceError;

/// The pause after a request, as a multiple of the time it took, so that such requests keep the
/// scheduler busy for about 1% of the time.
const PAUSE_FACTOR: u32 = 100;

pub(super) const INTERVAL: Duration = Duration::from_secs(60);

/// The shortest pause while the last reply is known to lack something.
pub(super) const EAGER_INTERVAL: Duration = Duration::from_secs(10);

/// The latest attempt at a heavy request.
pub(super) struct SlowRequest {
    pub ended: Instant,
    took: Duration,
    pub failure: Option<SourceError>,
}

impl SlowRequest {
    pub fn since(started: Instant, failure: Option<SourceError>) -> Self {
        Self { ended: Instant::now(), took: started.elapsed(), failure }
    }

    pub fn pause(&self, min: Duration) -> Duration {
        self.took.saturating_mul(PAUSE_FACTOR).max(min)
    }

    pub fn is_due(&self, min: Duration) -> bool {
        self.ended.elapsed() >= self.pause(min)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_reply_is_asked_for_less_often() {
        let pause =
            |took| SlowRequest { ended: Instant::now(), took, failure: None }.pause(INTERVAL);
        assert_eq!(pause(Duration::from_millis(5)), INTERVAL);
        assert_eq!(pause(Duration::from_secs(4)), Duration::from_secs(400));
    }
}
