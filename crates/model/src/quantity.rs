//! Quantities as Kubernetes writes them, read without floating point.

use std::str::FromStr;

use crate::format::excerpt;
use crate::{Amount, ResourceName, Unit};

const NANOS: u128 = 1_000_000_000;
/// The largest quantity, as in Kubernetes: 2^63 - 1.
const MAX_NANOS: u128 = i64::MAX as u128 * NANOS;
const MAX_LENGTH: usize = 100;

/// A non-negative number with an optional suffix, such as `1.5Gi`, `250m` or `1e3`.
///
/// Like Kubernetes it rounds up to 10^-9, and caps a binary quantity at 2^63 - 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Quantity {
    nanos: u128,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum QuantityError {
    #[error(
        "`{0}` is not a quantity; write a number with an optional suffix, such as 4, 500m or 1.5Gi"
    )]
    NotANumber(String),
    #[error(
        "`{0}` has an unknown suffix; use Ki, Mi, Gi, Ti, Pi, Ei, m, k, M, G, T, P or E, with no space"
    )]
    UnknownSuffix(String),
    #[error("`{0}` is negative")]
    Negative(String),
    #[error("`{0}` is too large; the most is 9223372036854775807")]
    TooLarge(String),
    #[error("{0} is counted in whole units, so its amount cannot be a fraction")]
    Fraction(ResourceName),
}

impl Quantity {
    pub fn amount(text: &str, resource: &ResourceName) -> Result<Amount, QuantityError> {
        text.parse::<Self>()?.of(resource)
    }

    /// This quantity in the unit of `resource`. Millicores and bytes round up, as they do when
    /// Kubernetes fits a pod.
    pub fn of(self, resource: &ResourceName) -> Result<Amount, QuantityError> {
        match resource.unit() {
            Unit::Millicores => Ok(self.nanos.div_ceil(NANOS / 1000)),
            Unit::Bytes => Ok(self.nanos.div_ceil(NANOS)),
            Unit::Count if self.nanos.is_multiple_of(NANOS) => Ok(self.nanos / NANOS),
            Unit::Count => Err(QuantityError::Fraction(resource.clone())),
        }
    }
}

impl FromStr for Quantity {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (whole, rest) = split_digits(unsigned);
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        if text.len() > MAX_LENGTH || (whole.is_empty() && fraction.is_empty()) {
            return Err(QuantityError::NotANumber(excerpt(text)));
        }
        let (twos, tens) =
            scale(suffix).ok_or_else(|| QuantityError::UnknownSuffix(excerpt(text)))?;

        let digits = times_power_of_two(whole.bytes().chain(fraction.bytes()), twos);
        let nanos = shift_rounding_up(&digits, i64::from(tens) + 9 - fraction.len() as i64);
        match nanos.filter(|&nanos| nanos <= MAX_NANOS) {
            Some(0) => Ok(Self { nanos: 0 }),
            _ if text.starts_with('-') => Err(QuantityError::Negative(excerpt(text))),
            Some(nanos) => Ok(Self { nanos }),
            None if twos > 0 => Ok(Self { nanos: MAX_NANOS }),
            None => Err(QuantityError::TooLarge(excerpt(text))),
        }
    }
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// The powers of two and of ten that a suffix multiplies by.
fn scale(suffix: &str) -> Option<(u32, i32)> {
    let binary = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].into_iter().zip(1..);
    let binary = binary.map(|(suffix, step)| (suffix, (10 * step, 0)));
    let decimal = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"].into_iter().zip(-3..);
    let decimal = decimal.map(|(suffix, step)| (suffix, (0, 3 * step)));
    match binary.chain(decimal).find(|&(known, _)| known == suffix) {
        Some((_, scale)) => Some(scale),
        None => Some((0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?)),
    }
}

