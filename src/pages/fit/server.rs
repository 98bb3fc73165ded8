//! `/fit`: the answer for work that has not been submitted, from a form or a pasted manifest.

use std::sync::Arc;

use allot_core::{Cluster, explain};
use allot_model::Params;
use allot_model::query::QueryError;
use allot_model::report::{Explanation, Verdict};
use allot_model::sieve::Sieve;
use allot_model::spec::AppSpec;
use allot_server::Snapshot;
use allot_sources::files::body;
use axum::extract::{Request, State};
use axum::response::Response;
use leptos::prelude::*;

use crate::components::chips::active_filters;
use crate::components::empty_states::empty;
use crate::components::explanation::{Asker, as_form, explanation};
use crate::components::form::{Fault, Field, Filled, actions, form, hidden_fields};
use crate::components::layout::*;
use crate::components::server_html::Markup;
use crate::components::text_area::text_area;
use crate::components::work_form::server::{field_choices, read_app_spec};
use crate::components::work_form::{Choices, submit_button, work_fields};
use crate::page_data::{Answer, Failure};
use crate::page_url::Address;
use crate::ssr::form_reader::fault;
use crate::ssr::post::{Attempt, asked, posted};
use crate::ssr::trial::{Setback, trial};
use crate::ssr::{Console, request};

/// With only these given, the form has been filled in by a link and nothing is asked yet.
const OPENING: [&str; 4] = ["cluster", "from", "queue", "partition"];

struct Outcome {
    answer: Explanation,
    /// The work, as the fields of the form.
    form: Params,
    /// Whether the form that submits work can say all that this work does.
    is_plain: bool,
}

/// `POST /fit`.
pub async fn paste(State(console): State<Console>, request: Request) -> Result<Response, Response> {
    let (values, request) = posted(request).await?;
    let values = values.only(&["manifest"]).with("from", "manifest");
    Ok(console.render(request, Some(Attempt { values, faults: Vec::new() })).await)
}

pub async fn page(url: &str) -> Answer<Markup> {
    let address = Address::parse(url);
    let snapshot = request::snapshot(&address)?;
    let choices = field_choices(&snapshot.cluster).map_err(Failure::Refused)?;
    let Attempt { values, .. } = asked(&address);
    let is_asked = values.iter().any(|(name, _)| !OPENING.contains(&name));
    let outcome = if is_asked { Some(ask(snapshot.clone(), &values).await) } else { None };
    let setback = outcome.as_ref().and_then(|outcome| outcome.as_ref().err());
    setback.inspect(|setback| setback.set_status());
    let filled = Filled { values: &values, faults: setback.map_or(&[], Setback::faults) };
    Ok(Markup::of(&address, || {
        let (answer, onward) = match &outcome {
            None => (invitation(), nothing()),
            Some(Err(setback)) => (setback.notice(), nothing()),
            Some(Ok(Outcome { answer, form, is_plain })) => {
                let can_submit = *is_plain && answer.verdict != Verdict::Never;
                let onward = can_submit && request::takes_work(&address.params);
                let answer = explanation(answer, &snapshot.cluster, Asker::NewWork, form);
                (answer, when(onward, || submit_button(form)))
            }
        };
        let work = outcome.as_ref().and_then(|it| Some(&it.as_ref().ok()?.form));
        let question = question(&filled, &choices, &address, work, onward);
        block("with-side", [block("stack", [answer]), question])
    }))
}

async fn ask(snapshot: Arc<Snapshot>, values: &Params) -> Result<Outcome, Setback> {
    if let Some(manifest) = values.get("manifest").map(str::to_owned) {
        return trial(move || from_manifest(&snapshot.cluster, &manifest)).await;
    }
    let mut app = read_app_spec(values, &snapshot.cluster).map_err(Setback::Faulty)?;
    // A suggestion's link carries on the node affinity, for which the form has no field.
    let affinity = Sieve::from_params(&values.only(&["anyOf"])).map_err(|it| fault("", it))?.any_of;
    app.groups.iter_mut().for_each(|group| group.constraints.any_of.clone_from(&affinity));
    let (form, has_queue) = (values.without("cluster"), app.queue.depth() > 0);
    let answer = trial(move || {
        explain::fit(&snapshot.cluster, app).map_err(|error| match error {
            QueryError::BadParameter { parameter, cause } if parameter == "count" => {
                fault("count", cause)
            }
            _ if !has_queue => {
                fault("queue", "name a leaf queue, since no placement rule gives one")
            }
            QueryError::BadParameter { cause, .. } => fault("queue", cause),
            unknown => fault("queue", unknown),
        })
    });
    Ok(Outcome { answer: answer.await?, form, is_plain: affinity.is_empty() })
}

fn from_manifest(cluster: &Cluster, manifest: &str) -> Result<Outcome, Fault> {
    let app = body::manifest(manifest.as_bytes(), cluster).map_err(|it| fault("manifest", it))?;
    let (user, priority, is_plain) = (app.user.clone(), app.priority, is_plain(&app));
    let answer = explain::fit(cluster, app).map_err(|it| fault("manifest", it))?;
    Ok(Outcome { form: as_form(&answer, &user, priority), answer, is_plain })
}

fn is_plain(app: &AppSpec) -> bool {
    let [group] = app.groups.as_slice() else { return false };
    group.constraints.any_of.is_empty() && group.constraints.unmodelled.is_empty()
}

fn invitation() -> AnyView {
    let advice = "Give a queue and what each task needs, or paste a manifest. Allot tries the work \
                  on a copy of the cluster, and says whether it would start, where, or why not.";
    block("card", [empty("Describe some work", text(advice))])
}

/// `work` is what was last answered, which the form takes over from a manifest.
fn question(
    filled: &Filled,
    choices: &Choices,
    address: &Address,
    work: Option<&Params>,
    onward: AnyView,
) -> AnyView {
    let is_pasted = filled.values.get("from").or(filled.values.get("manifest")).is_some();
    let as_fields = work.unwrap_or(&Params::default()).url("/fit");
    let ways = vec![
        control("", as_fields, !is_pasted, text("Form")),
        control("", "/fit?from=manifest".into(), is_pasted, text("Manifest")),
    ];
    let (method, fields) = if is_pasted {
        let hint = "A Pod, Job, Deployment, StatefulSet, ReplicaSet or CronJob, as YAML or JSON.";
        let field = Field::text("manifest", "Manifest", "apiVersion: batch/v1\nkind: Job");
        ("post", text_area(filled, field, hint))
    } else {
        let kept = hidden_fields(&address.params.only(&["cluster", "anyOf"]));
        ("get", all([work_fields(filled, choices), active_filters(address, &["anyOf"]), kept]))
    };
    let action = if is_pasted { "/fit?from=manifest" } else { "/fit" };
    let content = all([block("fields", [fields]), actions("Try it", true, onward)]);
    card("The work", switch("Describe it by", ways), [form(method, action.into(), content)])
}
