//! Why a change to the configuration or to nodes failed.

use allot_core::{SpecIssue, join_messages};
use allot_formats::diagnostic::LoadError;
use allot_kube::client::error::ApiError;
use allot_model::format::{count, excerpt};

use super::config_map::CONFIG_KEYS;

const MAX_LISTED_NODES: usize = 10;

/// Why an admin's change, made through Allot or in the ConfigMap, is not in force.
#[derive(Debug, thiserror::Error)]
pub enum AdminChangeError {
    #[error(
        "this replica does not lead, and without --config-map no other would learn of the change"
    )]
    NotLeader,
    #[error("Kubernetes has no node `{}`", excerpt(.0))]
    UnknownNode(String),
    #[error(transparent)]
    ConfigMap(#[from] ConfigMapError),
    #[error(transparent)]
    Parse(#[from] LoadError),
    #[error("{}", join_messages(.0))]
    Invalid(Vec<SpecIssue>),
    #[error("the ConfigMap cannot hold {setting}; use `allot convert` first")]
    NotInAllotYaml { setting: String },
    #[error(transparent)]
    Write(#[from] WriteError),
    #[error("{source}; the nodes stay changed, since {rollback}")]
    Rollback { source: Box<Self>, rollback: WriteError },
}

/// Why the ConfigMap, given as `namespace/name`, holds no configuration.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ConfigMapError {
    #[error("the ConfigMap {0} does not exist")]
    Missing(String),
    #[error("the ConfigMap {0} has none of the keys {keys}", keys = CONFIG_KEYS.join(", "))]
    NoKnownKey(String),
}

/// Why nodes or the ConfigMap could not be written. A ConfigMap is given as `namespace/name`.
#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error("cannot read node `{}`: {source}; no node was changed", excerpt(node))]
    ReadNode { node: String, source: Box<ApiError> },
    #[error("there is no node `{}`; no node was changed", excerpt(.0))]
    NoSuchNode(String),
    /// `patched` nodes may have been changed, and of those `not_restored` could not be rolled back.
    #[error("cannot patch node `{}`: {source}; {}", excerpt(node), rollback(*patched, not_restored))]
    PatchNode { node: String, source: Box<ApiError>, patched: usize, not_restored: Vec<String> },
    #[error("no ConfigMap holds the configuration")]
    NoConfigMap,
    #[error("the ConfigMap {0} does not exist, or is not yet read")]
    ConfigMapUnread(String),
    #[error("the ConfigMap {0} has changed meanwhile; try again")]
    ConfigMapConflict(String),
    #[error("cannot write the ConfigMap {config_map}: {source}")]
    PatchConfigMap { config_map: String, source: Box<ApiError> },
    #[error("Allot has stopped talking to the API server")]
    Stopped,
}

fn rollback(patched: usize, not_restored: &[String]) -> String {
    let nodes = |number: usize| count(number as u64, "node");
    match (patched, not_restored.len()) {
        (0, _) => "no node was changed".into(),
        (_, 0) => format!("the change was undone on {}", nodes(patched)),
        (_, left) => {
            let names = not_restored.iter().take(MAX_LISTED_NODES);
            let names: Vec<_> = names.map(|name| format!("`{}`", excerpt(name))).collect();
            let more = if left > MAX_LISTED_NODES { " and more" } else { "" };
            format!("the change could not be undone on {}: {}{more}", nodes(left), names.join(", "))
        }
    }
}
