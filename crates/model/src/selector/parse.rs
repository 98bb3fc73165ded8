//! The selector grammar. Every error says where it is.

use std::str::FromStr;

use super::{Operator, Requirement, Selector};
use crate::LabelKey;
use crate::format::excerpt;
use crate::name::is_label_name;

/// The longest selector, in bytes: room for a list of about a thousand host names.
const MAX_LENGTH: usize = 32 * 1024;
const MAX_REQUIREMENTS: usize = 128;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause} (at character {})", position + 1)]
pub struct SelectorError {
    /// Where the fault starts, in characters from 0.
    pub position: usize,
    pub cause: String,
}

impl FromStr for Selector {
    type Err = SelectorError;

    fn from_str(text: &str) -> Result<Self, SelectorError> {
        let mut parser = Parser { text, rest: text.trim_start() };
        if text.len() > MAX_LENGTH {
            return Err(parser.error("a selector may be at most 32 KiB long".into()));
        }
        let mut requirements = Vec::new();
        while !parser.rest.is_empty() {
            if !requirements.is_empty() && !parser.eat(",") {
                return Err(parser.expected("`,` between requirements"));
            }
            if requirements.len() == MAX_REQUIREMENTS {
                let cause = format!("a selector may have at most {MAX_REQUIREMENTS} requirements");
                return Err(parser.error(cause));
            }
            requirements.push(parser.requirement()?);
        }
        Ok(Self(requirements))
    }
}

/// Whether `c` ends a key or a bare value.
pub(super) fn ends_word(c: char) -> bool {
    c.is_whitespace() || matches!(c, '=' | '!' | '(' | ')' | ',' | '>' | '<')
}

