//! What is being typed at the end of an unfinished selector, so that it can be completed.

use super::Selector;
use super::parse::ends_word;
use crate::LabelKey;

/// The word under the caret, and what came before it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cursor<'a> {
    /// The finished requirements before the one being typed.
    pub earlier: Selector,
    /// The key whose value is being typed; `None` while the key itself is.
    pub key: Option<LabelKey>,
    pub before: &'a str,
    /// The word so far, without any opening quote.
    pub word: &'a str,
}

impl<'a> Cursor<'a> {
    /// Looks at the text before the caret. `None` if neither a key nor a value belongs there.
    pub fn at_end_of(text: &'a str) -> Option<Self> {
        let (mut term_start, mut word_start) = (0, 0);
        let (mut in_list, mut in_quotes, mut escaped) = (false, false, false);
        for (index, c) in text.char_indices() {
            if in_quotes {
                in_quotes = escaped || c != '"';
                escaped = !escaped && c == '\\';
                continue;
            }
            match c {
                '"' => in_quotes = true,
                '(' | ')' => in_list = c == '(',
                ',' if !in_list => term_start = index + 1,
                _ => {}
            }
            if ends_word(c) {
                word_start = index + c.len_utf8();
            }
        }
        let earlier = text[..term_start.saturating_sub(1)].parse().ok()?;
        let (before, word) = text.split_at(word_start);
        let term = before.get(term_start..)?.trim();
        let key = match term {
            "" | "!" => None,
            _ if term.ends_with('=') || (in_list && term.ends_with(['(', ','])) => {
                Some(term.split(ends_word).next()?.parse().ok()?)
            }
            _ => return None,
        };
        Some(Self { earlier, key, before, word: word.trim_matches('"') })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Option<String> {
        let Cursor { earlier, key, before, word } = Cursor::at_end_of(text)?;
        Some(format!(
            "{earlier}|{}|{before}|{word}",
            key.map(|key| key.to_string()).unwrap_or_default()
        ))
    }

    #[test]
    fn finds_the_key_or_value_being_typed() {
        assert_eq!(read("").unwrap(), "|||");
        assert_eq!(read("a=b, !zo").unwrap(), "a=b||a=b, !|zo");
        assert_eq!(read("a=b,zone!=eu").unwrap(), "a=b|zone|a=b,zone!=|eu");
        assert_eq!(read("gpu in (t4, a1").unwrap(), "|gpu|gpu in (t4, |a1");
        assert_eq!(read("m=\"Tesla, T").unwrap(), "|m|m=|Tesla, T");
        assert_eq!(read("gpu in (t4)"), None);
        assert_eq!(read("gpu i"), None);
    }
}
