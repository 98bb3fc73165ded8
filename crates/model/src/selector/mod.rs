//! Kubernetes label selectors, with their syntax and their semantics.
//!
//! One addition: a value in double quotes may hold any text, so that labels from inventories
//! (`model="Tesla T4"`) can be selected too.

mod cursor;
mod parse;
mod pasted;

use std::fmt;

pub use cursor::Cursor;
pub use parse::SelectorError;
pub use pasted::from_pasted;

use crate::LabelKey;
use crate::name::is_label_name;

/// The most characters in a label key that has no prefix.
const MAX_KEY_NAME: usize = 63;

/// Requirements that must all hold. With none it matches everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Selector(Vec<Requirement>);

/// A test of one label.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Requirement {
    pub key: LabelKey,
    pub test: Operator,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    /// `k`: the label is present.
    Exists,
    /// `!k`: the label is absent.
    Absent,
    /// `k=v` and `k in (a,b)`.
    In(Vec<String>),
    /// `k!=v` and `k notin (a,b)`. An absent label passes.
    NotIn(Vec<String>),
    /// `k>n`. A value that is not an integer fails.
    Above(i64),
    /// `k<n`. A value that is not an integer fails.
    Below(i64),
}

impl Operator {
    /// Whether a label with this value passes; `None` is an absent label.
    pub fn accepts(&self, value: Option<&str>) -> bool {
        let listed =
            |values: &[String]| value.is_some_and(|value| values.iter().any(|v| v == value));
        let number = || value.and_then(|value| value.parse::<i64>().ok());
        match self {
            Self::Exists => value.is_some(),
            Self::Absent => value.is_none(),
            Self::In(values) => listed(values),
            Self::NotIn(values) => !listed(values),
            Self::Above(bound) => number().is_some_and(|number| number > *bound),
            Self::Below(bound) => number().is_some_and(|number| number < *bound),
        }
    }
}

impl Requirement {
    /// The requirement that `key` has exactly `value`, or is absent if that is `None`.
    pub fn exactly(key: LabelKey, value: Option<&str>) -> Self {
        Self { key, test: value.map_or(Operator::Absent, |value| Operator::In(vec![value.into()])) }
    }
}

impl Selector {
    /// Reads what is typed to find nodes. Besides a selector, that may be part of a name that is not
    /// spelled like a label key, such as `host:8041` or `ip-10-`. Its parts become bare words.
    pub fn lenient(text: &str) -> Result<Self, SelectorError> {
        text.parse().or_else(|error| Self::of_name(text.trim()).ok_or(error))
    }

    fn of_name(name: &str) -> Option<Self> {
        let is_inner = |c: char| matches!(c, '-' | '_' | '.');
        if !name.chars().all(|c| c.is_ascii_alphanumeric() || is_inner(c) || c == ':') {
            return None;
        }
        // A host's full name may be longer than a key, but no part between its dots is.
        let parts = name.split(|c| c == ':' || (c == '.' && name.len() > MAX_KEY_NAME));
        let words = parts.map(|part| part.trim_matches(is_inner)).filter(|word| !word.is_empty());
        // Read again as a selector, which checks each word and bounds their number.
        words.collect::<Vec<_>>().join(",").parse().ok().filter(|words: &Self| !words.is_empty())
    }

    pub fn requirements(&self) -> &[Requirement] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the labels that `label` looks up pass every requirement.
    pub fn matches<'a>(&self, label: impl Fn(&LabelKey) -> Option<&'a str>) -> bool {
        self.0.iter().all(|requirement| requirement.test.accepts(label(&requirement.key)))
    }

    /// This selector with more requirements, leaving out those that it already has.
    pub fn and(mut self, more: impl IntoIterator<Item = Requirement>) -> Self {
        for requirement in more {
            if !self.0.contains(&requirement) {
                self.0.reserve_exact(1);
                self.0.push(requirement);
            }
        }
        self
    }
}

impl FromIterator<Requirement> for Selector {
    fn from_iter<I: IntoIterator<Item = Requirement>>(requirements: I) -> Self {
        // A cluster keeps several selectors for each workload, most of them of one requirement.
        let mut requirements = Vec::from_iter(requirements);
        requirements.shrink_to_fit();
        Self(requirements)
    }
}

/// A label value as a selector spells it: bare where Kubernetes allows, else quoted.
pub fn quote_value(value: &str) -> String {
    if value.is_empty() || is_label_name(value) {
        value.into()
    } else {
        format!("\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\""))
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = &self.key;
        let list =
            |values: &[String]| values.iter().map(|v| quote_value(v)).collect::<Vec<_>>().join(",");
        match &self.test {
            Operator::Exists => write!(f, "{key}"),
            Operator::Absent => write!(f, "!{key}"),
            Operator::In(values) if values.len() == 1 => write!(f, "{key}={}", list(values)),
            Operator::In(values) => write!(f, "{key} in ({})", list(values)),
            Operator::NotIn(values) if values.len() == 1 => write!(f, "{key}!={}", list(values)),
            Operator::NotIn(values) => write!(f, "{key} notin ({})", list(values)),
            Operator::Above(bound) => write!(f, "{key}>{bound}"),
            Operator::Below(bound) => write!(f, "{key}<{bound}"),
        }
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(ToString::to_string).collect::<Vec<_>>().join(","))
    }
}

serde_as_text!(Selector);

#[cfg(test)]
mod tests {
    use super::*;

    /// Which of an absent label, an empty one, `a` and `7` the selector accepts.
    fn accepted(text: &str) -> [bool; 4] {
        let selector: Selector = text.parse().unwrap();
        [None, Some(""), Some("a"), Some("7")].map(|value| selector.matches(|_| value))
    }

    #[test]
    fn part_of_a_name_is_read_as_bare_words_and_a_broken_selector_is_not() {
        let read = |text| Selector::lenient(text).map(|selector| selector.to_string()).ok();
        assert_eq!(read("ip-10-42-").as_deref(), Some("ip-10-42"));
        assert_eq!(read(" worker-3:8041 ").as_deref(), Some("worker-3,8041"));
        assert_eq!(read("zone=a").as_deref(), Some("zone=a"));
        for text in ["zone in (", "a b", "a/b/c", "-", "=a"] {
            assert_eq!(read(text), None, "{text}");
        }
    }

    #[test]
    fn absent_empty_and_numeric_labels_match_as_in_kubernetes() {
        for (text, expected) in [
            ("", [true, true, true, true]),
            ("k", [false, true, true, true]),
            ("!k", [true, false, false, false]),
            ("k=a", [false, false, true, false]),
            ("k==A", [false, false, false, false]),
            ("k!=a", [true, true, false, true]),
            ("k=", [false, true, false, false]),
            ("k in ()", [false, true, false, false]),
            ("k in (a,)", [false, true, true, false]),
            ("k in (a,,7)", [false, true, true, true]),
            ("k notin (a,7)", [true, true, false, false]),
            ("k>6", [false, false, false, true]),
            ("k<7", [false, false, false, false]),
            ("k, k!=7", [false, true, true, false]),
        ] {
            assert_eq!(accepted(text), expected, "{text}");
        }
    }
}
