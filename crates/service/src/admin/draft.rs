//! Edits on their way into a copy of the cluster.
//!
//! Edits of one kind are gathered, and reach the copy only when an edit of another kind needs to
//! see them. So a batch costs one rebuild or one pass over its nodes, however many edits it has.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use allot_core::{Cluster, Finding};
use allot_model::admin::{Batch, Edit, Overrides};
use allot_model::format::{count, integer};
use allot_model::report::NodeDifference;
use allot_model::spec::Config;

use super::nodes::Hosts;
use super::{Edition, Office, Seed, in_tree_order};
use crate::WriteError;

const MOST_EDITS: usize = 100_000;
const LONGEST_COMMENT: usize = 1000;
/// The most sentences that are kept of what a batch did, of its notes and of its faults.
const MOST_TOLD: usize = 20;

pub(super) type Made = Result<(), WriteError>;

pub(crate) struct Draft<'a> {
    pub(super) office: &'a Office,
    start: (&'a Cluster, &'a Edition),
    pub(super) cluster: Cluster,
    /// The configuration that `cluster` has.
    in_force: Arc<Config>,
    pub(super) config: Arc<Config>,
    /// The overrides that `cluster` is still to get.
    pub(super) overrides: BTreeMap<String, Overrides>,
    pub(super) hosts: Hosts,
    pub(super) known_nodes_only: bool,
    /// Whether a file has added, changed or removed a node.
    pub(super) has_new_reports: bool,
    pub(super) seed: Option<Seed>,
    pub(super) changes: Vec<String>,
    pub(super) notes: Vec<String>,
}

/// What a batch comes to.
pub(crate) struct Revision {
    pub cluster: Cluster,
    /// `None` if it is as before.
    pub config: Option<Arc<Config>>,
    pub nodes: Vec<NodeDifference>,
    /// The server's files, if they were read.
    pub seed: Option<Seed>,
    pub changes: Vec<String>,
    pub notes: Vec<String>,
    /// Whether it makes a version.
    pub is_change: bool,
}

impl Revision {
    /// Of a `cluster` that already has `config`, and has changed in nothing else.
    pub fn of_config(cluster: Cluster, config: Arc<Config>, change: String) -> Self {
        let (nodes, seed, notes) = Default::default();
        let (config, changes) = (Some(config), vec![change]);
        Self { cluster, config, nodes, seed, changes, notes, is_change: true }
    }
}

impl<'a> Draft<'a> {
    pub fn new(office: &'a Office, cluster: &'a Cluster, edition: &'a Edition) -> Self {
        let (overrides, hosts, changes, notes) = Default::default();
        Self {
            office,
            start: (cluster, edition),
            cluster: cluster.clone(),
            in_force: edition.config.clone(),
            config: edition.config.clone(),
            overrides,
            hosts,
            known_nodes_only: false,
            has_new_reports: false,
            seed: None,
            changes,
            notes,
        }
    }

    pub(super) fn make_all(&mut self, batch: Batch) -> Made {
        if batch.edits.len() > MOST_EDITS {
            return Err(refused(format!("a batch may have {}", count(MOST_EDITS as u64, "edit"))));
        }
        if batch.comment.chars().count() > LONGEST_COMMENT {
            let most = integer(LONGEST_COMMENT as u128);
            return Err(refused(format!("a comment may have {most} characters")));
        }
        self.known_nodes_only = batch.known_nodes_only || self.office.is_hosted;
        batch.edits.into_iter().try_for_each(|edit| self.make(edit))
    }

    pub(super) fn make(&mut self, edit: Edit) -> Made {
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

    /// Gives the copy its configuration.
    pub(super) fn settle_config(&mut self) -> Made {
        if !Arc::ptr_eq(&self.config, &self.in_force) {
            let config = self.config_mut();
            config.queues = in_tree_order(std::mem::take(&mut config.queues));
            if self.config != self.in_force {
                self.vacate(&self.in_force.clone())?;
                self.cluster.set_config(&self.config).map_err(faulty)?;
            }
            self.in_force = self.config.clone();
        }
        Ok(())
    }

    /// Gives the copy all that has been edited so far.
    pub(super) fn settle(&mut self) -> Made {
        self.settle_config()?;
        match std::mem::take(&mut self.overrides) {
            none if none.is_empty() => Ok(()),
            overrides => self.cluster.set_overrides(overrides).map_err(faulty),
        }
    }

    pub fn finish(mut self) -> Result<Revision, WriteError> {
        self.settle()?;
        let (cluster, edition) = self.start;
        let config = Some(self.config.clone()).filter(|config| *config != edition.config);
        let nodes = self.cluster.overrides_since(cluster).into_iter();
        let nodes = nodes.map(|(name, before, after)| NodeDifference { name, before, after });
        let nodes: Vec<_> = nodes.collect();
        self.check_overrides(&nodes)?;
        self.note_draining(&edition.config);
        if config.is_some() {
            self.note_doubts();
        }
        let is_change = config.is_some() || !nodes.is_empty() || self.has_new_reports;
        Ok(Revision {
            cluster: if is_change { self.cluster } else { cluster.clone() },
            config,
            nodes,
            seed: self.seed,
            changes: brief(self.changes),
            notes: brief(self.notes),
            is_change,
        })
    }

    /// Tells of what `allot check` would warn of now, and did not before.
    fn note_doubts(&mut self) {
        let doubts = self.cluster.warnings();
        if !doubts.is_empty() {
            let old: HashSet<_> =
                self.start.0.warnings().into_iter().map(|it| it.message).collect();
            let new = doubts.into_iter().filter(|doubt| !old.contains(&doubt.message));
            self.notes.extend(new.map(|doubt| format!("Doubtful: {}.", doubt.message)));
        }
    }
}

fn brief(mut sentences: Vec<String>) -> Vec<String> {
    if sentences.len() > MOST_TOLD {
        let more = sentences.split_off(MOST_TOLD - 1).len();
        sentences.push(format!("And {} more", integer(more as u128)));
    }
    sentences
}

pub(super) fn refused(cause: impl ToString) -> WriteError {
    WriteError::Refused(cause.to_string())
}

pub(super) fn faulty(findings: Vec<Finding>) -> WriteError {
    refused(brief(findings.into_iter().map(|it| it.message).collect()).join("; "))
}

/// The first few of `names`, and how many more there are.
pub(super) fn some_of<T: ToString>(names: &[T], most: usize) -> String {
    let first: Vec<_> = names.iter().take(most).map(T::to_string).collect();
    match names.len() - first.len() {
        0 => first.join(", "),
        more => format!("{} and {} more", first.join(", "), integer(more as u128)),
    }
}
