//! Applies a batch of edits to a copy of the cluster.
//!
//! Edits to the configuration and to nodes are buffered, and are flushed to the copy only when a
//! later edit needs to see them. So a batch usually costs one rebuild, however many edits it has.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use allot_core::Cluster;
use allot_model::admin::{Batch, Edit, Overrides};
use allot_model::format::integer;
use allot_model::report::NodeDifference;
use allot_model::spec::Config;

use super::{AdminContext, ConfigVersion, FilesDigest, NodesByHost, in_tree_order};
use crate::error::{InvalidChange, WriteResult};

const MAX_EDITS: usize = 100_000;
const MAX_COMMENT_CHARS: usize = 1000;
/// The most sentences that are reported of a batch's changes, of its notes and of its errors.
const MAX_SENTENCES: usize = 20;

pub(crate) struct StagedEdits<'a> {
    pub(super) context: &'a AdminContext,
    /// The cluster and the version that the batch started from.
    start: (&'a Cluster, &'a ConfigVersion),
    pub(super) cluster: Cluster,
    /// The configuration that `cluster` has.
    in_force: Arc<Config>,
    /// The configuration as edited so far.
    pub(super) config: Arc<Config>,
    /// Node overrides that have not been flushed to `cluster` yet.
    pub(super) overrides: BTreeMap<String, Overrides>,
    pub(super) hosts: NodesByHost,
    pub(super) known_nodes_only: bool,
    /// Whether a file has added, changed or removed a node.
    pub(super) nodes_changed: bool,
    pub(super) files_digest: Option<FilesDigest>,
    pub(super) changes: Vec<String>,
    pub(super) notes: Vec<String>,
}

/// The result of a batch, ready to become a version.
pub(crate) struct Changeset {
    pub cluster: Cluster,
    /// `None` if the configuration is unchanged.
    pub config: Option<Arc<Config>>,
    pub nodes: Vec<NodeDifference>,
    /// Set if the server's files were read, and differ from their stored digest.
    pub files_digest: Option<FilesDigest>,
    pub changes: Vec<String>,
    pub notes: Vec<String>,
    /// Whether anything changed. If not, no version is made.
    pub is_change: bool,
}

impl Changeset {
    /// For a `cluster` that already has `config`, and has changed in nothing else.
    pub fn of_config(cluster: Cluster, config: Arc<Config>, change: String) -> Self {
        let (nodes, files_digest, notes) = (Vec::new(), None, Vec::new());
        let (config, changes) = (Some(config), vec![change]);
        Self { cluster, config, nodes, files_digest, changes, notes, is_change: true }
    }
}

impl<'a> StagedEdits<'a> {
    pub fn new(context: &'a AdminContext, cluster: &'a Cluster, base: &'a ConfigVersion) -> Self {
        Self {
            context,
            start: (cluster, base),
            cluster: cluster.clone(),
            in_force: base.config.clone(),
            config: base.config.clone(),
            overrides: BTreeMap::new(),
            hosts: NodesByHost::new(),
            known_nodes_only: false,
            nodes_changed: false,
            files_digest: None,
            changes: Vec::new(),
            notes: Vec::new(),
        }
    }

    pub(super) fn apply_batch(&mut self, batch: Batch) -> WriteResult {
        if batch.edits.len() > MAX_EDITS {
            return Err(InvalidChange::TooManyEdits(MAX_EDITS).into());
        }
        if batch.comment.chars().count() > MAX_COMMENT_CHARS {
            return Err(InvalidChange::CommentTooLong(MAX_COMMENT_CHARS).into());
        }
        self.known_nodes_only = batch.known_nodes_only || !self.context.capabilities.owns_nodes;
        batch.edits.into_iter().try_for_each(|edit| self.apply_edit(edit))
    }

