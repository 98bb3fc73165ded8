//! YARN's saved replies and `capacity-scheduler.xml`, in any mix.
//!
//! A file is told by its first key or element, so any other kind is declined at once. Where a
//! `scheduler` reply and a configuration both give queues, the reply wins: it is what took effect.

mod capacity;
mod convert;
mod derived;
mod properties;
mod queues;
mod siblings;

use std::collections::BTreeMap;

use allot_model::owner::Owner;
use allot_model::spec::NodeFigures;
use serde::de::DeserializeOwned;

use self::queues::Configuration;
use super::assemble::Assembly;
use super::content::Unread;
use super::diagnostic::{Fault, FileId};
use super::draft::Draft;
use super::json;
use crate::yarn::cluster::Replies;
use crate::yarn::reply::{
    AppsReply, InfoReply, Label, LabelsReply, MappingsReply, NodesReply, SchedulerReply,
};
use crate::yarn::{nodes, policy};

const WHAT_TO_SAVE: &str = "save the `scheduler`, `nodes` and `apps` replies";

/// What such files have said so far.
#[derive(Default)]
pub(super) struct Saved {
    replies: Replies,
    /// By node, since the same node may be in several files.
    load: BTreeMap<String, NodeFigures>,
    configuration: Option<Configuration>,
    version: Option<String>,
    scheduler_file: Option<FileId>,
    /// The first of the files that were read.
    first_file: Option<FileId>,
}

impl Saved {
    pub fn is_empty(&self) -> bool {
        self.first_file.is_none()
    }
}

/// Adds the file to the draft; `None` if it is of another kind.
pub(super) fn read(text: &str, file: FileId, draft: &mut Draft) -> Option<Result<(), Unread>> {
    let outcome = match text.trim_start().as_bytes().first()? {
        b'{' => read_reply(text, file, draft)?,
        b'<' => read_xml(text, file, draft)?,
        _ => return None,
    };
    if outcome.is_ok() {
        draft.yarn.first_file.get_or_insert(file);
    }
    Some(outcome)
}

/// The first key of the JSON object that `text` starts with, and the text of its value onwards.
fn first_key(text: &str) -> Option<(&str, &str)> {
    let rest = text.trim_start().strip_prefix('{')?.trim_start().strip_prefix('"')?;
    let (key, rest) = rest.split_once('"')?;
    Some((key, rest.trim_start().strip_prefix(':')?.trim_start()))
}

