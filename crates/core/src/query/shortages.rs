//! Alerts about waiting work that the nodes have no room for.
//!
//! Work is set against all the partitions that suit it together, so a full partition raises no
//! alert for work that another has room for. Nor does a task that is nominated to a node: its
//! scheduler has already made room for it.

use std::cmp::Reverse;

use allot_model::report::wording::is_main;
use allot_model::report::{Alert, AlertSubject, Severity};
use allot_model::semantics::SchedulingOrder;
use roaring::MultiOps;

use super::overview::RankedAlert;
use crate::prelude::*;
use crate::state::ratio::millionths;

/// Bounds the time of one overview: the search for fragmentation takes the classes with the most
/// tasks first, and stops after this many classes or this many nodes.
const MAX_SEARCHED_CLASSES: usize = 500;
const MAX_SEARCHED_NODES: u64 = 200_000;

const MAX_EXAMPLES: usize = 4;

/// Partitions in id order.
type PartitionSet = Vec<PartitionId>;

#[derive(Clone, Default)]
struct Demand {
    tasks: u64,
    amounts: Amounts,
}

impl Demand {
    fn apply(&mut self, sign: Sign, class: &DemandClass) {
        sign.apply(&mut self.tasks, class.tasks);
        self.amounts.apply(sign, &class.need.shape.demand.times(class.tasks));
    }
}

pub(super) fn alerts(cluster: &Cluster) -> Vec<RankedAlert> {
    let nominees = nominees(cluster);
    let by_set = demand_by_set(cluster, &nominees);
    let mut alerts = unsuited(cluster, &by_set);
    let mut short = BTreeSet::new();
    for set in by_set.keys() {
        if let Some(alert) = shortage(cluster, set, &by_set) {
            alerts.push(alert);
            short.insert(set.clone());
        }
    }
    alerts.extend(no_node_fits(cluster, &short, &nominees));
    alerts
}

/// How many tasks of each class the source reports as nominated to a node.
fn nominees(cluster: &Cluster) -> BTreeMap<DemandId, u64> {
    let mut nominees = BTreeMap::new();
    if cluster.tree.owner.semantics.order != SchedulingOrder::TaskPriority {
        return nominees;
    }
    for app in cluster.apps.pending.iter().filter_map(|id| cluster.apps.get(AppId(id))) {
        for (_, group) in app.waiting() {
            let named = group.named.iter().flat_map(|named| named.iter());
            let tasks = named.filter(|task| task.nominated.is_some()).count();
            if let Some(class) = group.demand_class.filter(|_| tasks > 0) {
                *nominees.entry(class).or_default() += (tasks as u64).min(group.pending.into());
            }
        }
    }
    nominees
}

fn set_of(class: &DemandClass) -> PartitionSet {
    let mut set = class.suited.partitions.to_vec();
    set.sort_unstable();
    set
}

/// Pending demand by the partitions that suit it. Demand that suits none is left out.
fn demand_by_set(
    cluster: &Cluster,
    nominees: &BTreeMap<DemandId, u64>,
) -> BTreeMap<PartitionSet, Demand> {
    // A partition's sum includes what its owner reports without tasks, which has no class.
    let whole = |&id: &PartitionId| {
        let usage = cluster.usages.usage(QueueId::ROOT, Scope::Partition(id));
        (vec![id], Demand { tasks: usage.pending_tasks, amounts: usage.pending.clone() })
    };
    let mut by_set: BTreeMap<_, _> = cluster.partitions.in_order().iter().map(whole).collect();
    for (_, class) in cluster.demand.iter().filter(|(_, class)| class.suited.partitions.len() > 1) {
        for &id in class.suited.partitions.iter() {
            by_set.entry(vec![id]).or_default().apply(Sign::Remove, class);
        }
        by_set.entry(set_of(class)).or_default().apply(Sign::Add, class);
    }
    for (id, class) in cluster.demand.iter() {
        if let Some(&tasks) = nominees.get(&id)
            && let Some(demand) = by_set.get_mut(&set_of(class))
        {
            demand.apply(Sign::Remove, &DemandClass { tasks, ..class.clone() });
        }
    }
    by_set.retain(|_, demand| !demand.amounts.is_zero());
    by_set
}

