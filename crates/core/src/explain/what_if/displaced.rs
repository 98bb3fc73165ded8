//! What becomes of each application that a drain displaces, and why.

use std::cmp::Reverse;

use allot_model::report::{DisplacedApp, LostInQueue, VerdictChange};

use super::Forecast;
use super::drain::{Displacement, DrainOutcome};
use crate::explain::bottlenecks::BottleneckKeys;
use crate::explain::diagnosis::main_reason;
use crate::explain::funnel::listed;
use crate::explain::trial::StartGoal;
use crate::explain::verdict::{Evaluation, Evaluator};
use crate::prelude::*;

const MAX_LOST_NAMES: usize = 20;

pub(super) struct Displaced {
    pub apps: Vec<DisplacedApp>,
    /// The verdicts that differ, of these applications.
    pub verdicts: Vec<VerdictChange>,
}

/// The rows outside `paging` lack the reason why their new tasks wait, which is costly to find.
pub(super) fn rows(
    before: &Forecast,
    after: &Forecast,
    drain: &DrainOutcome,
    paging: Paging,
) -> Displaced {
    let end = with_only_replacements(before, after, drain);
    let (mut old, mut new) = (Evaluator::new(&before.start), Evaluator::new(&end));
    let (mut keys, mut rows, mut verdicts) = (BottleneckKeys::default(), Vec::new(), Vec::new());
    for (&id, displacement) in &drain.displaced {
        let Some(app) = after.next.apps.get(id) else { continue };
        let mut row = count_tasks(&after.next, app, displacement, before.pending(id));
        let evaluation = new.evaluate(&end, id, StartGoal::Rest);
        if evaluation.verdict == Verdict::Unknown {
            (row.unknown, row.stranded) = (row.unknown + row.pending(), row.lost);
        }
        let was = old.evaluate(&before.next, id, end.goal_for(app)).verdict;
        let verdict = match evaluation.verdict {
            verdict if row.pending() > 0 => verdict,
            _ if row.unknown > 0 => Verdict::Unknown,
            Verdict::None if row.lost > 0 => Verdict::None,
            Verdict::None => Verdict::Starts,
            // Only the tasks that waited before are left, and some of those start now.
            _ if was == Verdict::Starts => was,
            verdict => verdict,
        };
        if verdict != was {
            let key = evaluation.cause.zip(end.apps.get(id));
            let key = key.map(|((group, cause), app)| keys.of(&end, app, group, cause));
            verdicts.push(VerdictChange {
                id: row.app.clone(),
                queue: row.queue.clone(),
                before: was,
                after: verdict,
                reason: key.map(|key| key.title(&end)),
            });
        }
        rows.push((row, id, evaluation));
    }
    rows.sort_by(|(a, ..), (b, ..)| (rank(a), &a.app).cmp(&(rank(b), &b.app)));
    for (row, id, evaluation) in paging.cut(&mut rows) {
        add_reason(row, &end, *id, *evaluation);
    }
    Displaced { apps: rows.into_iter().map(|(row, ..)| row).collect(), verdicts }
}

fn rank(row: &DisplacedApp) -> Reverse<[u64; 4]> {
    Reverse([row.pending(), row.lost, row.unknown, row.tasks])
}

/// The end of the drain, less those waiting tasks of stranded applications that are no replacements:
/// what holds an older task back, a scheduling gate say, is not why a new one waits.
fn with_only_replacements(before: &Forecast, after: &Forecast, drain: &DrainOutcome) -> Cluster {
    let (mut end, mut has_changed) = (after.next.clone(), false);
    for (&id, displacement) in &drain.displaced {
        let Some(app) = after.next.apps.get(id) else { continue };
        let own: BTreeSet<_> = displacement.replacements.values().copied().collect();
        let (new, old): (Vec<_>, Vec<_>) =
            app.waiting().map(|(group, _)| group).partition(|group| own.contains(group));
        if app.pending > before.pending(id) && !new.is_empty() && !app.meta.gang {
            for group in old {
                end.take_pending(id, group, u32::MAX);
                end.backlog.wake(id);
                has_changed = true;
            }
        }
    }
    // So that a reason calls those nodes cordoned. They are the cluster's own, so cannot be refused.
    if !drain.opened.is_empty() {
        let _ = end.put_nodes(drain.opened.clone());
    }
    if has_changed {
        end.run_round(None);
    }
    end
}

/// `waited` is how many of the application's tasks would wait without the drain.
fn count_tasks(
    cluster: &Cluster,
    app: &App,
    displacement: &Displacement,
    waited: u64,
) -> DisplacedApp {
    let (mut tasks, mut lost, mut unchecked, mut held) = (0, 0, 0, Amounts::default());
    let mut unmodelled = BTreeSet::new();
    for (&group, &count) in &displacement.evicted {
        let shape = &app.group(group).shape;
        tasks += count;
        held.add(&shape.demand.times(count));
        if !shape.is_recreated() {
            lost += count;
        } else if !shape.constraints.unmodelled.is_empty() {
            let replacements = displacement.replacements.range((group, false)..=(group, true));
            let waiting: u64 =
                replacements.map(|(_, &new)| u64::from(app.group(new).pending)).sum();
            unchecked += count.saturating_sub(waiting);
            unmodelled.extend(&shape.constraints.unmodelled);
        }
    }
    let pending = app.pending.saturating_sub(waited).min(tasks - lost);
    let unknown = unchecked.min(tasks - lost - pending);
    let (code, reason) = match (unknown, lost) {
        (0, 0) => (None, None),
        (0, 1) => (None, Some("No controller would make it again".into())),
        (0, _) => (None, Some("No controller would make them again".into())),
        _ => {
            let names = listed(unmodelled.iter(), "or");
            (Some(ReasonCode::NotModelled), Some(format!("Allot cannot check {names}")))
        }
    };
    DisplacedApp {
        app: app.meta.id.to_string(),
        queue: app.meta.path.clone(),
        tasks,
        resources: cluster.catalog.sparse(&held),
        stranded: pending + lost,
        lost,
        unknown,
        reason,
        code,
    }
}

fn add_reason(row: &mut DisplacedApp, end: &Cluster, id: AppId, evaluation: Evaluation) {
    let waits = row.pending() > 0 || (row.unknown > 0 && row.code.is_none());
    if waits && let Some(reason) = main_reason(end, id, evaluation) {
        (row.code, row.reason) = (Some(reason.code), Some(reason.message));
    }
}

/// The tasks that nothing would make again, by queue, the greatest loss first.
pub(super) fn lost_by_queue(displaced: &[DisplacedApp]) -> Vec<LostInQueue> {
    let mut by_queue = BTreeMap::new();
    for row in displaced.iter().filter(|row| row.lost > 0) {
        let sum = by_queue.entry(&row.queue).or_insert_with(|| LostInQueue {
            queue: row.queue.clone(),
            tasks: 0,
            app_count: 0,
            apps: Vec::new(),
        });
        (sum.tasks, sum.app_count) = (sum.tasks + row.lost, sum.app_count + 1);
        if sum.apps.len() < MAX_LOST_NAMES {
            sum.apps.push(row.app.clone());
        }
    }
    let mut rows: Vec<_> = by_queue.into_values().collect();
    rows.sort_by_key(|row| Reverse(row.tasks));
    rows
}
