//! Handles and renders `/whatif`: a plan of changes, the form that adds to it, and the plan's
//! impact.
//!
//! Invariant: a plan without a pasted file is held wholly in the URL. A file is too long for a URL,
//! so it stays in the form, and is posted again with each further change.

mod change_form;
mod drain;
pub mod impact;
mod queues;

use std::sync::Arc;

use allot_core::explain;
use allot_model::change::{WhatIfChange, WhatIfInput};
use allot_model::format::{count, excerpt};
use allot_service::Snapshot;
use allot_sources::loader;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Redirect};

use crate::components::work_form::server::field_choices;
use crate::pages::admin::server::controls;
use crate::prelude::*;
use crate::ssr::post::{BodyLimit, FormReply, PostedForm, posted_or_query, read_form};
use crate::ssr::request;
use crate::ssr::trial::{TrialError, form_after_trial, run_trial};

/// The id of the page's one form.
const FORM_ID: &str = "plan";

/// The changes to try, as the user wrote them.
#[derive(Clone)]
struct ChangePlan {
    file: Option<String>,
    lines: Vec<String>,
}

impl ChangePlan {
    fn read(values: &Params) -> Self {
        Self {
            file: values.get("file").filter(|file| !file.trim().is_empty()).map(Into::into),
            lines: values.all("change").map(Into::into).collect(),
        }
    }

    fn is_empty(&self) -> bool {
        self.file.is_none() && self.lines.is_empty()
    }

    fn changes(&self) -> Params {
        self.lines.iter().fold(Params::default(), |params, line| params.plus("change", line))
    }

    fn proposal(&self, cluster: &Cluster) -> Result<WhatIfInput, FieldError> {
        let change = |line: &String| {
            let parsed = line.parse::<WhatIfChange>();
            parsed.map_err(|cause| field_error("", format!("`{}`: {cause}", excerpt(line))))
        };
        let changes = self.lines.iter().map(change).collect::<Result<_, _>>()?;
        let file =
            self.file.as_ref().map(|file| loader::proposal("the file", file.as_bytes(), cluster));
        let file = file.transpose().map_err(|cause| field_error("file", cause))?;
        Ok(WhatIfInput { changes, ..file.unwrap_or_default() })
    }

    /// Parses the plan, and runs `work` on it as a trial.
    async fn try_on<T: Send + 'static>(
        &self,
        snapshot: Arc<Snapshot>,
        work: fn(&Cluster, WhatIfInput) -> Result<T, QueryError>,
    ) -> Result<T, TrialError> {
        let plan = self.clone();
        run_trial(move || {
            let cluster = &snapshot.cluster;
            work(cluster, plan.proposal(cluster)?).map_err(|error| match error {
                QueryError::BadParameter { parameter, cause } if parameter == "change" => {
                    field_error("", cause)
                }
                QueryError::BadParameter { cause, .. } => field_error("file", cause),
                unknown => field_error("", unknown),
            })
        })
        .await
    }
}

/// `POST /whatif`: adds a change to the plan, or takes one out.
pub async fn edit(State(console): State<ConsoleState>, request: Request) -> FormReply {
    let (values, request) = read_form(request, BodyLimit::PASTED_FILE).await?;
    let page_url = PageUrl::parse(&request.uri().to_string());
    let cluster = page_url.params.get("cluster");
    let plan = match console.writers.snapshots().find(cluster) {
        Ok(snapshot) => edited(&values, snapshot).await,
        // Rendering the page will report that the cluster is unknown or unread.
        Err(_) => Ok(ChangePlan::read(&values)),
    };
    let posted = match plan {
        Ok(plan) if plan.file.is_none() => {
            let page = links::with_cluster(plan.changes().url("/whatif"), cluster.map(Into::into));
            return Ok(Redirect::to(&page).into_response());
        }
        Ok(plan) => {
            let values = plan.changes().plus("file", plan.file.unwrap_or_default());
            PostedForm { values, errors: Vec::new() }
        }
        Err(errors) => PostedForm { values, errors },
    };
    Ok(console.render(request, Some(posted)).await)
}