/// Alerts for work that no node could take. Where the partition that it would choose has none of a
/// resource, the alert is about that partition.
fn unsuited(cluster: &Cluster, by_set: &BTreeMap<PartitionSet, Demand>) -> Vec<RankedAlert> {
    let (mut lacks, mut rest) = (BTreeMap::new(), Demand::default());
    // An owner that reports only sums does not know of the partitions that a label makes.
    let is_by_label = !cluster.partitions.label_keys().is_empty();
    for (set, demand) in by_set {
        if let [partition] = set[..]
            && let Some(resource) = absent_resource(cluster, partition, &demand.amounts)
            && !(is_by_label && cluster.nodes.capacity(Scope::Cluster).get(resource) > 0)
        {
            lacks.insert(partition, (resource, demand.clone()));
        }
    }
    let mut rest_classes = BTreeSet::new();
    for (id, class) in cluster.demand.iter().filter(|(_, class)| class.suited.partitions.is_empty())
    {
        match chosen_lack(cluster, &class.need) {
            Some((partition, resource)) => {
                let (_, demand) = lacks.entry(partition).or_insert((resource, Demand::default()));
                demand.apply(Sign::Add, class);
            }
            None => {
                rest.apply(Sign::Add, class);
                rest_classes.insert(id);
            }
        }
    }
    let lack = |(partition, (resource, demand)): (PartitionId, (ResourceId, Demand))| {
        let kind = cluster.catalog.name(resource);
        let asked = named_amount(kind, demand.amounts.get(resource));
        let nodes = cluster.nodes.totals_at(Scope::Partition(partition));
        // Work that asks for what was never there is its owner's mistake, not an outage.
        let is_outage = nodes.down.capacity.get(resource) > 0;
        let lacking = match cluster.nodes.capacity(Scope::Partition(partition)).is_zero() {
            true if cluster.nodes.by_partition.count(&partition) == 0 => "nodes",
            true => "ready nodes",
            false => resource_noun(kind),
        };
        let detail = format!("Waiting work asks for {asked}, and no ready node there has any.");
        let alert =
            partition_alert(cluster, &[partition], resource, &format!("has no {lacking}"), detail);
        let severity = if is_outage { Severity::Critical } else { Severity::Warning };
        (demand.tasks, Alert { severity, ..alert })
    };
    let mut alerts: Vec<_> = lacks.into_iter().map(lack).collect();
    if rest.tasks > 0 {
        let (verb, them) = if rest.tasks == 1 { ("suits", "it") } else { ("suit", "them") };
        let alert = Alert {
            severity: Severity::Warning,
            title: format!(
                "{} {verb} no node",
                count(rest.tasks, &format!("waiting {}", cluster.task_noun()))
            ),
            detail: format!(
                "Selectors, volumes, taints or size keep {them} off every ready node, even an \
                 empty one: {}.",
                examples(cluster, &rest_classes)
            ),
            subject: AlertSubject::Apps(AppState::Waiting),
        };
        alerts.push((rest.tasks, alert));
    }
    alerts
}

/// The ids of the first few applications that have tasks in `classes`.
fn examples(cluster: &Cluster, classes: &BTreeSet<DemandId>) -> String {
    let is_among = |group: &TaskGroup| group.demand_class.is_some_and(|id| classes.contains(&id));
    let waiting = cluster.apps.pending.iter().filter_map(|id| cluster.apps.get(AppId(id)));
    let mut apps = waiting.filter(|app| app.groups.iter().any(is_among));
    let ids: Vec<_> = apps.by_ref().take(MAX_EXAMPLES).map(|app| excerpt(&app.meta.id)).collect();
    ids.join(", ") + if apps.next().is_some() { " and others" } else { "" }
}

fn absent_resource(cluster: &Cluster, id: PartitionId, demand: &Amounts) -> Option<ResourceId> {
    let capacity = cluster.nodes.capacity(Scope::Partition(id));
    demand.iter().map(|(resource, _)| resource).find(|&resource| capacity.get(resource) == 0)
}

/// The first choice of `need`, with a resource that it asks for and that partition has none of.
fn chosen_lack(cluster: &Cluster, need: &NodeNeed) -> Option<(PartitionId, ResourceId)> {
    // Partitions made from a label's values are in no chosen order, so being first means nothing.
    if !cluster.partitions.label_keys().is_empty() && need.open.len() > 1 {
        return None;
    }
    let &first = need.open.first()?;
    Some((first, absent_resource(cluster, first, &need.shape.demand)?))
}

/// What no task holds. Reserved room counts, since it is kept for the very work that waits.
fn unused(totals: &NodeTotals, resource: ResourceId) -> Amount {
    let unused = totals.capacity.get(resource).saturating_sub(totals.used.get(resource));
    unused.max(totals.free.get(resource))
}

/// The unused room and the capacity of the ready nodes of `set`.
fn room(cluster: &Cluster, set: &[PartitionId]) -> (Amounts, Amounts) {
    let (mut free, mut capacity) = (Amounts::default(), Amounts::default());
    for &id in set {
        let ready = &cluster.nodes.totals_at(Scope::Partition(id)).ready;
        for (resource, _) in ready.capacity.iter() {
            free.set(resource, free.get(resource).saturating_add(unused(ready, resource)));
        }
        capacity.add(&ready.capacity);
    }
    (free, capacity)
}

