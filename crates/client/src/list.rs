//! Each list's route and parameters, which its pages and its download share.

use allot_model::query::{AppFilter, EventFilter, NodeFilter, NodeOrder, NodeSortKey, QueueFilter};
use allot_model::report::SearchFilter;
use allot_model::{LabelKey, NodeState, Params};

/// One of a cluster's lists, with its filter.
#[derive(Clone, Copy, Debug)]
pub enum ListQuery<'a> {
    /// The keys are the labels that get a column in CSV.
    Nodes(&'a NodeFilter, &'a NodeOrder, &'a [LabelKey]),
    /// The label keys of some nodes.
    Labels(&'a NodeFilter),
    /// Some nodes by their value of a label.
    LabelGroups(&'a LabelKey, &'a NodeFilter),
    Queues(&'a QueueFilter),
    Partitions,
    Apps(&'a AppFilter),
    Events(&'a EventFilter),
    Search(&'a SearchFilter),
}

impl<'a> ListQuery<'a> {
    pub(crate) fn route(self) -> Vec<&'a str> {
        match self {
            Self::Nodes(..) => vec!["nodes"],
            Self::Labels(_) => vec!["labels"],
            Self::LabelGroups(key, _) => vec!["labels", key.as_str()],
            Self::Queues(_) => vec!["queues"],
            Self::Partitions => vec!["partitions"],
            Self::Apps(_) => vec!["apps"],
            Self::Events(_) => vec!["events"],
            Self::Search(_) => vec!["search"],
        }
    }

    pub(crate) fn params(self) -> Params {
        match self {
            Self::Nodes(filter, order, columns) => {
                let params = Self::Labels(filter).params().plus("sort", sort(order));
                columns.iter().fold(params, |params, key| params.plus("column", key))
            }
            Self::Labels(filter) | Self::LabelGroups(_, filter) => {
                let NodeFilter { selector, partition, state, queue, taints, predicates } = filter;
                let params = predicates.add_to(param("selector", Some(selector)));
                (taints.iter().fold(params, |params, taint| params.plus("taint", taint)))
                    .plus("partition", text(partition.as_ref()))
                    .plus("state", text(state.map(NodeState::as_str)))
                    .plus("queue", text(queue.as_ref()))
            }
            Self::Queues(QueueFilter { queue, partition, selector, sort }) => {
                param("queue", queue.as_ref())
                    .plus("partition", text(partition.as_ref()))
                    .plus("selector", selector)
                    .plus("sort", text(sort.as_ref()))
            }
            Self::Partitions => Params::default(),
            Self::Apps(filter) => filter.to_params(),
            Self::Search(filter) => filter.to_params(),
            Self::Events(EventFilter { app, queue, node, partition, kind, after }) => {
                param("app", app.as_ref())
                    .plus("queue", text(queue.as_ref()))
                    .plus("node", text(node.as_ref()))
                    .plus("partition", text(partition.as_ref()))
                    .plus("kind", text(kind.map(|kind| kind.as_str())))
                    .plus("after", text(*after))
            }
        }
    }
}

/// The parameter `name` alone, if it has a value.
pub(crate) fn param(name: &str, value: Option<impl ToString>) -> Params {
    Params::default().plus(name, text(value))
}

/// An empty value is left out of a query.
fn text(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn sort(NodeOrder { key, descending }: &NodeOrder) -> String {
    let key = match key {
        NodeSortKey::Name => "name".into(),
        NodeSortKey::Partition => "partition".into(),
        NodeSortKey::State => "state".into(),
        NodeSortKey::Tasks => "tasks".into(),
        NodeSortKey::Used(resource) => format!("used:{resource}"),
        NodeSortKey::Free(resource) => format!("free:{resource}"),
        NodeSortKey::Queue(resource) => format!("queue:{resource}"),
        NodeSortKey::Label(key) => format!("label:{key}"),
    };
    if *descending { format!("-{key}") } else { key }
}
