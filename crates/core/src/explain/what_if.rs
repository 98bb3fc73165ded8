//! A cluster before and after some changes.

use allot_model::change::WhatIfChange::{self, Drain, Label, Move};
use allot_model::change::WhatIfInput;
use allot_model::query::QueueFilter;
use allot_model::report::{LostTasks, QueueChange, QueueRow, VerdictChange, WhatIf};

use super::bottlenecks::BottleneckKeys;
use super::forecast::losses;
use super::trial::StartGoal;
use super::verdict::Evaluator;
use crate::prelude::*;
use crate::query;

/// The most single changes that can be tried at once.
const MAX_CHANGES: usize = 50;

/// What `proposal` would do. Each list is cut to `paging`.
pub fn what_if(cluster: &Cluster, proposal: WhatIfInput, paging: Paging) -> QueryResult<WhatIf> {
    if proposal.changes.len() > MAX_CHANGES {
        let cause = format!("at most {MAX_CHANGES} changes can be tried at once");
        return Err(QueryError::bad("change", cause));
    }
    let is_move = |change: &WhatIfChange| matches!(change, Move(..) | Label(..) | Drain(_));
    let moves_work = !proposal.nodes.is_empty() || proposal.changes.iter().any(is_move);
    let mut changed = cluster.clone();
    let changes = changed.apply(proposal)?;
    Ok(WhatIf { changes, ..compare(cluster, &changed, moves_work, paging)? })
}

/// What would follow if `cluster` became `changed`. `moves_work` says whether loaded nodes may have
/// moved. The result's `changes` is left empty.
pub fn compare(
    cluster: &Cluster,
    changed: &Cluster,
    moves_work: bool,
    paging: Paging,
) -> QueryResult<WhatIf> {
    let queues = queue_changes(cluster, changed)?;
    let (before, after) = (Forecast::of(cluster), Forecast::of(changed));
    let apps = verdict_changes(&before, &after);
    let preempted = after.evictions.iter().map(|(&(app, group), &tasks)| {
        let anyway = before.evictions.get(&(app, group)).copied().unwrap_or(0);
        (app, group, tasks.saturating_sub(anyway))
    });
    let preempted: Vec<_> = losses(changed, preempted).collect();
    let displaced = displaced(&before.start, &after.start);
    Ok(WhatIf {
        estimate: !cluster.tree.owner.semantics.is_native,
        changes: Vec::new(),
        notes: notes(&after.start, moves_work),
        queue_count: queues.len() as u64,
        queues: paging.cut(queues).collect(),
        app_count: apps.len() as u64,
        apps: paging.cut(apps).collect(),
        preempted_count: preempted.len() as u64,
        preempted: paging.cut(preempted).collect(),
        displaced_count: displaced.len() as u64,
        displaced: paging.cut(displaced).collect(),
    })
}

/// What a cluster would do next, if no task ended and none arrived.
struct Forecast {
    start: Cluster,
    /// After one round.
    next: Cluster,
    /// How many tasks of each group are preempted, by then or once all delays have passed.
    evictions: BTreeMap<(AppId, GroupId), u64>,
}

impl Forecast {
    fn of(cluster: &Cluster) -> Self {
        let start = cluster.for_trial();
        let mut next = start.clone();
        let mut all = next.run_round(None).evictions;
        let partitions = next.partitions.in_order().iter();
        let delays = partitions.filter_map(|&id| next.partitions.policy_of(id).preempt_after);
        if let Some(delay) = delays.max() {
            let mut later = next.clone();
            later.mode = next.mode.at(next.now_or_zero().after(delay));
            all.extend(later.run_round(None).evictions);
        }
        let mut evictions = BTreeMap::new();
        for eviction in all {
            *evictions.entry((eviction.app, eviction.group)).or_default() += 1;
        }
        Self { start, next, evictions }
    }
}

