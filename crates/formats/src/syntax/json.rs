//! JSON text as documents and their items, each still a slice of the text.
//!
//! A first pass checks the syntax and finds the items; each item is then parsed straight into its
//! type. So no tree is built, and one bad item does not hide the next.

use std::fmt;

use serde::de::{DeserializeOwned, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::without_type_names;
use crate::diagnostic::{FileError, FileResult};

/// Whether the text starts as JSON does, and not as YAML in braces.
pub fn looks_like_json(text: &str) -> bool {
    let mut chars = text.chars().filter(|c| !c.is_whitespace());
    let starts = matches!(
        (chars.next(), chars.next(), chars.next()),
        (Some('{'), Some('"' | '}') | None, _)
            | (Some('['), Some(']') | None, _)
            | (Some('['), Some('{'), Some('"') | None)
    );
    // JSON documents with `---` between them are a YAML stream.
    starts && memchr::memmem::find(text.as_bytes(), b"\n---").is_none()
}

#[derive(Default)]
pub struct DocumentHeader<'a> {
    pub keys: Vec<String>,
    /// The value of `kind`; empty if there is none.
    pub kind: String,
    /// The value of `items`, or the document itself if it is an array.
    pub items: Option<Vec<&'a RawValue>>,
}

/// Each document of `text`, with its header. The iterator ends after an error.
pub fn documents(text: &str) -> impl Iterator<Item = FileResult<(&str, DocumentHeader<'_>)>> {
    let mut stream = serde_json::Deserializer::from_str(text).into_iter();
    std::iter::from_fn(move || {
        let start = stream.byte_offset();
        Some(match stream.next()? {
            Ok(header) => Ok((text[start..stream.byte_offset()].trim_start(), header)),
            Err(error) => Err(file_error(&error, 1)),
        })
    })
}

/// Parses a part of a file that starts on `line`.
pub fn parse<T: DeserializeOwned>(part: &str, line: usize) -> FileResult<T> {
    serde_json::from_str(part).map_err(|error| file_error(&error, line))
}

fn file_error(error: &serde_json::Error, first_line: usize) -> FileError {
    let text = error.to_string();
    let cause = text.rsplit_once(" at line ").map_or(text.as_str(), |(cause, _)| cause);
    let message: String = if error.is_eof() {
        "the file is cut off: it ends in the middle of its JSON".into()
    } else if error.is_syntax() {
        format!("not valid JSON: {cause}")
    } else {
        without_type_names(cause)
    };
    FileError::at(first_line + error.line().saturating_sub(1), message)
}

impl<'de> Deserialize<'de> for DocumentHeader<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(DocumentHeader::default())
    }
}

impl<'de> Visitor<'de> for DocumentHeader<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "kind" => self.kind = map.next_value::<Option<String>>()?.unwrap_or_default(),
                "items" => {
                    let items: Option<Vec<&RawValue>> = map.next_value()?;
                    self.items.get_or_insert_default().extend(items.into_iter().flatten());
                }
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
            self.keys.push(key);
        }
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut array: A) -> Result<Self, A::Error> {
        let items = self.items.insert(Vec::new());
        while let Some(item) = array.next_element()? {
            items.push(item);
        }
        Ok(self)
    }
}
