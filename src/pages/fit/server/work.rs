//! The work that the parameters of `/fit` describe, and its trial.
//!
//! Work starts from nothing, a copy of an application (`like`), the waiting tasks of one
//! (`instead`), or a pasted manifest (`paste`). The form's fields then change it. A field that is
//! not given keeps its value, unless `clear` names it or is `all`.

use std::cmp::Reverse;

use allot_core::explain::{self, WaitingRequest};
use allot_model::access::Identity;
use allot_model::predicates::NodePredicates;
use allot_model::spec::AppSpec;
use allot_service::authorize_submission;
use allot_sources::loader;

use super::carried;
use crate::components::work_form::server::{
    FIELDS, QUEUE_NEEDED, are_alike, blank_app, edit, form_values, like_groups,
};
use crate::prelude::*;
use crate::ssr::pastes;

/// The parameters that say what the fields change.
pub const ORIGIN_PARAMS: [&str; 5] = ["like", "instead", pastes::PARAMETER, "group", "anyOf"];
/// The fields that an application which has been submitted cannot change.
pub const FIXED_FIELDS: [&str; 4] = ["queue", "priority", "user", "gang"];
/// The most kinds of group that are told apart, for the choice of the one that the form describes.
const MAX_GROUP_KINDS: usize = 20;

