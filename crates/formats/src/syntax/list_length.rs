//! Finds a list that is too long with a quick scan, before a parser spends seconds on it.
//!
//! A top-level `items` is exempt: each kind of object has a limit of its own. Malformed text
//! passes, and is left for its parser to refuse.

use super::json;
use super::lines::LineCounter;
use crate::diagnostic::{FileError, FileResult};
use crate::limits::{ENTRIES, LimitExceeded, NESTING};

pub fn check(text: &str) -> FileResult {
    let scan = if json::looks_like_json(text) { in_json } else { in_block_yaml };
    match scan(text.as_bytes(), ENTRIES.max) {
        Some(offset) => {
            Err(FileError::at(LineCounter::new(text).at(offset), LimitExceeded(ENTRIES)))
        }
        None => Ok(()),
    }
}

/// The offset at which a list first has more than `max` entries.
fn in_json(text: &[u8], max: usize) -> Option<usize> {
    // For each open bracket, its entries so far; `None` for a map or an exempt list.
    let mut open: Vec<Option<usize>> = Vec::new();
    let (mut at, mut string) = (0, &text[..0]);
    loop {
        match text.get(at)? {
            b'"' => {
                let start = at + 1;
                at = end_of_string(text, start)?;
                string = &text[start..at];
            }
            b'[' | b'{' if open.len() > NESTING.max => return None,
            b'[' => open.push((open.len() != 1 || string != b"items").then_some(1)),
            b'{' => open.push(None),
            b']' | b'}' => drop(open.pop()),
            b',' => match open.last_mut() {
                Some(Some(entries)) if *entries == max => return Some(at),
                Some(Some(entries)) => *entries += 1,
                _ => {}
            },
            _ => {}
        }
        at += 1;
    }
}

fn end_of_string(text: &[u8], mut at: usize) -> Option<usize> {
    loop {
        match text.get(at)? {
            b'"' => return Some(at),
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
}

/// As [`in_json`], for lists whose entries each start a line with a dash.
fn in_block_yaml(text: &[u8], max: usize) -> Option<usize> {
    // For each open list, the indent of its dashes and its entries so far.
    let mut open: Vec<(usize, usize)> = Vec::new();
    let (mut start, mut is_in_items) = (0, false);
    for end in memchr::memchr_iter(b'\n', text).chain([text.len()]) {
        let (offset, line) = (start, &text[start..end]);
        start = end + 1;
        let words = line.trim_ascii_start();
        let indent = line.len() - words.len();
        let is_entry = match words {
            [] | [b'#', ..] => continue,
            [b'-'] | [b'-', b' ' | b'\r', ..] => true,
            _ => false,
        };
        while open.pop_if(|&mut (own, _)| own > indent || (own == indent && !is_entry)).is_some() {}
        if !is_entry {
            is_in_items = if indent == 0 { words.starts_with(b"items:") } else { is_in_items };
            continue;
        }
        let is_exempt = is_in_items && open.len() == 1;
        match open.last_mut().filter(|(own, _)| *own == indent) {
            Some(_) if is_exempt => {}
            Some((_, entries)) if *entries == max => return Some(offset),
            Some((_, entries)) => *entries += 1,
            None => open.push((indent, 1)),
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_json_list_counts_its_own_entries_alone() {
        for (text, offset) in [
            (r#"[1, 2]"#, None),
            (r#"[1, 2, 3]"#, Some(5)),
            (r#"[[1, 2], {"a": 1, "b": 2, "c": [3, 4]}]"#, None),
            (r#"["a,b,\",c,d", "\\"]"#, None),
            (r#"{"items": [1, 2, 3]}"#, None),
            (r#"{"a": {"items": [1,2,3]}}"#, Some(20)),
            (r#"]], "cut \"#, None),
        ] {
            assert_eq!(in_json(text.as_bytes(), 2), offset, "{text}");
        }
    }

    #[test]
    fn a_yaml_list_counts_its_own_entries_alone() {
        for (text, offset) in [
            ("- a\n- b\n", None),
            ("- a\n\n# c\n-\r\n  k: v\n- c", Some(19)),
            ("a:\n- 1\n- 2\nb:\n- 3\n---\n- 4\n- 5", None),
            ("- k:\n  - 1\n  - 2\n- k:\n  - 3", None),
            ("items:\n- 1\n- 2\n- 3", None),
            ("items:\n- k:\n  - 1\n  - 2\n  - 3", Some(24)),
        ] {
            assert_eq!(in_block_yaml(text.as_bytes(), 2), offset, "{text}");
        }
    }
}
