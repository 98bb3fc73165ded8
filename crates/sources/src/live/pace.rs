//! How long to leave a source alone. Pure arithmetic: the poller has the clock.

use std::time::Duration;

/// A pause of more than 19 times the time spent keeps that time under 5% of the whole.
const REST_FACTOR: u32 = 20;
const SHORTEST: Duration = Duration::from_secs(2);
/// Low, so that a source is seen again soon after it is back.
const LONGEST_BACK_OFF: Duration = Duration::from_secs(8);

/// The pause after an attempt in which the source spent `answering` on its replies, and which was
/// the last of `failures` in a row.
pub(super) fn pause(answering: Duration, failures: u32) -> Duration {
    let back_off = SHORTEST.saturating_mul(2u32.saturating_pow(failures.saturating_sub(1)));
    answering.saturating_mul(REST_FACTOR).max(back_off.min(LONGEST_BACK_OFF))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_answers_for_under_a_twentieth_of_its_time_even_if_its_answers_are_useless() {
        for (millis, failures) in
            [0, 1, 99, 100, 101, 750, 30_000].into_iter().zip([0, 9].repeat(4))
        {
            let answering = Duration::from_millis(millis);
            let pause = pause(answering, failures);
            assert!(answering * 20 < answering + pause, "{millis} ms");
            assert!(pause >= SHORTEST, "{millis} ms");
        }
    }

    #[test]
    fn failures_double_the_pause_up_to_a_low_cap() {
        let pauses = [0, 1, 2, 3, 4, u32::MAX].map(|n| pause(Duration::ZERO, n).as_secs());
        assert_eq!(pauses, [2, 2, 4, 8, 8, 8]);
    }
}
