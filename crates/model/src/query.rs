//! The filters, orders and pagination of queries. Pages, REST and the CLI all build these.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub use crate::app_filter::{AppFilter, AppOrder, AppSortKey, CauseFilter};
use crate::choice::parse_as_choice;
use crate::format::excerpt;
use crate::predicates::NodePredicates;
pub use crate::queue_order::{QueueOrder, QueueSortKey};
use crate::report::EventKind;
use crate::{
    NameError, NodeState, Params, PartitionName, QueuePath, ResourceName, Selector, SelectorError,
    Toleration, UnknownChoice,
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum QueryError {
    #[error("{parameter}: {cause}")]
    BadParameter { parameter: String, cause: String },
    #[error("there is no {kind} `{name}`{}", nearest.as_ref().map(|n| format!("; did you mean `{n}`?")).unwrap_or_default())]
    NotFound { kind: String, name: String, nearest: Option<String> },
}

impl QueryError {
    /// `NotFound`, with no suggestion of a similar name. `kind` is a noun such as `queue`.
    pub fn unknown(kind: &str, name: &str) -> Self {
        Self::NotFound { kind: kind.into(), name: excerpt(name), nearest: None }
    }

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
    pub fn read<T: FromStr<Err: ToString>>(&self, name: &str) -> Result<Option<T>, QueryError> {
        self.get(name).map(str::parse).transpose().map_err(|error| QueryError::bad(name, error))
    }

    /// The parameter `selector`, which may also be a word to search for.
    pub fn read_selector(&self) -> Result<Selector, QueryError> {
        Ok(Selector::lenient(self.get("selector").unwrap_or_default())?)
    }

    /// The value of `name` as a queue's path, where `root.` may be left out.
    pub fn read_queue(&self, name: &str) -> Result<Option<QueuePath>, QueryError> {
        let path = self.get(name).map(QueuePath::lenient).transpose();
        path.map_err(|error| QueryError::bad(name, error))
    }
}

/// The page of a list that is requested.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Paging {
    pub offset: usize,
    pub limit: usize,
}

impl Paging {
    pub const ALL: Self = Self::first(usize::MAX);
    /// The rows in one reply over HTTP, unless `limit` says otherwise.
    pub const DEFAULT_LIMIT: usize = 50;
    /// The most rows in one reply over HTTP; a larger `limit` is read as this.
    pub const MAX_LIMIT: usize = 10_000;

    pub const fn first(limit: usize) -> Self {
        Self { offset: 0, limit }
    }

    pub fn from_params(params: &Params) -> Result<Self, QueryError> {
        let number = |name: &str, default: usize| {
            let Some(text) = params.get(name) else { return Ok(default) };
            let cause = || format!("`{}` is not a whole number from 0 up", excerpt(text));
            text.parse().map_err(|_| QueryError::bad(name, cause()))
        };
        let offset = number("offset", 0)?;
        Ok(Self { offset, limit: number("limit", Self::DEFAULT_LIMIT)?.min(Self::MAX_LIMIT) })
    }

    /// The rows of this page.
    pub fn cut<I: IntoIterator>(self, rows: I) -> impl Iterator<Item = I::Item> {
        rows.into_iter().skip(self.offset).take(self.limit)
    }

    /// The index just past the page's last row.
    pub fn end(self) -> usize {
        self.offset.saturating_add(self.limit)
    }
}

/// Selects nodes. Every part that is given must hold.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeFilter {
    /// A bare word in it that is no node's label key finds nodes by name or by label value.
    pub selector: Selector,
    pub partition: Option<PartitionName>,
    pub state: Option<NodeState>,
    /// The node runs work of this queue or of a descendant.
    pub queue: Option<QueuePath>,
    /// The node has, for each of these, a taint that it matches.
    pub taints: Vec<Toleration>,
    pub predicates: NodePredicates,
}

impl NodeFilter {
    pub fn from_params(params: &Params) -> Result<Self, QueryError> {
        Ok(Self {
            selector: params.read_selector()?,
            partition: params.read("partition")?,
            state: params.read("state")?,
            queue: params.read_queue("queue")?,
            taints: (params.all("taint").map(str::parse).collect::<Result<_, _>>())
                .map_err(|error| QueryError::bad("taint", error))?,
            predicates: NodePredicates::from_params(params)?,
        })
    }
}

/// The order of a list of nodes. As text it is the key, after `-` if descending: `-used:cpu`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeOrder {
    /// Ties are broken by name.
    pub key: NodeSortKey,
    pub descending: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum NodeSortKey {
    #[default]
    Name,
    Partition,
    State,
    /// `tasks`: the number of running tasks.
    Tasks,
    /// `used:RESOURCE`: the share in use. Nodes without the resource come last.
    Used(ResourceName),
    /// `free:RESOURCE`: the amount left. Nodes without the resource come last.
    Free(ResourceName),
    /// `queue:RESOURCE`: the amount that the filter's queue requests, or all queues if it has none.
    Queue(ResourceName),
    /// `label:KEY`: its value. Nodes without the label come last.
    Label(crate::LabelKey),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NodeOrderError {
    #[error(transparent)]
    UnknownKey(#[from] UnknownChoice),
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
            ("queue", resource) => resource.parse().map(NodeSortKey::Queue),
            ("label", key) => key.parse().map(NodeSortKey::Label),
            _ => {
                let plain = ["name", "partition", "state", "tasks"].into_iter();
                let keys =
                    plain.chain(["used:RESOURCE", "free:RESOURCE", "queue:RESOURCE", "label:KEY"]);
                return Err(UnknownChoice::new(text, keys).into());
            }
        };
        Ok(Self { key: key?, descending: word.len() < text.len() })
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct QueueFilter {
    /// Only this queue and those below it.
    pub queue: Option<QueuePath>,
    pub partition: Option<PartitionName>,
    /// Count usage and free room on the matching nodes only. Limits still count all usage. A bare
    /// word that is no label key, and is in some queue's path, finds those queues instead.
    pub selector: Selector,
    /// Without one, siblings are in the order of the configuration.
    pub sort: Option<QueueOrder>,
}

impl QueueFilter {
    pub fn from_params(params: &Params) -> Result<Self, QueryError> {
        Ok(Self {
            queue: params.read_queue("queue")?,
            partition: params.read("partition")?,
            selector: params.read_selector()?,
            sort: params.read("sort")?,
        })
    }
}

/// Selects events. Every part that is given must hold. The names need not exist any more.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct EventFilter {
    /// Includes the preemptions made for this application.
    pub app: Option<String>,
    /// Includes the queue's descendants.
    pub queue: Option<QueuePath>,
    pub node: Option<String>,
    pub partition: Option<PartitionName>,
    pub kind: Option<EventKind>,
    /// Only events with a higher id.
    pub after: Option<u64>,
}

impl EventFilter {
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
    fn a_page_is_always_bounded() {
        let paging = |query| Paging::from_params(&Params::parse(query));
        assert_eq!(paging(""), Ok(Paging::first(50)));
        assert_eq!(paging("limit=999999&offset=3"), Ok(Paging { offset: 3, limit: 10_000 }));
        assert_eq!(
            paging("limit=-1").unwrap_err().to_string(),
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
