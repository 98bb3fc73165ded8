//! Edits from whole files: one that an admin applies, or those that the server was started with.
//!
//! A file replaces the queues and the policies. It removes no label, no partition assignment and no
//! node that it did not itself add.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use allot_core::ClusterTime;
use allot_formats::diagnostic::LoadError;
use allot_model::PartitionName;
use allot_model::format::{count, excerpt};
use allot_model::spec::{AppSpec, ClusterSpec, Config, NodeSpec};
use allot_sources::loader;
use serde::{Deserialize, Serialize};

use super::{StagedEdits, in_tree_order, partitions};
use crate::error::{InvalidChange, WriteResult};
use crate::store::{Json, fingerprint};

/// The `kind` of the row in the `documents` table that holds a [`FilesDigest`].
pub(crate) const FILES_DIGEST_KIND: &str = "seed";

/// Reads the server's files again.
pub type ReloadFiles = Box<dyn Fn() -> Result<ClusterSpec, LoadError> + Send + Sync>;

/// Applications that are still to be submitted, each with the time at which it is due.
type Arrivals = Vec<(ClusterTime, AppSpec)>;

/// Enough of the server's files, as they were last read, to tell what has changed in them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct FilesDigest {
    /// The configuration's fingerprint.
    config: u64,
    partitions: Vec<PartitionName>,
    /// Each node's fingerprint, by name.
    nodes: BTreeMap<String, u64>,
    /// When each application was, or is due to be, submitted, in milliseconds since 1970.
    apps: BTreeMap<String, u64>,
}

impl FilesDigest {
    /// The digest of files that are first read at `now`.
    pub fn of(spec: &ClusterSpec, now: ClusterTime) -> Self {
        let nodes = spec.nodes.iter().map(|node| (node.name.clone(), fingerprint(node)));
        Self {
            config: fingerprint(&spec.config),
            partitions: spec.config.partitions.iter().map(|other| other.name.clone()).collect(),
            nodes: nodes.collect(),
            apps: spec.apps.iter().map(|app| (app.id.clone(), now.after(app.at).0)).collect(),
        }
    }
}

fn has_queues(config: &Config) -> bool {
    config.queues.iter().any(|queue| queue.path.depth() > 0 || queue.policy.template.is_some())
}

