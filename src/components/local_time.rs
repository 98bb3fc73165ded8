//! Times in the reader's own zone.
//!
//! The server does not know that zone. It writes UTC, in an element with `data-time` (seconds since
//! 1970) and `data-format`, and the client rewrites the element's text. Such elements belong in
//! `ServerHtml`, whose content Leptos does not track.

use leptos::prelude::*;
use leptos::web_sys::js_sys::Date;

const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TimeFormat {
    /// `3 Mar 2026 14:05 UTC+1`
    Full,
    /// `3 Mar 14:05:09`
    Seconds,
    /// `14:05`
    Clock,
    /// `14:05:09`
    ClockSeconds,
    /// `3 Mar`
    Day,
    /// `2026-03-03`
    Date,
    /// `UTC+1`
    Zone,
}

impl TimeFormat {
    const ALL: [Self; 7] = [
        Self::Full,
        Self::Seconds,
        Self::Clock,
        Self::ClockSeconds,
        Self::Day,
        Self::Date,
        Self::Zone,
    ];

    /// The value of `data-format`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Full => "full",
            Self::Seconds => "seconds",
            Self::Clock => "clock",
            Self::ClockSeconds => "clock-seconds",
            Self::Day => "day",
            Self::Date => "date",
            Self::Zone => "zone",
        }
    }

    /// A time in UTC, as the server writes it.
    #[cfg(feature = "ssr")]
    pub fn in_utc(self, seconds: u64) -> String {
        self.write(&allot_service::time::utc(seconds), 0)
    }

    /// `wall_time` is in the form of RFC 3339, on the clocks of a zone `offset` minutes east of UTC.
    fn write(self, wall_time: &str, offset: i32) -> String {
        let part = |from, to| wall_time.get(from..to).unwrap_or_default();
        let month = part(5, 7).parse::<usize>().ok().and_then(|n| MONTHS.get(n.checked_sub(1)?));
        let day = format!("{} {}", part(8, 10).trim_start_matches('0'), month.unwrap_or(&""));
        match self {
            Self::Full => format!("{day} {} {} {}", part(0, 4), part(11, 16), zone(offset)),
            Self::Seconds => format!("{day} {}", part(11, 19)),
            Self::Clock => part(11, 16).into(),
            Self::ClockSeconds => part(11, 19).into(),
            Self::Day => day,
            Self::Date => part(0, 10).into(),
            Self::Zone => zone(offset),
        }
    }
}

fn zone(offset: i32) -> String {
    let sign = if offset < 0 { "−" } else { "+" };
    match (offset.unsigned_abs() / 60, offset.unsigned_abs() % 60) {
        (0, 0) => "UTC".into(),
        (hours, 0) => format!("UTC{sign}{hours}"),
        (hours, minutes) => format!("UTC{sign}{hours}:{minutes:02}"),
    }
}

/// A time, given in seconds since 1970, with its date and its zone.
#[cfg(feature = "ssr")]
pub fn local_time(seconds: u64) -> AnyView {
    time_as(seconds, TimeFormat::Full)
}

#[cfg(feature = "ssr")]
pub fn time_as(seconds: u64, format: TimeFormat) -> AnyView {
    let exact = allot_service::time::utc(seconds);
    view! {
        <time datetime=exact.clone() title=exact data-time=seconds.to_string() data-format=format.as_str()>
            {format.in_utc(seconds)}
        </time>
    }
    .into_any()
}

/// Rewrites every time on the page that is still in UTC.
pub fn show_local_times() {
    while let Ok(Some(element)) = document().query_selector("[data-time]") {
        let attribute = |name| element.get_attribute(name).unwrap_or_default();
        let (seconds, format) = (attribute("data-time").parse::<u64>(), attribute("data-format"));
        let format = TimeFormat::ALL.into_iter().find(|known| known.as_str() == format);
        _ = element.remove_attribute("data-time");
        let (Ok(seconds), Some(format)) = (seconds, format) else { continue };
        let moment = Date::new(&(seconds as f64 * 1000.0).into());
        // A time beyond JavaScript's range is not a number, and cannot be written.
        if moment.get_time().is_nan() {
            continue;
        }
        let offset = -moment.get_timezone_offset();
        moment.set_time(moment.get_time() + offset * 60_000.0);
        let wall_time = String::from(moment.to_iso_string());
        element.set_text_content(Some(&format.write(&wall_time, offset as i32)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_names_its_zone() {
        let write = |offset| TimeFormat::Full.write("2026-03-03T14:05:09.000Z", offset);
        assert_eq!(write(0), "3 Mar 2026 14:05 UTC");
        assert_eq!(write(330), "3 Mar 2026 14:05 UTC+5:30");
        assert_eq!(write(-480), "3 Mar 2026 14:05 UTC−8");
        assert_eq!(TimeFormat::Seconds.in_utc(61), "1 Jan 00:01:01");
    }
}
