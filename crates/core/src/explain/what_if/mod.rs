//! A cluster before and after some changes.

mod budgets;
mod displaced;
mod drain;
mod limits;
mod queues;
mod summary;
mod verdicts;

use allot_model::change::WhatIfChange::{self, Drain, Label, Move};
use allot_model::change::WhatIfInput;
use allot_model::report::{LostTasks, WhatIf};
use allot_model::semantics::QuotaCharge;

use self::drain::DrainOutcome;
use super::forecast::losses;
use crate::prelude::*;
use crate::scheduler::Eviction;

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
    let (changes, drained) = changed.apply_before_evictions(proposal)?;
    Ok(WhatIf { changes, ..report(cluster, &changed, &drained, moves_work, paging)? })
}

/// What would follow if `cluster` became `changed`. `moves_work` says whether loaded nodes may have
/// moved. The result's `changes` is left empty.
pub fn compare(
    cluster: &Cluster,
    changed: &Cluster,
    moves_work: bool,
    paging: Paging,
) -> QueryResult<WhatIf> {
    report(cluster, changed, &[], moves_work, paging)
}

/// In `changed`, the nodes named in `drained` are cordoned and still have their tasks.
fn report(
    cluster: &Cluster,
    changed: &Cluster,
    drained: &[Arc<str>],
    moves_work: bool,
    paging: Paging,
) -> QueryResult<WhatIf> {
    let mut emptied = changed.clone();
    emptied.evict_all(drained);
    let (queue_count, queues) = queues::queue_changes(cluster, &emptied, paging)?;
    let (over_limit, filled) = limits::compare(cluster, &emptied);
    drop(emptied);

    let before = Forecast::of(cluster, !drained.is_empty());
    let (after, drain) = match drained {
        [] => (Forecast::of(changed, false), DrainOutcome::default()),
        nodes => drain::run(changed, nodes),
    };
    let (others, unblocked, unexplained) = verdicts::compare(&before, &after, &drain);
    let displaced = displaced::rows(&before, &after, &drain, paging);
    let mut apps = displaced.verdicts;
    apps.extend(others);
    // Work that becomes impossible goes first: a reviewer must not miss it.
    apps.sort_by_key(|row| (row.after != Verdict::Never, row.after));
    let with_verdict = |verdict| apps.iter().filter(|row| row.after == verdict).count() as u64;
    let (preempted, lost) = (preempted(&before, &after), displaced::lost_by_queue(&displaced.apps));
    let semantics = &cluster.tree.owner.semantics;
    let mut report = WhatIf {
        estimate: !semantics.is_native,
        has_pods: semantics.terminology.has_pods,
        has_namespaces: semantics.quota_charge == QuotaCharge::AtCreation,
        summary: String::new(),
        changes: Vec::new(),
        notes: unexplained.into_iter().chain(notes(&after.start, moves_work, &drain)).collect(),
        queue_count,
        queues,
        app_count: apps.len() as u64,
        never_count: with_verdict(Verdict::Never),
        unknown_count: with_verdict(Verdict::Unknown),
        apps,
        preempted_count: preempted.len() as u64,
        preempted: paging.cut(preempted).collect(),
        displaced_count: displaced.apps.len() as u64,
        stranded_count: displaced.apps.iter().filter(|row| row.stranded > 0).count() as u64,
        displaced: displaced.apps,
        blocked_by_count: drain.blocked_by.len() as u64,
        blocked_by: drain.blocked_by,
        lost_count: lost.len() as u64,
        lost: paging.cut(lost).collect(),
        over_limit_count: over_limit.len() as u64,
        over_limit,
        unblocked_count: unblocked.len() as u64,
        unblocked,
    };
    // The summary reads these lists whole, so they are cut last.
    report.summary = summary::summary(&report, &filled);
    report.apps = paging.cut(report.apps).collect();
    report.displaced = paging.cut(report.displaced).collect();
    report.blocked_by = paging.cut(report.blocked_by).collect();
    report.over_limit = paging.cut(report.over_limit).collect();
    report.unblocked = paging.cut(report.unblocked).collect();
    Ok(report)
}

/// What a cluster would do next, if no task ended and none arrived.
struct Forecast {
    start: Cluster,
    /// The state by which verdicts are given.
    next: Cluster,
    /// The tasks that are preempted, at once or when all delays have passed.
    evictions: Vec<Eviction>,
}

impl Forecast {
    /// `next` is after one round. If it `awaits_preemption`, as the end of a drain does, it is after
    /// the preemptions too.
    fn of(cluster: &Cluster, awaits_preemption: bool) -> Self {
        let start = cluster.trial_for(waiting_constraints(cluster));
        let mut next = start.clone();
        let mut evictions = next.run_round(None).evictions;
        let mut later = next.clone();
        evictions.extend(later.run_preempting_round());
        Self { start, next: if awaits_preemption { later } else { next }, evictions }
    }

    fn pending(&self, id: AppId) -> u64 {
        self.next.apps.get(id).map_or(0, |app| app.pending)
    }
}

fn waiting_constraints(cluster: &Cluster) -> impl Iterator<Item = &Constraints> {
    let apps = cluster.apps.pending.iter().filter_map(|id| cluster.apps.get(AppId(id)));
    apps.flat_map(App::waiting_constraints)
}

/// The preemptions that only the change brings about.
fn preempted(before: &Forecast, after: &Forecast) -> Vec<LostTasks> {
    let mut counts = BTreeMap::<_, u64>::new();
    for eviction in &after.evictions {
        *counts.entry((eviction.app, eviction.group)).or_default() += 1;
    }
    for eviction in &before.evictions {
        let count = counts.entry((eviction.app, eviction.group)).or_default();
        *count = count.saturating_sub(1);
    }
    losses(&after.next, counts.into_iter().map(|((app, group), tasks)| (app, group, tasks)))
        .collect()
}

fn notes(cluster: &Cluster, moves_work: bool, drain: &DrainOutcome) -> Vec<String> {
    let (owner, mut notes) = (cluster.tree.owner.name.title(), Vec::new());
    if !cluster.lists_tasks {
        notes.push(format!(
            "{owner} does not list its running tasks, so none can be named as preempted."
        ));
    }
    if !cluster.lists_tasks && moves_work {
        notes.push("A node's load moves with it, but each queue's usage stays on the partition where it is now.".into());
    }
    if cluster.tree.root_rules().budgets_unread && !drain.displaced.is_empty() {
        notes.push("No disruption budgets were read, so Allot cannot tell whether one would block the drain.".into());
    }
    if drain.returned > 0 {
        notes.push(format!(
            "{} would start on the drained nodes again, by tolerating the cordon.",
            count(drain.returned, "pod")
        ));
    }
    if drain.is_budget_uncertain {
        notes.push("A disruption budget may block the drain too, if work that Allot cannot judge does not start again.".into());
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
