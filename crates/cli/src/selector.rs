//! Parses a label selector argument. The error has a caret under the mistake.

use std::fmt;

use allot_model::format::printable;
use allot_model::{Selector, SelectorError};
use unicode_width::UnicodeWidthStr;

/// How many characters are shown on each side of the mistake, so that the line does not wrap.
const CONTEXT: usize = 36;

#[derive(Debug, thiserror::Error)]
pub struct InvalidSelector {
    text: String,
    error: SelectorError,
}

pub fn parse(text: &str) -> Result<Selector, InvalidSelector> {
    text.parse().map_err(|error| InvalidSelector { text: text.into(), error })
}

/// As [`parse`], for a command that only lists: part of a node's name is taken too.
pub fn parse_or_search(text: &str) -> Result<Selector, InvalidSelector> {
    Selector::lenient(text).map_err(|error| InvalidSelector { text: text.into(), error })
}

impl fmt::Display for InvalidSelector {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let SelectorError { position, cause } = &self.error;
        let ellipsis = |is_cut| if is_cut { "..." } else { "" };
        let skipped = position.saturating_sub(CONTEXT);
        let mut rest = self.text.chars().skip(skipped);
        let mut take = |count| printable(&rest.by_ref().take(count).collect::<String>());
        let before = format!("{}{}", ellipsis(skipped > 0), take(position - skipped));
        let after = take(CONTEXT) + ellipsis(rest.next().is_some());
        write!(f, "{cause}\n\n  {before}{after}\n  {}^", " ".repeat(before.width()))
    }
}
