//! The request that binds a pod to a node: a POST to the pod's `binding` subresource.

use serde_json::json;

use crate::ActionResult;
use crate::connection::dispatcher::PodCall;

pub(crate) async fn bind(call: PodCall<'_>, node: &str) -> ActionResult {
    let PodCall { api, pod, .. } = &call;
    // The UID keeps the bind from reaching a later pod of the same name.
    let binding = json!({
        "apiVersion": "v1",
        "kind": "Binding",
        "metadata": {"namespace": pod.namespace, "name": pod.name, "uid": pod.uid},
        "target": {"kind": "Node", "name": node},
    });
    let request = call.request("binding?", &binding);
    api.call("bind a pod", request).await.map_or_else(ActionResult::from, |_| ActionResult::Done)
}
