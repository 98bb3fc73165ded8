//! Turns a pod that the API server refused to create into a pending task of its controller.
//!
//! The only traces of such a pod are a FailedCreate event and a ReplicaSet's ReplicaFailure
//! condition. Neither has the pod's spec, so its request is known only as far as a quota's message
//! quotes it.

use allot_model::spec::Constraints;
use allot_model::{Quantity, Resources};

use super::{FieldErrors, Object, Pod, PodOwner, PodPhase, requested_resource};

/// The `reason` of both the event and the condition.
const FAILED_CREATE: &str = "FailedCreate";
/// The field selector for FailedCreate events.
pub(crate) const EVENT_SELECTOR: &str = "reason=FailedCreate";

/// `None` unless the event reports a refused pod. Core and `events.k8s.io` events are both read.
pub(super) fn from_event(event: Object, errors: &mut FieldErrors) -> Option<Pod> {
    let Object { metadata, reason, message, note, involved_object, regarding, .. } = event;
    let subject = if involved_object.name.is_empty() { regarding } else { involved_object };
    // A CronJob's FailedCreate is about a Job, not a pod.
    if reason != FAILED_CREATE || subject.name.is_empty() || subject.kind == "CronJob" {
        return None;
    }
    let times = [event.series.last_observed_time, event.last_timestamp, event.event_time];
    let time = times.into_iter().chain([metadata.creation_timestamp]).max().unwrap_or_default();
    let owner = PodOwner { kind: subject.kind, name: subject.name };
    let pod = refused(errors.namespace(metadata.namespace), owner, message + &note);
    // Drop fractions of a second, so that the time compares as text with a pod's creation time.
    let created = time.split_once('.').map_or(time.clone(), |(whole, _)| format!("{whole}Z"));
    Some(Pod { name: format!("event/{}", metadata.name), created, ..pod })
}

/// `None` unless the ReplicaSet fails to create pods. The result has no time, since the condition
/// holds until it is cleared.
pub(super) fn from_replica_set(set: Object, errors: &mut FieldErrors) -> Option<Pod> {
    let failure = set.status.condition("ReplicaFailure");
    let failure = failure
        .filter(|condition| condition.status == "True" && condition.reason == FAILED_CREATE)?;
    let owner = PodOwner { kind: "ReplicaSet".into(), name: set.metadata.name };
    Some(refused(errors.namespace(set.metadata.namespace), owner, failure.message.clone()))
}

fn refused(namespace: String, owner: PodOwner, message: String) -> Pod {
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
        anti_affinity: Vec::new(),
        phase: PodPhase::Refused { message },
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

/// Takes one owner's pods, oldest first, and drops all refused ones but the latest that is still
/// current.
pub(super) fn keep_latest_failure(pods: &mut Vec<&Pod>) {
    if !pods.iter().any(|pod| pod.is_refused()) {
        return;
    }
    let newest = pods.iter().filter(|pod| !pod.is_refused()).map(|pod| &pod.created).max();
    // An event outlives its cause. A pod that was created later shows that the cause is gone.
    let is_current = |pod: &&Pod| pod.created.is_empty() || Some(&pod.created) >= newest;
    let latest = pods.iter().copied().rfind(|pod| pod.is_refused() && is_current(pod));
    pods.retain(|pod| !pod.is_refused());
    pods.extend(latest);
}