fn verdict_changes(before: &Forecast, after: &Forecast) -> Vec<VerdictChange> {
    let (mut old, mut new) = (Evaluator::new(&before.start), Evaluator::new(&after.start));
    let mut keys = BottleneckKeys::default();
    let waiting = &*before.start.apps.pending | &*after.start.apps.pending;
    let rows = waiting.into_iter().map(AppId).filter_map(|id| {
        let was = old.evaluate(&before.next, id, StartGoal::Next).verdict;
        let evaluation = new.evaluate(&after.next, id, StartGoal::Next);
        if was == evaluation.verdict {
            return None;
        }
        let app = after.next.apps.get(id)?;
        let key = evaluation.cause.map(|(group, cause)| keys.of(&after.next, app, group, cause));
        Some(VerdictChange {
            id: app.meta.id.to_string(),
            queue: app.meta.path.clone(),
            before: was,
            after: evaluation.verdict,
            reason: key.map(|key| key.title(&after.next)),
        })
    });
    let mut rows: Vec<_> = rows.collect();
    // Work that becomes impossible goes first: a reviewer must not miss it.
    rows.sort_by_key(|row| (row.after != Verdict::Never, row.after));
    rows
}

fn queue_changes(before: &Cluster, after: &Cluster) -> QueryResult<Vec<QueueChange>> {
    let rows = |cluster| {
        query::queues(cluster, &QueueFilter::default(), Paging::ALL).map(|list| list.items)
    };
    let key = |row: &QueueRow| (row.path.clone(), row.partition.clone());
    let mut old: Vec<_> = rows(before)?.into_iter().map(Some).collect();
    let places: HashMap<_, _> = old.iter().flatten().map(key).zip(0_usize..).collect();
    let mut changes = Vec::new();
    for row in rows(after)? {
        let before = places.get(&key(&row)).and_then(|&place| old[place].take());
        if before.as_ref().is_none_or(|before| !is_alike(before, &row)) {
            // The owner's own values describe the unchanged cluster, so leave them out.
            let after = QueueRow { owner_headroom: None, owner_facts: Vec::new(), ..row };
            changes.push(QueueChange { before, after: Some(after) });
        }
    }
    let removed = old.into_iter().flatten();
    changes.extend(removed.map(|row| QueueChange { before: Some(row), after: None }));
    Ok(changes)
}

/// Whether two rows agree. A resource that only one lists counts as 0, or unlimited, in the other.
fn is_alike(a: &QueueRow, b: &QueueRow) -> bool {
    let amounts_of = |row: &QueueRow, name| {
        let amounts = [&row.guaranteed, &row.headroom, &row.used].map(|amounts| amounts.get(name));
        (amounts, row.max.get(name), row.resolved_max.get(name))
    };
    let mut names = a.capacity.iter().chain(b.capacity.iter());
    (a.state, a.access, &a.closed_by) == (b.state, b.access, &b.closed_by)
        && names.all(|(name, _)| amounts_of(a, name) == amounts_of(b, name))
}

fn displaced(before: &Cluster, after: &Cluster) -> Vec<LostTasks> {
    let waiting = after.apps.pending.iter().map(AppId);
    let apps = waiting.filter_map(|id| Some((id, before.apps.get(id)?, after.apps.get(id)?)));
    let tasks = apps.flat_map(|(id, old, new)| {
        let groups = old.groups.iter().zip(&new.groups).enumerate();
        groups.map(move |(index, (old, new))| {
            (id, GroupId::at(index), old.running.saturating_sub(new.running).into())
        })
    });
    losses(after, tasks).collect()
}

fn notes(cluster: &Cluster, moves_work: bool) -> Vec<String> {
    let (owner, mut notes) = (cluster.tree.owner.name.title(), Vec::new());
    if !cluster.lists_tasks {
        notes.push(format!(
            "{owner} does not list its running tasks, so none can be named as preempted."
        ));
    }
    if !cluster.lists_tasks && moves_work {
        notes.push("A node's load moves with it, but each queue's usage stays on the partition where it is now.".into());
    }
    let waiting = cluster.apps.pending.iter().filter_map(|id| cluster.apps.get(AppId(id)));
    let groups = |app| App::waiting(app).map(|(_, group)| &group.shape.constraints.unmodelled);
    let unsure = waiting.filter(|app| groups(app).any(|unmodelled| !unmodelled.is_empty())).count();
    if unsure > 0 {
        let apps = count(unsure as u64, "waiting application");
        notes.push(format!(
            "Allot cannot check every constraint of {apps}, and so never says that they start."
        ));
    }
    notes
}
