//! Loads YARN's saved REST replies and its configuration, in any mix.
//!
//! A file is recognised by its first key or element. Where a `scheduler` reply and a configuration
//! both give queues, the reply wins: it is what took effect.

use std::collections::BTreeMap;
use std::mem;

use allot_formats::{FileContext, FileError, FileId, PartialCluster, ReadError};
use allot_model::spec::ReportedNode;

use super::capacity_scheduler_xml::properties::{self, Properties};
use super::capacity_scheduler_xml::{
    Release, SchedulerConfig, SiteSettings, derived_fields, forms,
};
use super::rest::cluster::YarnReplies;
use super::rest::reply::{Label, Node, Queue};
use super::rest::saved::{self, SavedReply, WHAT_TO_SAVE};
use super::{ADAPTER, policy};
use crate::loader::{Conversion, ConversionReport, FileReader, Loader, ReadResult};

#[derive(Default)]
pub(super) struct YarnFiles {
    replies: YarnReplies,
    /// Usage by node name, since the same node may be in several files.
    load: BTreeMap<String, ReportedNode>,
    config: Option<SchedulerConfig>,
    site: SiteSettings,
    version: Option<String>,
    scheduler_file: Option<FileId>,
    /// The first YARN file that was read, to which errors about the whole set point.
    first_file: Option<FileId>,
}

impl FileReader for YarnFiles {
    fn is_empty(&self) -> bool {
        self.first_file.is_none()
    }

    fn forms(&self) -> Option<&'static str> {
        Some(
            "YARN's `scheduler`, `nodes` and `apps` replies, YARN's configuration (XML, \
             `key=value`, or the JSON of `scheduler-conf`, Ambari or EMR)",
        )
    }

    fn read_text(&mut self, text: &str, file: FileId, loader: &mut Loader) -> Option<ReadResult> {
        let into = FileContext { file, defs: &mut loader.defs };
        let result = match text.trim_start().as_bytes().first()? {
            b'{' => self.read_reply(text, into),
            b'<' => Some(self.read_xml(text, into)?),
            _ => None,
        };
        let result = result.or_else(|| {
            let properties = forms::parse(text)?.map_err(ReadError::Invalid);
            let into = FileContext { file, defs: &mut loader.defs };
            Some(properties.and_then(|properties| self.add_properties(properties, false, into)))
        })?;
        if result.is_ok() {
            self.first_file.get_or_insert(file);
        }
        Some(result)
    }

    fn assemble(&mut self, partial: &mut PartialCluster, loader: &mut Loader) {
        let Self { mut replies, load, mut config, site, version, scheduler_file, first_file } =
            mem::take(self);
        let Some(file) = scheduler_file.or(first_file) else { return };
        let PartialCluster { spec, locations, source, .. } = partial;

        let has_usage = replies.root.is_some() || !replies.apps.is_empty();
        let has_queues = replies.root.is_some() || config.is_some();
        let has_labels = replies.labels.as_ref().is_some_and(|labels| !labels.is_empty());
        let lacks_cluster = spec.nodes.is_empty()
            && spec.config.queues.is_empty()
            && loader.is_empty()
            && !has_labels;
        let defs = &mut loader.defs;
        let release = version.as_deref().and_then(Release::of);
        if let Some(config) = &mut config {
            config.report(release, &site, defs);
        }
        if !has_usage && !has_queues && lacks_cluster {
            let message = format!(
                "this YARN file has no nodes, queues or applications; {WHAT_TO_SAVE}, or add a capacity-scheduler.xml"
            );
            return defs.error_hiding_config(file.whole(), message);
        }
        if has_usage && spec.config.partition_by.is_some() {
            let message = "YARN does not say which queue uses which node, so `--partition-by` cannot \
                divide this usage; its node labels are the partitions already";
            return defs.error_hiding_config(file.whole(), message);
        }
        if let Some(location) = locations.queues.values().next()
            && has_queues
        {
            let file = scheduler_file.or(config.map(|config| config.file)).unwrap_or(file);
            let other = defs.files.cite(*location);
            let message = format!("gives the queues, but so does {other}; use one or the other");
            return defs.error_hiding_config(file.whole(), message);
        }
        if has_queues || (spec.config.queues.is_empty() && (has_usage || !load.is_empty())) {
            spec.config.owner = ADAPTER.owner;
            spec.config.policy = policy::partition();
        }
        replies.version.clone_from(&version);
        source.version = version.or(source.version.take());
        // The usage of an invalid node is dropped; that node's error has been reported.
        let is_valid = |node: &ReportedNode| locations.nodes.contains_key(&node.name);
        spec.figures.nodes.extend(load.into_values().filter(is_valid));

        replies.calculator = config.as_ref().map(|config| config.calculator);
        let beside_reply = config.take_if(|_| replies.root.is_some());
        source.notes.extend(beside_reply.iter().map(|config| {
            let name = defs.files.name(config.file);
            format!("The queues are those of the `scheduler` reply, not of {name}.")
        }));
        let configured = config.map(|config| config.add_to(release, partial));
        match replies.add_to(&mut partial.spec) {
            Ok(notes) => partial.source.notes.extend(notes),
            Err(why) => defs.error_hiding_config(file.whole(), why),
        }
        if let Some(config) = beside_reply {
            config.add_mappings_to(&mut partial.spec.config);
        }
        if has_queues {
            site.apply(&mut partial.spec.config.queues, defs);
        }
        if let Some(inputs) = configured {
            derived_fields::add(&mut partial.spec, &inputs);
        }
    }

    fn start_conversion(&mut self, report: &mut ConversionReport) -> Option<Conversion> {
        let raw = mem::take(&mut self.config.as_mut()?.raw);
        let YarnReplies { root, apps, labels, .. } = mem::take(&mut self.replies);
        if root.is_some() || !apps.is_empty() {
            report.add_lost("other files", "YARN's `scheduler` and `apps` replies");
        }
        if !mem::take(&mut self.site).is_empty() {
            report.add_lost("yarn-site", "its bounds on allocations, and its switch for ACLs");
        }
        self.replies.labels = labels;
        Some(Box::new(|config, report| raw.apply(config, report)))
    }
}

