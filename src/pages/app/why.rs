//! The explanation at the top of a waiting or rejected application's page.

use std::sync::Arc;

use allot_core::explain;
use allot_service::trials::TrialPoolFull;
use allot_service::{Snapshot, trials};

use crate::components::explanation::{ExplanationSubject, explanation, fit_params};
use crate::prelude::*;

/// `None` if nothing waits, and no task was asked about.
pub type Answer = Result<Option<Explanation>, TrialPoolFull>;

/// Runs a trial to explain `app`, or its task called `task`.
pub async fn ask(snapshot: Arc<Snapshot>, app: &AppRow, task: Option<String>) -> Answer {
    if !app.may_wait() && app.stalled == 0 && app.state != AppState::Rejected && task.is_none() {
        return Ok(None);
    }
    let name = task.unwrap_or_else(|| app.id.clone());
    let answer = trials::run(move || explain::why(&snapshot.cluster, &name)).await?;
    Ok(answer.ok().filter(|answer| answer.verdict != Verdict::None || answer.task.is_some()))
}

/// Without an answer, the application's own message stands in.
pub fn view(answer: &Answer, app: &AppRow, cluster: &Cluster) -> AnyView {
    let Ok(Some(answer)) = answer else {
        let tone = if app.state == AppState::Rejected { "bad" } else { "warn" };
        let busy = "Allot is too busy to work out why this waits. Reload the page in a moment.";
        let message = when(!app.message.is_empty(), || notice(tone, &app.message));
        return all([message, when(answer.is_err(), || notice("info", busy))]);
    };
    explanation(answer, cluster, ExplanationSubject::Application, &fit_params(answer))
}