impl StagedEdits<'_> {
    pub(super) fn apply_file(&mut self, name: &str, text: &str) -> WriteResult {
        let (config, nodes) =
            loader::configuration(name, text.as_bytes()).map_err(InvalidChange::File)?;
        let config = Config { partition_by: self.config.partition_by.clone(), ..config };
        self.changes.push(format!("Applied {}", excerpt(name)));
        if !config.owner.semantics.is_native && has_queues(&config) {
            let note = "The ACLs in another scheduler's file have no effect, so every submitter is \
                        admitted; `allot convert` carries them over.";
            self.notes.push(note.into());
        }
        // A file of queues alone says nothing of partitions.
        let lists_any = !config.partitions.is_empty();
        self.replace_config(config, |_| lists_any)?;
        self.register(nodes)
    }

    pub(super) fn reload(&mut self) -> WriteResult {
        let reload_files = self.context.reload_files.as_ref().ok_or(InvalidChange::NoFiles)?;
        let (spec, old) = (reload_files().map_err(InvalidChange::File)?, self.stored_digest()?);
        if self.would_empty(&spec.config) {
            return Err(InvalidChange::FilesHaveNoQueue.into());
        }
        // New applications wait for the next start, since their `at` counts from a start.
        let mut new = FilesDigest::of(&spec, ClusterTime::default());
        new.apps.clone_from(&old.apps);
        self.changes.push("Read the server's files again".into());
        self.replace_config(spec.config, |name| old.partitions.contains(name))?;
        self.sync_nodes(spec.nodes, &old, new)
    }

    /// At startup, applies what has changed in the files since they were last read, and returns the
    /// applications that are still to arrive. For all else the stored state wins.
    pub fn restart(&mut self, spec: ClusterSpec, now: ClusterTime) -> WriteResult<Arrivals> {
        let (old, stored) = (self.stored_digest()?, self.cluster.now().unwrap_or_default());
        let mut new = FilesDigest::of(&spec, now.max(ClusterTime(stored.0.saturating_add(1))));
        for (id, due) in &mut new.apps {
            *due = old.apps.get(id).copied().unwrap_or(*due);
        }
        let due = |app: AppSpec| Some((ClusterTime(*new.apps.get(&app.id)?), app));
        let arrivals =
            spec.apps.into_iter().filter_map(due).filter(|(at, _)| *at > stored).collect();
        self.changes.push("Applied the server's files, which had changed".into());
        if new.config != old.config {
            self.replace_config(spec.config, |name| old.partitions.contains(name))?;
        }
        self.sync_nodes(spec.nodes, &old, new)?;
        Ok(arrivals)
    }

    fn stored_digest(&self) -> WriteResult<FilesDigest> {
        let stored = self.context.read(|rows| rows.document(FILES_DIGEST_KIND))?;
        Ok(stored.map(|Json(digest)| digest).unwrap_or_default())
    }

    /// Whether `new` would remove every queue. That is more likely a truncated file than an intent,
    /// since the loader skips an empty file in a folder.
    fn would_empty(&self, new: &Config) -> bool {
        has_queues(&self.config) && !has_queues(new)
    }

    /// Keeps a partition that `new` omits, unless `may_remove` allows it and nothing refers to it.
    fn replace_config(
        &mut self,
        mut new: Config,
        may_remove: impl Fn(&PartitionName) -> bool,
    ) -> WriteResult {
        self.flush()?;
        if self.would_empty(&new) {
            self.notes
                .push("No queue is given, so the queues and policies stay as they are.".into());
            new = Config { partitions: new.partitions, ..Config::clone(&self.config) };
        }
        // Another scheduler's file only names partitions, and knows nothing else of them.
        let is_foreign = !new.owner.semantics.is_native;
        for old in self.config.clone().partitions.iter() {
            let name = &old.name;
            if let Some(same_name) = new.partitions.iter_mut().find(|other| other.name == *name) {
                if is_foreign {
                    *same_name = old.clone();
                }
            } else if is_foreign || !may_remove(name) {
                new.partitions.push(old.clone());
            } else if self.has_assigned_nodes(name) && !name.is_default() {
                self.notes.push(format!("Partition {name} stays, since nodes are assigned to it."));
                new.partitions.push(old.clone());
            } else if new.queues.iter().any(|queue| partitions::refers_to(queue, name)) {
                self.notes.push(format!("Partition {name} stays, since queues name it."));
                new.partitions.push(old.clone());
            }
        }
        new.queues = in_tree_order(new.queues);
        self.config = Arc::new(new);
        Ok(())
    }

    /// Registers the nodes that are new or changed in the files, and removes the deleted ones.
    fn sync_nodes(
        &mut self,
        mut nodes: Vec<NodeSpec>,
        old: &FilesDigest,
        new: FilesDigest,
    ) -> WriteResult {
        let listed: HashSet<_> = nodes.iter().map(|node| &node.name).collect();
        let lost = old.nodes.keys().filter(|name| !listed.contains(name));
        let removed = lost.filter(|name| self.cluster.remove_node(name)).count();
        if removed > 0 {
            self.nodes_changed = true;
            self.changes.push(format!("Removed {}", count(removed as u64, "node")));
        }
        nodes.retain(|node| old.nodes.get(&node.name) != new.nodes.get(&node.name));
        self.files_digest = (new != *old).then_some(new);
        self.register(nodes)
    }

    fn register(&mut self, mut nodes: Vec<NodeSpec>) -> WriteResult {
        if !self.context.capabilities.owns_nodes && !nodes.is_empty() {
            self.notes.push("The file's nodes are passed over, since Kubernetes has them.".into());
            return Ok(());
        }
        self.flush()?;
        self.hosts.take();
        nodes.retain(|node| self.cluster.report_of(&node.name).as_ref() != Some(node));
        if nodes.is_empty() {
            return Ok(());
        }
        self.nodes_changed = true;
        self.changes.push(format!("Registered {}", count(nodes.len() as u64, "node")));
        Ok(self.cluster.register_nodes(nodes).map_err(InvalidChange::Config)?)
    }
}