impl YarnFiles {
    fn read_reply(&mut self, text: &str, into: FileContext) -> Option<ReadResult> {
        Some(saved::read(text)?.and_then(|reply| {
            match reply {
                SavedReply::Scheduler(root) => return self.add_scheduler(*root, into),
                SavedReply::Nodes(nodes) => self.add_nodes(nodes, into),
                SavedReply::Apps(apps) => self.replies.apps.extend(apps),
                SavedReply::Labels(labels) => self.add_labels(labels),
                SavedReply::Version(version) => self.version = version,
            }
            Ok(())
        }))
    }

    fn add_scheduler(&mut self, root: Queue, into: FileContext) -> ReadResult {
        if let Some(first) = self.scheduler_file {
            return Err(duplicate("`scheduler` reply", into.defs.files.name(first)));
        }
        self.replies.root = Some(root);
        self.scheduler_file = Some(into.file);
        Ok(())
    }

    fn add_nodes(&mut self, listed: Vec<Node>, FileContext { file, defs }: FileContext) {
        let (nodes, load) = self.replies.convert_nodes(listed);
        for (node, load) in nodes.into_iter().zip(load) {
            self.load.insert(load.name.clone(), load);
            defs.add_node(node, None, file.whole());
        }
    }

    fn read_xml(&mut self, text: &str, into: FileContext) -> Option<ReadResult> {
        Some(match properties::root_element(text)?.as_str() {
            "configuration" | "property" => self.read_config(text, into),
            "allocations" => Err(ReadError::unrecognized(
                "the FairScheduler's allocations; Allot reads only the CapacityScheduler",
            )),
            "scheduler" | "nodes" | "apps" => Err(ReadError::unrecognized(
                "a YARN reply as XML; ask for it with `Accept: application/json`",
            )),
            _ => return None,
        })
    }

    fn read_config(&mut self, text: &str, into: FileContext) -> ReadResult {
        let properties = properties::parse(text).map_err(|error| {
            let is_schedulers = text.contains(properties::PREFIX);
            if is_schedulers { ReadError::Invalid(error) } else { ReadError::Unrecognized(error) }
        })?;
        self.add_properties(properties, true, into)
    }

    fn add_properties(
        &mut self,
        properties: Properties,
        is_xml: bool,
        mut into: FileContext,
    ) -> ReadResult {
        let has_queues = SchedulerConfig::first_line(&properties).is_some();
        if self.site.read(&properties, is_xml && !has_queues, &mut into) && !has_queues {
            return Ok(());
        }
        let mut config = SchedulerConfig::read(&properties, &mut into)?;
        config.raw.properties = properties;
        if let Some(first) = &self.config {
            return Err(duplicate("queue configuration", into.defs.files.name(first.file)));
        }
        self.config = Some(config);
        Ok(())
    }

    fn add_labels(&mut self, labels: Vec<Label>) {
        self.replies.labels.get_or_insert_default().extend(labels);
    }
}

fn duplicate(what: &str, first: &str) -> ReadError {
    let message = format!("a second YARN {what}, after {first}; a cluster has one");
    ReadError::Invalid(FileError::whole(message))
}