async fn edited(values: &Params, snapshot: Arc<Snapshot>) -> Result<ChangePlan, Vec<FieldError>> {
    let mut plan = ChangePlan::read(values);
    if let Some(dropped) = values.get("drop") {
        match dropped.parse::<usize>() {
            Ok(place) if place < plan.lines.len() => _ = plan.lines.remove(place),
            Ok(_) => {}
            Err(_) => plan.file = None,
        }
        return Ok(plan);
    }
    if change_form::is_blank(values) && !plan.is_empty() {
        return Ok(plan);
    }
    plan.lines.push(change_form::read(values, &snapshot.cluster)?.to_string());
    // A change that the cluster refuses goes back to its fields, where it can be corrected.
    match plan.try_on(snapshot, |cluster, all| cluster.clone().apply(all)).await {
        Err(TrialError::Invalid(errors)) => Err(errors),
        Ok(_) | Err(TrialError::Busy) => Ok(plan),
    }
}

pub async fn page(url: &str) -> PageResult<ServerHtml> {
    let page_url = PageUrl::parse(url);
    let snapshot = request::snapshot(&page_url)?;
    let choices = field_choices(&snapshot.cluster).map_err(PageError::Refused)?;
    let PostedForm { values, errors } = posted_or_query(&page_url);
    let (plan, may_change) = (ChangePlan::read(&values), controls::may_change(&page_url.params));
    // Ask for all rows, because the totals are summed from them.
    let what_if = |cluster: &Cluster, proposal| explain::what_if(cluster, proposal, Paging::ALL);
    let outcome = match (errors.is_empty(), plan.is_empty()) {
        (false, _) => Err(TrialError::Invalid(errors)),
        (true, true) => Ok(None),

        (true, false) => plan.try_on(snapshot, what_if).await.map(Some),
    };
    let answer = outcome.as_ref().ok().and_then(Option::as_ref);
    let trial_error = outcome.as_ref().err();
    let form_state = form_after_trial(&values, trial_error);
    Ok(ServerHtml::render(&page_url, || {
        all([
            trial_error.map_or_else(nothing, TrialError::notice),
            change_form::form_card(&form_state, &choices, &plan.changes()),
            changes(&plan, answer, may_change),
            answer.map_or_else(nothing, impact::view),
        ])
    }))
}

/// The card that lists the plan's changes, each with what it did if the plan has been tried.
fn changes(plan: &ChangePlan, answer: Option<&WhatIf>, may_change: bool) -> AnyView {
    if plan.is_empty() {
        let advice = "Add one to see what it does to each queue, and which work starts or stops.";
        return empty_card("No changes yet", text(advice));
    }
    let done = answer.map_or(&[][..], |answer| &answer.changes);
    let (by_file, by_lines) = done.split_at(done.len().saturating_sub(plan.lines.len()));
    let item = |name: String, drop: String, done: &[String]| {
        let label = format!("Remove {name}");
        view! {
            <li class="with-action">
                <p><code>{name}</code> {all(done.iter().cloned().map(note))}</p>
                <button class="button" form=FORM_ID name="drop" value=drop aria-label=label>"Remove"</button>
            </li>
        }
        .into_any()
    };
    let file = plan.file.iter().map(|file| {
        let lines = count(file.lines().count() as u64, "line");
        item(format!("a pasted file of {lines}"), "file".into(), by_file)
    });
    let lines = plan.lines.iter().enumerate().map(|(place, line)| {
        item(line.clone(), place.to_string(), by_lines.get(place..=place).unwrap_or_default())
    });
    // A plan with a file has the same URL as an empty plan, so the router would ignore this link.
    let reset = view! { <a href=links::href("/whatif".into()) rel="external">"Start again"</a> };
    let list = view! { <ol class="entries">{all(file.chain(lines))}</ol> };
    let apply = when(may_change && answer.is_some(), || {
        controls::what_if_button(&plan.changes(), plan.file.is_some())
    });
    card("Changes", all([reset.into_any(), apply]), [list.into_any()])
}
