//! Handles and renders `/whatif`: a plan of changes, the form that adds to it, and the plan's
//! impact.
//!
//! Invariant: a plan is held wholly in the URL, where a pasted file is named by its id.

mod change_form;
pub mod impact;
mod list;
mod queues;
mod subject;
mod work_lists;

use std::sync::Arc;

use allot_core::explain;
use allot_model::access::Identity;
use allot_model::change::{WhatIfChange, WhatIfInput};
use allot_model::format::{count, excerpt};
use allot_service::Snapshot;
use allot_sources::loader;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Redirect};

use self::subject::Subject;
use crate::components::work_form::fields::{app_choices, app_picker, field_choices, queue_text};
use crate::pages::admin::server::controls;
use crate::pages::fit::server::submitter;
use crate::prelude::*;
use crate::ssr::post::{BodyLimit, FormReply, PostedForm, posted_or_query, read_form};
use crate::ssr::trial::{TrialError, form_after_trial, run_trial};
use crate::ssr::{pastes, request};

/// The changes to try, as the user wrote them.
#[derive(Clone)]
struct ChangePlan {
    file: Option<String>,
    lines: Vec<String>,
    /// The parameters that name the work which it is about.
    subject: Params,
}

impl ChangePlan {
    fn read(values: &Params) -> Self {
        Self {
            file: values.get("file").filter(|file| !file.trim().is_empty()).map(Into::into),
            lines: values.all("change").map(Into::into).collect(),
            subject: values.only(&subject::PARAMETERS),
        }
    }

    fn is_empty(&self) -> bool {
        self.file.is_none() && self.lines.is_empty()
    }

    fn with_changes(&self, params: Params) -> Params {
        self.lines.iter().fold(params, |params, line| params.plus("change", line))
    }

    /// The parameters of this plan's page. The server keeps the file from now on.
    fn params(&self) -> Params {
        let file = or_empty(self.file.as_deref().map(pastes::keep));
        self.with_changes(self.subject.clone()).plus(pastes::PARAMETER, file)
    }

    fn proposal(&self, cluster: &Cluster) -> Result<WhatIfInput, Vec<FieldError>> {
        let change = |line: &String| {
            let parsed = line.parse::<WhatIfChange>();
            parsed.map_err(|cause| vec![field_error("", format!("`{}`: {cause}", excerpt(line)))])
        };
        let changes = self.lines.iter().map(change).collect::<Result<_, _>>()?;
        let file =
            self.file.as_ref().map(|file| loader::proposal("the file", file.as_bytes(), cluster));
        let file = file.transpose().map_err(|cause| vec![field_error("file", cause)])?;
        Ok(WhatIfInput { changes, ..file.unwrap_or_default() })
    }

    fn applied_to(&self, cluster: &Cluster) -> Result<Cluster, Vec<FieldError>> {
        let mut changed = cluster.clone();
        changed.apply(self.proposal(cluster)?).map_err(as_field_errors)?;
        Ok(changed)
    }

    /// The plan's impact unless it is empty, and what becomes of its subject if it has one.
    fn try_on(
        &self,
        cluster: &Cluster,
        submitter: Option<&Identity>,
    ) -> Result<(Option<WhatIf>, Option<Subject>), Vec<FieldError>> {
        let (mut answer, mut changed) = (None, None);
        if !self.is_empty() {
            let whole = explain::what_if(cluster, self.proposal(cluster)?, Paging::ALL);
            answer = Some(whole.map_err(as_field_errors)?);
            if self.subject.iter().next().is_some() {
                changed = Some(self.applied_to(cluster)?);
            }
        }
        Ok((answer, Subject::read(&self.subject, cluster, changed.as_ref(), submitter)?))
    }
}

fn as_field_errors(error: QueryError) -> Vec<FieldError> {
    vec![match error {
        QueryError::BadParameter { parameter, cause } if parameter == "change" => {
            field_error("", cause)
        }
        QueryError::BadParameter { cause, .. } => field_error("file", cause),
        unknown => field_error("", unknown),
    }]
}

/// `POST /whatif`: adds a change to the plan, and redirects to the new plan.
pub async fn edit(State(console): State<ConsoleState>, request: Request) -> FormReply {
    let (values, request) = read_form(request, BodyLimit::PASTED_FILE).await?;
    let page_url = PageUrl::parse(&request.uri().to_string());
    let cluster = page_url.params.get("cluster");
    let plan = match console.writers.snapshots().find(cluster) {
        Ok(snapshot) => edited(&values, snapshot).await,
        // Rendering the page will report that the cluster is unknown or unread.
        Err(_) => Ok(ChangePlan::read(&values)),
    };
    Ok(match plan {
        Ok(plan) => {
            let page = links::with_cluster(plan.params().url("/whatif"), cluster.map(Into::into));
            Redirect::to(&page).into_response()
        }
        Err(errors) => console.render(request, Some(PostedForm { values, errors })).await,
    })
}

