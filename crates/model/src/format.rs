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

/// The units of bytes, each 1,024 times the one before.
pub(crate) const BYTE_UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
/// The most decimals that an amount is shown with. A core has no more.
const MAX_PLACES: u32 = 3;
/// With this many more decimals than usual, an amount is shown in its smallest unit.
const EXACT: u32 = MAX_PLACES + 1;

/// How one amount is shown: as a multiple of `size`, with at most `places` decimals.
struct Scale {
    size: u128,
    places: u32,
    unit: &'static str,
}

impl Scale {
    /// The usual scale of `amount`, with `more` decimals.
    fn of(resource: &ResourceName, amount: Amount, more: u32) -> Self {
        let (size, places, unit) = match resource.unit() {
            Unit::Millicores if amount < 10_000 => (1000, MAX_PLACES, ""),
            Unit::Millicores => (1000, u32::from(amount < 100_000), ""),
            Unit::Bytes if amount > 0 => {
                let power = if more < EXACT { amount.ilog2() as usize / 10 } else { 0 };
                let power = power.min(BYTE_UNITS.len() - 1);
                let size = 1 << (10 * power);
                (size, if amount / size < 10 { 2 } else { 1 }, BYTE_UNITS[power])
            }
            Unit::Bytes | Unit::Count => return Self { size: 1, places: 0, unit: "" },
        };
        Self { size, places: (places + more).min(MAX_PLACES), unit }
    }

    fn text(&self, amount: Amount) -> String {
        let space = if self.unit.is_empty() { "" } else { " " };
        format!("{}{space}{}", decimal(amount, self.size, self.places), self.unit)
    }

    /// The amount that the text of `amount` reads back as.
    fn rounded(&self, amount: Amount) -> Amount {
        let scale = 10_u128.pow(self.places);
        let digits = amount.saturating_mul(scale).saturating_add(self.size / 2) / self.size;
        digits.saturating_mul(self.size).div_ceil(scale)
    }
}

/// An amount for a place that already names its resource: `4.25`, `62.5`, `1,235`, `1.2 GiB`.
/// Counts and fewer than 10 cores are exact; more cores, and bytes, are rounded, but never to 0.
pub fn amount(resource: &ResourceName, amount: Amount) -> String {
    Precision::usual(resource).amount(amount)
}

/// An amount that names its resource: `4.25 CPU`, `1.2 GiB`, `8 GPU`, `2 example.com/fpga`.
pub fn named_amount(resource: &ResourceName, number: Amount) -> String {
    Precision::usual(resource).named(number)
}

/// Like [`amount`], for a setting: the text reads back as exactly `amount`.
pub fn exact_amount(resource: &ResourceName, amount: Amount) -> String {
    Precision::exact(resource, amount).amount(amount)
}

/// Like [`named_amount`], but the text reads back as exactly `amount`.
pub fn exact_named_amount(resource: &ResourceName, amount: Amount) -> String {
    Precision::exact(resource, amount).named(amount)
}

/// The number of decimals with which the amounts of one sentence or cell are shown.
#[derive(Clone, Copy)]
pub struct Precision<'a> {
    resource: &'a ResourceName,
    /// Decimals beyond the usual.
    more: u32,
}

impl<'a> Precision<'a> {
    fn usual(resource: &'a ResourceName) -> Self {
        Self { resource, more: 0 }
    }

    /// The least at which no two different `amounts` read the same, so that a sentence never says
    /// "needs 64 GiB, has 64 GiB".
    pub fn comparing(resource: &'a ResourceName, amounts: &[Amount]) -> Self {
        Self::least(resource, |precision| {
            let keeps_order = |a, b| a >= b || precision.rounded(a) < precision.rounded(b);
            amounts.iter().all(|&a| amounts.iter().all(|&b| keeps_order(a, b)))
        })
    }

    /// The least at which the texts still show that `needed` on top of `held` is over `limit`.
    pub fn exceeding(resource: &'a ResourceName, [held, needed, limit]: [Amount; 3]) -> Self {
        let apart = Self::comparing(resource, &[held, needed, limit]).more;
        Self::least(resource, |precision| {
            let sum = precision.rounded(held).saturating_add(precision.rounded(needed));
            precision.more >= apart
                && (held.saturating_add(needed) <= limit || sum > precision.rounded(limit))
        })
    }

    fn exact(resource: &'a ResourceName, amount: Amount) -> Self {
        Self::least(resource, |precision| precision.rounded(amount) == amount)
    }

    fn least(resource: &'a ResourceName, is_enough: impl Fn(Self) -> bool) -> Self {
        let more = (0..EXACT).find(|&more| is_enough(Self { resource, more }));
        Self { resource, more: more.unwrap_or(EXACT) }
    }

    fn rounded(self, amount: Amount) -> Amount {
        Scale::of(self.resource, amount, self.more).rounded(amount)
    }

    /// Like [`amount`].
    pub fn amount(self, amount: Amount) -> String {
        Scale::of(self.resource, amount, self.more).text(amount)
    }

    /// Like [`named_amount`].
    pub fn named(self, number: Amount) -> String {
        match (self.resource.as_str(), number) {
            ("memory", 0) => "0 memory".into(),
            ("memory", _) => self.amount(number),
            ("pods", 1) => "1 pod".into(),
            _ => format!("{} {}", self.amount(number), resource_noun(self.resource)),
        }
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
    fn many_cores_are_rounded_and_a_setting_is_not() {
        let (cpu, memory) = (ResourceName::cpu(), ResourceName::memory());
        let texts = [9_999, 15_890, 99_960, 1_234_567].map(|millicores| amount(&cpu, millicores));
        assert_eq!(texts, ["9.999", "15.9", "100", "1,235"]);
        assert_eq!(exact_amount(&cpu, 1_234_567), "1,234.567");
        assert_eq!(exact_amount(&memory, 1_288_490_189), "1.2 GiB");
        assert_eq!(exact_amount(&memory, (64 << 30) + 1), "68,719,476,737 B");
    }

    #[test]
    fn compared_amounts_read_the_same_only_if_they_are() {
        let memory = ResourceName::memory();
        let texts = |pair: [Amount; 2]| {
            pair.map(|amount| Precision::comparing(&memory, &pair).amount(amount))
        };
        assert_eq!(texts([64 << 30, 64 << 30]), ["64 GiB", "64 GiB"]);
        assert_eq!(texts([64 << 30, (64 << 30) - (20 << 20)]), ["64 GiB", "63.98 GiB"]);
        assert_eq!(texts([1 << 30, (1 << 30) - 1]), ["1,073,741,824 B", "1,073,741,823 B"]);

        let (cpu, amounts) = (ResourceName::cpu(), [198_400, 2_000, 200_000]);
        let precision = Precision::exceeding(&cpu, amounts);
        assert_eq!(amounts.map(|amount| precision.amount(amount)), ["198.4", "2", "200"]);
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
