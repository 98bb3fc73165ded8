//! An application's task groups, as reports show them.

use allot_model::Params;
use allot_model::predicates::NodePredicates;
use allot_model::query::NodeFilter;
use allot_model::report::{GroupRow, NodeMatch};
use allot_model::spec::{NodeRequirement, NodeTerm, RequirementOrigin};
use roaring::MultiOps;

use super::policy::preferred;
use crate::prelude::*;

const MAX_GROUPS: usize = 50;
const MAX_REQUIREMENTS: usize = 5;
/// A link whose conditions make a longer query than this lists its nodes by number instead.
pub(crate) const MAX_QUERY_BYTES: usize = 1500;

/// How many rows the groups of `app` make, and the first of those rows.
pub(super) fn group_rows(cluster: &Cluster, app: &App) -> (u64, Vec<GroupRow>) {
    let ids = (0..app.groups.len()).map(GroupId::at);
    let (count, rows) = if app.meta.workload.is_some() {
        let rows = fold_replicas(app, ids);
        (rows.len(), rows)
    } else {
        (app.groups.len(), ids.take(MAX_GROUPS).map(|id| vec![id]).collect())
    };
    let rows = rows.iter().take(MAX_GROUPS).filter_map(|members| group_row(cluster, app, members));
    (count as u64, rows.collect())
}

/// Puts together the groups that differ only in what each replica has of its own: a StatefulSet's
/// claims and labels, or a DaemonSet's node.
fn fold_replicas(app: &App, ids: impl Iterator<Item = GroupId>) -> Vec<Vec<GroupId>> {
    let (mut rows, mut row_of) = (Vec::<Vec<_>>::new(), HashMap::new());
    for id in ids {
        let TaskShape { name, demand, constraints, asked, driver, .. } = &*app.group(id).shape;
        let Constraints { selector, any_of, tolerations, preferred, .. } = constraints;
        let terms: Vec<_> = any_of.iter().map(|term| (&term.selector, &term.not_named)).collect();
        let key = (name, demand, asked, driver, selector, terms, tolerations, preferred);
        let row = *row_of.entry(key).or_insert(rows.len());
        match rows.get_mut(row) {
            Some(members) => members.push(id),
            None => rows.push(vec![id]),
        }
    }
    rows
}

fn group_row(cluster: &Cluster, app: &App, members: &[GroupId]) -> Option<GroupRow> {
    let &first = members.first()?;
    let shape = &app.group(first).shape;
    let groups = || members.iter().map(|&id| app.group(id));
    let mut seen = HashSet::new();
    let all = groups().map(|group| &group.shape.constraints);
    let distinct: Vec<_> = all.filter(|&constraints| seen.insert(constraints)).collect();
    let mut seen = HashSet::new();
    let required = distinct.iter().flat_map(|constraints| &constraints.required);
    let required: Vec<_> = required.filter(|each| seen.insert((each.origin, &each.name))).collect();

    let partitions = cluster.partitions_for(app.meta.queue, shape);
    let eligible = distinct.iter().map(|constraints| cluster.nodes.eligible(constraints)).union();
    let eligible_in = |id| {
        cluster.nodes.by_partition.get(id).map_or(0, |nodes| nodes.intersection_len(&eligible))
    };
    let with_nodes = partitions.iter().filter(|id| eligible_in(id) > 0);
    let lenders = cluster.lenders(app.meta.queue, shape);
    let open: Vec<_> = partitions.iter().chain(&lenders).copied().collect();
    let reachable = open.iter().filter_map(|id| cluster.nodes.by_partition.get(id)).union();
    let usable = cluster.nodes.at_least(&shape.demand) & reachable & &eligible;
    Some(GroupRow {
        name: app.group(first).name(first),
        driver: shape.driver,
        resources: cluster.catalog.sparse(&shape.demand),
        running: groups().map(|group| u64::from(group.running)).sum(),
        pending: members.iter().map(|&id| app.shown_pending(id)).sum(),
        ended: groups().map(|group| u64::from(group.finished) + u64::from(group.failed)).sum(),
        matches: matches(cluster, &shape.constraints, &distinct),
        preferred: preferred(&shape.constraints),
        tolerations: shape.constraints.tolerations.iter().map(ToString::to_string).collect(),
        requirement_count: required.len() as u64,
        requirements: required.into_iter().take(MAX_REQUIREMENTS).map(describe).collect(),
        eligible_nodes: partitions.iter().map(eligible_in).sum(),
        usable_nodes: usable.len(),
        usable_filter: filter_for(cluster, &usable, shape, &open),
        eligible_partitions: with_nodes.map(|&id| cluster.partition_name(id)).collect(),
        partitions: partitions.iter().map(|&id| cluster.partition_name(id)).collect(),
    })
}

