//! A YAML value with its line. A scalar stays text until a reader asks for a type, so `1.10`, `007`
//! and `no` are never turned into something else.

use std::borrow::Cow;
use std::fmt::Display;
use std::rc::Rc;
use std::str::FromStr;

use allot_model::format::excerpt;
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, Deserializer, IntoDeserializer, Visitor};

use super::without_type_names;
use crate::diagnostic::{FileError, FileResult};

/// Lists and maps are shared, so an alias costs no memory.
#[derive(Clone, Debug)]
pub struct Value<'a> {
    pub line: usize,
    pub data: ValueKind<'a>,
}

#[derive(Clone, Debug)]
pub enum ValueKind<'a> {
    /// Nothing, as after `key:`.
    Omitted,
    Null,
    Text(Cow<'a, str>),
    List(Rc<[Value<'a>]>),
    /// In the order written, and with any key that is repeated.
    Map(Rc<[Entry<'a>]>),
}

#[derive(Clone, Debug)]
pub struct Entry<'a> {
    pub key: Cow<'a, str>,
    pub line: usize,
    pub value: Value<'a>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("expected {wanted}, found {found}")]
pub struct TypeMismatch {
    wanted: String,
    found: String,
}

impl<'a> Value<'a> {
    /// The bytes charged for a value beside its text, so that empty ones count against limits too.
    pub const OVERHEAD: usize = 8;

    pub fn is_null(&self) -> bool {
        matches!(self.data, ValueKind::Omitted | ValueKind::Null)
    }

    pub fn text(&self) -> Option<&str> {
        if let ValueKind::Text(text) = &self.data { Some(text) } else { None }
    }

    pub fn list(&self) -> Option<&[Self]> {
        if let ValueKind::List(items) = &self.data { Some(items) } else { None }
    }

    /// A list's items, or any other value as a list of one.
    pub fn one_or_more(&self) -> &[Self] {
        self.list().unwrap_or(std::slice::from_ref(self))
    }

    /// A map's entries; none for any other value.
    pub fn entries(&self) -> &[Entry<'a>] {
        if let ValueKind::Map(entries) = &self.data { entries } else { &[] }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entries().iter().find(|entry| entry.key == key).map(|entry| &entry.value)
    }

    /// The value under the nested keys of `path`, unless it is absent or null.
    pub fn find(&self, path: &[&str]) -> Option<&Self> {
        path.iter().try_fold(self, |value, key| value.get(key)).filter(|value| !value.is_null())
    }

    /// About how many bytes this takes when it is written out.
    pub fn size(&self) -> usize {
        let content = match &self.data {
            ValueKind::Omitted | ValueKind::Null => 0,
            ValueKind::Text(text) => text.len(),
            ValueKind::List(items) => items.iter().map(Self::size).sum(),
            ValueKind::Map(entries) => {
                entries.iter().map(|entry| entry.key.len() + entry.value.size()).sum()
            }
        };
        Self::OVERHEAD + content
    }

    /// The error of finding this value where `wanted` should be.
    pub fn mismatch(&self, wanted: &str) -> TypeMismatch {
        let found = match &self.data {
            ValueKind::Omitted => "nothing".into(),
            ValueKind::Null => "null".into(),
            ValueKind::Text(text) => format!("`{}`", excerpt(text)),
            ValueKind::List(_) => "a list".into(),
            ValueKind::Map(_) => "a map".into(),
        };
        TypeMismatch { wanted: wanted.into(), found }
    }

    /// The value as `true` or `false`, in any of YAML's spellings.
    pub fn flag(&self) -> Result<bool, TypeMismatch> {
        match self.text().map(str::to_ascii_lowercase).as_deref() {
            Some("true" | "yes" | "on") => Ok(true),
            Some("false" | "no" | "off") => Ok(false),
            _ => Err(self.mismatch("true or false")),
        }
    }

    /// The value as an integer, which is described as `wanted` if it is not one.
    pub fn integer<T: FromStr>(&self, wanted: &str) -> Result<T, TypeMismatch> {
        self.text().and_then(|text| text.parse().ok()).ok_or_else(|| self.mismatch(wanted))
    }
}

impl de::Error for FileError {
    fn custom<T: Display>(message: T) -> Self {
        Self::whole(without_type_names(message))
    }
}

/// Declares the `Deserializer` methods that read a scalar as an integer.
macro_rules! integers {
    ($($method:ident $visit:ident),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> FileResult<V::Value> {
            let number = self.integer("an integer");
            visitor.$visit(number.map_err(|cause| FileError::at(self.line, cause))?)
        }
    )*};
}

impl<'de> Deserializer<'de> for &Value<'_> {
    type Error = FileError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> FileResult<V::Value> {
        let result: FileResult<_> = match &self.data {
            ValueKind::Omitted | ValueKind::Null => visitor.visit_str(""),
            ValueKind::Text(text) => visitor.visit_str(text),
            ValueKind::List(items) => visitor.visit_seq(SeqDeserializer::new(items.iter())),
            ValueKind::Map(entries) => {
                visitor.visit_map(MapDeserializer::new(entries.iter().map(|e| (&*e.key, &e.value))))
            }
        };
        // The innermost value that fails gives its line.
        result.map_err(|error| FileError { line: error.line.or(Some(self.line)), ..error })
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> FileResult<V::Value> {
        if self.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> FileResult<V::Value> {
        visitor.visit_bool(self.flag().map_err(|cause| FileError::at(self.line, cause))?)
    }

    integers! {
        deserialize_i8 visit_i8, deserialize_i16 visit_i16, deserialize_i32 visit_i32,
        deserialize_i64 visit_i64, deserialize_u8 visit_u8, deserialize_u16 visit_u16,
        deserialize_u32 visit_u32, deserialize_u64 visit_u64
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> FileResult<V::Value> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map struct enum identifier
    }
}

impl IntoDeserializer<'_, FileError> for &Value<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