/// An alert if the work that suits exactly `set` asks for more than is left there by the work that
/// suits only a part of it.
fn shortage(
    cluster: &Cluster,
    set: &PartitionSet,
    by_set: &BTreeMap<PartitionSet, Demand>,
) -> Option<RankedAlert> {
    let (own, (free, capacity)) = (by_set.get(set)?, room(cluster, set));
    if own.amounts.iter().any(|(resource, _)| capacity.get(resource) == 0) {
        return None;
    }
    let mut asked = own.amounts.clone();
    let is_part = |part: &PartitionSet| {
        part.len() < set.len() && part.iter().all(|id| set.binary_search(id).is_ok())
    };
    for (part, demand) in by_set.iter().filter(|(part, _)| is_part(part)) {
        // What that work asks for beyond its own partitions' room takes nothing from the others.
        let (free_there, _) = room(cluster, part);
        for (resource, amount) in demand.amounts.iter() {
            let taken = amount.min(free_there.get(resource));
            asked.set(resource, asked.get(resource).saturating_add(taken));
        }
    }
    let resources = own.amounts.iter().map(|(resource, _)| resource);
    let resource = resources
        .filter(|&resource| asked.get(resource) > free.get(resource))
        .min_by_key(|&resource| millionths(free.get(resource), capacity.get(resource)))?;
    let kind = cluster.catalog.name(resource);
    let shown = Precision::comparing(kind, &[asked.get(resource), free.get(resource)]);
    let all = shown.named(capacity.get(resource));
    let (state, ending) = match free.get(resource) {
        // A partition that has run out of one kind of device may have others to spare.
        0 if !is_plain(kind) => (short_of(set, kind), format!("all {all} are taken")),
        0 => (format!("{} full", verb(set)), format!("all {all} are taken")),
        free => (short_of(set, kind), format!("{} of {all} are free", shown.amount(free))),
    };
    let asked = shown.named(asked.get(resource));
    let detail = format!("Waiting work asks for {asked}; {ending}.");
    Some((own.tasks, partition_alert(cluster, set, resource, &state, detail)))
}

/// Alerts for tasks that fit on none of the nodes that suit them, on partitions that are not among
/// the `short` ones.
fn no_node_fits(
    cluster: &Cluster,
    short: &BTreeSet<PartitionSet>,
    nominees: &BTreeMap<DemandId, u64>,
) -> Vec<RankedAlert> {
    let classes =
        cluster.demand.iter().filter(|(id, class)| nominees.get(id) != Some(&class.tasks));
    let mut classes: Vec<_> = classes.map(|(_, class)| class).collect();
    classes.retain(|class| !class.suited.examples.is_empty() && !short.contains(&set_of(class)));
    // Class ids depend on the order of past changes, and a report must not.
    classes.sort_by_key(|class| (Reverse(class.tasks), Reverse(&class.need.shape.demand)));
    let (mut alerts, mut searched) = (BTreeMap::<_, RankedAlert>::new(), 0);
    let reserved = cluster.nodes.reserved();
    for class in classes.into_iter().take(MAX_SEARCHED_CLASSES) {
        let (set, demand) = (set_of(class), &class.need.shape.demand);
        let members = set.iter().filter_map(|id| cluster.nodes.by_partition.get(id)).union();
        let nodes = cluster.nodes_that_could_take(&class.need.shape) & members;
        let has_unused_room = |(_, node): (NodeId, &Node)| {
            demand.iter().all(|(resource, needed)| needed <= unused(&node.sums.totals, resource))
        };
        let held = &nodes & &reserved;
        if cluster.nodes_with_room(&nodes, demand).next().is_some()
            || cluster.nodes.each(&held).any(has_unused_room)
        {
            continue;
        }
        if let Some(alert) = no_fit_alert(cluster, &set, (&nodes, &held), demand) {
            let entry = alerts.entry(alert.title.clone()).or_insert((0, alert));
            entry.0 += class.tasks;
        }
        searched += nodes.len();
        if searched > MAX_SEARCHED_NODES {
            break;
        }
    }
    alerts.into_values().collect()
}

/// One resource of a task, against the free room of the nodes that suit it.
struct FreeRoom {
    resource: ResourceId,
    needed: Amount,
    total: Amount,
    /// The most on any one node.
    most: Amount,
}