/// `rest` is the unread end of `text`, and never starts with a space.
struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn requirement(&mut self) -> Result<Requirement, SelectorError> {
        let negated = !self.rest.starts_with("!=") && self.eat("!");
        let key = self.key()?;
        let test = match (negated, self.rest.is_empty() || self.rest.starts_with(',')) {
            (true, true) => Operator::Absent,
            (true, false) => {
                return Err(self.error(format!("`!{key}` takes no operator; write `{key}!=value`")));
            }
            (false, true) => Operator::Exists,
            (false, false) => self.test()?,
        };
        Ok(Requirement { key, test })
    }

    fn key(&mut self) -> Result<LabelKey, SelectorError> {
        let word = self.word();
        if word.is_empty() {
            return Err(self.expected("a label key"));
        }
        let key = word.parse::<LabelKey>().map_err(|error| self.error(error.to_string()))?;
        self.advance(word.len());
        Ok(key)
    }

    fn test(&mut self) -> Result<Operator, SelectorError> {
        if self.eat("==") || self.eat("=") {
            Ok(Operator::In(vec![self.value()?]))
        } else if self.eat("!=") {
            Ok(Operator::NotIn(vec![self.value()?]))
        } else if self.eat(">") {
            Ok(Operator::Above(self.bound()?))
        } else if self.eat("<") {
            Ok(Operator::Below(self.bound()?))
        } else if self.word() == "in" && self.eat("in") {
            Ok(Operator::In(self.list()?))
        } else if self.word() == "notin" && self.eat("notin") {
            Ok(Operator::NotIn(self.list()?))
        } else {
            Err(self.expected("`=`, `!=`, `in`, `notin`, `>`, `<` or `,`"))
        }
    }

    fn list(&mut self) -> Result<Vec<String>, SelectorError> {
        if !self.eat("(") {
            return Err(self.expected("`(` and a list of values"));
        }
        let mut values = vec![self.value()?];
        while self.eat(",") {
            values.push(self.value()?);
        }
        if self.eat(")") { Ok(values) } else { Err(self.expected("`)` to close the list")) }
    }

    /// A value, which may be empty.
    fn value(&mut self) -> Result<String, SelectorError> {
        if self.rest.starts_with('"') {
            return self.quoted();
        }
        let word = self.word();
        if !word.is_empty() && !is_label_name(word) {
            let word = excerpt(word);
            let cause =
                format!("`{word}` is not a Kubernetes label value; put it in double quotes");
            return Err(self.error(cause));
        }
        self.advance(word.len());
        Ok(word.into())
    }

    fn quoted(&mut self) -> Result<String, SelectorError> {
        let mut value = String::new();
        let mut chars = self.rest.char_indices().skip(1);
        while let Some((index, c)) = chars.next() {
            match c {
                '"' => {
                    self.advance(index + 1);
                    return Ok(value);
                }
                '\\' => value.extend(chars.next().map(|(_, escaped)| escaped)),
                _ => value.push(c),
            }
        }
        Err(self.error("this quote is never closed".into()))
    }

    fn bound(&mut self) -> Result<i64, SelectorError> {
        if self.rest.starts_with('=') {
            return Err(self.error("there is no `>=` or `<=`; use `>` or `<`".into()));
        }
        let word = self.word();
        let (Ok(bound), true) = (word.parse(), is_label_name(word)) else {
            return Err(self.expected("a whole number from 0 to 2^63-1"));
        };
        self.advance(word.len());
        Ok(bound)
    }

    /// The word that comes next, without taking it.
    fn word(&self) -> &'a str {
        self.rest.split(ends_word).next().unwrap_or_default()
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.rest.starts_with(token);
        if found {
            self.advance(token.len());
        }
        found
    }

    fn advance(&mut self, bytes: usize) {
        self.rest = self.rest[bytes..].trim_start();
    }

    fn expected(&self, what: &str) -> SelectorError {
        self.error(match (self.word(), self.rest.chars().next()) {
            (_, None) => format!("expected {what}, but the selector ends"),
            ("", Some(symbol)) => format!("expected {what}, found `{symbol}`"),
            (word, _) => format!("expected {what}, found `{}`", excerpt(word)),
        })
    }

    fn error(&self, cause: String) -> SelectorError {
        let position = self.text[..self.text.len() - self.rest.len()].chars().count();
        SelectorError { position, cause }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn spaces_between_tokens_and_keywords_as_names_are_accepted() {
        for (text, canonical) in [
            ("  a == b ,! c,d  notin( x , y )", "a=b,!c,d notin (x,y)"),
            ("in in (in,notin),notin", "in in (in,notin),notin"),
            ("a=,b!=,c > 007", "a=,b!=,c>7"),
            (r#"m in ("Tesla T4","a\"b","plain")"#, r#"m in ("Tesla T4","a\"b",plain)"#),
        ] {
            assert_eq!(text.parse::<Selector>().unwrap().to_string(), canonical);
        }
    }

    #[test]
    fn errors_point_at_the_fault() {
        for (text, position, cause) in [
            ("gpu in (", 8, "expected `)`"),
            ("a,", 2, "expected a label key"),
            (",a", 0, "expected a label key"),
            ("!k=v", 2, "takes no operator"),
            ("a>=1", 2, "no `>=`"),
            ("a>-1", 2, "whole number"),
            ("a<x", 2, "whole number"),
            ("a>9223372036854775808", 2, "whole number"),
            ("a=b c", 4, "expected `,`"),
            ("a in (b c)", 8, "expected `)`"),
            ("a IN (b)", 2, "found `IN`"),
            ("a=\"é\",b=é", 8, "double quotes"),
            ("a=\"b", 2, "never closed"),
        ] {
            let error = text.parse::<Selector>().unwrap_err();
            assert_eq!(error.position, position, "{text}");
            assert!(error.cause.contains(cause), "{text}: {error}");
        }
    }

    #[test]
    fn oversized_selectors_are_refused() {
        assert!(["a"; 128].join(",").parse::<Selector>().is_ok());
        assert!(["a"; 129].join(",").parse::<Selector>().is_err());
        assert!(format!("a in ({})", "b,".repeat(20_000)).parse::<Selector>().is_err());
    }

    proptest! {
        #[test]
        fn whatever_parses_prints_back_to_itself(text in r#"(a|in|notin|7|é|[ =!(),<>"\\]){0,12}"#) {
            match text.parse::<Selector>() {
                Ok(selector) => prop_assert_eq!(selector.to_string().parse(), Ok(selector)),
                Err(error) => prop_assert!(error.position <= text.chars().count()),
            }
        }

        #[test]
        fn every_value_can_be_selected(value in any::<String>()) {
            let selector = Selector(vec![Requirement::exactly("k".parse().unwrap(), Some(&value))]);
            prop_assert_eq!(selector.to_string().parse(), Ok(selector));
        }
    }
}
