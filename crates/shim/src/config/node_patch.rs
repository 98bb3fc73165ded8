//! What an admin changes through any replica: nodes, and the configuration.

use std::cell::Cell;

use allot_formats::source::SourceError;
use allot_kube::client::request::{ApiRequest, object_path};
use allot_kube::client::{ApiClient, segment};
use allot_model::format::{count, excerpt};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::{Map, Value, json};

use crate::NodePatch;
use crate::connection::worker::Worker;

/// The keys under which a ConfigMap may hold the configuration; the first that it has counts.
pub(crate) const CONFIG_KEYS: [&str; 3] = ["allot.yaml", "queues.yaml", "capacity-scheduler.xml"];
const MAX_CONCURRENT_REQUESTS: usize = 16;
/// The most nodes that a message lists.
const MAX_LISTED_NODES: usize = 10;

pub(crate) async fn patch_nodes(
    api: ApiClient,
    patches: Vec<(String, NodePatch)>,
) -> Result<(), String> {
    let (api, has_failed) = (&api, &Cell::new(false));
    // From the server, since the watch may not have brought the last change yet.
    let undos = stream::iter(&patches).map(|(name, patch)| undo_for(api, name, patch));
    let undos: Vec<_> = (undos.buffered(MAX_CONCURRENT_REQUESTS).try_collect().await)
        .map_err(|cause: String| format!("{cause}; no node was changed"))?;

    let results = stream::iter(&patches).map(|(name, patch)| async move {
        if has_failed.get() {
            return None;
        }
        let result = apply(api, name, patch).await;
        has_failed.set(has_failed.get() || result.is_err());
        Some(result)
    });
    let results: Vec<_> = results.buffered(MAX_CONCURRENT_REQUESTS).collect().await;
    let (mut first, mut applied) = (None, Vec::new());
    for (((name, _), undo), result) in patches.iter().zip(&undos).zip(&results) {
        if let Some(Err(error)) = result {
            first.get_or_insert_with(|| format!("cannot patch node `{}`: {error}", excerpt(name)));
        }
        // One that got no answer may have been made.
        if !matches!(result, None | Some(Err(SourceError { status: Some(400..=499), .. }))) {
            applied.push((name, undo));
        }
    }
    let Some(failure) = first else { return Ok(()) };

    let undone = stream::iter(&applied).map(|(name, undo)| async move {
        apply(api, name, undo).await.err().map(|_| format!("`{}`", excerpt(name)))
    });
    let stuck: Vec<_> =
        undone.buffered(MAX_CONCURRENT_REQUESTS).filter_map(std::future::ready).collect().await;
    let nodes = |number: usize| count(number as u64, "node");
    Err(match (applied.len(), stuck.len()) {
        (0, _) => format!("{failure}; no node was changed"),
        (applied, 0) => format!("{failure}; the change was undone on {}", nodes(applied)),
        (_, left) => format!(
            "{failure}; the change could not be undone on {}: {}{}",
            nodes(left),
            stuck[..left.min(MAX_LISTED_NODES)].join(", "),
            if left > MAX_LISTED_NODES { " and more" } else { "" }
        ),
    })
}

/// The patch that restores what `patch` would change.
async fn undo_for(api: &ApiClient, name: &str, patch: &NodePatch) -> Result<NodePatch, String> {
    // A list, since Allot has no permission to get.
    let path = format!("/api/v1/nodes?fieldSelector=metadata.name%3D{}", segment(name));
    let list = api.object("list nodes", ApiRequest::get(path)).await;
    let list = list.map_err(|error| format!("cannot read node `{}`: {error}", excerpt(name)))?;
    let mut nodes = list["items"].as_array().into_iter().flatten();
    let node = nodes.find(|node| node["metadata"]["name"] == name);
    let node = node.ok_or_else(|| format!("there is no node `{}`", excerpt(name)))?;
    let old = |key: &str| node["metadata"]["labels"][key].as_str().map(Into::into);
    Ok(NodePatch {
        labels: patch.labels.keys().map(|key| (key.clone(), old(key.as_str()))).collect(),
        unschedulable: patch.unschedulable.map(|_| node["spec"]["unschedulable"] == true),
    })
}

async fn apply(api: &ApiClient, name: &str, patch: &NodePatch) -> Result<(), SourceError> {
    let mut body = json!({"metadata": {"labels": patch.labels}});
    if let Some(unschedulable) = patch.unschedulable {
        body["spec"] = json!({"unschedulable": unschedulable});
    }
    let call = ApiRequest::merge_patch(format!("/api/v1/nodes/{}", segment(name)), &body);
    api.call("patch a node", call).await.map(drop)
}

pub(crate) async fn write_config(
    worker: &Worker,
    text: String,
    version: Option<String>,
) -> Result<(), String> {
    let name = worker.options.config_map.as_ref().ok_or("no ConfigMap holds the configuration")?;
    let subject = format!("the ConfigMap {}/{name}", worker.namespace);
    let version = version.ok_or_else(|| format!("{subject} does not exist, or is not yet read"))?;
    let mut data: Map<_, _> =
        CONFIG_KEYS.into_iter().map(|key| (key.into(), Value::Null)).collect();
    data.insert(CONFIG_KEYS[0].into(), text.into());
    let patch = json!({"metadata": {"resourceVersion": version}, "data": data});
    let call = ApiRequest::merge_patch(object_path(&worker.namespace, "configmaps", name), &patch);
    match worker.api().call("patch its ConfigMap", call).await {
        Ok(_) => Ok(()),
        Err(SourceError { status: Some(409), .. }) => {
            Err(format!("{subject} has changed meanwhile; try again"))
        }
        Err(error) => Err(format!("cannot write {subject}: {error}")),
    }
}
