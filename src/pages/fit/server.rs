//! Tries the work of `/fit`, from its form or a pasted manifest, and renders the explanation.

use std::sync::Arc;

use allot_core::explain;
use allot_model::predicates::NodePredicates;
use allot_model::spec::{AppSpec, Constraints};
use allot_service::Snapshot;
use allot_sources::loader;
use axum::extract::{Request, State};

use crate::components::explanation::{ExplanationSubject, explanation, fit_params};
use crate::components::work_form::server::{QUEUE_NEEDED, field_choices, read_app_spec};
use crate::components::work_form::{FieldChoices, submit_button, work_fields};
use crate::prelude::*;
use crate::ssr::post::{BodyLimit, FormReply, PostedForm, posted_or_query, read_form};
use crate::ssr::request;
use crate::ssr::trial::{TrialError, form_after_trial, run_trial};

/// If only these parameters are given, a link has prefilled the form and no trial is run yet.
const PREFILL_PARAMS: [&str; 4] = ["cluster", "from", "queue", "partition"];

struct FitResult {
    answer: Explanation,
    /// The work, as the values of the form.
    form: Params,
    /// Whether the form of `/submit` can express all of this work's constraints.
    is_submittable: bool,
}

/// `POST /fit`: renders the page for a pasted manifest, which is too long for a URL.
pub async fn post_manifest(State(console): State<ConsoleState>, request: Request) -> FormReply {
    let (values, request) = read_form(request, BodyLimit::PASTED_FILE).await?;
    let values = values.only(&["manifest"]).with("from", "manifest");
    Ok(console.render(request, Some(PostedForm { values, errors: Vec::new() })).await)
}

pub async fn page(url: &str) -> PageResult<ServerHtml> {
    let page_url = PageUrl::parse(url);
    let snapshot = request::snapshot(&page_url)?;
    let choices = field_choices(&snapshot.cluster).map_err(PageError::Refused)?;
    let PostedForm { values, .. } = posted_or_query(&page_url);
    let is_asked = values.iter().any(|(name, _)| !PREFILL_PARAMS.contains(&name));
    let result = if is_asked { Some(evaluate(snapshot.clone(), &values).await) } else { None };
    let trial_error = result.as_ref().and_then(|result| result.as_ref().err());
    let form_state = form_after_trial(&values, trial_error);
    Ok(ServerHtml::render(&page_url, || {
        let (answer, submit) = match &result {
            None => (empty_prompt(), nothing()),
            Some(Err(trial_error)) => (trial_error.notice(), nothing()),
            Some(Ok(FitResult { answer, form, is_submittable })) => {
                let can_submit = *is_submittable && answer.verdict != Verdict::Never;
                let submit = can_submit && request::takes_work(&page_url.params);
                let answer =
                    explanation(answer, &snapshot.cluster, ExplanationSubject::NewWork, form);
                (answer, when(submit, || submit_button(form)))
            }
        };
        let work = result.as_ref().and_then(|result| Some(&result.as_ref().ok()?.form));
        let work_card = work_card(&form_state, &choices, &page_url, work, submit);
        block("with-side", [stack([answer]), work_card])
    }))
}

async fn evaluate(snapshot: Arc<Snapshot>, values: &Params) -> Result<FitResult, TrialError> {
    if let Some(manifest) = values.get("manifest").map(str::to_owned) {
        return run_trial(move || from_manifest(&snapshot.cluster, &manifest)).await;
    }
    let mut app = read_app_spec(values, &snapshot.cluster).map_err(TrialError::Invalid)?;
    // A suggestion's link passes on the node affinity, for which the form has no field.
    let predicates = NodePredicates::from_params(&values.only(&["anyOf"]));
    let affinity = predicates.map_err(|error| field_error("", error))?.any_of;
    app.groups.iter_mut().for_each(|group| group.constraints.any_of.clone_from(&affinity));
    let (form, has_queue) = (values.without("cluster"), app.queue.depth() > 0);
    let answer = run_trial(move || {
        explain::fit(&snapshot.cluster, app).map_err(|error| match error {
            QueryError::BadParameter { parameter, cause } if parameter == "count" => {
                field_error("count", cause)
            }
            _ if !has_queue => field_error("queue", QUEUE_NEEDED),
            QueryError::BadParameter { cause, .. } => field_error("queue", cause),
            unknown => field_error("queue", unknown),
        })
    });
    Ok(FitResult { answer: answer.await?, form, is_submittable: affinity.is_empty() })
}

fn from_manifest(cluster: &Cluster, manifest: &str) -> Result<FitResult, FieldError> {
    let work = loader::manifest(manifest.as_bytes(), cluster);
    let work = work.map_err(|error| field_error("manifest", error))?;
    let first = work.apps.first().map(|app| (app.user.clone(), app.priority));
    let ((user, priority), is_submittable) =
        (first.unwrap_or_default(), is_submittable(&work.apps));
    let answer = work.fit().map_err(|error| field_error("manifest", error))?;
    Ok(FitResult { form: fit_params(&answer, &user, priority), answer, is_submittable })
}

fn is_submittable(apps: &[AppSpec]) -> bool {
    let [app] = apps else { return false };
    let [group] = app.groups.as_slice() else { return false };
    let Constraints { any_of, required, unmodelled, .. } = &group.constraints;
    let has_rules = group.affinity.as_ref().is_some_and(|own| own.has_rules() || own.one_per_node);
    any_of.is_empty()
        && required.is_empty()
        && unmodelled.is_empty()
        && !has_rules
        && group.hold.is_none()
}

fn empty_prompt() -> AnyView {
    let advice = "Say what each task needs, or paste a manifest. Allot tries the work on a copy of \
                  the cluster, and says whether it would start, where, or why not. With no queue, \
                  only the nodes count.";
    empty_card("Describe some work", text(advice))
}

/// The card with the form or the manifest. `work` is what was last tried, with which the Form tab
/// is prefilled.
fn work_card(
    form_state: &FormState,
    choices: &FieldChoices,
    page_url: &PageUrl,
    work: Option<&Params>,
    submit: AnyView,
) -> AnyView {
    let is_pasted = form_state.values.get("from").or(form_state.values.get("manifest")).is_some();
    let as_fields = work.unwrap_or(&Params::default()).url("/fit");
    let ways = vec![
        switch_link(as_fields, !is_pasted, "Form"),
        switch_link("/fit?from=manifest".into(), is_pasted, "Manifest"),
    ];
    let (method, fields) = if is_pasted {
        let hint = "YAML or JSON of one or more workloads: Kubernetes' own kinds, Spark, Kubeflow, \
                    Ray or JobSet. Helm's output works.";
        let field = Field::text("manifest", "Manifest", "apiVersion: batch/v1\nkind: Job");
        ("post", text_area(form_state, field, hint))
    } else {
        let kept = hidden_fields(&page_url.params.only(&["cluster", "anyOf"]));
        ("get", all([work_fields(form_state, choices), active_filters(page_url, &["anyOf"]), kept]))
    };
    let action = if is_pasted { "/fit?from=manifest" } else { "/fit" };
    let content = all([block("fields", [fields]), actions("Try it", true, submit)]);
    card("The work", switch("Describe it by", ways), [form(method, action.into(), content)])
}
