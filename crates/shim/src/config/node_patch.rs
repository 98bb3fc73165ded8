//! Patches the labels and the cordon of several nodes, all or none.

use std::cell::Cell;

use allot_kube::client::{ApiClient, ApiError, ApiRequest, segment};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::json;

use crate::{NodePatch, WriteError};

const MAX_CONCURRENT_REQUESTS: usize = 16;

pub(crate) async fn patch_nodes(
    api: ApiClient,
    patches: Vec<(String, NodePatch)>,
) -> Result<(), WriteError> {
    let (api, has_failed) = (&api, &Cell::new(false));
    // Read the old values from the server, since the watch may lag.
    let undos = stream::iter(&patches).map(|(name, patch)| undo_for(api, name, patch));
    let undos: Vec<_> = undos.buffered(MAX_CONCURRENT_REQUESTS).try_collect().await?;

    let results = stream::iter(&patches).map(|(name, patch)| async move {
        if has_failed.get() {
            return None;
        }
        let result = apply(api, name, patch).await;
        has_failed.set(has_failed.get() || result.is_err());
        Some(result)
    });
    let results: Vec<_> = results.buffered(MAX_CONCURRENT_REQUESTS).collect().await;
    let (mut first_error, mut applied) = (None, Vec::new());
    for (((name, _), undo), result) in patches.iter().zip(&undos).zip(results) {
        let Some(result) = result else { continue };
        // A patch that got no clear refusal may have been applied.
        if !result.as_ref().is_err_and(|error| matches!(error.status(), Some(400..=499))) {
            applied.push((name, undo));
        }
        first_error = first_error.or(result.err().map(|error| (name.clone(), Box::new(error))));
    }
    let Some((node, source)) = first_error else { return Ok(()) };

    let undone = stream::iter(&applied).map(|&(name, undo)| async move {
        apply(api, name, undo).await.is_err().then(|| name.clone())
    });
    let not_restored =
        undone.buffered(MAX_CONCURRENT_REQUESTS).filter_map(std::future::ready).collect().await;
    Err(WriteError::PatchNode { node, source, patched: applied.len(), not_restored })
}

/// The patch that restores what `patch` would change.
async fn undo_for(api: &ApiClient, name: &str, patch: &NodePatch) -> Result<NodePatch, WriteError> {
    // A list, since Allot's role does not grant `get` on nodes.
    let path = format!("/api/v1/nodes?fieldSelector=metadata.name%3D{}", segment(name));
    let list = api.object("list nodes", ApiRequest::get(path)).await;
    let list =
        list.map_err(|error| WriteError::ReadNode { node: name.into(), source: error.into() })?;
    let mut nodes = list["items"].as_array().into_iter().flatten();
    let node = nodes.find(|node| node["metadata"]["name"] == name);
    let node = node.ok_or_else(|| WriteError::NoSuchNode(name.into()))?;
    let old = |key: &str| node["metadata"]["labels"][key].as_str().map(Into::into);
    Ok(NodePatch {
        labels: patch.labels.keys().map(|key| (key.clone(), old(key.as_str()))).collect(),
        unschedulable: patch.unschedulable.map(|_| node["spec"]["unschedulable"] == true),
    })
}

async fn apply(api: &ApiClient, name: &str, patch: &NodePatch) -> Result<(), ApiError> {
    let mut body = json!({"metadata": {"labels": patch.labels}});
    if let Some(unschedulable) = patch.unschedulable {
        body["spec"] = json!({"unschedulable": unschedulable});
    }
    let call = ApiRequest::merge_patch(format!("/api/v1/nodes/{}", segment(name)), &body);
    api.call("patch a node", call).await.map(drop)
}
