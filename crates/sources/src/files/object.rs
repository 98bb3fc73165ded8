//! One Kubernetes object of a file, in either syntax, and what it adds to the draft.

use serde::de::DeserializeOwned;

use super::diagnostic::{Fault, FileId};
use super::draft::Draft;
use super::json;
use super::value::Value;
use crate::kubernetes::{self, Converted, Header, Kind, Object};

/// A document or an item, in either syntax.
#[derive(Clone, Copy)]
pub(super) enum Part<'a> {
    Json { text: &'a str, line: usize },
    Yaml(&'a Value<'a>),
}

impl Part<'_> {
    pub fn line(self) -> usize {
        match self {
            Self::Json { line, .. } => line,
            Self::Yaml(value) => value.line,
        }
    }

    fn parse<T: DeserializeOwned>(self) -> Result<T, Fault> {
        match self {
            Self::Json { text, line } => json::parse(text, line),
            Self::Yaml(value) => T::deserialize(value),
        }
    }
}

/// What a Kubernetes object turned out to be.
#[allow(clippy::large_enum_variant, reason = "most are read")]
pub(super) enum Found {
    Read { object: Converted, line: usize },
    OfOtherKind(String),
    Faulty(Vec<Fault>),
}

impl Found {
    /// Reads an item of a list of kind `list`, which may be empty. `None` if it is no object.
    pub fn in_part(part: Part, list: &str) -> Option<Self> {
        let parsed = part.parse::<Object>();
        // Other kinds may give the same fields other types, which is no fault.
        let Header { api_version, kind } = match &parsed {
            Ok(it) => Header { api_version: it.api_version.clone(), kind: it.kind.clone() },
            Err(_) => part.parse().unwrap_or_default(),
        };
        let stated = if kind.is_empty() { item_kind(list) } else { &kind };
        let kind = match (stated, &parsed) {
            ("", Ok(object)) if let Some(kind) = Kind::by_shape(object) => Some(kind),
            ("", Err(_)) if !api_version.is_empty() => None,
            ("", _) => return None,
            _ => Kind::named(&api_version, stated),
        };
        let line = part.line();
        Some(match (kind, parsed) {
            (Some(kind), Ok(object)) => match kubernetes::convert(kind, object) {
                Ok(Converted::Other) => Self::OfOtherKind(stated.into()),
                Ok(object) => Self::Read { object, line },
                Err(faults) => {
                    Self::Faulty(faults.into_iter().map(|it| Fault::at(line, it)).collect())
                }
            },
            (_, Err(fault)) if kind.is_some() || stated.is_empty() => Self::Faulty(vec![fault]),
            _ => Self::OfOtherKind(stated.into()),
        })
    }

    pub fn add_to(self, draft: &mut Draft, file: FileId) {
        match self {
            Self::Read { object, line } => draft.add_object(object, file.line(line)),
            Self::OfOtherKind(kind) => draft.skip_object(&kind),
            Self::Faulty(faults) => {
                faults.into_iter().for_each(|fault| draft.lose_node(fault.place(file), fault));
            }
        }
    }
}

/// The kind of the items of a list of kind `list`; empty if that does not say.
pub(super) fn item_kind(list: &str) -> &str {
    list.strip_suffix("List").unwrap_or_default()
}