fn read_reply(text: &str, file: FileId, draft: &mut Draft) -> Option<Result<(), Unread>> {
    let (key, value) = first_key(text)?;
    let inner = first_key(value).map(|(key, _)| key);
    // An `allot.yaml` in JSON may start with `nodes` too, but as an array.
    let start = || value.chars().filter(|c| !c.is_whitespace()).take(5).collect::<String>();
    let lists = |item| inner == Some(item) || matches!(start().as_str(), "{}}" | "null}");
    let foreign = |what: &str| Err(Unread::foreign(format!("{what}; {WHAT_TO_SAVE}")));
    let saved = &mut draft.yarn;
    Some(match key {
        "scheduler" if inner == Some("schedulerInfo") => read_scheduler(text, file, draft),
        "nodes" if lists("node") => parse(text).map(|reply| add_nodes(reply, file, draft)),
        "apps" if lists("app") => {
            parse(text).map(|reply: AppsReply| saved.replies.apps.extend(reply.into_list()))
        }
        "nodeLabelInfo" => {
            parse(text).map(|reply: LabelsReply| saved.add_labels(reply.into_list()))
        }
        "labelsToNodes" | "nodeToLabels" => {
            parse(text).map(|reply: MappingsReply| saved.add_labels(reply.into_list()))
        }
        "clusterInfo" => parse(text)
            .map(|reply: InfoReply| saved.version = reply.cluster_info.resource_manager_version),
        "clusterMetrics" => {
            foreign("YARN's `metrics` reply, whose totals leave out labelled partitions")
        }
        "activities" | "appActivities" => {
            foreign("a YARN scheduler activities reply, which tells of single heartbeats only")
        }
        "RemoteException" => foreign("an error that YARN answered with, and not the reply itself"),
        _ => return None,
    })
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Unread> {
    json::parse(text, 1).map_err(Unread::Broken)
}

impl Saved {
    fn add_labels(&mut self, labels: Vec<Label>) {
        self.replies.labels.get_or_insert_default().extend(labels);
    }
}

fn read_scheduler(text: &str, file: FileId, draft: &mut Draft) -> Result<(), Unread> {
    let root = parse::<SchedulerReply>(text)?.root();
    let root = root.map_err(|why| Unread::Broken(Fault::whole(why)))?;
    if let Some(first) = draft.yarn.scheduler_file {
        return Err(second("`scheduler` reply", draft.files.name(first)));
    }
    (draft.yarn.replies.root, draft.yarn.scheduler_file) = (Some(root), Some(file));
    Ok(())
}

fn second(what: &str, first: &str) -> Unread {
    Unread::Broken(Fault::whole(format!("a second YARN {what}, after {first}; a cluster has one")))
}

fn add_nodes(reply: NodesReply, file: FileId, draft: &mut Draft) {
    let (nodes, load) = nodes::convert(reply.into_list());
    for (node, load) in nodes.into_iter().zip(load) {
        draft.yarn.load.insert(load.name.clone(), load);
        draft.add_node(node, None, file.whole());
    }
}

fn read_xml(text: &str, file: FileId, draft: &mut Draft) -> Option<Result<(), Unread>> {
    Some(match properties::root_element(text)?.as_str() {
        "configuration" => read_configuration(text, file, draft),
        "allocations" => Err(Unread::foreign(
            "the FairScheduler's allocations; Allot reads only the CapacityScheduler",
        )),
        "scheduler" | "nodes" | "apps" => {
            Err(Unread::foreign("a YARN reply as XML; ask for it with `Accept: application/json`"))
        }
        _ => return None,
    })
}

fn read_configuration(text: &str, file: FileId, draft: &mut Draft) -> Result<(), Unread> {
    let properties = properties::parse(text).map_err(|fault| {
        if text.contains(properties::PREFIX) {
            Unread::Broken(fault)
        } else {
            Unread::Foreign(fault)
        }
    })?;
    let mut configuration = Configuration::read(&properties, file, draft)?;
    configuration.original.properties = properties;
    if let Some(first) = &draft.yarn.configuration {
        return Err(second("queue configuration", draft.files.name(first.file)));
    }
    draft.yarn.configuration = Some(configuration);
    Ok(())
}

/// Joins what was saved to what the other files describe.
pub(super) fn finish(saved: Saved, draft: &mut Draft, assembly: &mut Assembly) {
    let Saved { mut replies, load, configuration, version, scheduler_file, first_file } = saved;
    let Some(file) = scheduler_file.or(first_file) else { return };
    let Assembly { spec, places, source, .. } = assembly;

    let has_usage = replies.root.is_some() || !replies.apps.is_empty();
    let has_queues = replies.root.is_some() || configuration.is_some();
    let lacks_cluster = spec.nodes.is_empty() && spec.config.queues.is_empty() && draft.is_empty();
    if !has_usage && !has_queues && lacks_cluster {
        let message =
            format!("this YARN reply has no nodes, queues or applications; {WHAT_TO_SAVE}");
        return draft.lose(file.whole(), message);
    }
    if has_usage && spec.config.partition_by.is_some() {
        let message = "YARN does not say which queue uses which node, so `--partition-by` cannot \
                       divide this usage; its node labels are the partitions already";
        return draft.lose(file.whole(), message);
    }
    if let Some(place) = places.queues.values().next().filter(|_| has_queues) {
        let file = scheduler_file.or(configuration.map(|it| it.file)).unwrap_or(file);
        let message = format!(
            "gives the queues, but so does {}; use one or the other",
            draft.files.cite(*place)
        );
        return draft.lose(file.whole(), message);
    }
    if has_queues || (spec.config.queues.is_empty() && (has_usage || !load.is_empty())) {
        spec.config.owner = Owner::Yarn;
        spec.config.policy = policy::partition();
    }
    source.version = version.or(source.version.take());
    // A node that was refused has been reported already.
    spec.figures.nodes.extend(load.into_values().filter(|it| places.nodes.contains_key(&it.name)));

    replies.calculator = configuration.as_ref().map(|configuration| configuration.calculator);
    let configured = match configuration {
        Some(unused) if replies.root.is_some() => {
            let name = draft.files.name(unused.file);
            source
                .notes
                .push(format!("The queues are those of the `scheduler` reply, not of {name}."));
            None
        }
        Some(configuration) => Some(configuration.add_to(spec, places, &mut source.notes)),
        None => None,
    };
    match replies.add_to(spec) {
        Ok(notes) => source.notes.extend(notes),
        Err(why) => draft.lose(file.whole(), why),
    }
    if let Some(am_shares) = configured {
        derived::add(spec, &am_shares);
    }
}
