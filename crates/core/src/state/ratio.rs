//! One amount as a part of another. These are for showing and ordering; no limit rests on them.

use allot_model::Amount;

use crate::state::Amounts;

/// `part / whole`.
pub(crate) fn share(part: Amount, whole: Amount) -> f64 {
    // Converting 64 bits is one instruction, but 128 bits take a library call. If that were
    // inlined, the compiler would use the call for both.
    #[inline(never)]
    fn wide(amount: Amount) -> f64 {
        amount as f64
    }
    let float = |amount| i64::try_from(amount).map_or_else(|_| wide(amount), |small| small as f64);
    float(part) / float(whole)
}

/// The nearest whole percentage, except that only none is 0 and only all is 100.
pub(crate) fn percent(part: Amount, whole: Amount) -> u8 {
    match part {
        0 => 0,
        _ if part >= whole => 100,
        _ => ((share(part, whole) * 100.0 + 0.5) as u8).clamp(1, 99),
    }
}

/// A percentage to four decimals; `None` if `whole` is 0.
pub(crate) fn percentage(part: Amount, whole: Amount) -> Option<f64> {
    (whole > 0).then(|| (share(part, whole) * 1e6).round() / 1e4)
}

/// `part / whole` in millionths, as a key to sort by; 0 if `whole` is 0.
pub(crate) fn millionths(part: Amount, whole: Amount) -> Amount {
    part.saturating_mul(1_000_000).checked_div(whole).unwrap_or(0)
}

/// The greatest share of any resource that `whole` has.
pub(crate) fn dominant(part: &Amounts, whole: &Amounts) -> f64 {
    whole.iter().map(|(resource, all)| share(part.get(resource), all)).fold(0.0, f64::max)
}
