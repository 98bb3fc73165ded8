//! Changes that would start the waiting work, each linking to the page that tries it.

use allot_model::predicates::NodePredicates;

use super::ExplanationSubject;
use crate::prelude::*;

/// The tasks that `answer` is about, as the parameters of `/fit`.
pub fn fit_params(answer: &Explanation, user: &str, priority: i32) -> Params {
    let Some(request) = &answer.request else { return Params::default() };
    // The node filter of the funnel's last step holds all of the tasks' node predicates.
    let filter = Params::parse(answer.funnel.last().map_or("", |step| &step.nodes));
    let tolerations =
        NodePredicates::from_params(&filter).ok().and_then(|predicates| predicates.tolerations);
    let tolerations: Vec<_> = tolerations.iter().flatten().map(ToString::to_string).collect();
    let partition = match request.partitions.as_slice() {
        [only] if *only != PartitionName::default() => only.as_str(),
        _ => "",
    };
    let form = Params::default()
        .plus("queue", &request.queue)
        .plus("partition", partition)
        .plus("resources", request.resources.spell())
        .plus("count", request.tasks)
        .plus("gang", if request.gang { "true" } else { "" })
        .plus("selector", &request.selector)
        .plus("tolerations", tolerations.join(","))
        .plus("user", user)
        .plus("priority", if priority == 0 { String::new() } else { priority.to_string() });
    filter.all("anyOf").fold(form, |form, term| form.plus("anyOf", term))
}

pub fn suggestions_card(
    suggestions: &[Suggestion],
    subject: ExplanationSubject,
    form: &Params,
) -> AnyView {
    let item = |suggestion: &Suggestion| {
        // The form cannot hold all that a manifest does, so it could not try the same change.
        if let Some(fragment) = &suggestion.manifest {
            let message = suggestion.message.clone();
            return view! { <li><p>{message}</p> <pre class="fragment">{fragment.clone()}</pre></li> }
                .into_any();
        }
        let button = if suggestion.changes.is_empty() {
            let is_new = subject == ExplanationSubject::NewWork;
            let words = if is_new { "Try it" } else { "Try as new work" };
            button_link(with_suggestion(form, suggestion).url("/fit"), words)
        } else {
            let changes = suggestion.changes.iter();
            let plan = changes.fold(Params::default(), |plan, change| plan.plus("change", change));
            button_link(plan.url("/whatif"), "See what it changes")
        };
        view! { <li class="with-action"><p>{suggestion.message.clone()}</p> {button}</li> }
            .into_any()
    };
    when(!suggestions.is_empty(), || {
        let list = view! { <ul class="entries">{all(suggestions.iter().map(item))}</ul> };
        card("What would start it", muted("Each was tried on a copy"), [list.into_any()])
    })
}

fn with_suggestion(form: &Params, suggestion: &Suggestion) -> Params {
    let added = suggestion.tolerations.iter().map(String::as_str);
    let tolerations: Vec<_> = form.get("tolerations").into_iter().chain(added).collect();
    let fields = [
        ("resources", suggestion.resources.as_ref().map(|resources| resources.spell())),
        ("count", suggestion.count.map(|count| count.to_string())),
        ("partition", suggestion.partition.as_ref().map(ToString::to_string)),
        ("selector", suggestion.selector.as_ref().map(ToString::to_string)),
        ("tolerations", Some(tolerations.join(","))),
    ];
    let fields = fields.into_iter().filter_map(|(name, value)| Some((name, value?)));
    fields.fold(form.clone(), |form, (name, value)| form.with(name, value))
}
