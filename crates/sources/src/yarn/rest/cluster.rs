//! Builds one cluster spec from any mix of replies.
//!
//! Each figure has one source: the `scheduler` reply if there is one, else the `apps` reply.
//! Replies are of different moments, so a label that any of them names is a partition.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use allot_model::format::{count, excerpt};
use allot_model::owner::Figure;
use allot_model::spec::{
    AppSpec, ClusterSpec, NodeSpec, QueueSpec, ReportedNode, ReportedPartition, ReportedQueue,
};
use allot_model::submission::AclEnforcement;
use allot_model::{PartitionName, QueuePath, Resources};

use super::queue_capacity_and_max::LimitContext;
use super::queue_lookup::QueueLookup;
use super::queues::QueueTreeBuilder;
use super::reply::{App, Label, Node, Queue};
use super::{ReplyError, apps, nodes, older_releases, unreported};
use crate::yarn::ResourceCalculator;
use crate::yarn::capacity_scheduler_xml::Release;
use crate::yarn::labels::{self, ANY, partition};

/// The replies other than `nodes`.
#[derive(Default)]
pub(crate) struct YarnReplies {
    pub root: Option<Queue>,
    /// `None` if no reply says which labels are exclusive.
    pub labels: Option<Vec<Label>>,
    pub apps: Vec<App>,
    /// Set if a configuration names it.
    pub calculator: Option<ResourceCalculator>,
    /// The release, if the `info` reply names it.
    pub version: Option<String>,
    /// `yarn.acl.enable`, if the ResourceManager has told it.
    pub checks_acls: Option<bool>,
    /// The ready nodes whose size or load the `nodes` reply omits.
    pub incomplete_nodes: BTreeSet<String>,
}

impl YarnReplies {
    /// The nodes of a `nodes` reply by name, and the load on each.
    pub fn convert_nodes(&mut self, listed: Vec<Node>) -> (Vec<NodeSpec>, Vec<ReportedNode>) {
        nodes::convert(listed, &mut self.incomplete_nodes)
    }

    /// Adds to `spec`, which already has its nodes. Returns notes for the user.
    pub fn add_to(mut self, spec: &mut ClusterSpec) -> Result<Vec<String>, ReplyError> {
        self.apps = apps::in_order(self.apps);
        self.root.iter_mut().for_each(older_releases::complete);
        let partitions = self.partitions(spec);
        labels::declare(spec, partitions.iter().cloned());

        let mut notes = Vec::new();
        let (mut usage, mut leaves) = (None, HashMap::new());
        let limits = self.root.as_ref().map(|root| LimitContext::new(root, self.calculator));
        if let Some((root, limits)) = self.root.as_ref().zip(limits.as_ref()) {
            let tree = QueueTreeBuilder::new(root, limits, &partitions)?;
            notes.extend(limits.calculator.note(self.calculator.is_some()));
            spec.config.queues.extend(tree.queues);
            spec.figures.users = tree.users;
            (usage, leaves) = (Some(tree.usage), tree.leaves);
        }
        let lookup = QueueLookup::new(&spec.config.queues, leaves);
        let (mut of_apps, mut unknown_sums) = (Vec::new(), BTreeSet::new());
        for app in &self.apps {
            let (converted, rows) = apps::convert(app, &lookup);
            if usage.is_none() {
                unknown_sums.extend(sums_in_doubt(&converted, &rows, || lookup.candidates(app)));
            }
            spec.apps.push(converted);
            of_apps.extend(rows);
        }
        let mut usage = if let Some(mut usage) = usage {
            older_releases::sum_pending(spec, &mut usage, &of_apps);
            count_pending_tasks(&mut usage, &of_apps);
            usage
        } else {
            add_missing_queues(&mut spec.config.queues, &of_apps);
            of_apps
        };

        unreported::mark_all(&mut spec.config.queues, &unknown_sums);
        unreported::pass_up(&mut spec.config.queues);
        self.doubt_unlisted_requests(spec, &usage);
        self.add_root_rules(&mut spec.config.queues);
        notes.extend(self.notes_on_omissions());

        let shared = self.shared(&usage);
        for spec in &mut spec.config.partitions {
            spec.exclusive &= !shared.contains(&spec.name);
        }
        // An exclusive partition lends nothing: such usage came with a node that was relabelled.
        for row in usage.iter_mut().filter(|row| !shared.contains(&row.partition)) {
            row.borrowed = Resources::default();
        }
        if self.labels.is_none() && !partitions.is_empty() {
            let note = "No `get-node-labels` reply says which partitions are shared, so only those \
                        with borrowed work show as such.";
            notes.push(note.into());
        }
        spec.figures.partitions.extend(self.partition_totals(&usage, spec.nodes.is_empty()));
        spec.figures.queues.extend(usage);
        Ok(notes)
    }

