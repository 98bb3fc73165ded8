//! `allot convert`: another scheduler's configuration as an `allot.yaml`.
//!
//! Invariant: every key of the input is carried over, is at its default, or is named in the report.
//! The readers give the settings as their own scheduler means them; a conversion makes them mean
//! the same under Allot's rules.

mod acl;

use std::collections::HashSet;
use std::fmt::Display;
use std::mem;
use std::path::PathBuf;

use allot_core::{Cluster, SpecIssue};
use allot_formats::allot_yaml::queue_placement::RuleChecker;
use allot_formats::allot_yaml::write;
use allot_formats::{Diagnostic, FileId, LoadError};
use allot_model::QueuePath;
use allot_model::format::{excerpt, printable};
use allot_model::spec::{ClusterSpec, Config, QueueSpec};

pub(crate) use self::acl::InheritedAcls;
use super::{Loader, skipped};
use crate::registry;

/// The `allot.yaml` that stands for another scheduler's configuration.
#[derive(Clone, Debug)]
pub struct ConvertedConfig {
    /// The file. It ends with the report, as comments.
    pub text: String,
    /// What to look over before it is used.
    pub report: ConversionReport,
    /// What is allowed in the input but probably not meant.
    pub warnings: Vec<Diagnostic>,
}

/// Where a conversion is not exact. Each line starts with its queue, if it has one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ConversionReport {
    /// What the input says and the result does not.
    pub lost: Vec<String>,
    /// What was carried over in another form, or has another effect.
    pub differs: Vec<String>,
}

impl ConversionReport {
    pub fn sections(&self) -> impl Iterator<Item = (&'static str, &[String])> {
        let all = [("Not carried over", &self.lost[..]), ("Worth a look", &self.differs[..])];
        all.into_iter().filter(|(_, lines)| !lines.is_empty())
    }

    pub(crate) fn add_lost(&mut self, subject: impl Display, what: impl Display) {
        self.lost.push(printable(&format!("{subject}: {what}")));
    }

    pub(crate) fn add_difference(&mut self, subject: impl Display, how: impl Display) {
        self.differs.push(printable(&format!("{subject}: {how}")));
    }
}

/// A key with its value, as the report quotes it.
pub(crate) fn setting(key: &str, value: &str) -> String {
    format!("`{}` = `{}`", excerpt(key), excerpt(value))
}

/// Converts the queue configuration of a registered system among `paths`. Beside it may be a reply
/// that says which labels are shared, and an `allot.yaml` with partitions or policies.
pub fn convert(paths: &[PathBuf]) -> Result<ConvertedConfig, LoadError> {
    let mut loader = super::read(paths, &|_| {});
    let mut report = ConversionReport::default();
    let config = translate(&mut loader, &mut report);
    let mut defs = loader.defs;
    if config.is_none() && defs.errors.is_empty() {
        let wanted = Vec::from_iter(registry::config_files()).join(" and no ");
        defs.errors.add(FileId::ALL.whole(), format!("found no {wanted} to convert"));
    }
    let config = match config {
        Some(config) if defs.errors.is_empty() => config,
        _ => return Err(defs.into_error()),
    };
    let written = write::config(&config);
    report.lost.extend(written.lost);
    check(&written.text, &mut report)?;
    let warnings = defs.warnings.into_diagnostics(&defs.files);
    Ok(ConvertedConfig { text: with_comments(&written.text, &report), report, warnings })
}

