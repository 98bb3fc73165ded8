//! Words why a task cannot be created.

use allot_model::admission::{
    AdmissionRequest, AdmissionRules, BoundKind, BrokenBound, Measure, Subject, unit_of,
};
use allot_model::format::exact_amount;

use crate::explain::holders;
use crate::prelude::*;
use crate::quota::QueueTerm;

/// `None` for a max that no term stands for, which is worded as any other max is.
pub(in crate::explain) fn reason(
    cluster: &Cluster,
    app: &App,
    group: GroupId,
    refusal: Refusal,
) -> Option<Reason> {
    let ordinary = AdmissionRequest::default();
    let request = app.group(group).shape.admission.as_deref().unwrap_or(&ordinary);
    let rules = cluster.admission(app.meta.queue);
    let reason = match cluster.term_of(refusal.cause) {
        Some(term) => {
            let created =
                app.groups.iter().zip(0..).map(|(_, id)| cluster.created(app, GroupId(id)));
            let message = exceeded(cluster, term, request, refusal, created.map(u64::from).sum());
            let reason = Reason {
                resource: Some(unit_of(&term.term.name)).filter(|unit| {
                    term.term.measure.resource().is_some() || unit.as_str() == "storage"
                }),
                holders: holders::of_term(cluster, term),
                ..Reason::new(refusal.cause.code(), message)
            };
            reason.against(refusal.hard, refusal.used, refusal.needed)
        }
        None if matches!(refusal.cause, BlockReason::Inadmissible { .. }) => {
            inadmissible(rules, request, app.meta.path.name(), refusal.cause.code())?
        }
        None => return None,
    };
    Some(Reason { queue: Some(app.meta.path.clone()), ..reason })
}

/// `created` is how many of the application's own new tasks `refusal` counts as used.
fn exceeded(
    cluster: &Cluster,
    term: QueueTerm<'_>,
    request: &AdmissionRequest,
    Refusal { hard, used, needed, .. }: Refusal,
    created: u64,
) -> String {
    let (name, unit) = (excerpt(&term.term.name), unit_of(&term.term.name));
    let shown = Precision::exceeding(&unit, [used, needed, hard]);
    let [most, taken, needs] = [hard, used, needed].map(|number| shown.amount(number));
    let mut quota = format!("The {}", term.quota_phrase(cluster));
    if let Some(scope) = term.quota.scope_text() {
        quota += &format!(" (for {})", excerpt(&scope));
    }
    let state = match created {
        _ if needed > hard => format!("allows {most} of {name} in all"),
        0 => format!("has {taken} of its {most} {name} taken"),
        _ => format!(
            "has {taken} of its {most} {name} taken once it has admitted {}",
            count(created, "new pod")
        ),
    };
    let another = if created > 0 { "another" } else { "a" };
    let refused = match &term.term.measure {
        Measure::Tasks | Measure::AllTasks => format!("{another} pod"),
        Measure::Request(_) => format!("{another} pod that needs {needs}"),
        Measure::Limit(_) if request.is_assumed => {
            format!("{another} pod whose limit is {needs} (taking limits to equal requests)")
        }
        Measure::Limit(_) => format!("{another} pod whose limit is {needs}"),
        Measure::Objects(key) => {
            let objects = request.objects.iter().filter(|object| {
                object.amounts.contains_key(key) && term.quota.covers_object(object)
            });
            let titles: Vec<_> = objects.take(3).map(|object| excerpt(&object.title)).collect();
            let verb = if titles.len() == 1 { "needs" } else { "need" };
            // The titles are those of the first task's objects, which may have been created.
            let more = if created > 0 { "more like " } else { "" };
            format!("{more}{}, which {verb} {needs}", titles.join(" and "))
        }
    };
    let owner = &cluster.tree.owner;
    let creator = if owner.semantics.is_native { "the API server" } else { owner.name.title() };
    format!("{quota} {state}, so {creator} refuses to create {refused}")
}

fn inadmissible(
    rules: &AdmissionRules,
    request: &AdmissionRequest,
    namespace: &str,
    code: ReasonCode,
) -> Option<Reason> {
    if let Some((container, resource)) = request.over_own_limit() {
        let (asks, limit) = (container.requests.get(resource), container.limits.get(resource));
        let default =
            rules.default_limit(resource).filter(|bound| bound.default_limit == Some(limit));
        let source = default.map_or_else(String::new, |bound| {
            format!(", which is the default of the LimitRange {}", excerpt(&bound.name))
        });
        let message = format!(
            "The container {} requests {}, more than its limit of {}{source}",
            excerpt(&container.name),
            size(resource, asks),
            exact_amount(resource, limit)
        );
        let reason = Reason { resource: Some(resource.clone()), ..Reason::new(code, message) };
        return Some(above(reason, limit, asks));
    }
    if let Some(broken) = rules.broken_bound(request) {
        return Some(out_of_bounds(broken, namespace));
    }
    let (quota, term, unstated) = rules.demanded(request)?;
    let what = if matches!(term.measure, Measure::Limit(_)) { "limit" } else { "request" };
    let resource = term.measure.resource()?;
    let message = format!(
        "The quota {} of namespace {namespace} counts {}, so every container must state a {} {what}, \
         and the container {} does not",
        excerpt(&quota.name),
        term.name,
        resource_noun(&resource),
        excerpt(&unstated.container)
    );
    Some(Reason { resource: Some(resource), ..Reason::new(code, message) })
}