/// Says why `demand` fits on none of `nodes`, of which `reserved` have a reservation. `None` if the
/// work is confined to a small part of `set`, such as one node: that says nothing of the partitions.
fn no_fit_alert(
    cluster: &Cluster,
    set: &[PartitionId],
    (nodes, reserved): (&RoaringBitmap, &RoaringBitmap),
    demand: &Amounts,
) -> Option<Alert> {
    let free_room = |(resource, needed)| {
        let each = (nodes - reserved)
            .into_iter()
            .map(|node| cluster.nodes.utilization.free(NodeId(node), resource));
        let each = each.chain(
            cluster.nodes.each(reserved).map(|(_, node)| unused(&node.sums.totals, resource)),
        );
        let add =
            |(total, most): (Amount, Amount), free| (total.saturating_add(free), most.max(free));
        let (total, most) = each.fold((0, 0), add);
        FreeRoom { resource, needed, total, most }
    };
    let rooms: Vec<_> = demand.iter().map(free_room).collect();
    // A resource that is lacking in total comes first, then the one that is furthest from fitting.
    let &FreeRoom { resource, needed, total, most } = rooms
        .iter()
        .min_by_key(|room| (room.total >= room.needed, millionths(room.most, room.needed)))?;
    let sizes = cluster.nodes.by_size.iter().map(|(size, members)| {
        size.get(resource).saturating_mul(members.intersection_len(nodes).into())
    });
    if sizes.fold(0, Amount::saturating_add) < room(cluster, set).1.get(resource) / 2 {
        return None;
    }
    let kind = cluster.catalog.name(resource);
    let shown = Precision::comparing(kind, &[needed, total, most]);
    let [asked, free, largest] = [needed, total, most].map(|amount| match amount {
        0 => format!("no {}", resource_noun(kind)),
        amount => shown.named(amount),
    });
    let ready = set.iter().map(|&id| cluster.nodes.totals_at(Scope::Partition(id)).ready.nodes);
    let suitable = match (nodes.len(), ready.sum::<u64>()) {
        (1, _) => "The one node that suits it has".into(),
        (some, all) if some < all => {
            format!("The {} of {} that suit it have", integer(some.into()), count(all, "node"))
        }
        (all, _) => format!("The {} that suit it have", count(all, "node")),
    };
    let waiting = format!("A waiting {} asks for", cluster.task_noun());
    let fragmented = format!("{} fragmented", verb(set));
    let (state, detail) = if total < needed {
        (short_of(set, kind), format!("{waiting} {asked}. {suitable} {free} free."))
    } else if most < needed {
        let room = format!("{suitable} {free} free, but at most {largest} on any one");
        (fragmented, format!("{waiting} {asked}. {room}."))
    } else {
        let named = |(resource, amount)| (cluster.catalog.name(resource).clone(), amount);
        let main = demand.iter().map(named).filter(|(name, _)| is_main(name) || name == kind);
        let asked = format::resources(&main.collect());
        let room = format!("{suitable} enough of each free, but no one node has it all");
        (fragmented, format!("{waiting} {asked}. {room}."))
    };
    Some(partition_alert(cluster, set, resource, &state, detail))
}

fn is_plain(resource: &ResourceName) -> bool {
    [ResourceName::cpu(), ResourceName::memory(), ResourceName::gpu()].contains(resource)
}

fn verb(set: &[PartitionId]) -> &'static str {
    if set.len() == 1 { "is" } else { "are" }
}

fn short_of(set: &[PartitionId], resource: &ResourceName) -> String {
    format!("{} short of {}", verb(set), resource_noun(resource))
}

/// An alert that leads to the partition of `set` that has the most of `resource`.
fn partition_alert(
    cluster: &Cluster,
    set: &[PartitionId],
    resource: ResourceId,
    state: &str,
    detail: String,
) -> Alert {
    let size = |id| cluster.nodes.capacity(Scope::Partition(id)).get(resource);
    let mut names: Vec<_> =
        set.iter().map(|&id| (Reverse(size(id)), cluster.partition_name(id))).collect();
    names.sort();
    let mut names = names.into_iter().map(|(_, name)| name);
    let name = names.next().unwrap_or_default();
    let is_whole = cluster.partitions.in_order().len() == 1
        && cluster.tree.owner.semantics.terminology.has_pods;
    let title = match (names.next(), set.len() as u64) {
        // The only partition of a cluster of pods would read as the namespace `default`.
        (None, _) if is_whole && name.is_default() => format!("The cluster {state}"),
        (None, _) => format!("{name} {state}"),
        (Some(second), 2) => format!("{name} and {second} {state}"),
        (_, all) => format!(
            "{name} and {} {state}",
            count(all - 1, &format!("other {}", cluster.nouns().partition))
        ),
    };
    let resource = Some(cluster.catalog.name(resource).clone());
    let subject = AlertSubject::Partition { name, resource };
    Alert { severity: Severity::Warning, title, detail, subject }
}
