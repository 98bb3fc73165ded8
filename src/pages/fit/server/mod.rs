//! Handles and renders `/fit`: the answer for some work, beside the form or manifest that gave it.

mod carried;
pub mod work;

use std::sync::Arc;

use allot_model::access::Identity;
use allot_model::change::WhatIfChange;
use allot_model::owner::SchedulerKind;
use allot_service::{Snapshot, fit_and_what_if};
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Redirect};

use self::work::{FIXED_FIELDS, TriedWork, try_work, with_origin};
use crate::components::explanation::{ExplanationSubject, explanation};
use crate::components::work_form::fields::{
    FieldChoices, app_choices, app_picker, field_choices, work_fields,
};
use crate::components::work_form::server::FIELDS;
use crate::prelude::*;
use crate::ssr::post::{BodyLimit, FormReply, read_form};
use crate::ssr::trial::{TrialError, form_after_trial, run_trial};
use crate::ssr::{pastes, request};

/// If only these parameters are given, a link has prefilled the form and no trial is run yet.
const PREFILL_PARAMS: [&str; 4] = ["cluster", "from", "queue", "partition"];

/// `POST /fit`: keeps a pasted manifest, and redirects to its answer. With `submit`, it redirects
/// to `/submit` instead, if the fields there can describe the manifest.
pub async fn post_manifest(State(console): State<ConsoleState>, request: Request) -> FormReply {
    let (posted, request) = read_form(request, BodyLimit::PASTED_FILE).await?;
    let params = Params::parse(request.uri().query().unwrap_or_default());
    let (cluster, id) = (params.get("cluster"), posted.get("manifest").map(pastes::keep));
    let values = param("from", "manifest").plus(pastes::PARAMETER, or_empty(id));
    let values = params.all("change").fold(values, |values, change| values.plus("change", change));
    let mut page = values.url("/fit");
    if posted.get("submit").is_some()
        && let Ok(snapshot) = console.writers.snapshots().find(cluster)
        && let Ok(tried) = evaluate(snapshot, values, None).await
        && tried.is_submittable
    {
        page = tried.form.only(&FIELDS).url("/submit");
    }
    Ok(Redirect::to(&links::with_cluster(page, cluster.map(Into::into))).into_response())
}

/// The caller, if they are a submitter who could submit to the page's cluster.
pub fn submitter(params: &Params) -> Option<Identity> {
    let who = request::caller().identity;
    who.filter(|who| who.role == Role::Submitter && request::takes_work(params))
}

async fn evaluate(
    snapshot: Arc<Snapshot>,
    values: Params,
    submitter: Option<Identity>,
) -> Result<TriedWork, TrialError> {
    run_trial(move || {
        let invalid = |cause: String| vec![field_error("", cause)];
        let changes = values.all("change").map(str::parse::<WhatIfChange>);
        let changes =
            changes.collect::<Result<_, _>>().map_err(|error| invalid(error.to_string()))?;
        let changed = fit_and_what_if::changed(&snapshot.cluster, changes);
        try_work(&changed.map_err(|error| invalid(error.to_string()))?, &values, submitter.as_ref())
    })
    .await
}

pub async fn page(url: &str) -> PageResult<ServerHtml> {
    let page_url = PageUrl::parse(url);
    let (snapshot, params) = (request::snapshot(&page_url)?, &page_url.params);
    let choices = field_choices(&snapshot.cluster).map_err(PageError::Refused)?;
    let result = match params.iter().any(|(name, _)| !PREFILL_PARAMS.contains(&name)) {
        true => Some(evaluate(snapshot.clone(), params.clone(), submitter(params)).await),
        false => None,
    };
    let tried = result.as_ref().and_then(|result| result.as_ref().ok());
    let error = result.as_ref().and_then(|result| result.as_ref().err());
    let manifest = pastes::named_in(params, "manifest").ok().flatten();
    let values = tried.map_or(params, |tried| &tried.form).with("manifest", or_empty(manifest));
    let form_state = form_after_trial(&values, error);
    let has_error = |field: &str| form_state.errors.iter().any(|error| error.field == field);
    let card = WorkCard {
        form_state: &form_state,
        page_url: &page_url,
        tried,
        is_pasted: params.get("from").is_some() || has_error("manifest"),
        // A name that finds no application is corrected in the picker, and is no origin.
        origin: if has_error("like") { Params::default() } else { params.clone() },
        takes_work: request::takes_work(params),
    };
    Ok(ServerHtml::render(&page_url, || {
        let picker = when(result.is_none() || has_error("like"), || {
            let hint = ("like", "Tries a copy of it, with all its constraints.");
            // YARN does not say what running containers asked for, so they cannot be copied.
            let ids = app_choices(&snapshot.cluster, choices.scheduler != SchedulerKind::Yarn);
            app_picker(&form_state, &page_url, hint, &ids)
        });
        let answer = match (tried, error) {
            (Some(tried), _) => {
                let changes = params.all("change");
                let form = changes.fold(tried.form.clone(), |form, line| form.plus("change", line));
                explanation(&tried.answer, &snapshot.cluster, ExplanationSubject::NewWork, &form)
            }
            (None, Some(error)) => error.notice(),
            (None, None) => empty_prompt(),
        };
        block(
            "with-side",
            [stack([changes_notice(&page_url), picker, answer]), card.draw(&choices)],
        )
    }))
}

