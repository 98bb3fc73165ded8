//! The orders of the lists of label keys and of a key's values. As text, each is its key, after `-`
//! if descending.

use std::str::FromStr;

use crate::query::NodeOrderError;
use crate::{ResourceName, UnknownChoice};

/// The order of label keys. Ties stay in the order of their usefulness.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct KeyOrder {
    pub key: KeySortKey,
    pub descending: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum KeySortKey {
    /// Keys with a role, then others that tell nodes apart, then the redundant.
    #[default]
    Useful,
    Key,
    Nodes,
    Values,
}

/// The order of a key's values. Ties go by value, and the nodes without the label come last.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ValueOrder {
    pub key: ValueSortKey,
    pub descending: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum ValueSortKey {
    #[default]
    Value,
    Nodes,
    Used(ResourceName),
    Capacity(ResourceName),
    Free(ResourceName),
}

impl FromStr for KeyOrder {
    type Err = UnknownChoice;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let key = match text.strip_prefix('-').unwrap_or(text) {
            "useful" => KeySortKey::Useful,
            "key" => KeySortKey::Key,
            "nodes" => KeySortKey::Nodes,
            "values" => KeySortKey::Values,
            _ => return Err(UnknownChoice::new(text, ["useful", "key", "nodes", "values"])),
        };
        Ok(Self { key, descending: text.starts_with('-') })
    }
}

impl FromStr for ValueOrder {
    type Err = NodeOrderError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let word = text.strip_prefix('-').unwrap_or(text);
        let key = match word.split_once(':').unwrap_or((word, "")) {
            ("value", "") => ValueSortKey::Value,
            ("nodes", "") => ValueSortKey::Nodes,
            ("used", resource) => ValueSortKey::Used(resource.parse()?),
            ("capacity", resource) => ValueSortKey::Capacity(resource.parse()?),
            ("free", resource) => ValueSortKey::Free(resource.parse()?),
            _ => {
                let keys =
                    ["value", "nodes", "used:RESOURCE", "capacity:RESOURCE", "free:RESOURCE"];
                return Err(UnknownChoice::new(text, keys).into());
            }
        };
        Ok(Self { key, descending: text.starts_with('-') })
    }
}
