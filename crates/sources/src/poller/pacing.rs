//! How long to pause between polls. Pure arithmetic: the poller has the clock.

use std::time::Duration;

/// Pausing for 20 times the response time keeps a source busy for under 5% of the time.
const PAUSE_FACTOR: u32 = 20;
const MIN_PAUSE: Duration = Duration::from_secs(2);
/// Low, so that a source is seen again soon after it is back.
const MAX_BACKOFF: Duration = Duration::from_secs(8);
const MIN_PASSWORD_PAUSE: Duration = Duration::from_mins(15);
const MAX_PASSWORD_PAUSE: Duration = Duration::from_hours(2);

/// The pause after a poll that kept the source busy for `response_time`, and after `failures`
/// failed polls in a row.
pub(super) fn pause(response_time: Duration, failures: u32) -> Duration {
    let back_off = MIN_PAUSE.saturating_mul(2u32.saturating_pow(failures.saturating_sub(1)));
    response_time.saturating_mul(PAUSE_FACTOR).max(back_off.min(MAX_BACKOFF))
}

/// How long a password is not sent after `refusals` refusals in a row. A directory locks an account
/// after a few failures within half an hour or so.
pub(super) fn password_pause(refusals: u32) -> Duration {
    let doubled =
        MIN_PASSWORD_PAUSE.saturating_mul(2u32.saturating_pow(refusals.saturating_sub(1)));
    doubled.min(MAX_PASSWORD_PAUSE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_answers_for_under_a_twentieth_of_its_time_even_if_its_answers_are_useless() {
        for (millis, failures) in
            [0, 1, 99, 100, 101, 750, 30_000].into_iter().zip([0, 9].repeat(4))
        {
            let response_time = Duration::from_millis(millis);
            let pause = pause(response_time, failures);
            assert!(response_time * 20 < response_time + pause, "{millis} ms");
            assert!(pause >= MIN_PAUSE, "{millis} ms");
        }
    }

    #[test]
    fn a_refused_password_waits_ever_longer() {
        let minutes = [1, 2, 3, 4, u32::MAX].map(|n| password_pause(n).as_secs() / 60);
        assert_eq!(minutes, [15, 30, 60, 120, 120]);
    }

    #[test]
    fn failures_double_the_pause_up_to_a_low_cap() {
        let pauses = [0, 1, 2, 3, 4, u32::MAX].map(|n| pause(Duration::ZERO, n).as_secs());
        assert_eq!(pauses, [2, 2, 4, 8, 8, 8]);
    }
}
