//! One document or list item of a file, in either syntax, before it is parsed into a type.

use serde::de::DeserializeOwned;

use super::json;
use super::value::Value;
use crate::diagnostic::FileResult;

#[derive(Clone, Copy)]
pub enum Fragment<'a> {
    Json { text: &'a str, line: usize },
    Yaml(&'a Value<'a>),
}

impl Fragment<'_> {
    pub fn line(self) -> usize {
        match self {
            Self::Json { line, .. } => line,
            Self::Yaml(value) => value.line,
        }
    }

    pub fn parse<T: DeserializeOwned>(self) -> FileResult<T> {
        match self {
            Self::Json { text, line } => json::parse(text, line),
            Self::Yaml(value) => T::deserialize(value),
        }
    }
}
