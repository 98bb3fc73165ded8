//! The ticks and labels of a chart's axes. Times are in seconds since 1970.

use allot_model::{Amount, ResourceName, Unit};

use crate::components::local_time::TimeFormat;

const HOUR: u64 = 3600;
const DAY: u64 = 24 * HOUR;
const MAX_TICKS: u64 = 8;

/// Round amounts from 0 up to the first that is at least `top`.
pub fn amounts(resource: &ResourceName, top: Amount) -> Vec<Amount> {
    let (top, unit) = match resource.unit() {
        Unit::Count => (top.max(1), 1),
        Unit::Millicores => (top.max(1000), 1),
        Unit::Bytes => {
            let top = top.max(1 << 30);
            (top, 1 << ((top / 4).ilog2() / 10 * 10))
        }
    };
    let round = (0..38).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u128.pow(power)));
    let mut steps = round.map(|step| step.saturating_mul(unit));
    let step = steps.find(|&step| top.div_ceil(step) <= 5).unwrap_or(top);
    (0..=top.div_ceil(step)).map(|count| count.saturating_mul(step)).collect()
}

/// Round times between `from` and `to`, each with the parts of its label. They are round in UTC, so
/// a tick that names a day among hours gives its hour too: it is not midnight in every zone.
pub fn times(from: u64, to: u64) -> Vec<(u64, Vec<TimeFormat>)> {
    let length = to.saturating_sub(from);
    let seconds = [1, 5, 10, 30, 60, 120, 300, 600, 1800];
    let hours = [1, 3, 6, 12, 24, 48, 120, 336, 720, 1440].map(|hours| hours * HOUR);
    let step = seconds.into_iter().chain(hours).find(|step| length / step <= MAX_TICKS);
    let step = step.unwrap_or((length / MAX_TICKS).next_multiple_of(DAY));
    let label = |time: u64| match step {
        step if step > 60 * DAY => vec![TimeFormat::Date],
        DAY.. => vec![TimeFormat::Day],
        ..60 => vec![TimeFormat::ClockSeconds],
        _ if time.is_multiple_of(DAY) => vec![TimeFormat::Day, TimeFormat::Clock],
        _ => vec![TimeFormat::Clock],
    };
    (from.div_ceil(step)..=to / step).map(|count| (count * step, label(count * step))).collect()
}

/// Formats a period as in `3 Mar 2026 14:05 to 14:10 UTC`.
pub fn interval(from: u64, to: u64) -> String {
    let to_the_second = to.saturating_sub(from) < 600 && (from % 60, to % 60) != (0, 0);
    let clock = if to_the_second { TimeFormat::ClockSeconds } else { TimeFormat::Clock };
    let dated = |time| {
        let date = TimeFormat::Date.in_utc(time);
        let year = date.split('-').next().unwrap_or_default();
        format!("{} {year} {}", TimeFormat::Day.in_utc(time), clock.in_utc(time))
    };
    let end = if from / DAY == to / DAY { clock.in_utc(to) } else { dated(to) };
    format!("{} to {end} UTC", dated(from))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_round_in_their_own_unit_and_reach_the_top() {
        assert_eq!(amounts(&ResourceName::gpu(), 0), [0, 1]);
        assert_eq!(amounts(&ResourceName::gpu(), 33), [0, 10, 20, 30, 40]);
        assert_eq!(amounts(&ResourceName::cpu(), 4500), [0, 1000, 2000, 3000, 4000, 5000]);
        assert_eq!(
            amounts(&ResourceName::memory(), 3 << 39),
            [0, 500 << 30, 1000 << 30, 1500 << 30, 2000 << 30]
        );
        assert_eq!(amounts(&ResourceName::cpu(), Amount::MAX).last(), Some(&Amount::MAX));
    }

    #[test]
    fn times_are_round_and_midnight_names_its_day() {
        let label = |(time, parts): (u64, Vec<TimeFormat>)| {
            Vec::from_iter(parts.iter().map(|part| part.in_utc(time))).join(" ")
        };
        let labels =
            Vec::from_iter(times(DAY - 2 * HOUR - 5, DAY + 4 * HOUR).into_iter().map(label));
        assert_eq!(labels, ["22:00", "23:00", "2 Jan 00:00", "01:00", "02:00", "03:00", "04:00"]);
        assert_eq!(interval(60, 120), "1 Jan 1970 00:01 to 00:02 UTC");
        assert_eq!(interval(0, DAY), "1 Jan 1970 00:00 to 2 Jan 1970 00:00 UTC");
    }
}
