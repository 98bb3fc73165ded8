//! How YuniKorn's YAML library reads scalars and lists, where that differs from Allot's parser.

use std::collections::HashSet;

use allot_formats::syntax::{Entry, Value, ValueKind};

/// A boolean. Only the words of YAML 1.1 may be in quotes.
pub(crate) fn flag(text: &str, is_quoted: bool) -> Option<bool> {
    match text {
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Some(true),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Some(false),
        "true" | "True" | "TRUE" if !is_quoted => Some(true),
        "false" | "False" | "FALSE" if !is_quoted => Some(false),
        _ => None,
    }
}

/// An unsigned integer, in any base. A fraction is cut off.
pub(crate) fn count(text: &str) -> Option<u64> {
    let text = text.strip_prefix('+').unwrap_or(text);
    if !text.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        return None;
    }
    let digits = text.replace('_', "");
    let bases = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8), ("", 10)];
    let whole = bases
        .iter()
        .find_map(|&(prefix, base)| u64::from_str_radix(digits.strip_prefix(prefix)?, base).ok());
    let fraction = || digits.parse::<f64>().ok().filter(|&number| number <= u64::MAX as f64);
    whole.or_else(|| fraction().map(|number| number as u64))
}

/// `value` with no null item in any list: the library drops those.
pub(crate) fn without_null_items<'a>(value: &Value<'a>) -> Value<'a> {
    let data = match &value.data {
        ValueKind::List(items) => ValueKind::List(
            items.iter().filter(|item| !item.is_null()).map(without_null_items).collect(),
        ),
        ValueKind::Map(entries) => {
            let cleaned = entries.iter().map(|entry| Entry {
                key: entry.key.clone(),
                line: entry.line,
                value: without_null_items(&entry.value),
            });
            ValueKind::Map(cleaned.collect())
        }
        scalar => scalar.clone(),
    };
    Value { line: value.line, data }
}

/// The line, the key and the value of each entry whose value is in quotes, which parsed values do
/// not tell.
pub(crate) fn quoted_entries(text: &str, first_line: usize) -> HashSet<(usize, String, String)> {
    const QUOTES: [char; 2] = ['"', '\''];
    let mut quoted = HashSet::new();
    for (number, line) in (first_line..).zip(text.lines()) {
        let line = line.split_once(" #").map_or(line, |(content, _)| content);
        let parts = || line.split(':');
        for (before, after) in parts().zip(parts().skip(1)) {
            if let Some(rest) = after.trim_start().strip_prefix(QUOTES) {
                let value = rest.split(QUOTES).next().unwrap_or_default();
                let key = before.trim_end().trim_end_matches(QUOTES);
                let key = key.rsplit([' ', '{', ',', '"', '\'']).next().unwrap_or_default();
                quoted.insert((number, key.to_owned(), value.to_owned()));
            }
        }
    }
    quoted
}
