//! `/whatif`: a plan of changes, the form that adds to it, and what the plan would do.
//!
//! Invariant: a plan without a pasted file is its URL. A file is too long for one, so it stays in
//! the form, and goes along with each further change.

mod change_form;
pub mod impact;
mod queues;

use std::sync::Arc;

use allot_core::{Cluster, explain};
use allot_model::Params;
use allot_model::change::{Change, Proposal};
use allot_model::format::{count, excerpt};
use allot_model::query::{QueryError, Window};
use allot_model::report::WhatIf;
use allot_server::Snapshot;
use allot_sources::files::body;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Redirect, Response};
use leptos::prelude::*;

use crate::components::empty_states::empty;
use crate::components::figures::note;
use crate::components::form::{Fault, Filled};
use crate::components::layout::*;
use crate::components::server_html::Markup;
use crate::components::work_form::server::field_choices;
use crate::links;
use crate::page_data::{Answer, Failure};
use crate::page_url::Address;
use crate::pages::admin::server::controls;
use crate::ssr::form_reader::fault;
use crate::ssr::post::{Attempt, asked, posted};
use crate::ssr::trial::{Setback, trial};
use crate::ssr::{Console, request};

/// The id of the page's one form.
const FORM: &str = "plan";

/// What is to be tried, as it was written.
#[derive(Clone)]
struct Plan {
    file: Option<String>,
    lines: Vec<String>,
}

impl Plan {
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

    fn proposal(&self, cluster: &Cluster) -> Result<Proposal, Fault> {
        let change = |line: &String| {
            let parsed = line.parse::<Change>();
            parsed.map_err(|cause| fault("", format!("`{}`: {cause}", excerpt(line))))
        };
        let changes = self.lines.iter().map(change).collect::<Result<_, _>>()?;
        let file = self.file.as_ref().map(|it| body::proposal("the file", it.as_bytes(), cluster));
        let file = file.transpose().map_err(|cause| fault("file", cause))?;
        Ok(Proposal { changes, ..file.unwrap_or_default() })
    }

    /// Runs `work` on this plan in the pool.
    async fn try_on<T: Send + 'static>(
        &self,
        snapshot: Arc<Snapshot>,
        work: fn(&Cluster, Proposal) -> Result<T, QueryError>,
    ) -> Result<T, Setback> {
        let plan = self.clone();
        trial(move || {
            let cluster = &snapshot.cluster;
            work(cluster, plan.proposal(cluster)?).map_err(|error| match error {
                QueryError::BadParameter { parameter, cause } if parameter == "change" => {
                    fault("", cause)
                }
                QueryError::BadParameter { cause, .. } => fault("file", cause),
                unknown => fault("", unknown),
            })
        })
        .await
    }
}

/// `POST /whatif`: adds a change to the plan, or takes one out.
pub async fn edit(State(console): State<Console>, request: Request) -> Result<Response, Response> {
    let (values, request) = posted(request).await?;
    let address = Address::parse(&request.uri().to_string());
    let cluster = address.params.get("cluster");
    let plan = match console.writer.hub().find(cluster) {
        Ok(snapshot) => edited(&values, snapshot).await,
        // The page says what is wrong with the cluster.
        Err(_) => Ok(Plan::read(&values)),
    };
    let attempt = match plan {
        Ok(plan) if plan.file.is_none() => {
            let page = links::on_cluster(plan.changes().url("/whatif"), cluster.map(Into::into));
            return Ok(Redirect::to(&page).into_response());
        }
        Ok(plan) => {
            let values = plan.changes().plus("file", plan.file.unwrap_or_default());
            Attempt { values, faults: Vec::new() }
        }
        Err(faults) => Attempt { values, faults },
    };
    Ok(console.render(request, Some(attempt)).await)
}

async fn edited(values: &Params, snapshot: Arc<Snapshot>) -> Result<Plan, Vec<Fault>> {
    let mut plan = Plan::read(values);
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
        Err(Setback::Faulty(faults)) => Err(faults),
        Ok(_) | Err(Setback::Busy) => Ok(plan),
    }
}

pub async fn page(url: &str) -> Answer<Markup> {
    let address = Address::parse(url);
    let snapshot = request::snapshot(&address)?;
    let choices = field_choices(&snapshot.cluster).map_err(Failure::Refused)?;
    let Attempt { values, faults } = asked(&address);
    let (plan, may_change) = (Plan::read(&values), controls::may_change(&address.params));
    let outcome = match (faults.is_empty(), plan.is_empty()) {
        (false, _) => Err(Setback::Faulty(faults)),
        (true, true) => Ok(None),
        // All rows, so that the totals are of all.
        (true, false) => {
            plan.try_on(snapshot, |it, all| explain::what_if(it, all, Window::ALL)).await.map(Some)
        }
    };
    let (answer, setback) =
        (outcome.as_ref().ok().and_then(Option::as_ref), outcome.as_ref().err());
    setback.inspect(|setback| setback.set_status());
    let filled = Filled { values: &values, faults: setback.map_or(&[], Setback::faults) };
    Ok(Markup::of(&address, || {
        all([
            setback.map_or_else(nothing, Setback::notice),
            change_form::card_of(&filled, &choices, &plan.changes()),
            changes(&plan, answer, may_change),
            answer.map_or_else(nothing, impact::view),
        ])
    }))
}

/// The plan, with what each part of it did if it has been tried.
fn changes(plan: &Plan, answer: Option<&WhatIf>, may_change: bool) -> AnyView {
    if plan.is_empty() {
        let advice = "Add one to see what it does to each queue, and which work starts or stops.";
        return block("card", [empty("No changes yet", text(advice))]);
    }
    let done = answer.map_or(&[][..], |answer| &answer.changes);
    let (by_file, by_lines) = done.split_at(done.len().saturating_sub(plan.lines.len()));
    let item = |name: String, drop: String, done: &[String]| {
        let label = format!("Remove {name}");
        view! {
            <li class="with-action">
                <p><code>{name}</code> {all(done.iter().cloned().map(note))}</p>
                <button class="button" form=FORM name="drop" value=drop aria-label=label>"Remove"</button>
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
    // With a file, the address is the same as that of no plan, and the router would stay put.
    let afresh = view! { <a href=links::here("/whatif".into()) rel="external">"Start again"</a> };
    let list = view! { <ol class="entries">{all(file.chain(lines))}</ol> };
    let apply = when(may_change && answer.is_some(), || {
        controls::what_if_button(&plan.changes(), plan.file.is_some())
    });
    card("Changes", all([afresh.into_any(), apply]), [list.into_any()])
}
