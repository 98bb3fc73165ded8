//! The request that evicts a pod: a POST to the pod's `eviction` subresource, which respects
//! PodDisruptionBudgets.

use serde_json::json;

use crate::ActionResult;
use crate::connection::dispatcher::PodCall;

pub(crate) async fn evict(call: PodCall<'_>, is_dry_run: bool) -> ActionResult {
    let PodCall { api, pod, .. } = &call;
    let eviction = json!({
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"namespace": pod.namespace, "name": pod.name},
        "deleteOptions": {"preconditions": {"uid": pod.uid}},
    });
    let subresource = if is_dry_run { "eviction?dryRun=All&" } else { "eviction?" };
    let request = call.request(subresource, &eviction);
    let Err(error) = api.call("evict a pod", request).await else { return ActionResult::Done };
    match error.status() {
        Some(404) => ActionResult::Done,
        // The pod is gone, and another has its name.
        Some(409) if error.server_says("UID in") => ActionResult::Done,
        // The API server answers 500 if two budgets cover one pod.
        Some(500) if error.server_says("PodDisruptionBudget") => {
            ActionResult::Refused(error.to_string())
        }
        _ => error.into(),
    }
}
