//! Times in the zone of this process, for the CLI's tables.

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};

use jiff::Timestamp;
use jiff::tz::TimeZone;

const SYSTEM_ZONE: &str = "/etc/localtime";
const ZONE_FOLDER: &str = "/usr/share/zoneinfo";

/// `milliseconds` since the Unix epoch in local time, to the second: `2026-03-01 14:05:09 CET`.
pub fn timestamp(milliseconds: u64) -> String {
    static ZONE: LazyLock<TimeZone> = LazyLock::new(|| zone(env::var("TZ").ok().as_deref()));
    in_zone(milliseconds, &ZONE)
}

fn in_zone(milliseconds: u64, zone: &TimeZone) -> String {
    let time = i64::try_from(milliseconds).ok().and_then(|at| Timestamp::from_millisecond(at).ok());
    let time = time.unwrap_or(Timestamp::MAX).to_zoned(zone.clone());
    time.strftime("%Y-%m-%d %H:%M:%S %Z").to_string()
}

/// The zone that a value of `TZ` names or spells out, as libc reads it; UTC if there is none.
fn zone(variable: Option<&str>) -> TimeZone {
    let name = variable.map_or(SYSTEM_ZONE, |name| name.trim_start_matches(':'));
    // Joining an absolute path replaces the folder.
    let path = Path::new(ZONE_FOLDER).join(name);
    let from_file = || TimeZone::tzif(name, &fs::read(&path).ok()?).ok();
    let from_file = if path.is_file() { from_file() } else { None };
    from_file.or_else(|| TimeZone::posix(name).ok()).unwrap_or(TimeZone::UTC)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_follows_its_zone_s_summer_and_an_unknown_zone_is_utc() {
        let berlin = zone(Some("CET-1CEST,M3.5.0,M10.5.0/3"));
        let (january, july) = (1_767_225_600_000, 1_782_864_000_000);
        assert_eq!(in_zone(january, &berlin), "2026-01-01 01:00:00 CET");
        assert_eq!(in_zone(july, &berlin), "2026-07-01 02:00:00 CEST");
        assert_eq!(in_zone(january, &zone(Some("No/Where"))), "2026-01-01 00:00:00 UTC");
    }
}
