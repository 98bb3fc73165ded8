//! A pod that the API server refused to create, as a task of the controller that asked for it.
//!
//! Its only traces are a FailedCreate event and a ReplicaSet's ReplicaFailure condition. Neither
//! has the pod's spec, so of its request only what a quota quotes is known.

use allot_model::spec::Constraints;
use allot_model::{Quantity, Resources};

use super::pod::Owner;
use super::quota::requested_resource;
use super::{FieldErrors, Object, Phase, Pod};

/// The reason of such an event, and of such a condition.
const FAILED_CREATE: &str = "FailedCreate";
/// Narrows a list or a watch to such events.
pub(crate) const EVENT_SELECTOR: &str = "reason=FailedCreate";

/// `None` for any other event. Both of the API's forms of event are read.
pub(super) fn from_event(event: Object, errors: &mut FieldErrors) -> Option<Pod> {
    let Object { metadata, reason, message, note, involved_object, regarding, .. } = event;
    let subject = if involved_object.name.is_empty() { regarding } else { involved_object };
    // A CronJob's is about a Job, and not a pod.
    if reason != FAILED_CREATE || subject.name.is_empty() || subject.kind == "CronJob" {
        return None;
    }
    let times = [event.series.last_observed_time, event.last_timestamp, event.event_time];
    let time = times.into_iter().chain([metadata.creation_timestamp]).max().unwrap_or_default();
    let owner = Owner { kind: subject.kind, name: subject.name };
    let pod = refused(errors.namespace(metadata.namespace), owner, message + &note);
    // Some of these times have fractions of a second, which a pod's do not.
    let created = time.split_once('.').map_or(time.clone(), |(whole, _)| format!("{whole}Z"));
    Some(Pod { name: format!("event/{}", metadata.name), created, ..pod })
}

/// `None` unless it lacks pods that it cannot create. It has no time, since it holds until cleared.
pub(super) fn from_replica_set(set: Object, errors: &mut FieldErrors) -> Option<Pod> {
    let failure = set.status.condition("ReplicaFailure");
    let failure = failure
        .filter(|condition| condition.status == "True" && condition.reason == FAILED_CREATE)?;
    let owner = Owner { kind: "ReplicaSet".into(), name: set.metadata.name };
    Some(refused(errors.namespace(set.metadata.namespace), owner, failure.message.clone()))
}

fn refused(namespace: String, owner: Owner, message: String) -> Pod {
    let unmodelled = vec!["a pod that Kubernetes has refused to create".into()];
    Pod {
        namespace,
        name: format!("replicaset/{}", owner.name),
        owner,
        created: String::new(),
        queue: None,
        priority: 0,
        container: "not created".into(),
        request: requested(&message),
        constraints: Constraints { unmodelled, ..Constraints::default() },
        repels: Vec::new(),
        phase: Phase::Refused { message },
    }
}

/// The amounts in `exceeded quota: q, requested: requests.cpu=2,pods=1, used: ...`.
fn requested(message: &str) -> Resources {
    let list = message.split_once(", requested: ").and_then(|(_, rest)| rest.split(", ").next());
    let amounts = list.unwrap_or_default().split(',').filter_map(|term| {
        let (term, quantity) = term.split_once('=')?;
        let resource = requested_resource(term)?;
        let amount = Quantity::amount(quantity, &resource).ok()?;
        Some((resource, amount))
    });
    amounts.collect()
}

/// Of an owner's pods, oldest first, drops each refusal but the one that still stands, if any does.
pub(super) fn keep_latest_failure(pods: &mut Vec<&Pod>) {
    let is_failure = |pod: &Pod| matches!(pod.phase, Phase::Refused { .. });
    if !pods.iter().any(|pod| is_failure(pod)) {
        return;
    }
    let newest = pods.iter().filter(|pod| !is_failure(pod)).map(|pod| &pod.created).max();
    // An event outlives its cause, which a pod that was made later shows to have gone.
    let is_current = |pod: &&Pod| pod.created.is_empty() || Some(&pod.created) >= newest;
    let latest = pods.iter().copied().rfind(|pod| is_failure(pod) && is_current(pod));
    pods.retain(|pod| !is_failure(pod));
    pods.extend(latest);
}
