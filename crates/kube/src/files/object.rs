//! Parses and converts one Kubernetes object of a JSON or YAML file.

use allot_formats::FileError;
use allot_formats::syntax::Fragment;

use crate::{ConvertedObject, Object, ObjectKind, TypeMeta};

#[allow(clippy::large_enum_variant, reason = "nearly every value is the large variant")]
pub(super) enum ParsedObject {
    Read { object: ConvertedObject, line: usize },
    OtherKind(String),
    Invalid(Vec<FileError>),
}

impl ParsedObject {
    /// Reads an item of a list of kind `list`, which may be empty. `None` if it is not an object.
    pub fn parse_item(fragment: Fragment, list: &str) -> Option<Self> {
        let parsed = fragment.parse::<Object>();
        // Other kinds may give the same fields other types, so a parse error is not yet an error.
        let TypeMeta { api_version, kind } = match &parsed {
            Ok(Object { api_version, kind, .. }) => {
                TypeMeta { api_version: api_version.clone(), kind: kind.clone() }
            }
            Err(_) => fragment.parse().unwrap_or_default(),
        };
        let stated = if kind.is_empty() { item_kind(list) } else { &kind };
        let kind = match (stated, &parsed) {
            ("", Ok(object)) if let Some(kind) = ObjectKind::by_shape(object) => Some(kind),
            ("", Err(_)) if !api_version.is_empty() => None,
            ("", _) => return None,
            _ => ObjectKind::named(&api_version, stated),
        };
        let line = fragment.line();
        Some(match (kind, parsed) {
            (Some(kind), Ok(object)) => match crate::convert(kind, object) {
                Ok(ConvertedObject::Other) => Self::OtherKind(stated.into()),
                Ok(object) => Self::Read { object, line },
                Err(errors) => Self::Invalid(
                    errors.into_iter().map(|error| FileError::at(line, error)).collect(),
                ),
            },
            (_, Err(error)) if kind.is_some() || stated.is_empty() => Self::Invalid(vec![error]),
            _ => Self::OtherKind(stated.into()),
        })
    }
}

/// The kind of the items of a list of kind `list`; empty if that does not say.
pub(super) fn item_kind(list: &str) -> &str {
    list.strip_suffix("List").unwrap_or_default()
}
