//! YARN's dialect of label administration, for those who bring their scripts to Allot.
//!
//! A [`LabelRequest`] is read from a REST body or an `rmadmin` line, and translated to Allot's own
//! edits. Invariant: nothing here has I/O or changes a cluster, and messages are in YARN's words,
//! since scripts match on them.

mod body;
mod node_id;
mod plan;
pub mod replies;
pub mod rmadmin;
mod view;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use allot_model::QueuePath;

pub use self::node_id::NodeId;

const MAX_LABEL_CHARS: usize = 255;

/// A change to node labels, which are Allot's partitions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LabelRequest {
    Add(Vec<Label>),
    /// Removes labels from the cluster, and so from its nodes.
    Remove(Vec<String>),
    Replace {
        /// Each node's labels, as they were written. An empty set clears its label; two are an
        /// error.
        nodes: BTreeMap<NodeId, BTreeSet<String>>,
        /// Whether naming a node that has not registered is an error.
        known_nodes_only: bool,
    },
}

impl LabelRequest {
    fn is_empty(&self) -> bool {
        match self {
            Self::Add(labels) => labels.is_empty(),
            Self::Remove(names) => names.is_empty(),
            Self::Replace { nodes, .. } => nodes.is_empty(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    /// Not yet trimmed or checked.
    pub name: String,
    /// False if the label's idle nodes may run work that asks for no label.
    pub exclusive: bool,
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{}:exclusivity={}>", trim(&self.name), self.exclusive)
    }
}

/// Why a request is refused. Each variant is one of YARN's exceptions.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AdminRequestError {
    /// The body cannot be read.
    #[error("{0}")]
    Body(String),
    /// An argument, such as a node's id, is malformed.
    #[error("{0}")]
    Argument(String),
    /// The request breaks one of the rules of labels.
    #[error("{0}")]
    Rule(String),
}

/// A breach of YARN's rules for labels, in YARN's own words.
#[derive(Debug, thiserror::Error)]
enum LabelError {
    #[error("Exclusivity cannot be modified for an existing label with : {0}")]
    ExclusivityChanged(String),
    #[error("label added is empty or exceeds {MAX_LABEL_CHARS} character(s)")]
    NameLength,
    #[error(
        "label name should only contains {{0-9, a-z, A-Z, -, _}} and should not started with \
         {{-,_}}, now it is= {0}"
    )]
    NameCharacters(String),
    #[error(
        "Cannot remove label={label}, because queue={queue} is using this label. Please remove \
         label on queue before remove the label"
    )]
    InUse { label: String, queue: QueuePath },
    #[error("Label to be removed is null or empty")]
    RemovesDefault,
    #[error("Node label={0} to be removed doesn't existed in cluster node labels collection.")]
    RemovesUnknown(String),
    #[error("Failed to replace labels as there are unknown nodes:[{0}]")]
    UnknownNodes(String),
    #[error(
        "Not all labels being replaced contained by known label collections, please check, \
         new labels=[{0}]"
    )]
    AssignsUnknown(String),
    #[error(
        "{count} labels specified on host={host}, please note that we do not support specifying \
         multiple labels on a single host for now."
    )]
    SeveralLabels { count: usize, host: String },
}

/// Like Java's `String.trim`: control characters go, and white space beyond ASCII stays.
fn trim(text: &str) -> &str {
    text.trim_matches(|c| c <= ' ')
}

/// Like Java's `String.split`: empty parts at the end are dropped.
fn split(text: &str, separator: char) -> Vec<&str> {
    text.trim_end_matches(separator).split(separator).collect()
}
