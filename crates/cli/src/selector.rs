//! A selector given as an argument. Its error points at the fault.

use allot_model::format::printable;
use allot_model::{Selector, SelectorError};
use unicode_width::UnicodeWidthStr;

/// How many characters are shown on each side of a fault, so that the line does not wrap.
const CONTEXT: usize = 36;

pub fn parse(text: &str) -> Result<Selector, String> {
    text.parse().map_err(|SelectorError { position, cause }| {
        let skipped = position.saturating_sub(CONTEXT);
        let mut rest = text.chars().skip(skipped);
        let mut take = |count| printable(&rest.by_ref().take(count).collect::<String>());
        let before = format!("{}{}", ellipsis(skipped > 0), take(position - skipped));
        let after = take(CONTEXT) + ellipsis(rest.next().is_some());
        format!("{cause}\n\n  {before}{after}\n  {}^", " ".repeat(before.width()))
    })
}

fn ellipsis(cut: bool) -> &'static str {
    if cut { "..." } else { "" }
}
