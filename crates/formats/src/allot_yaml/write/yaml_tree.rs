//! YAML in one fixed layout: a setting a line, and lists of single values inline.
//!
//! Any text reads back as that same text, here and in other programs: it is left bare only if
//! YAML could take it for nothing else.

use std::fmt::Display;

/// What YAML 1.1 or 1.2 reads as something other than text.
const RESERVED: [&str; 9] = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"];

/// YAML looks no further than 1,024 characters for the `:` of a key that has no `?` before it.
const MAX_PLAIN_KEY_BYTES: usize = 1000;

pub(super) enum YamlNode {
    Scalar(String),
    List(Vec<YamlNode>),
    Map(YamlMap),
}

/// Keys as they are to be written, in the order in which they were put.
#[derive(Default)]
pub(super) struct YamlMap(Vec<(String, YamlNode)>);

impl YamlNode {
    /// A number, a flag or one of Allot's own words.
    pub fn bare(value: impl Display) -> Self {
        Self::Scalar(value.to_string())
    }

    /// Text from a user, quoted if YAML could read it as something else.
    pub fn text(text: impl Display) -> Self {
        Self::Scalar(quote(&text.to_string()))
    }

    pub fn texts(texts: &[impl Display]) -> Option<Self> {
        Self::list(texts.iter().map(Self::text))
    }

    pub fn list(items: impl IntoIterator<Item = Self>) -> Option<Self> {
        let items = Vec::from_iter(items);
        (!items.is_empty()).then_some(Self::List(items))
    }

    /// Writes what follows `key:` or `-`. Any further lines are indented by `indent`.
    fn write(&self, indent: usize, out: &mut String) {
        match (self.inline(), self) {
            (Some(text), _) => out.extend([" ", &text, "\n"]),
            (None, Self::Scalar(_)) => {}
            (None, Self::Map(map)) => {
                out.push('\n');
                map.write(indent, indent, out);
            }
            (None, Self::List(items)) => {
                out.push('\n');
                for item in items {
                    out.extend([&" ".repeat(indent), "-"]);
                    match item {
                        Self::Map(map) if !map.is_empty() => map.write(1, indent + 2, out),
                        other => other.write(indent + 2, out),
                    }
                }
            }
        }
    }

    fn inline(&self) -> Option<String> {
        match self {
            Self::Scalar(text) => Some(text.clone()),
            Self::Map(map) => map.is_empty().then(|| "{}".into()),
            Self::List(items) => {
                let texts: Option<Vec<_>> = items.iter().map(Self::inline).collect();
                Some(format!("[{}]", texts?.join(", ")))
            }
        }
    }
}

impl YamlMap {
    pub fn put(&mut self, key: &str, value: impl Into<Option<YamlNode>>) {
        self.0.extend(value.into().map(|value| (quote(key), value)));
    }

    pub fn append(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The map as a value; `None` if it is empty.
    pub fn some(self) -> Option<YamlNode> {
        (!self.is_empty()).then_some(YamlNode::Map(self))
    }

    /// The map as a document, which is empty for an empty map.
    pub fn document(&self) -> String {
        let mut out = String::new();
        self.write(0, 0, &mut out);
        out
    }

    /// The first key is indented by `first`, as it may share its line with a `-`.
    fn write(&self, first: usize, indent: usize, out: &mut String) {
        for (index, (key, value)) in self.0.iter().enumerate() {
            out.push_str(&" ".repeat(if index == 0 { first } else { indent }));
            if key.len() > MAX_PLAIN_KEY_BYTES {
                out.extend(["? ", key, "\n", &" ".repeat(indent), ":"]);
            } else {
                out.extend([key, ":"]);
            }
            value.write(indent + 2, out);
        }
    }
}

impl<K: Display> FromIterator<(K, YamlNode)> for YamlMap {
    fn from_iter<I: IntoIterator<Item = (K, YamlNode)>>(entries: I) -> Self {
        Self(entries.into_iter().map(|(key, value)| (quote(&key.to_string()), value)).collect())
    }
}

fn quote(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=".contains(c))
        && !RESERVED.iter().any(|word| word.eq_ignore_ascii_case(text));
    if is_plain {
        return text.into();
    }
    let escaped = text.chars().map(|c| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_ascii_graphic() || c == ' ' || c.is_alphanumeric() => c.into(),
        ..='\u{ffff}' => format!("\\u{:04x}", u32::from(c)),
        _ => format!("\\U{:08x}", u32::from(c)),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
