//! Recognises a ResourceManager's reply in a file, by its first keys.

use allot_formats::syntax::json;
use allot_formats::{FileError, ReadError};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::ReplyError;
use super::reply::{
    App, AppsReply, InfoReply, Label, LabelsReply, MappingsReply, Node, NodesReply, Queue,
    SchedulerReply,
};

pub(crate) const WHAT_TO_SAVE: &str = "save the `scheduler`, `nodes` and `apps` replies";

pub(crate) enum SavedReply {
    Scheduler(Box<Queue>),
    Nodes(Vec<Node>),
    Apps(Vec<App>),
    Labels(Vec<Label>),
    Version(Option<String>),
}

/// The reply to `nodes/ID`.
#[derive(Deserialize)]
struct NodeReply {
    node: Node,
}

/// The reply to `apps/ID`.
#[derive(Deserialize)]
struct AppReply {
    app: App,
}

/// `None` if `text` is no reply of YARN's.
pub(crate) fn read(text: &str) -> Option<Result<SavedReply, ReadError>> {
    let (key, value) = first_key(text)?;
    let inner = first_key(value).map(|(key, _)| key);
    // An `allot.yaml` in JSON may start with `nodes` too, but as an array.
    let prefix = || value.chars().filter(|c| !c.is_whitespace()).take(5).collect::<String>();
    let lists =
        |item| inner == Some(item) || matches!(prefix().as_str(), "{}}" | "null}" | "\"\"}");
    let has_key = |key: &str| inner.is_some() && value.contains(&format!("\"{key}\""));
    Some(match key {
        "scheduler" if has_key("schedulerInfo") || has_key("subCluster") => scheduler(text),
        "federationSchedulerTypeInfo" | "subCluster" => scheduler(text),
        "nodes" if lists("node") => {
            parse(text).map(|reply: NodesReply| SavedReply::Nodes(reply.nodes.0))
        }
        "node" if has_key("id") && has_key("state") => {
            parse(text).map(|reply: NodeReply| SavedReply::Nodes(vec![reply.node]))
        }
        "apps" if lists("app") => {
            parse(text).map(|reply: AppsReply| SavedReply::Apps(reply.apps.0))
        }
        "app" if has_key("id") && has_key("state") => {
            parse(text).map(|reply: AppReply| SavedReply::Apps(vec![reply.app]))
        }
        "nodeLabelInfo" | "nodeLabelsInfo" | "nodeLabels" => {
            parse(text).map(|reply: LabelsReply| SavedReply::Labels(reply.into_list()))
        }
        "labelsToNodes" | "nodeToLabels" => {
            parse(text).map(|reply: MappingsReply| SavedReply::Labels(reply.into_list()))
        }
        "clusterInfo" => parse(text).map(|reply: InfoReply| {
            SavedReply::Version(reply.cluster_info.resource_manager_version)
        }),
        "federationClusterInfo" => Err(invalid(ReplyError::Router(Vec::new()))),
        _ => Err(ReadError::unrecognized(format!("{}; {WHAT_TO_SAVE}", unused_reply(key)?))),
    })
}

/// What a reply is, of those that give nothing that Allot reads.
fn unused_reply(key: &str) -> Option<&'static str> {
    Some(match key {
        "clusterMetrics" => "YARN's `metrics` reply, whose totals leave out labelled partitions",
        "activities" | "appActivities" | "bulkActivities" => {
            "a YARN scheduler activities reply, which tells of single heartbeats only"
        }
        "appAttempts" | "appAttempt" => "YARN's reply on the attempts of one application",
        "appStatInfo" => "YARN's `appstatistics` reply, which only counts applications",
        "nodeInfo" => "a NodeManager's reply, and not the ResourceManager's",
        "RemoteException" => "an error that YARN answered with, and not the reply itself",
        _ => return None,
    })
}

fn scheduler(text: &str) -> Result<SavedReply, ReadError> {
    let root = parse::<SchedulerReply>(text)?.root().map_err(invalid)?;
    Ok(SavedReply::Scheduler(Box::new(root)))
}

fn invalid(why: ReplyError) -> ReadError {
    ReadError::Invalid(FileError::whole(why))
}

/// The first key of the JSON object that `text` starts with, and the text of its value onwards.
fn first_key(text: &str) -> Option<(&str, &str)> {
    let rest = text.trim_start().strip_prefix('{')?.trim_start().strip_prefix('"')?;
    let (key, rest) = rest.split_once('"')?;
    Some((key, rest.trim_start().strip_prefix(':')?.trim_start()))
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<T, ReadError> {
    json::parse(text, 1).map_err(ReadError::Invalid)
}
