//! The filters, orders and pagination of queries. Pages, REST and the CLI all build these.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::choice::parse_as_choice;
use crate::format::excerpt;
use crate::predicates::NodePredicates;
use crate::report::{AppState, EventKind};
use crate::{
    NameError, NodeState, Params, PartitionName, QueuePath, ResourceName, Selector, SelectorError,
    UnknownChoice,
};

/// Why a question has no answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum QueryError {
    /// A parameter is malformed.
    #[error("{parameter}: {cause}")]
    BadParameter {
        /// The parameter's name.
        parameter: String,
        /// What is wrong with its value.
        cause: String,
    },
    /// Something is asked for by a name that the cluster does not have.
    #[error("there is no {kind} `{name}`{}", nearest.as_ref().map(|n| format!("; did you mean `{n}`?")).unwrap_or_default())]
    NotFound {
        /// What was looked for, such as `queue`.
        kind: String,
        /// The name given.
        name: String,
        /// A name that exists and is much like it.
        nearest: Option<String>,
    },
}

impl QueryError {
    /// The error for a name that nothing of its `kind` could have.
    pub fn unknown(kind: &str, name: &str) -> Self {
        Self::NotFound { kind: kind.into(), name: excerpt(name), nearest: None }
    }

    /// The error for a malformed `parameter`.
    pub fn bad(parameter: &str, cause: impl ToString) -> Self {
        Self::BadParameter { parameter: parameter.into(), cause: cause.to_string() }
    }
}

impl From<SelectorError> for QueryError {
    fn from(error: SelectorError) -> Self {
        Self::bad("selector", error)
    }
}

impl Params {
    /// The value of `name` as a `T`, if it is given.
    pub fn read<T: FromStr<Err: ToString>>(&self, name: &str) -> Result<Option<T>, QueryError> {
        self.get(name).map(str::parse).transpose().map_err(|error| QueryError::bad(name, error))
    }

    /// The value of `name` as a queue's path, where `root.` may be left out.
    pub fn read_queue(&self, name: &str) -> Result<Option<QueuePath>, QueryError> {
        let path = self.get(name).map(QueuePath::lenient).transpose();
        path.map_err(|error| QueryError::bad(name, error))
    }
}

/// Which rows of a list are wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    /// Rows to skip.
    pub offset: usize,
    /// The most rows to give.
    pub limit: usize,
}

impl Window {
    /// Every row.
    pub const ALL: Self = Self::first(usize::MAX);
    /// The rows in one reply over HTTP, unless `limit` says otherwise.
    pub const DEFAULT_LIMIT: usize = 50;
    /// The most rows in one reply over HTTP; a larger `limit` is read as this.
    pub const MAX_LIMIT: usize = 10_000;

    /// The first `limit` rows.
    pub const fn first(limit: usize) -> Self {
        Self { offset: 0, limit }
    }

    /// Reads `offset` and `limit`.
    pub fn from_params(params: &Params) -> Result<Self, QueryError> {
        let number = |name: &str, default: usize| {
            let Some(text) = params.get(name) else { return Ok(default) };
            let cause = || format!("`{}` is not a whole number from 0 up", excerpt(text));
            text.parse().map_err(|_| QueryError::bad(name, cause()))
        };
        let offset = number("offset", 0)?;
        Ok(Self { offset, limit: number("limit", Self::DEFAULT_LIMIT)?.min(Self::MAX_LIMIT) })
    }

    /// The wanted part of `rows`.
    pub fn cut<I: IntoIterator>(self, rows: I) -> impl Iterator<Item = I::Item> {
        rows.into_iter().skip(self.offset).take(self.limit)
    }

    /// The number of rows up to the last one wanted.
    pub fn end(self) -> usize {
        self.offset.saturating_add(self.limit)
    }
}

/// Which nodes a question is about. Every part that is given must hold.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeFilter {
    /// Their labels match this.
    pub selector: Selector,
    /// They are in this partition.
    pub partition: Option<PartitionName>,
    /// They are in this state.
    pub state: Option<NodeState>,
    /// They run work of this queue, or of one below it.
    pub queue: Option<QueuePath>,
    /// They pass these further tests.
    pub predicates: NodePredicates,
}

impl NodeFilter {
    /// Reads `selector`, `partition`, `state`, `queue` and the parameters of a [`NodePredicates`].
    pub fn from_params(params: &Params) -> Result<Self, QueryError> {
        Ok(Self {
            selector: params.read("selector")?.unwrap_or_default(),
            partition: params.read("partition")?,
            state: params.read("state")?,
            queue: params.read_queue("queue")?,
            predicates: NodePredicates::from_params(params)?,
        })
    }
}

/// The order of a list of nodes. As text it is the key, after `-` if descending: `-used:cpu`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeOrder {
    /// What is compared. Ties go by name.
    pub key: NodeSortKey,
    /// Whether the greatest comes first.
    pub descending: bool,
}

