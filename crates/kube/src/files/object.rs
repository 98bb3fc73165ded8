//! Parses and converts one Kubernetes object of a JSON or YAML file.

use allot_formats::FileError;
use allot_formats::syntax::Fragment;

use crate::cache::CachedObject;
use crate::objects::convert::{Converted, convert};
use crate::objects::kind::{ObjectId, ObjectKind};
use crate::objects::pods::PodInterner;
use crate::objects::schema::TypeMeta;

pub(super) enum ParsedObject {
    /// `time` is the latest that the object states, in seconds since 1970.
    Read {
        id: ObjectId,
        object: CachedObject,
        line: usize,
        time: Option<u64>,
    },
    /// An object of a kind that Allot reads, which tells it nothing: most events, say.
    Ignored,
    OtherKind(String),
    Invalid(Vec<FileError>),
}

impl ParsedObject {
    /// Reads an item of a list of kind `list`, which may be empty. `None` if it is not an object.
    pub fn parse_item(fragment: Fragment, list: &str, interner: &mut PodInterner) -> Option<Self> {
        let TypeMeta { api_version, kind } = TypeMeta::peek(fragment);
        let stated = if kind.is_empty() { item_kind(list) } else { &kind };
        let kind = match stated {
            "" => ObjectKind::by_shape(fragment)?,
            _ => match ObjectKind::named(&api_version, stated) {
                Some(kind) => kind,
                None => return Some(Self::OtherKind(stated.into())),
            },
        };
        let line = fragment.line();
        Some(match convert(kind, fragment) {
            Ok(Converted { errors, .. }) if !errors.is_empty() => {
                Self::Invalid(errors.into_iter().map(|error| FileError::at(line, error)).collect())
            }
            Ok(Converted { mut id, object, time, .. }) => {
                match CachedObject::for_reading(&mut id, object, interner) {
                    Some(object) => Self::Read { id, object, line, time },
                    None => Self::Ignored,
                }
            }
            Err(error) => Self::Invalid(vec![error]),
        })
    }
}

/// The kind of the items of a list of kind `list`; empty if that does not say.
pub(super) fn item_kind(list: &str) -> &str {
    list.strip_suffix("List").unwrap_or_default()
}
