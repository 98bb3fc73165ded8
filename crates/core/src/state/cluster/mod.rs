//! The whole state of one cluster.
//!
//! Copying a [`Cluster`] takes constant time, and a later change copies only what it touches: a
//! copy is a snapshot. Every public change either happens whole or leaves the cluster as it was.

mod accounting;
mod admission;
mod app_master;
mod apps;
mod drain;
mod external_runtime;
mod find_app;
mod foreign_tasks;
mod lookup;
mod mode;
mod node_changes;
mod nodes;
mod overrides;
mod pending_demand;
mod percent_quotas;
mod proposals;
mod queue_placement;
mod queues;
mod reconfigure;
mod records;
mod reported_usage;
mod reservations;
mod slots;
mod to_spec;
mod update_app;

use allot_model::source_state::SourceState;
use allot_model::spec::{ClusterSpec, ReportedUsage};

pub(crate) use self::accounting::{NewTask, StopOutcome};
pub use self::app_master::{AppConflict, AppError, Unsatisfiable};
pub(crate) use self::find_app::{FoundApp, FoundTask};
use self::foreign_tasks::ForeignTasks;
pub(crate) use self::lookup::QueryResult;
pub(crate) use self::mode::Mode;
use self::overrides::NodeOverrides;
pub use self::records::{AppRecord, Counters, Delta, TaskRecord};
use crate::prelude::*;

/// Nodes, queues and work, with the indexes and sums that let queries avoid scans.
#[derive(Clone, Debug)]
pub struct Cluster {
    pub(crate) catalog: Arc<ResourceCatalog>,
    pub(crate) partitions: Arc<Partitions>,
    pub(crate) tree: Arc<QueueTree>,
    pub(crate) limits: ResolvedLimits,
    pub(crate) nodes: Nodes,
    pub(crate) overrides: NodeOverrides,
    pub(crate) usages: UsageTable,
    pub(crate) apps: Apps,
    foreign: imbl::OrdMap<NodeId, Arc<ForeignTasks>>,
    pub(crate) affinity: AffinityIndex,
    pub(crate) backlog: Backlog,
    pub(crate) demand: DemandClasses,
    pub(crate) log: EventLog,
    pub(crate) mode: Mode,
    /// False once usage has come as sums without tasks, so that its split by node and queue is
    /// unknown.
    pub(crate) lists_tasks: bool,
    /// All the usage that has come without tasks.
    pub(crate) reported_usage: Arc<ReportedUsage>,
    source: SourceState,
    version: u64,
    revision: Revision,
}

/// Equal only to its own clones, so two states with one revision differ in nothing but the time.
/// Two copies of a cluster that diverge reach the same version numbers, but never the same
/// revision. It keeps no state alive.
#[derive(Clone, Debug, Default)]
pub struct Revision(Arc<()>);

impl PartialEq for Revision {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Cluster {
    /// Builds the cluster that `spec` describes, scheduling nothing, or reports all its faults.
    pub fn build(spec: ClusterSpec) -> Result<Self, Vec<SpecIssue>> {
        let mut faults = Vec::new();
        let mut cluster = Self::configure(spec.config, Arc::default(), &mut faults);
        cluster.source = spec.source;
        cluster.add_nodes(spec.nodes, &mut faults);
        faults.extend(spec.apps.into_iter().filter_map(|app| cluster.submit(app).err()));
        cluster.charge_reported(spec.figures, &mut faults);
        if faults.is_empty() { Ok(cluster) } else { Err(faults) }
    }

