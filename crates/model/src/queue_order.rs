//! The order of sibling queues in a tree or a list.

use std::fmt;
use std::str::FromStr;

use crate::ResourceName;
use crate::choice::{choices, parse_as_choice};
use crate::query::NodeOrderError;

/// Written `KEY` or `KEY:RESOURCE`, with a `-` in front to descend. A parent stays before its
/// children.
#[derive(Clone, Debug, PartialEq)]
pub struct QueueOrder {
    pub key: QueueSortKey,
    /// Without one, the scarce resource of the scope.
    pub resource: Option<ResourceName>,
    pub descending: bool,
}

/// A queue that lacks the figure comes last in both directions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueueSortKey {
    Name,
    /// See [`crate::report::UsageBar::fullness`].
    Fullness,
    Used,
    Guaranteed,
    Max,
    Headroom,
    /// The part of the headroom that is on tainted nodes.
    Tainted,
    Pending,
}

choices!(QueueSortKey {
    Name: "name",
    Fullness: "fullness",
    Used: "used",
    Guaranteed: "guaranteed",
    Max: "max",
    Headroom: "headroom",
    Tainted: "tainted",
    Pending: "pending",
});
parse_as_choice!(QueueSortKey, str::eq);

impl FromStr for QueueOrder {
    type Err = NodeOrderError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let word = text.strip_prefix('-').unwrap_or(text);
        let (key, resource) = match word.split_once(':') {
            Some((key, resource)) => (key, Some(resource.parse()?)),
            None => (word, None),
        };
        Ok(Self { key: key.parse()?, resource, descending: word.len() < text.len() })
    }
}

impl fmt::Display for QueueOrder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.descending { "-" } else { "" }, self.key.as_str())?;
        self.resource.iter().try_for_each(|resource| write!(f, ":{resource}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_order_reads_back_as_it_was_written() {
        for text in ["name", "-fullness", "-used:nvidia.com/gpu"] {
            assert_eq!(text.parse::<QueueOrder>().unwrap().to_string(), text);
        }
        assert!("size".parse::<QueueOrder>().is_err());
    }
}
