//! One YuniKorn partition's replies as a cluster, whether they were just fetched or saved.
//!
//! The replies are not of one moment and any may be absent, so no mismatch between them is an
//! error: a task on a node that is not listed counts as on one that is down, and an application
//! in a queue that is not listed counts toward the nearest ancestor.

mod apps;
mod nodes;
pub(crate) mod placement;
pub(crate) mod pods;
mod policy;
mod queues;
mod rejection;
mod release;
mod submission;
mod unreported;
mod usage_totals;
mod users;

use allot_model::format::count;
use allot_model::source_state::SourceState;
use allot_model::spec::{ClusterSpec, Config, NodeSpec, ReportedUsage};
use allot_model::{QueuePath, Resources, natural_order};

use self::apps::AppContext;
use self::queues::QueueTree;
use self::release::PendingGap;
pub(crate) use self::release::Release;
use self::unreported::Omissions;
use super::ADAPTER;
use super::queues_yaml::PartitionSetup;
use super::rest::{Application, KubernetesData, Node, Partition, Queue, UserOrGroupUsage};

/// YuniKorn's replies about one of its partitions. Of two entries with one name, the first wins.
#[derive(Debug, Default)]
pub(crate) struct PartitionState {
    pub partition: Option<Partition>,
    pub config: Option<PartitionSetup>,
    pub queues: Vec<Queue>,
    pub nodes: Vec<Node>,
    pub apps: Vec<Application>,
    pub usage: Vec<UserOrGroupUsage>,
    /// Whether `nodes` and `apps` are known to be all that there are.
    pub is_complete: bool,
    /// Whether a running scheduler would not give its configuration.
    pub is_config_hidden: bool,
    pub release: Option<Release>,
}

impl PartitionState {
    pub fn has_load(&self) -> bool {
        self.partition.is_some()
            || !(self.queues.is_empty() && self.nodes.is_empty() && self.apps.is_empty())
    }

    /// Whether the nodes' attributes hold their labels.
    pub fn has_labels(&self) -> bool {
        self.nodes.iter().any(|node| !nodes::labels(node).is_empty())
    }

    pub fn nodes_not_in(&self, view: &KubernetesData) -> usize {
        self.nodes.iter().filter(|node| !view.nodes.contains_key(&node.name)).count()
    }

    /// A note on the nodes that `view`, which comes from `origin`, leaves without labels.
    pub fn unlabelled(&self, view: &KubernetesData, origin: &str) -> Option<String> {
        let lacking = self.nodes_not_in(view);
        let nodes = count(lacking as u64, "node");
        let effect = "so labels and cordons are missing there";
        (lacking > 0 && !self.has_labels())
            .then(|| format!("{origin} does not list {nodes} of YuniKorn's, {effect}."))
    }

