//! Answers about waiting work whose requests the source hides or omits. No round can try such
//! work, so its verdict is `unknown`, with the cause.

use allot_model::owner::Figure;
use allot_model::report::Explanation;
use allot_model::report::wording::brief_resources;

use crate::prelude::*;

/// Corrects `answer`, which knows only the groups of `app`.
pub(super) fn qualify(app: &App, answer: &mut Explanation) {
    let Some(work) = app.unreported() else { return };
    if !work.may_wait() {
        return answer.notes.push(format!("{}.", work.cause));
    }
    let doubt = match app.state() {
        _ if !work.pending.is_zero() => {
            format!("It waits for {}, and Allot cannot tell why", brief_resources(&work.pending))
        }
        AppState::Waiting => "It waits, and Allot cannot tell why".into(),
        _ => "Allot cannot tell whether any of its tasks waits".into(),
    };
    let message = format!("{doubt}. {}", work.cause);
    if answer.reasons.is_empty() {
        (answer.verdict, answer.summary) = (Verdict::Unknown, format!("{message}."));
        answer.reasons.push(Reason::new(ReasonCode::NotModelled, message));
    } else {
        answer.reasons.push(Reason::new(ReasonCode::NotModelled, work.cause.clone()));
    }
}

/// The work that waits, or may wait, in queues of which the source lists no application.
pub(super) fn without_applications(cluster: &Cluster) -> Option<Resources> {
    let mut demand = None;
    for sums in &cluster.reported_usage.queues {
        let Some(queue) = cluster.tree.id(&sums.path) else { continue };
        let omitted = cluster.tree.get(queue).spec.unreported.get(&sums.partition);
        let is_omitted = omitted.is_some_and(|figures| figures.contains(&Figure::Pending));
        let listed = cluster.apps.by_queue.get(&queue);
        let is_active = |state| {
            let apps = listed.zip(cluster.apps.by_state.get(&state));
            apps.is_some_and(|(listed, in_state)| !listed.is_disjoint(in_state))
        };
        let may_wait = is_omitted || !sums.pending.is_zero();
        if may_wait && !is_active(AppState::Waiting) && !is_active(AppState::Running) {
            demand.get_or_insert_with(Resources::default).add(&sums.pending);
        }
    }
    demand
}