    fn configure(
        config: Config,
        catalog: Arc<ResourceCatalog>,
        faults: &mut Vec<SpecIssue>,
    ) -> Self {
        let mut partitions = Partitions::new(&config, faults);
        let tree = Arc::new(QueueTree::new(config, &mut partitions, faults));
        let nodes = Nodes::default();
        let mut cluster = Self {
            limits: ResolvedLimits::new(&tree, &catalog, nodes.totals()),
            usages: UsageTable::new(&tree),
            partitions: Arc::new(partitions),
            tree: tree.clone(),
            catalog,
            nodes,
            overrides: NodeOverrides::default(),
            apps: Apps::default(),
            foreign: imbl::OrdMap::new(),
            affinity: AffinityIndex::default(),
            backlog: Backlog::default(),
            demand: DemandClasses::default(),
            log: EventLog::default(),
            mode: Mode::ReadOnly,
            lists_tasks: true,
            reported_usage: Arc::default(),
            source: SourceState::default(),
            version: 0,
            revision: Revision::default(),
        };
        for (_, queue) in tree.iter() {
            if let Err(fault) = cluster.add_to_catalog(queue.resources()) {
                faults.push(queue.subject().issue(fault));
            }
        }
        cluster
    }

    pub fn source_state(&self) -> &SourceState {
        &self.source
    }

    pub fn set_source_state(&mut self, source: SourceState) {
        self.source = source;
    }

    /// A number that rises with every change.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// A key for caches: results computed from a state with an equal revision still hold.
    pub fn revision(&self) -> &Revision {
        &self.revision
    }

    pub(crate) fn changed(&mut self) {
        self.version += 1;
        self.revision = Revision::default();
    }

    /// Adds new names to the catalog, all or none. The caller then refreshes the limits.
    fn add_to_catalog<'a>(
        &mut self,
        names: impl IntoIterator<Item = &'a ResourceName>,
    ) -> Result<(), TooManyResources> {
        let mut new = names.into_iter().filter(|name| self.catalog.id(name).is_none()).peekable();
        if new.peek().is_none() {
            return Ok(());
        }
        let mut catalog = ResourceCatalog::clone(&self.catalog);
        // Every Kubernetes node lists storage and huge pages, and few tasks ask for them. With the
        // last ids, they leave a task's vector short enough to need no allocation.
        let mut new: Vec<_> = new.collect();
        let slots = ResourceName::pods();
        new.sort_by_key(|&name| *name != slots && name.prominence() >= slots.prominence());
        new.into_iter().for_each(|name| catalog.learn(name));
        if catalog.len() > ResourceCatalog::MAX_LEN {
            return Err(TooManyResources);
        }
        self.catalog = Arc::new(catalog);
        Ok(())
    }

    /// Adds resources to the catalog, and resolves the limits on those that are new.
    fn register_resources<'a>(
        &mut self,
        names: impl IntoIterator<Item = &'a ResourceName>,
    ) -> Result<(), TooManyResources> {
        let known = self.catalog.len();
        self.add_to_catalog(names)?;
        if self.catalog.len() > known {
            self.refresh_limits();
        }
        Ok(())
    }

    /// Works out all limits again, after a change to the queues.
    fn resolve_limits(&mut self) {
        self.limits = ResolvedLimits::new(&self.tree, &self.catalog, self.nodes.totals());
    }

    /// Works out again the limits that rest on a capacity or a set of resources that has changed.
    fn refresh_limits(&mut self) {
        self.limits.refresh(&self.tree, &self.catalog, self.nodes.totals());
    }

    /// Applies `change` to a copy, and keeps the copy only if it reports no fault.
    fn transact(
        &mut self,
        change: impl FnOnce(&mut Self, &mut Vec<SpecIssue>),
    ) -> Result<(), Vec<SpecIssue>> {
        let (mut next, mut faults) = (self.clone(), Vec::new());
        change(&mut next, &mut faults);
        if !faults.is_empty() {
            return Err(faults);
        }
        next.changed();
        *self = next;
        Ok(())
    }
}

/// Checks that lists, links and terminals can all show the name of a node or an application.
fn check_name(name: &str) -> Result<(), InvalidName> {
    if matches!(name, "" | "." | "..") || name.len() > 1024 { Err(InvalidName) } else { Ok(()) }
}