async fn edited(values: &Params, snapshot: Arc<Snapshot>) -> Result<ChangePlan, Vec<FieldError>> {
    let mut plan = ChangePlan::read(values);
    if change_form::is_blank(values) && !plan.is_empty() {
        return Ok(plan);
    }
    plan.lines.push(change_form::read(values, &snapshot.cluster)?.to_string());
    // A change that the cluster refuses goes back to its fields, where it can be corrected.
    let tried = plan.clone();
    match run_trial(move || tried.applied_to(&snapshot.cluster).map(drop)).await {
        Err(TrialError::Invalid(errors)) => Err(errors),
        Ok(()) | Err(TrialError::Busy) => Ok(plan),
    }
}

pub async fn page(url: &str) -> PageResult<ServerHtml> {
    let page_url = PageUrl::parse(url);
    let snapshot = request::snapshot(&page_url)?;
    let choices = field_choices(&snapshot.cluster).map_err(PageError::Refused)?;
    let PostedForm { mut values, mut errors } = posted_or_query(&page_url);
    match pastes::named_in(&values, "file") {
        Ok(Some(file)) => values = values.with("file", file),
        Ok(None) => {}
        Err(gone) => errors.push(gone),
    }
    let (plan, may_change) = (ChangePlan::read(&values), controls::may_change(&page_url.params));
    let is_blank = plan.is_empty() && plan.subject.iter().next().is_none();
    let outcome = match (errors.is_empty(), is_blank) {
        (false, _) => Err(TrialError::Invalid(errors)),
        (true, true) => Ok((None, None)),
        (true, false) => {
            let (plan, snapshot, who) =
                (plan.clone(), snapshot.clone(), submitter(&page_url.params));
            run_trial(move || plan.try_on(&snapshot.cluster, who.as_ref())).await
        }
    };
    let (answer, subject) = match &outcome {
        Ok((answer, subject)) => (answer.as_ref(), subject.as_ref()),
        Err(_) => (None, None),
    };
    if let (Some(app), None) =
        (subject.and_then(|subject| subject.app.as_ref()), values.get("queue"))
    {
        values = values.with("queue", queue_text(&app.queue, &snapshot.cluster));
    }
    let form_state = form_after_trial(&values, outcome.as_ref().err());
    let is_unknown_app = form_state.errors.iter().any(|error| error.field == "app");
    let kept =
        plan.with_changes(if is_unknown_app { Params::default() } else { plan.subject.clone() });
    Ok(ServerHtml::render(&page_url, || {
        let picker = when(is_blank || is_unknown_app, || {
            let hint =
                ("app", "Shows what each change does to it, and offers changes that bear on it.");
            app_picker(&form_state, &page_url, hint, &app_choices(&snapshot.cluster, true))
        });
        let lead = [
            outcome.as_ref().err().map_or_else(nothing, TrialError::notice),
            subject.map_or_else(nothing, |subject| subject.card(answer, &plan.params())),
        ];
        let form = change_form::form_card(&form_state, &choices, &kept);
        let changes = changes(&plan, answer, &page_url, may_change);
        let Some(answer) = answer else {
            return all(lead.into_iter().chain([form, changes, picker]));
        };
        let outcome = [impact::summary(answer), impact::details(answer, Some(&page_url))];
        block("with-side", [stack(lead.into_iter().chain(outcome)), stack([changes, form])])
    }))
}

/// The card that lists the plan's changes, each with what it did if the plan has been tried.
fn changes(
    plan: &ChangePlan,
    answer: Option<&WhatIf>,
    page_url: &PageUrl,
    may_change: bool,
) -> AnyView {
    if plan.is_empty() {
        return nothing();
    }
    let done = answer.map_or(&[][..], |answer| &answer.changes);
    let (by_file, by_lines) = done.split_at(done.len().saturating_sub(plan.lines.len()));
    // Each button has a form of its own, so that Enter in a field of the other form presses none.
    let item = |name: String, rest: Params, done: &[String]| {
        let label = format!("Remove {name}");
        let button = view! { <button class="button" aria-label=label>"Remove"</button> }.into_any();
        let remove = form("get", "/whatif".into(), all([hidden_fields(&rest), button]));
        let words = view! { <p><code>{name}</code> {all(done.iter().cloned().map(note))}</p> };
        view! { <li class="with-action">{words} {remove}</li> }.into_any()
    };
    let whole = plan.params().plus("cluster", page_url.params.get("cluster").unwrap_or_default());
    let file = plan.file.iter().map(|file| {
        let name = format!("a pasted file of {}", count(file.lines().count() as u64, "line"));
        item(name, whole.without(pastes::PARAMETER), by_file)
    });
    let lines = plan.lines.iter().enumerate().map(|(place, line)| {
        let others = plan.lines.iter().enumerate().filter(|&(other, _)| other != place);
        let rest =
            others.fold(whole.without("change"), |rest, (_, line)| rest.plus("change", line));
        item(line.clone(), rest, by_lines.get(place..=place).unwrap_or_default())
    });
    let reset = link("/whatif".into(), "Start again");
    let list = view! { <ol class="entries">{all(file.chain(lines))}</ol> };
    let apply = when(may_change && answer.is_some(), || {
        controls::what_if_button(&plan.with_changes(Params::default()), plan.file.is_some())
    });
    card("Changes", all([reset, apply]), [list.into_any()])
}