    /// Sets the rules that depend on the release, or on more than the `scheduler` reply.
    fn add_root_rules(&self, queues: &mut [QueueSpec]) {
        let Some(spec) = queues.iter_mut().find(|queue| queue.path.depth() == 0) else { return };
        if !self.incomplete_nodes.is_empty() {
            unreported::doubt(spec, "the free room of nodes whose size or load YARN's reply omits");
        }
        if let Some(root) = &self.root {
            let release = self.version.as_deref().and_then(Release::of);
            // A vendor's build with an older number has 3.4's scheduler if it gives queues' paths.
            spec.rules.factor_binds_without_guarantee = release
                .is_none_or(|it| it == Release::UpTo33)
                && root.walk().all(|queue| queue.queue_path.is_none());
        }
        // YARN hides nothing while ACLs are off.
        let hides = self.apps.iter().any(App::is_hidden);
        let lacks_acls = self.root.as_ref().is_some_and(|root| root.queue_acls.0.is_empty());
        match (lacks_acls, hides.then_some(true).or(self.checks_acls)) {
            (true, Some(true)) => {
                unreported::doubt(spec, "its queue's ACLs, which YARN's reply omits")
            }
            (true, _) => {}
            (false, Some(true)) => spec.rules.acl_enforcement = AclEnforcement::On,
            (false, Some(false)) => spec.rules.acl_enforcement = AclEnforcement::Off,
            (false, None) if self.root.is_some() => {
                let what = "a yarn-site.xml with `yarn.acl.enable`";
                spec.rules.acl_enforcement = AclEnforcement::Unknown(what.into());
            }
            (false, None) => {}
        }
    }

    /// Work that is known to wait goes ahead of new work in its queue, and shares its user limit.
    /// Without its requests, no round can tell what it leaves.
    fn doubt_unlisted_requests(&self, spec: &mut ClusterSpec, usage: &[ReportedQueue]) {
        let is_unlisted = |app: &&AppSpec| {
            let work = app.observed.as_ref().and_then(|status| status.unreported.as_ref());
            work.is_some_and(|work| !work.pending.is_zero())
        };
        let mut paths: HashSet<_> =
            spec.apps.iter().filter(is_unlisted).map(|it| &it.queue).collect();
        if self.apps.is_empty() {
            paths.extend(usage.iter().filter(|row| !row.pending.is_zero()).map(|row| &row.path));
        }
        let what = match self.apps.iter().any(App::is_hidden) {
            true => {
                "the requests that wait in its queue, which YARN shows only to a user in `acl_administer_queue` or `yarn.admin.acl`"
            }
            false => "the requests that wait in its queue, which no reply lists",
        };
        let queues = spec.config.queues.iter_mut().filter(|queue| paths.contains(&queue.path));
        queues.for_each(|queue| unreported::doubt(queue, what));
    }

    fn notes_on_omissions(&self) -> impl Iterator<Item = String> {
        let hidden = self.apps.iter().any(App::is_hidden);
        let nodes = self.incomplete_nodes.first().map(|name| {
            let (nodes, name) = (count(self.incomplete_nodes.len() as u64, "node"), excerpt(name));
            format!(
                "YARN's reply omits the size or the load of {nodes}, such as {name}, so the totals \
                 leave that out and the free room is unknown."
            )
        });
        hidden.then(|| format!("{}.", unreported::NO_VIEW_RIGHTS)).into_iter().chain(nodes)
    }

    /// Every partition but `default` that a reply or a node names.
    fn partitions(&self, spec: &ClusterSpec) -> BTreeSet<PartitionName> {
        let mut names: HashSet<&str> =
            self.labels.iter().flatten().map(|label| &*label.name).collect();
        for queue in self.root.iter().flat_map(Queue::walk) {
            names.extend(queue.labels_with_rows());
            names.extend(queue.node_labels.0.iter().map(String::as_str));
            names.extend(queue.default_node_label_expression.as_deref());
        }
        names.remove(ANY);
        let root = QueuePath::root();
        let of_apps = self.apps.iter().flat_map(|app| apps::usage(app, &root));
        let of_nodes = spec.figures.nodes.iter().map(|node| &*node.name).collect::<HashSet<_>>();
        let requests = self.apps.iter().flat_map(apps::requested_partitions);
        let ours = spec.nodes.iter().filter(|node| of_nodes.contains(node.name.as_str()));
        let all = (names.into_iter().map(partition))
            .chain(of_apps.map(|row| row.partition))
            .chain(requests)
            .chain(ours.filter_map(|node| node.partition.clone()));
        all.filter(|name| !name.is_default()).collect()
    }