fn out_of_bounds(broken: BrokenBound<'_>, namespace: &str) -> Reason {
    let BrokenBound { bound, kind, by, request, limit } = broken;
    let (resource, subject) = (&bound.resource, bound.subject.noun());
    let (noun, shown) = (resource_noun(resource), |number| exact_amount(resource, number));
    let who = match bound.subject {
        _ if by.is_empty() => "this one".into(),
        Subject::VolumeClaim => excerpt(by),
        _ => format!("the {subject} {}", excerpt(by)),
    };
    let (min, max) = (bound.min.unwrap_or(0), bound.max.unwrap_or(0));
    let rule = match kind {
        BoundKind::Min => format!("at least {}", size(resource, min)),
        BoundKind::Max => format!("at most {}", size(resource, max)),
        BoundKind::Ratio => {
            let ratio = exact_amount(&ResourceName::cpu(), bound.max_ratio.unwrap_or(0));
            format!("a {noun} limit of at most {ratio} times its request")
        }
    };
    let fault = match (kind, request, limit) {
        (BoundKind::Min, None, _) | (BoundKind::Ratio, None | Some(0), _) => {
            format!("states no {noun} request")
        }
        (BoundKind::Max, _, None) | (BoundKind::Ratio, _, None | Some(0)) => {
            format!("states no {noun} limit")
        }
        (BoundKind::Ratio, Some(request), Some(limit)) => {
            format!("has a limit of {} and requests {}", shown(limit), shown(request))
        }
        (BoundKind::Max, request, Some(limit)) if request.is_none_or(|request| request <= max) => {
            format!("has a limit of {}", shown(limit))
        }
        _ => format!("asks for {}", shown(request.unwrap_or(0))),
    };
    let verb = if kind == BoundKind::Min { "requires of" } else { "allows" };
    let message = format!(
        "The LimitRange {} of namespace {namespace} {verb} a {subject} {rule}, and {who} {fault}",
        excerpt(&bound.name)
    );
    let reason =
        Reason { resource: Some(resource.clone()), ..Reason::new(ReasonCode::LimitRange, message) };
    match (kind, limit.max(request)) {
        (BoundKind::Max, Some(needed)) if needed > max => above(reason, max, needed),
        _ => reason,
    }
}

/// What admission had to assume about new work, a sentence each.
pub(in crate::explain) fn assumptions(cluster: &Cluster, app: &App) -> Vec<String> {
    let requests = || app.waiting().filter_map(|(_, group)| group.shape.admission.as_deref());
    let uncounted = cluster.terms(app.meta.queue).filter(|QueueTerm { quota, term, .. }| {
        let is_charged = |request| quota.charge(term, |_| 0, request).of(1) > 0;
        matches!((&term.measure, term.used), (Measure::Objects(_), None))
            && requests().any(is_charged)
    });
    let uncounted = uncounted.map(|each| {
        let (quota, term) = (each.quota_phrase(cluster), excerpt(&each.term.name));
        format!("The status of the {quota} has no count of {term}, so it was taken for unused.")
    });
    assumed_limits(cluster, app).into_iter().chain(uncounted).collect()
}

/// Says how work that gave only its requests was read, if admission looks at more than those.
fn assumed_limits(cluster: &Cluster, app: &App) -> Option<String> {
    let rules = cluster.admission(app.meta.queue);
    let mut requests = app.groups.iter().filter_map(|group| group.shape.admission.as_ref());
    let counts_limits = rules.terms().any(|(_, term)| matches!(term.measure, Measure::Limit(_)));
    let defaults = match rules.bounds.is_empty() {
        true => "",
        false => ", and with the LimitRange's defaults for the resources that it leaves out",
    };
    let matters = counts_limits || !rules.bounds.is_empty();
    (matters && requests.any(|request| request.is_assumed)).then(|| {
        format!("Each pod was tried as one container whose limits equal its requests{defaults}.")
    })
}

/// An amount that always names its resource: `8 CPU`, `32 GiB memory`.
fn size(resource: &ResourceName, number: Amount) -> String {
    format!("{} {}", exact_amount(resource, number), resource_noun(resource))
}

/// `reason` with the numbers of a bound on one task's size, against which nothing is used.
fn above(reason: Reason, limit: Amount, needed: Amount) -> Reason {
    Reason { used: None, left: None, ..reason.against(limit, 0, needed) }
}