    pub(super) fn apply_edit(&mut self, edit: Edit) -> WriteResult {
        match edit {
            Edit::AddPartition { name, selector, shared } => {
                self.add_partition(name, selector, shared)
            }
            Edit::RemovePartition { name } => self.remove_partition(&name),
            Edit::Assign { nodes, partition } => self.assign(nodes, &partition),
            Edit::Unassign { nodes } => self.unassign(nodes),
            Edit::Label { nodes, set, remove } => self.label(nodes, &set, &remove),
            Edit::Cordon { nodes } => self.cordon(nodes),
            Edit::Uncordon { nodes } => self.uncordon(nodes),
            Edit::Reset { nodes } => self.reset(nodes),
            Edit::PutQueue { path, settings } => self.put_queue(&path, &settings),
            Edit::RemoveQueue { path } => self.remove_queue(&path),
            Edit::CloseQueue { path } => self.set_closed(&path, true),
            Edit::OpenQueue { path } => self.set_closed(&path, false),
            Edit::Change { change } => self.change(&change),
            Edit::Apply { name, text } => self.apply_file(&name, &text),
            Edit::Reload => self.reload(),
            Edit::Rollback { version } => self.roll_back(version),
        }
    }

    pub(super) fn version(&self) -> u64 {
        self.start.1.version
    }

    pub(super) fn config_mut(&mut self) -> &mut Config {
        Arc::make_mut(&mut self.config)
    }

    /// Applies the edited configuration to the copy.
    pub(super) fn flush_config(&mut self) -> WriteResult {
        if !Arc::ptr_eq(&self.config, &self.in_force) {
            let config = self.config_mut();
            config.queues = in_tree_order(std::mem::take(&mut config.queues));
            if self.config != self.in_force {
                self.unassign_removed_partitions(&self.in_force.clone())?;
                self.cluster.set_config(&self.config).map_err(InvalidChange::Config)?;
            }
            self.in_force = self.config.clone();
        }
        Ok(())
    }

    /// Applies the edited configuration and node overrides to the copy.
    pub(super) fn flush(&mut self) -> WriteResult {
        self.flush_config()?;
        if self.overrides.is_empty() {
            return Ok(());
        }
        let overrides = std::mem::take(&mut self.overrides);
        Ok(self.cluster.set_overrides(overrides).map_err(InvalidChange::Config)?)
    }

    pub fn finish(mut self) -> WriteResult<Changeset> {
        self.flush()?;
        let (cluster, current) = self.start;
        let config = Some(self.config.clone()).filter(|config| *config != current.config);
        let nodes = self.cluster.overrides_since(cluster).into_iter();
        let nodes = nodes.map(|(name, before, after)| NodeDifference { name, before, after });
        let nodes: Vec<_> = nodes.collect();
        self.check_overrides(&nodes)?;
        self.note_draining(&current.config);
        if config.is_some() {
            self.note_new_warnings();
        }
        let is_change = config.is_some() || !nodes.is_empty() || self.nodes_changed;
        Ok(Changeset {
            cluster: if is_change { self.cluster } else { cluster.clone() },
            config,
            nodes,
            files_digest: self.files_digest,
            changes: abridge(self.changes),
            notes: abridge(self.notes),
            is_change,
        })
    }

    /// Adds a note for each warning of `allot check` that the batch introduces.
    fn note_new_warnings(&mut self) {
        let warnings = self.cluster.warnings();
        if !warnings.is_empty() {
            let old: HashSet<_> =
                self.start.0.warnings().into_iter().map(|issue| issue.message).collect();
            let new = warnings.into_iter().filter(|warning| !old.contains(&warning.message));
            self.notes.extend(new.map(|warning| format!("Doubtful: {}.", warning.message)));
        }
    }
}

/// Cuts a long list of sentences short, and says how many are left out.
pub(crate) fn abridge(mut sentences: Vec<String>) -> Vec<String> {
    if sentences.len() > MAX_SENTENCES {
        let more = sentences.split_off(MAX_SENTENCES - 1).len();
        sentences.push(format!("And {} more", integer(more as u128)));
    }
    sentences
}

/// The first few of `names`, and how many more there are.
pub(crate) fn list_some<T: ToString>(names: &[T], most: usize) -> String {
    let first: Vec<_> = names.iter().take(most).map(T::to_string).collect();
    match names.len() - first.len() {
        0 => first.join(", "),
        more => format!("{} and {} more", first.join(", "), integer(more as u128)),
    }
}