pub struct TriedWork {
    pub answer: Explanation,
    /// The parameters that try the same work again, with a value for each field.
    pub form: Params,
    /// The constraints for which the form has no field.
    pub carried: Vec<(&'static str, String)>,
    /// The index and title of each kind of group, while no field has been changed.
    pub groups: Vec<(usize, String)>,
    /// Whether the fields alone describe all of it as new work, as those of `/submit` must.
    pub is_submittable: bool,
}

/// Tries the work that `values` describe. That of a `submitter` is checked as their submission is.
pub fn try_work(
    cluster: &Cluster,
    values: &Params,
    submitter: Option<&Identity>,
) -> Result<TriedWork, Vec<FieldError>> {
    if let Some(name) = values.get("instead") {
        return try_instead(cluster, name, values);
    }
    let manifest = pastes::named_in(values, "manifest").map_err(|error| vec![error])?;
    let invalid = |cause: String| vec![field_error("manifest", cause)];
    let Some(manifest) = manifest else {
        let app = match values.get("like").map(str::trim) {
            Some(name) => explain::copy_of(cluster, name).map_err(|error| of("like", error))?,
            None => blank_app(),
        };
        return try_new(cluster, app, values, submitter);
    };
    let work = loader::manifest(manifest.as_bytes(), cluster);
    let mut work = work.map_err(|error| invalid(error.to_string()))?;
    if work.apps.len() == 1 {
        return try_new(&work.cluster, work.apps.remove(0), values, submitter);
    }
    if values.get("from").is_none() {
        let workloads = format::count(work.apps.len() as u64, "workload");
        return Err(invalid(format!("this has {workloads}, and the form holds one. Edit it here")));
    }
    if let Some(who) = submitter {
        work.apps.iter_mut().for_each(|app| app.user.clone_from(&who.user));
    }
    let denial = work.apps.iter().find_map(|app| denial(&work.cluster, app, submitter));
    let mut answer = work.fit().map_err(|error| invalid(error.to_string()))?;
    drop_request_changes(&mut answer);
    Ok(TriedWork {
        answer: denial.unwrap_or(answer),
        form: values.only(&["from", pastes::PARAMETER]),
        carried: Vec::new(),
        groups: Vec::new(),
        is_submittable: false,
    })
}

/// `error` as that of `field`.
fn of(field: &str, error: QueryError) -> Vec<FieldError> {
    vec![match error {
        QueryError::BadParameter { cause, .. } => field_error(field, cause),
        unknown => field_error(field, unknown),
    }]
}

fn try_instead(
    cluster: &Cluster,
    name: &str,
    values: &Params,
) -> Result<TriedWork, Vec<FieldError>> {
    let request = WaitingRequest::of(cluster, name).map_err(|error| of("", error))?;
    let mut app = request.spec().clone();
    let chosen = Vec::from_iter(0..app.groups.len());
    let was = form_values(&app, &chosen, cluster);
    let fields = FIXED_FIELDS.iter().fold(filled_in(values, &was), |fields, name| {
        fields.with(name, was.get(name).unwrap_or_default())
    });
    edit(&mut app, &chosen, &fields, cluster)?;
    let answer = request.fit(&app.groups).map_err(|error| of("count", error))?;
    Ok(TriedWork {
        answer,
        form: with_origin(fields, values),
        carried: carried::constraints(&app, &chosen),
        groups: Vec::new(),
        is_submittable: false,
    })
}

fn try_new(
    cluster: &Cluster,
    mut app: AppSpec,
    values: &Params,
    submitter: Option<&Identity>,
) -> Result<TriedWork, Vec<FieldError>> {
    let kinds = group_kinds(&app);
    let asked = values.read::<usize>("group").map_err(|error| of("", error))?;
    if asked.is_some_and(|index| index >= app.groups.len()) {
        return Err(vec![field_error("", "the work no longer has that group")]);
    }
    let largest = kinds.iter().min_by_key(|&&(_, tasks)| Reverse(tasks)).map(|&(index, _)| index);
    let chosen = like_groups(&app, asked.or(largest).unwrap_or(0));
    let was = form_values(&app, &chosen, cluster);
    let fields = filled_in(values, &was);
    let is_edited =
        ["clear", "tolerate"].iter().chain(&FIELDS).any(|name| values.get(name).is_some());
    let title =
        |&(index, tasks): &(usize, u64)| (index, carried::group_title(&app.groups[index], tasks));
    let groups: Vec<_> =
        kinds.iter().filter(|_| kinds.len() > 1 && !is_edited).map(title).collect();
    // A submitter may submit only as themselves, whatever the field says.
    let fields = submitter.map(|who| fields.with("user", &who.user)).unwrap_or(fields);
    edit(&mut app, &chosen, &fields, cluster)?;
    if values.get("anyOf").is_some() {
        let predicates = NodePredicates::from_params(&values.only(&["anyOf"]));
        let terms = predicates.map_err(|error| of("", error))?.any_of;
        app.groups.iter_mut().for_each(|group| group.constraints.any_of.clone_from(&terms));
    }
    let carried = carried::constraints(&app, &chosen);
    let names: Vec<_> = chosen.iter().map(|&index| app.groups[index].name.clone()).collect();
    app.groups.retain(|group| group.pending > 0);
    let (denial, has_queue) = (denial(cluster, &app, submitter), app.queue.depth() > 0);
    let is_pasted = values.get("from").is_some();
    let mut answer = explain::fit(cluster, app).map_err(|error| match error {
        _ if is_pasted => of("manifest", error),
        QueryError::BadParameter { ref parameter, .. } if parameter == "count" => {
            of("count", error)
        }
        _ if !has_queue => vec![field_error("queue", QUEUE_NEEDED)],
        _ => of("queue", error),
    })?;
    if answer.request.as_ref().is_some_and(|request| !names.contains(&request.group)) {
        drop_request_changes(&mut answer);
    }
    Ok(TriedWork {
        answer: denial.unwrap_or(answer),
        form: with_origin(fields, values),
        is_submittable: carried.is_empty(),
        carried,
        groups,
    })
}

/// The first group of each kind that the form tells apart, with the tasks of all of that kind.
fn group_kinds(app: &AppSpec) -> Vec<(usize, u64)> {
    let mut kinds: Vec<(usize, u64)> = Vec::new();
    for (index, group) in app.groups.iter().enumerate() {
        match kinds.iter().position(|&(first, _)| are_alike(&app.groups[first], group)) {
            Some(kind) => kinds[kind].1 += u64::from(group.pending),
            None if kinds.len() < MAX_GROUP_KINDS => kinds.push((index, group.pending.into())),
            None => {}
        }
    }
    kinds
}

/// The value of each field: that in `values`, or else that in `was`. Each `tolerate` is added to
/// the tolerations.
fn filled_in(values: &Params, was: &Params) -> Params {
    let is_cleared = |name: &str| values.all("clear").any(|given| given == name || given == "all");
    let fields = FIELDS.iter().fold(Params::default(), |fields, &name| {
        let kept = was.get(name).filter(|_| name == "count" || !is_cleared(name));
        fields.plus(name, values.get(name).or(kept).unwrap_or_default())
    });
    let tolerations: Vec<_> = fields.all("tolerations").chain(values.all("tolerate")).collect();
    fields.with("tolerations", tolerations.join(", "))
}

/// `fields`, which are complete, with the parameters of `values` that say what they change.
pub fn with_origin(fields: Params, values: &Params) -> Params {
    let origin = values.only(&ORIGIN_PARAMS);
    let has_values = origin.iter().any(|(name, _)| name != "anyOf");
    let fields = origin.iter().fold(fields, |fields, (name, value)| fields.plus(name, value));
    fields.plus("clear", if has_values { "all" } else { "" })
}

/// The answer for work that the ACL of its queue keeps `submitter` from submitting.
fn denial(cluster: &Cluster, app: &AppSpec, submitter: Option<&Identity>) -> Option<Explanation> {
    // Work with no queue is tried on the nodes alone.
    let who = submitter.filter(|_| cluster.queue_of(app).depth() > 0)?;
    let refusal = authorize_submission(cluster, who, app.clone()).err()?;
    let summary = sentence(&format!("It would be refused: {refusal}"));
    Some(Explanation { verdict: Verdict::Never, summary, ..Explanation::default() })
}

/// Leaves the suggestions no link to the form, which does not describe the tasks that they change.
fn drop_request_changes(answer: &mut Explanation) {
    for suggestion in &mut answer.suggestions {
        (suggestion.resources, suggestion.count) = (None, None);
        (suggestion.partition, suggestion.selector) = (None, None);
        suggestion.tolerations.clear();
    }
}