    /// The cluster at `now`, in nanoseconds since 1970. It has `fallback_nodes` if no reply lists
    /// nodes.
    pub fn into_spec(
        mut self,
        view: &KubernetesData,
        fallback_nodes: Vec<NodeSpec>,
        now: Option<i64>,
    ) -> ClusterSpec {
        self.nodes.retain(|node| !node.name.is_empty());
        self.nodes.sort_by(|left, right| natural_order(&left.name, &right.name));
        self.nodes.dedup_by(|later, first| later.name == first.name);
        let pending_gap = self.pending_gap();
        let lacks_requests = pending_gap == Some(PendingGap::Requests);
        let lacks_sums = self.lacks_pending_sums()
            || (self.has_load() && self.queues.is_empty() && self.apps.is_empty());
        apps::deduplicate(&mut self.apps);
        let mut tree = QueueTree::new(self.queues, self.config.as_ref().map(|setup| &setup.root));
        if !tree.is_reported() {
            for app in self.apps.iter().filter(|app| !app.has_ended()) {
                tree.add(&apps::queue(app));
            }
        }

        let mut queues = tree.specs(self.partition.as_ref());
        users::add(&mut queues, &tree, &self.usage);
        let policy = policy::partition(self.partition.as_ref(), self.config.as_ref(), &tree);
        policy::add_to_queues(&mut queues, &tree);
        if let Some(setup) = &self.config {
            submission::add(&mut queues, setup, &tree);
        }
        if !self.is_complete {
            usage_totals::mark_unlisted_slots(&mut queues, &tree, &self.apps);
        }
        if let Some(root) = queues.first_mut() {
            let lacks_node_details = view.nodes.is_empty() && !self.nodes.is_empty();
            let unknown = [
                lacks_node_details
                    .then_some("the labels, taints and cordons that YuniKorn does not report"),
                self.is_config_hidden
                    .then_some("the ACLs, limits and placement rules that YuniKorn did not give"),
                pending_gap.map(|_| "the waiting work that this release does not report"),
            ];
            root.rules.unmodelled.extend(unknown.into_iter().flatten().map(Into::into));
            root.owner.facts.extend(release::default_queue(self.release, self.config.as_ref()));
            submission::add_namespaces(root, &view.source);
            if tree.is_reported() {
                submission::mark_unread_namespaces(root);
            }
        }
        let rules = self.config.as_ref().map(|setup| &setup.rules);
        let placement = rules.map(|rules| placement::add(rules, &mut queues, &tree));
        let nodes = match &self.nodes[..] {
            [] if !self.is_complete => fallback_nodes,
            own => own.iter().map(|node| nodes::spec(node, view.nodes.get(&node.name))).collect(),
        };
        let reservations = usage_totals::reservations(&self.nodes);
        let context = AppContext {
            tree: &tree,
            pods: &view.pods,
            reservations: &reservations,
            now,
            lacks_requests,
        };
        let mut apps: Vec<_> = self.apps.iter().map(|app| apps::spec(app, &context)).collect();

        let members = self.apps.iter().filter(|app| !app.groups.is_empty());
        let groups = members.map(|app| (app.user.clone(), app.groups.clone())).collect();
        let mut usage = ReportedUsage { groups, ..ReportedUsage::default() };
        // Usage that no reply assigns to a queue is still the root's.
        let mut unassigned = Resources::default();
        if self.is_complete {
            usage.nodes = usage_totals::on_nodes(&self.nodes, &self.apps, &reservations, false);
        } else if nodes.is_empty() {
            usage.queues = usage_totals::sum_up(&tree, &mut apps);
            usage.partitions.extend(usage_totals::cluster_totals(&tree, self.partition.as_ref()));
            usage.partitions.iter().for_each(|whole| unassigned.add(&whole.used));
        } else {
            usage.queues = usage_totals::unlisted_leaves(&tree, &self.apps);
            let lacks_tasks = !usage.queues.is_empty()
                || (!tree.is_reported()
                    && usage_totals::runs_unlisted_apps(&self.nodes, &self.apps));
            usage.nodes =
                usage_totals::on_nodes(&self.nodes, &self.apps, &reservations, lacks_tasks);
            usage.nodes.iter().for_each(|node| unassigned.add(&node.used));
        }
        let is_unassigned = usage.queues.is_empty() && !unassigned.is_zero();
        if is_unassigned {
            usage.queues.push(usage_totals::usage(QueuePath::root(), unassigned));
        }
        let omissions = Omissions {
            requests: lacks_requests,
            pending_sums: lacks_sums && !self.is_complete,
            queues_of_usage: is_unassigned && !tree.is_reported(),
        };
        omissions.mark(&mut queues, &tree, &self.apps);

        let placement = placement.unwrap_or_default();
        let config =
            Config { owner: ADAPTER.owner, queues, policy, placement, ..Config::default() };
        usage_totals::add_foreign_rules(&mut usage.nodes, &self.nodes, &self.apps, &view.pods);
        let time = now.and_then(|nanoseconds| (nanoseconds / 1_000_000_000).try_into().ok());
        let source = SourceState { time, ..view.source.clone() };
        ClusterSpec { config, nodes, apps, figures: usage, source }
    }
}

/// Which of the partitions called `names` is the main one: `default`, else the first.
pub(crate) fn main_partition<'a>(names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    names.min_by_key(|&name| (name != "default", name))
}
