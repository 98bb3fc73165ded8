//! Amounts, shares and times as people read them. The console and the CLI both use these.

use crate::{Amount, Limit, ResourceName, Resources, Unit};

/// The text for an absent limit, or for a percentage of zero.
pub const NOT_APPLICABLE: &str = "N/A";

/// A whole number with thousands separated: `12,345`.
pub fn integer(number: u128) -> String {
    let digits = number.to_string();
    let mut text = String::new();
    for (index, digit) in digits.char_indices() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// A count with its noun, which takes an `s` unless there is one: `3 nodes`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", integer(number.into()), if number == 1 { "" } else { "s" })
}

/// `numerator / denominator` to at most `places` decimals, rounded to nearest.
fn decimal(numerator: u128, denominator: u128, places: u32) -> String {
    let scale = 10_u128.pow(places);
    let scaled = numerator.saturating_mul(scale).saturating_add(denominator / 2) / denominator;
    let fraction = format!(".{:0width$}", scaled % scale, width = places as usize);
    integer(scaled / scale) + fraction.trim_end_matches('0').trim_end_matches('.')
}

/// A float that another system sent, to three decimals, which drops its noise: `15.000001` is `15`.
pub fn number(number: f64) -> String {
    let thousandths = (number.abs() * 1000.0 + 0.5) as u128;
    let sign = if number < 0.0 && thousandths > 0 { "-" } else { "" };
    format!("{sign}{}", decimal(thousandths, 1000, 3))
}

/// An amount that may be below zero, as another system's headroom may be.
pub fn signed_amount(resource: &ResourceName, number: i128) -> String {
    format!("{}{}", if number < 0 { "-" } else { "" }, amount(resource, number.unsigned_abs()))
}

/// An amount for a place that already names its resource: `4.25`, `1.2 GiB`, `8`.
/// Cores and counts are exact; bytes are rounded.
pub fn amount(resource: &ResourceName, amount: Amount) -> String {
    match resource.unit() {
        Unit::Millicores => decimal(amount, 1000, 3),
        Unit::Count => integer(amount),
        Unit::Bytes if amount == 0 => "0".into(),
        Unit::Bytes => {
            const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
            let power = (amount.ilog2() as usize / 10).min(UNITS.len() - 1);
            let size = 1 << (10 * power);
            let places = if amount / size < 10 { 2 } else { 1 };
            format!("{} {}", decimal(amount, size, places), UNITS[power])
        }
    }
}

/// An amount that names its resource: `4.25 CPU`, `1.2 GiB`, `8 GPU`, `2 example.com/fpga`.
pub fn named_amount(resource: &ResourceName, number: Amount) -> String {
    match (resource.as_str(), number) {
        ("memory", 0) => "0 memory".into(),
        ("memory", _) => amount(resource, number),
        ("pods", 1) => "1 pod".into(),
        _ => format!("{} {}", amount(resource, number), resource_noun(resource)),
    }
}

/// Every amount above 0, named: `8 CPU, 32 GiB, 1 GPU`; `nothing` if there is none.
pub fn resources(resources: &Resources) -> String {
    let parts: Vec<_> =
        resources.present().iter().map(|name| named_amount(name, resources.get(name))).collect();
    if parts.is_empty() { "nothing".into() } else { parts.join(", ") }
}

pub fn limit(resource: &ResourceName, limit: Limit) -> String {
    match limit {
        Limit::AtMost(most) => amount(resource, most),
        Limit::Unlimited => NOT_APPLICABLE.into(),
    }
}

/// A resource's name inside a sentence: `CPU`, `memory`, `GPU`.
pub fn resource_noun(resource: &ResourceName) -> &str {
    match resource.as_str() {
        "cpu" => "CPU",
        "nvidia.com/gpu" | "yarn.io/gpu" => "GPU",
        name => name,
    }
}

/// A resource's name as a heading: `CPU`, `Memory`, `GPU`.
pub fn resource_title(resource: &ResourceName) -> &str {
    match resource.as_str() {
        "memory" => "Memory",
        "pods" => "Pods",
        _ => resource_noun(resource),
    }
}

/// `part` as a percentage of `whole`; `N/A` if `whole` is 0. Rounding never gives `0%` or `100%`.
pub fn percent(part: Amount, whole: Amount) -> String {
    if whole == 0 {
        return NOT_APPLICABLE.into();
    }
    match decimal(part.saturating_mul(100), whole, 1).as_str() {
        "0" if part > 0 => "<0.1%".into(),
        "100" if part < whole => ">99.9%".into(),
        "100" if part > whole => ">100%".into(),
        number => format!("{number}%"),
    }
}

/// A length of time in its largest unit: `45 s`, `14 min`, `3 h`, `2 d`.
pub fn duration(seconds: u64) -> String {
    match seconds {
        0..120 => format!("{seconds} s"),
        120..7200 => format!("{} min", seconds / 60),
        7200..172_800 => format!("{} h", seconds / 3600),
        _ => format!("{} d", seconds / 86_400),
    }
}

/// `text` with control and direction characters written as escapes, safe for one terminal line.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

/// The start of a user's text, short and printable, for quoting in a message.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => printable(&text[..end]) + "…",
        None => printable(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_read_in_their_own_units() {
        assert_eq!(amount(&ResourceName::memory(), 1_288_490_189), "1.2 GiB");
        assert_eq!(amount(&ResourceName::memory(), 1023), "1,023 B");
        assert_eq!(amount(&ResourceName::memory(), 1 << 80), "1,048,576 EiB");
        assert_eq!(amount(&ResourceName::cpu(), 4250), "4.25");
        assert_eq!(amount(&ResourceName::cpu(), 1), "0.001");
        assert_eq!(named_amount(&ResourceName::cpu(), 125_510_000), "125,510 CPU");
        assert_eq!(amount(&ResourceName::gpu(), (1 << 53) + 1), "9,007,199,254,740,993");
    }

    #[test]
    fn unlimited_never_reads_as_zero() {
        assert_eq!(limit(&ResourceName::cpu(), Limit::Unlimited), "N/A");
        assert_eq!(limit(&ResourceName::cpu(), Limit::AtMost(0)), "0");
    }

    #[test]
    fn rounding_never_claims_none_or_all() {
        let shares =
            [(2, 16), (1_288_490_189, 12 << 30), (1, 9999), (9998, 9999), (5, 5), (0, 5), (1, 0)];
        let texts = shares.map(|(part, whole)| percent(part, whole));
        assert_eq!(texts, ["12.5%", "10%", "<0.1%", ">99.9%", "100%", "0%", "N/A"]);
    }

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(printable("a\u{1b}[2J\nb\u{202e}é"), "a\\u{1b}[2J\\nb\\u{202e}é");
    }
}