/// The query string that lists exactly `usable`: by the conditions of `shape`, which a reader can
/// change, and by number as well where a URL cannot spell those.
fn filter_for(
    cluster: &Cluster,
    usable: &RoaringBitmap,
    TaskShape { constraints, demand, .. }: &TaskShape,
    open: &[PartitionId],
) -> String {
    let is_anywhere = open.len() == cluster.partitions.in_order().len();
    let partitions = open.iter().filter(|_| !is_anywhere).map(|&id| cluster.partition_name(id));
    let state = Params::default()
        .plus("selector", &constraints.selector)
        .plus("state", NodeState::Ready.as_str());
    let mut predicates = NodePredicates {
        partitions: partitions.collect(),
        tolerations: Some(constraints.tolerations.clone()),
        size: cluster.catalog.sparse(demand).without_own_slot(),
        ..NodePredicates::default()
    };
    let plain = predicates.add_to(state.clone());
    predicates.any_of.clone_from(&constraints.any_of);
    predicates.required = constraints.required.iter().map(|each| each.any_of.clone()).collect();
    let is_exact = |params: &Params| {
        let nodes = NodeFilter::from_params(params).and_then(|filter| cluster.select(&filter));
        params.to_string().len() <= MAX_QUERY_BYTES && nodes.is_ok_and(|nodes| nodes == *usable)
    };
    let by_number = || {
        let among = Some(cluster.subset_of(usable));
        NodePredicates { among, ..NodePredicates::default() }.add_to(Params::default())
    };
    let params = [predicates.add_to(state), plain].into_iter().find(is_exact);
    params.unwrap_or_else(by_number).to_string().trim_start_matches('?').into()
}

fn describe(requirement: &NodeRequirement) -> String {
    let origin = match requirement.origin {
        RequirementOrigin::BoundVolume | RequirementOrigin::UnboundClaim => "volume claim",
        RequirementOrigin::RuntimeClass => "runtime class",
        RequirementOrigin::DeviceClaim => "device claim",
    };
    format!("{origin} {}", requirement.name)
}

/// How many nodes each alternative of a task's node affinity matches, together with its selector.
/// Where `replicas` name different nodes, the count is of all those and no name is given.
fn matches(cluster: &Cluster, first: &Constraints, replicas: &[&Constraints]) -> Vec<NodeMatch> {
    let Constraints { selector, any_of, .. } = first;
    if any_of.is_empty() {
        let nodes = cluster.nodes.matching(selector).len();
        let (selector, named, not_named) = (selector.clone(), Vec::new(), Vec::new());
        return vec![NodeMatch { selector, named, not_named, nodes, each_named: false }];
    }
    let alternative = |(index, term): (usize, &NodeTerm)| {
        let terms = replicas.iter().filter_map(|constraints| constraints.any_of.get(index));
        let terms: HashSet<_> = terms.collect();
        let each_named = terms.len() > 1;
        NodeMatch {
            selector: selector.clone().and(term.selector.requirements().iter().cloned()),
            named: if each_named { Vec::new() } else { term.named.clone() },
            not_named: term.not_named.clone(),
            each_named,
            nodes: terms
                .iter()
                .map(|term| cluster.nodes.matching_term(selector, term))
                .union()
                .len(),
        }
    };
    any_of.iter().enumerate().map(alternative).collect()
}