    /// The partitions that are not exclusive; with no reply to say, those where a queue borrows.
    fn shared(&self, usage: &[ReportedQueue]) -> HashSet<PartitionName> {
        let mut names: HashSet<_> = if let Some(labels) = &self.labels {
            let is_shared = |label: &&Label| label.exclusivity.is_some_and(|value| !value.flag());
            labels.iter().filter(is_shared).map(|label| partition(&label.name)).collect()
        } else {
            let borrows = usage.iter().filter(|row| !row.borrowed.is_zero());
            borrows.map(|row| row.partition.clone()).collect()
        };
        names.remove(&PartitionName::default());
        names
    }

    /// What is reserved on each partition and, if no nodes are listed, its size and usage.
    fn partition_totals(&self, usage: &[ReportedQueue], no_nodes: bool) -> Vec<ReportedPartition> {
        let of_labels = self.labels.iter().flatten().filter_map(|label| {
            Some((&label.name, &label.partition_info.as_ref()?.resource_available.amounts))
        });
        let rows = self.root.iter().flat_map(|root| &root.capacities.0);
        let of_root = rows.filter_map(|row| Some((&row.partition_name, row.effective_max()?)));

        let mut all = BTreeMap::<_, ReportedPartition>::new();
        if no_nodes {
            for (label, size) in of_labels.chain(of_root) {
                all.entry(partition(label)).or_default().capacity = size.clone();
            }
        }
        for row in usage {
            let totals = all.get_mut(&row.partition);
            if let Some(sized) = totals.filter(|totals| !totals.capacity.is_zero()) {
                sized.used.add(&row.used);
            }
            if !row.reserved.is_zero() {
                all.entry(row.partition.clone()).or_default().reserved.add(&row.reserved);
            }
        }
        all.into_iter().map(|(name, totals)| ReportedPartition { name, ..totals }).collect()
    }
}

/// The queues' sums that cannot be added up from the applications, for what is unknown of `app`.
fn sums_in_doubt(
    app: &AppSpec,
    rows: &[ReportedQueue],
    candidates: impl FnOnce() -> Vec<QueuePath>,
) -> Vec<(QueuePath, PartitionName, Figure)> {
    let Some(work) = app.observed.as_ref().and_then(|status| status.unreported.as_ref()) else {
        return Vec::new();
    };
    let lacks =
        |figure: &Figure| work.figures.contains(figure) || work.figures.contains(&Figure::Queue);
    let mut sums = Vec::new();
    for path in candidates() {
        for figure in [Figure::Used, Figure::Pending].into_iter().filter(lacks) {
            sums.extend(rows.iter().map(|row| (path.clone(), row.partition.clone(), figure)));
        }
    }
    sums
}

/// The `scheduler` reply counts pending containers on the default partition only, so the counts of
/// the applications win.
fn count_pending_tasks(usage: &mut [ReportedQueue], of_apps: &[ReportedQueue]) {
    let mut counts = HashMap::<_, u64>::new();
    for row in of_apps {
        let count = counts.entry((&row.path, &row.partition)).or_default();
        *count = count.saturating_add(row.pending_tasks);
    }
    for row in usage {
        let counted = counts.get(&(&row.path, &row.partition)).copied().filter(|&count| count > 0);
        row.pending_tasks =
            if row.pending.is_zero() { 0 } else { counted.unwrap_or(row.pending_tasks) };
    }
}

/// Adds the queues that only applications name, each after its parent.
fn add_missing_queues(queues: &mut Vec<QueueSpec>, usage: &[ReportedQueue]) {
    let lineages = usage.iter().flat_map(|row| row.path.lineage());
    let mut missing: BTreeSet<_> = lineages.filter(|path| path.depth() > 0).collect();
    for queue in &*queues {
        missing.remove(&queue.path);
    }
    let automatic = |path| QueueSpec { automatic: true, ..QueueSpec::new(path) };
    queues.extend(missing.into_iter().map(automatic));
}
