//! The explanation at the top of a waiting or rejected application's page.

use std::sync::Arc;

use allot_core::explain;
use allot_service::{Snapshot, trials};

use crate::components::explanation::{ExplanationSubject, explanation, fit_params};
use crate::prelude::*;

/// Runs a trial to explain `app`, or the one of its pods that the parameter `pod` names. `None` if
/// it does not wait; the page then shows the application's own message.
pub async fn render(
    snapshot: Arc<Snapshot>,
    app: &AppRow,
    page_url: &PageUrl,
) -> Option<ServerHtml> {
    let is_own = |name: &&str| snapshot.cluster.app_id(name).is_ok_and(|id| id == app.id);
    let pod = page_url.params.get("pod").filter(is_own);
    if !app.may_wait() && app.stalled == 0 && app.state != AppState::Rejected && pod.is_none() {
        return None;
    }
    let (name, tried) = (pod.unwrap_or(&app.id).to_owned(), snapshot.clone());
    let Ok(answer) = trials::run(move || explain::why(&tried.cluster, &name)).await else {
        let busy = "Allot is too busy to work out why this waits. Reload the page in a moment.";
        let message = || when(!app.message.is_empty(), || notice("warn", &app.message));
        return Some(ServerHtml::render(page_url, || all([message(), notice("info", busy)])));
    };
    let answer =
        answer.ok().filter(|answer| answer.verdict != Verdict::None || answer.task.is_some())?;
    let form = fit_params(&answer, &app.user, app.priority);
    // The suggestions are for the next task alone, unless the application is a gang.
    let form = if app.gang { form } else { form.without("count") };
    Some(ServerHtml::render(page_url, || {
        explanation(&answer, &snapshot.cluster, ExplanationSubject::Application, &form)
    }))
}