fn empty_prompt() -> AnyView {
    let (task, queue) = (nouns().task, nouns().queue);
    let advice = format!(
        "Say what each {task} needs, or paste a manifest. Allot tries the work on a copy of the \
         cluster, and says whether it would start, where, or why not. With no {queue}, only the \
         nodes count."
    );
    empty_card("Describe some work", text(advice))
}

/// Says that the answer is for a cluster that has been changed as on `/whatif`.
fn changes_notice(page_url: &PageUrl) -> AnyView {
    let changes: Vec<_> = page_url.params.all("change").collect();
    when(!changes.is_empty(), || {
        let words = text(format!("Tried after: {}. ", changes.join("; ")));
        callout("info", all([words, link(page_url.with("change", ""), "Try it as things are")]))
    })
}

/// The card with the form or the manifest.
struct WorkCard<'a> {
    form_state: &'a FormState<'a>,
    page_url: &'a PageUrl,
    tried: Option<&'a TriedWork>,
    is_pasted: bool,
    /// Has the parameters that say what the fields change.
    origin: Params,
    takes_work: bool,
}

impl WorkCard<'_> {
    fn draw(&self, choices: &FieldChoices) -> AnyView {
        let pasted = self.page_url.params.only(&[pastes::PARAMETER, "change"]);
        let as_manifest = pasted.with("from", "manifest").url("/fit");
        let as_fields = if self.is_pasted { pasted.url("/fit") } else { self.page_url.url() };
        let ways = vec![
            switch_link(as_fields, !self.is_pasted, "Form"),
            switch_link(as_manifest, self.is_pasted, "Manifest"),
        ];
        let body = if self.is_pasted { self.manifest_form() } else { self.fields_form(choices) };
        let tools = all([switch("Describe it by", ways), help_link("console#fit")]);
        card("The work", tools, [body])
    }

    fn manifest_form(&self) -> AnyView {
        let hint = "YAML or JSON of one or more workloads: Kubernetes' own kinds, Spark, Kubeflow, \
                    Ray or JobSet. Helm's output works.";
        let field = Field::text("manifest", "Manifest", "apiVersion: batch/v1\nkind: Job");
        let submit =
            view! { <button class="button" name="submit" value="true">"Submit work"</button> };
        let content = all([
            block("fields", [text_area(self.form_state, field, hint)]),
            actions("Try it", true, self.submit_or_reason(submit.into_any())),
        ]);
        let action = self.page_url.params.only(&["change"]).with("from", "manifest");
        form("post", action.url("/fit"), content)
    }

    fn fields_form(&self, choices: &FieldChoices) -> AnyView {
        let omitted: &[&str] =
            if self.origin.get("instead").is_some() { &FIXED_FIELDS } else { &[] };
        let kept = with_origin(self.page_url.params.only(&["cluster", "change"]), &self.origin);
        let fields = [
            work_fields(self.form_state, choices, omitted),
            active_filters(self.page_url, &["anyOf"]),
            hidden_fields(&kept),
        ];
        // The button sends the fields as they are now, and not as they were last tried.
        let action = links::with_base_path("/submit");
        let submit = view! { <button class="button" formaction=action>"Submit work"</button> };
        let content = all([
            self.origin_note(),
            block("fields paired", fields),
            actions("Try it", true, self.submit_or_reason(submit.into_any())),
        ]);
        form("get", "/fit".into(), content)
    }

    fn submit_or_reason(&self, button: AnyView) -> AnyView {
        match self.tried.filter(|tried| self.takes_work && tried.answer.verdict != Verdict::Never) {
            Some(tried) if tried.is_submittable => button,
            Some(_) if self.origin.get("instead").is_none() => {
                muted("Submit's form cannot hold all of this work.")
            }
            _ => nothing(),
        }
    }

    /// Says what the fields change, and what else is tried with them.
    fn origin_note(&self) -> AnyView {
        let given = |name: &'static str| self.origin.get(name).map(str::trim);
        let named = |name: &str| styled_link("", links::app(name), middle_ellipsis(name));
        let lead = match (given("instead"), given("like"), given(pastes::PARAMETER)) {
            (Some(name), ..) => all([
                text(format!("In place of the waiting {} of ", nouns().task.many)),
                named(name),
                text(", which keep their turn."),
            ]),
            (_, _, Some(_)) => text("From the pasted manifest."),
            (_, Some(name), _) => all([text("A copy of "), named(name), text(", beside it.")]),
            _ => return nothing(),
        };
        let lead = view! { <p>{lead} " " {link("/fit".into(), "Start again")}</p> }.into_any();
        let Some(tried) = self.tried else { return block("origin", [lead]) };
        let group = |(index, title): &(usize, String)| {
            in_page_link("", self.page_url.with("group", index), false, text(title))
        };
        let groups = when(!tried.groups.is_empty(), || {
            menu("Edit another group".into(), tried.groups.iter().map(group).collect())
        });
        let carried = when(!tried.carried.is_empty(), || {
            let list = tried.carried.iter().map(|(kind, values)| (*kind, text(values)));
            all([note("Also tried, with no field below:"), facts(list.collect::<Vec<_>>())])
        });
        block("origin", [lead, carried, groups])
    }
}