/// Multiplies a run of ASCII digits of any length; the result's digits come lowest first.
fn times_power_of_two(ascii: impl DoubleEndedIterator<Item = u8>, power: u32) -> Vec<u8> {
    let mut digits = Vec::new();
    let mut carry = 0_u64;
    let mut ascii = ascii.rev().peekable();
    while carry > 0 || ascii.peek().is_some() {
        carry += ascii.next().map_or(0, |digit| u64::from(digit - b'0') << power);
        digits.push((carry % 10) as u8);
        carry /= 10;
    }
    digits
}

/// `digits` (lowest first) times 10^`power`, rounded up; `None` if it does not fit.
fn shift_rounding_up(digits: &[u8], power: i64) -> Option<u128> {
    let dropped = usize::try_from(-power.min(0)).unwrap_or(usize::MAX).min(digits.len());
    let (below, kept) = digits.split_at(dropped);
    let whole =
        kept.iter().rev().try_fold(0_u128, |sum, &d| sum.checked_mul(10)?.checked_add(d.into()))?;
    if whole > 0 && power > 0 {
        return whole.checked_mul(10_u128.checked_pow(power.try_into().ok()?)?);
    }
    whole.checked_add(below.iter().any(|&digit| digit > 0).into())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn bytes(text: &str) -> Result<Amount, QuantityError> {
        Quantity::amount(text, &ResourceName::memory())
    }

    #[test]
    fn every_suffix_and_form_is_exact() {
        for (text, expected) in [
            ("1.5Gi", 1_610_612_736),
            ("1G", 1_000_000_000),
            ("2Pi", 2_251_799_813_685_248),
            ("1k", 1000),
            ("1e3", 1000),
            ("1E3", 1000),
            ("1E", 1_000_000_000_000_000_000),
            ("1.", 1),
            ("+.5Ki", 512),
            ("-0", 0),
            ("0e999999", 0),
            ("1e-999999", 1),
            ("400m", 1),
            ("1288490188800m", 1_288_490_189),
            ("9223372036854775807", i64::MAX as u128),
            ("100Ei", i64::MAX as u128),
            ("0.00000000000000000000000000000000000000000001Ei", 1),
        ] {
            assert_eq!(bytes(text), Ok(expected), "{text}");
        }
    }

    #[test]
    fn malformed_quantities_say_what_is_wrong() {
        for text in ["1GB", "1K", "1gi", "1 Gi", "1e", "1e1.5", "1.2.3"] {
            assert_eq!(bytes(text), Err(QuantityError::UnknownSuffix(text.into())));
        }
        for text in ["", ".", "Gi", " 1", "--1"] {
            assert_eq!(bytes(text), Err(QuantityError::NotANumber(text.into())));
        }
        assert_eq!(bytes("-1n"), Err(QuantityError::Negative("-1n".into())));
        assert_eq!(bytes("10E"), Err(QuantityError::TooLarge("10E".into())));
    }

    #[test]
    fn cpu_is_in_millicores_and_gpus_are_whole() {
        assert_eq!(Quantity::amount("0.0001", &ResourceName::cpu()), Ok(1));
        assert_eq!(Quantity::amount("9E", &ResourceName::cpu()), Ok(9 * 10_u128.pow(21)));
        assert_eq!(Quantity::amount("2000m", &ResourceName::gpu()), Ok(2));
        assert!(Quantity::amount("0.5", &ResourceName::gpu()).is_err());
    }

    proptest! {
        #[test]
        fn agrees_with_integer_arithmetic(whole in 0_u128..8_000_000, hundredths in 0_u128..100) {
            let expected = ((whole * 100 + hundredths) << 40).div_ceil(100);
            prop_assert_eq!(bytes(&format!("{whole}.{hundredths:02}Ti")), Ok(expected));
        }

        #[test]
        fn any_text_is_refused_or_in_range(text in "[-+.0-9eEKMGimné]{0,30}") {
            prop_assert!(bytes(&text).unwrap_or(0) <= i64::MAX as u128);
        }
    }
}
