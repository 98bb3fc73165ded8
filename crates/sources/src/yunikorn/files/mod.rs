//! Loads YuniKorn's state dump, saved replies and `queues.yaml`.
//!
//! Every file is offered here, so each test of a file's kind is cheap and claims only what is
//! surely YuniKorn's. Replies are collected as they are, and `assemble` makes clusters of them.

mod assemble;
pub(crate) mod config_map;
mod detect;

use std::collections::HashMap;
use std::mem;

use allot_formats::syntax::{LineCounter, json};
use allot_formats::{Definitions, FileError, FileId, Location, PartialCluster, ReadError};
use allot_model::format::excerpt;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use self::config_map::ConfigReader;
use self::detect::FileKind;
use super::cluster::main_partition;
use super::queues_yaml::PartitionSetup;
use super::queues_yaml::convert::RawConfig;
use super::queues_yaml::validate::queues::QueueDefinitions;
use super::rest::{Application, ClusterInfo, Node, Partition, Queue, StateDump, UserOrGroupUsage};
use crate::lenient_json::OneOrMany;
use crate::loader::{Conversion, ConversionReport, FileReader, Loader, ReadResult};

#[derive(Default)]
pub(super) struct YuniKornFiles {
    /// The first YuniKorn file that was read, to which errors about the whole set point.
    first: Option<Location>,
    config: Option<ValidConfig>,
    /// From the ConfigMap `yunikorn-defaults`; used only if there is no other.
    default_config: Option<ValidConfig>,
    dump: Option<(StateDump, FileId)>,
    replies: SavedReplies,
    /// For the conversion report: each ConfigMap that holds a configuration, and its other keys.
    other_keys: Vec<(String, String)>,
}

#[derive(Default)]
struct SavedReplies {
    clusters: Vec<ClusterInfo>,
    partitions: Vec<Partition>,
    queues: Vec<Queue>,
    nodes: Vec<Node>,
    apps: Vec<Application>,
    usage: Vec<UserOrGroupUsage>,
}

/// A configuration that YuniKorn would accept.
struct ValidConfig {
    setups: Vec<(String, PartitionSetup)>,
    location: Location,
    /// Where each partition's queues are defined.
    locations: HashMap<String, QueueDefinitions>,
    /// For the conversion report: `(subject, setting)` for each setting that Allot does not read.
    unread: Vec<(String, String)>,
}

impl FileReader for YuniKornFiles {
    fn is_empty(&self) -> bool {
        self.first.is_none()
    }

    fn forms(&self) -> Option<&'static str> {
        Some("YuniKorn's queues.yaml, ConfigMap, Helm values, state dump or REST replies")
    }

    fn claims_object(&self, json: &str) -> bool {
        config_map::has_config_map_key(json)
    }

    fn read_text(&mut self, text: &str, file: FileId, loader: &mut Loader) -> Option<ReadResult> {
        let kind = match json::looks_like_json(text) {
            true => detect::of(text),
            false if config_map::looks_like_queues_yaml(text) => FileKind::Config,
            false => FileKind::NotYuniKorn,
        };
        let replies = &mut self.replies;
        let result = match kind {
            FileKind::NotYuniKorn
                if config_map::has_config_map_key(text)
                    || config_map::has_helm_configuration(text) =>
            {
                ConfigReader { files: self, loader, text, file }.config_maps()?
            }
            FileKind::NotYuniKorn => return None,
            FileKind::Config => ConfigReader { files: self, loader, text, file }.queues_yaml()?,
            FileKind::StateDump => read_dump(self, text, file, &loader.defs),
            FileKind::Clusters => gather(text, &mut replies.clusters),
            FileKind::Partitions => gather(text, &mut replies.partitions),
            FileKind::Queues => gather(text, &mut replies.queues),
            FileKind::Nodes => gather(text, &mut replies.nodes),
            FileKind::Applications => gather(text, &mut replies.apps),
            FileKind::Usage => gather(text, &mut replies.usage),
            FileKind::Error => Err(ReadError::unrecognized(describe_error(text))),
            FileKind::Other(what) => Err(ReadError::unrecognized(format!(
                "YuniKorn's {what}, of which Allot shows nothing; it reads the state dump, \
                 queues.yaml, and the replies for queues, nodes, applications and usage"
            ))),
            FileKind::WebMock => Err(ReadError::unrecognized(
                "mock data for YuniKorn's web interface, with a reply under each key; save \
                 `queues`, `nodes` and `apps` as a file each",
            )),
        };
        if result.is_ok() {
            self.first.get_or_insert(file.whole());
        }
        Some(result)
    }

    fn assemble(&mut self, partial: &mut PartialCluster, loader: &mut Loader) {
        assemble::add_to(mem::take(self), partial, loader);
    }

    fn start_conversion(&mut self, report: &mut ConversionReport) -> Option<Conversion> {
        if self.config.is_some() && self.default_config.is_some() {
            let what = "its queues.yaml, which another overrides";
            report.add_lost("ConfigMap yunikorn-defaults", what);
        }
        let configured = self.config.as_ref().or(self.default_config.as_ref())?;
        let main = main_partition(configured.setups.iter().map(|(name, _)| name.as_str()));
        let (mains, others): (Vec<_>, Vec<_>) =
            configured.setups.iter().partition(|(name, _)| Some(name.as_str()) == main);
        let raw = RawConfig(mains.first()?.1.clone());
        for (name, _) in others {
            let what =
                "all of it. It is a cluster of its own, so convert it from a file of its own";
            report.add_lost(format_args!("partition {}", excerpt(name)), what);
        }
        for (subject, what) in configured.unread.iter().chain(&self.other_keys) {
            report.add_lost(subject, what);
        }
        let SavedReplies { queues, nodes, apps, .. } = mem::take(&mut self.replies);
        if self.dump.take().is_some() || queues.len() + nodes.len() + apps.len() > 0 {
            report.add_lost("other files", "YuniKorn's state dump and replies");
        }
        Some(Box::new(|config, report| raw.apply(config, report)))
    }
}

/// Adds the items of a reply, or of several that were joined with `cat`.
fn gather<T: DeserializeOwned>(text: &str, items: &mut Vec<T>) -> ReadResult {
    let mut lines = LineCounter::new(text);
    for document in json::documents(text) {
        let (reply, _) = document.map_err(ReadError::Invalid)?;
        let OneOrMany::<T>(more) =
            json::parse(reply, lines.of(reply)).map_err(ReadError::Invalid)?;
        items.extend(more);
    }
    Ok(())
}

fn read_dump(into: &mut YuniKornFiles, text: &str, file: FileId, defs: &Definitions) -> ReadResult {
    let dump: StateDump = json::parse(text, 1).map_err(ReadError::Invalid)?;
    match &into.dump {
        None => into.dump = Some((dump, file)),
        Some((first, _)) if first.taken == dump.taken => {}
        Some((_, first)) => {
            let first = defs.files.name(*first);
            let message = format!("a state dump of another moment than {first}; give one of them");
            return Err(ReadError::Invalid(FileError::whole(message)));
        }
    }
    Ok(())
}

fn describe_error(text: &str) -> String {
    #[derive(Default, Deserialize)]
    struct ErrorReply {
        status_code: u16,
        message: String,
    }
    let ErrorReply { status_code, message } = json::parse(text, 1).unwrap_or_default();
    format!("an error that YuniKorn sent in place of a reply: {status_code}, {}", excerpt(&message))
}