/// `None` if no reader holds a configuration to convert.
fn translate(loader: &mut Loader, report: &mut ConversionReport) -> Option<Config> {
    let conversions: Vec<_> =
        loader.readers.iter_mut().filter_map(|reader| reader.start_conversion(report)).collect();
    if conversions.is_empty() {
        return None;
    }
    report.lost.extend(skipped::notes(loader));

    // Given nodes, a reader would scale the configured amounts to them.
    let mut had_state = !mem::take(&mut loader.defs.nodes).is_empty();
    had_state |= !loader.defs.apps.take().is_empty();
    loader.readers.iter_mut().for_each(|reader| had_state |= reader.skip_state_for_conversion());
    if had_state {
        report
            .add_lost("other files", "their nodes and work, which are no part of a configuration");
    }

    let mut config = loader.config_and_nodes().config;
    conversions.into_iter().for_each(|conversion| conversion(&mut config, report));
    // The default owner is Allot.
    let Config { partitions, partition_by, queues, policy, placement, .. } = config;
    let mut config =
        Config { partitions, partition_by, queues, policy, placement, ..Config::default() };
    config.queues.iter_mut().for_each(strip_owner_rules);
    keep_preemptible(&mut config.queues);
    drop_unusable_rules(&mut config, report);
    Some(config)
}

/// Removes the settings that only the former scheduler acts on. The report already names them.
fn strip_owner_rules(queue: &mut QueueSpec) {
    let blank = QueueSpec::new(QueuePath::root());
    let QueueSpec { capacity_on, rules, notes, owner, owner_by_partition, .. } = blank;
    *queue = QueueSpec { capacity_on, rules, notes, owner, owner_by_partition, ..queue.clone() };
}

/// Other schedulers let a child turn preemption back on; in Allot a parent's `false` binds its
/// children. Each queue already holds its inherited value, so such a parent becomes preemptible.
fn keep_preemptible(queues: &mut [QueueSpec]) {
    let mut above = HashSet::new();
    for queue in queues.iter_mut().rev() {
        let in_template =
            queue.policy.template.as_ref().is_some_and(|template| template.preemptible);
        queue.preemptible |= in_template || above.contains(&queue.path);
        if queue.preemptible {
            above.extend(queue.path.parent());
        }
    }
}

/// Removes the placement rules that an `allot.yaml` may not have.
fn drop_unusable_rules(config: &mut Config, report: &mut ConversionReport) {
    let checker = RuleChecker::new(&config.queues);
    config.placement.retain(|rule| {
        let why = match checker.error(rule) {
            Some(_) => "no queue that takes work can have that name",
            None if rule.users.iter().any(|user| !acl::is_literal(user)) => {
                "it has a user whose name is empty or has a `*`"
            }
            None => return true,
        };
        report
            .add_lost("placement", format_args!("the rule for `{}`: {why}", excerpt(&rule.queue)));
        false
    });
}

/// Puts `text` through what `allot check` would, and adds its warnings to the report.
fn check(text: &str, report: &mut ConversionReport) -> Result<(), LoadError> {
    const NAME: &str = "the converted file";
    let (config, _) = super::configuration(NAME, text.as_bytes())?;
    let cluster = Cluster::build(ClusterSpec { config, ..ClusterSpec::default() });
    let diagnostic =
        |SpecIssue { message, .. }| Diagnostic { file: NAME.into(), line: None, message };
    let cluster = cluster.map_err(|issues| LoadError {
        diagnostics: issues.into_iter().map(diagnostic).collect(),
    })?;
    report.differs.extend(cluster.warnings().iter().map(|warning| printable(&warning.message)));
    Ok(())
}

/// The report goes at the end, since the loader detects a file's format from its start.
fn with_comments(text: &str, report: &ConversionReport) -> String {
    let mut file = String::from("# Made by `allot convert`.");
    if report.sections().next().is_some() {
        file.push_str(" See the end of this file before you use it.");
    }
    file.extend(["\n", text]);
    for (title, lines) in report.sections() {
        file.extend(["\n# ", title, ":\n"]);
        for line in lines {
            // Some YAML parsers end a line at U+2028 and U+2029, and YAML forbids the other three.
            let line =
                line.replace(['\u{2028}', '\u{2029}', '\u{feff}', '\u{fffe}', '\u{ffff}'], "?");
            file.extend(["# - ", &line, "\n"]);
        }
    }
    file
}
