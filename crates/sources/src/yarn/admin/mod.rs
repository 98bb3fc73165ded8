//! YARN's dialect of label administration, for those who bring their scripts to Allot.
//!
//! A [`Request`] is read from a REST body or an `rmadmin` line, and translated to Allot's own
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

use allot_model::format::excerpt;

pub use self::node_id::NodeId;

/// A change to node labels, which are Allot's partitions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    /// Adds labels to the cluster.
    Add(Vec<Label>),
    /// Removes labels from the cluster, and so from its nodes.
    Remove(Vec<String>),
    /// Sets the labels of nodes.
    Replace {
        /// The labels of each, as they were written. None clears it, and two are an error.
        nodes: BTreeMap<NodeId, BTreeSet<String>>,
        /// Whether naming a node that has not registered is an error.
        known_nodes_only: bool,
    },
}

impl Request {
    fn is_empty(&self) -> bool {
        match self {
            Self::Add(labels) => labels.is_empty(),
            Self::Remove(names) => names.is_empty(),
            Self::Replace { nodes, .. } => nodes.is_empty(),
        }
    }
}

/// A node label.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    /// Its name, as it was written.
    pub name: String,
    /// False if it lends idle room to work that asks for no label.
    pub exclusive: bool,
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{}:exclusivity={}>", trim(&self.name), self.exclusive)
    }
}

/// Why a request is turned down. YARN has an exception for each kind.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// Its body cannot be read.
    #[error("{0}")]
    Body(String),
    /// A part of it, such as a node's id, is malformed.
    #[error("{0}")]
    Argument(String),
    /// It breaks one of the rules of labels.
    #[error("{0}")]
    Rule(String),
}

fn several_labels(count: usize, host: &str) -> String {
    format!(
        "{count} labels specified on host={}, please note that we do not support specifying \
         multiple labels on a single host for now.",
        excerpt(host)
    )
}

/// As Java trims: control characters go, and white space beyond ASCII stays.
fn trim(text: &str) -> &str {
    text.trim_matches(|c| c <= ' ')
}

/// As Java splits: empty parts at the end are dropped.
fn split(text: &str, separator: char) -> Vec<&str> {
    text.trim_end_matches(separator).split(separator).collect()
}
