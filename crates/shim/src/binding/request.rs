//! The request that binds a pod to a node: a POST to the pod's `binding` subresource.

use std::time::Duration;

use allot_kube::client::ApiClient;
use serde_json::json;

use crate::connection::dispatcher::subresource_request;
use crate::{ActionResult, PodId};

pub(crate) async fn bind(
    api: &ApiClient,
    pod: &PodId,
    node: &str,
    timeout: Duration,
) -> ActionResult {
    // The UID keeps the bind from reaching a later pod of the same name.
    let binding = json!({
        "apiVersion": "v1",
        "kind": "Binding",
        "metadata": {"namespace": pod.namespace, "name": pod.name, "uid": pod.uid},
        "target": {"kind": "Node", "name": node},
    });
    let request = subresource_request(pod, "binding?", &binding, timeout);
    api.call("bind a pod", request).await.map_or_else(ActionResult::from, |_| ActionResult::Done)
}