/// What nodes are sorted by.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum NodeSortKey {
    /// `name`.
    #[default]
    Name,
    /// `partition`.
    Partition,
    /// `state`.
    State,
    /// `tasks`: how many run there.
    Tasks,
    /// `used:RESOURCE`: the share in use. Nodes without the resource come last.
    Used(ResourceName),
    /// `free:RESOURCE`: the amount left. Nodes without the resource come last.
    Free(ResourceName),
    /// `label:KEY`: its value. Nodes without the label come last.
    Label(crate::LabelKey),
}

/// Why text is not a [`NodeOrder`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NodeOrderError {
    /// It names nothing that nodes can be sorted by.
    #[error(transparent)]
    UnknownKey(#[from] UnknownChoice),
    /// Its resource or label key is malformed.
    #[error(transparent)]
    Name(#[from] NameError),
}

impl FromStr for NodeOrder {
    type Err = NodeOrderError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let word = text.strip_prefix('-').unwrap_or(text);
        let key = match word.split_once(':').unwrap_or((word, "")) {
            ("name", "") => Ok(NodeSortKey::Name),
            ("partition", "") => Ok(NodeSortKey::Partition),
            ("state", "") => Ok(NodeSortKey::State),
            ("tasks", "") => Ok(NodeSortKey::Tasks),
            ("used", resource) => resource.parse().map(NodeSortKey::Used),
            ("free", resource) => resource.parse().map(NodeSortKey::Free),
            ("label", key) => key.parse().map(NodeSortKey::Label),
            _ => {
                let plain = ["name", "partition", "state", "tasks"].into_iter();
                let keys = plain.chain(["used:RESOURCE", "free:RESOURCE", "label:KEY"]);
                return Err(UnknownChoice::new(text, keys).into());
            }
        };
        Ok(Self { key: key?, descending: word.len() < text.len() })
    }
}

/// Which rows of the queue tree are wanted.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct QueueFilter {
    /// Only this queue and those below it.
    pub queue: Option<QueuePath>,
    /// Only rows on this partition.
    pub partition: Option<PartitionName>,
    /// Count usage and free room on the matching nodes only. Limits still count all usage.
    pub selector: Selector,
}

impl QueueFilter {
    /// Reads `queue`, `partition` and `selector`.
    pub fn from_params(params: &Params) -> Result<Self, QueryError> {
        Ok(Self {
            queue: params.read_queue("queue")?,
            partition: params.read("partition")?,
            selector: params.read("selector")?.unwrap_or_default(),
        })
    }
}

/// Which applications are wanted. Every part that is given must hold.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AppFilter {
    /// They are in this queue or one below it.
    pub queue: Option<QueuePath>,
    /// They run on this partition, or wait for it.
    pub partition: Option<PartitionName>,
    /// They are in this state.
    pub state: Option<AppState>,
    /// They have tasks that wait, whether or not others run.
    pub pending: bool,
    /// Their id or user contains this, in any letter case.
    pub search: Option<String>,
}

impl AppFilter {
    /// Reads `queue`, `partition`, `state`, `pending` and `search`.
    pub fn from_params(params: &Params) -> Result<Self, QueryError> {
        Ok(Self {
            queue: params.read_queue("queue")?,
            partition: params.read("partition")?,
            state: params.read("state")?,
            pending: params.read("pending")?.unwrap_or(false),
            search: params.get("search").map(Into::into),
        })
    }
}

/// Which events are wanted. Every part that is given must hold. Names need not exist any more.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct EventFilter {
    /// They are about this application, or preemptions for its sake.
    pub app: Option<String>,
    /// They are about this queue or one below it.
    pub queue: Option<QueuePath>,
    /// They are about this node.
    pub node: Option<String>,
    /// They are about this partition.
    pub partition: Option<PartitionName>,
    /// They are of this kind.
    pub kind: Option<EventKind>,
    /// Their number is above this.
    pub after: Option<u64>,
}

impl EventFilter {
    /// Reads `app`, `queue`, `node`, `partition`, `kind` and `after`.
    pub fn from_params(params: &Params) -> Result<Self, QueryError> {
        Ok(Self {
            app: params.get("app").map(Into::into),
            queue: params.read_queue("queue")?,
            node: params.get("node").map(Into::into),
            partition: params.read("partition")?,
            kind: params.read("kind")?,
            after: params.read("after")?,
        })
    }
}

parse_as_choice!(EventKind, str::eq_ignore_ascii_case);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_is_always_bounded() {
        let window = |query| Window::from_params(&Params::parse(query));
        assert_eq!(window(""), Ok(Window::first(50)));
        assert_eq!(window("limit=999999&offset=3"), Ok(Window { offset: 3, limit: 10_000 }));
        assert_eq!(
            window("limit=-1").unwrap_err().to_string(),
            "limit: `-1` is not a whole number from 0 up"
        );
    }

    #[test]
    fn sort_orders_name_their_key_and_direction() {
        let expected = NodeOrder { key: NodeSortKey::Used(ResourceName::gpu()), descending: true };
        assert_eq!("-used:nvidia.com/gpu".parse(), Ok(expected));
        for text in ["used", "name:x", "size", "--name"] {
            assert!(text.parse::<NodeOrder>().is_err(), "{text}");
        }
    }
}
