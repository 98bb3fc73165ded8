//! Another scheduler's configuration as Allot's own.
//!
//! Invariant: every key of the input is carried over, is at its default, or is named in the
//! report. The readers give the settings as their owner means them; what is added here makes them
//! mean the same under Allot's rules.

mod acl;

use std::collections::HashSet;
use std::fmt::Display;
use std::mem;
use std::path::PathBuf;

use allot_core::Cluster;
use allot_model::QueuePath;
use allot_model::format::{excerpt, printable};
use allot_model::owner::Owner;
use allot_model::spec::{ClusterSpec, Config, QueueSpec};

pub(super) use self::acl::Grants;
use super::diagnostic::{Diagnostic, FileId, LoadError};
use super::draft::Draft;
use super::scenario::placement::Reach;
use super::{assemble, body, skipped, write};

/// The `allot.yaml` that stands for another scheduler's configuration.
#[derive(Clone, Debug)]
pub struct Converted {
    /// The file. It ends with the report, as comments.
    pub text: String,
    /// What to look over before it is used.
    pub report: Report,
    /// What is allowed in the input but probably not meant.
    pub warnings: Vec<Diagnostic>,
}

/// Where a conversion is not exact. Each line starts with its queue, if it has one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// What the input says and the result does not.
    pub lost: Vec<String>,
    /// What was carried over in another form, or has another effect.
    pub differs: Vec<String>,
}

impl Report {
    /// The lists that are not empty, each with its title.
    pub fn sections(&self) -> impl Iterator<Item = (&'static str, &[String])> {
        let all = [("Not carried over", &self.lost[..]), ("Worth a look", &self.differs[..])];
        all.into_iter().filter(|(_, lines)| !lines.is_empty())
    }

    pub(super) fn lose(&mut self, subject: impl Display, what: impl Display) {
        self.lost.push(printable(&format!("{subject}: {what}")));
    }

    pub(super) fn differ(&mut self, subject: impl Display, how: impl Display) {
        self.differs.push(printable(&format!("{subject}: {how}")));
    }
}

/// A key with its value, as the report quotes it.
pub(super) fn setting(key: &str, value: &str) -> String {
    format!("`{}` = `{}`", excerpt(key), excerpt(value))
}

/// Converts the `capacity-scheduler.xml` or the `queues.yaml` among `paths`.
///
/// Beside it may be YARN's `get-node-labels` reply, which says which labels are shared, and an
/// `allot.yaml` with partitions, `scheduling` or `placement`.
pub fn convert(paths: &[PathBuf]) -> Result<Converted, LoadError> {
    let mut draft = super::read(paths, &|_| {});
    let Some((config, mut report)) = translate(&mut draft) else {
        if draft.errors.is_empty() {
            let found = "found no capacity-scheduler.xml and no queues.yaml to convert";
            draft.lose(FileId::ALL.whole(), found);
        }
        return Err(LoadError { diagnostics: draft.errors.into_diagnostics(&draft.files) });
    };
    if !draft.errors.is_empty() {
        return Err(LoadError { diagnostics: draft.errors.into_diagnostics(&draft.files) });
    }
    let written = write::config(&config);
    report.lost.extend(written.lost);
    check(&written.text, &mut report)?;
    let warnings = draft.warnings.into_diagnostics(&draft.files);
    Ok(Converted { text: with_comments(&written.text, &report), report, warnings })
}

/// `None`, with the draft as it was, if it has no other scheduler's configuration.
pub(super) fn translate(draft: &mut Draft) -> Option<(Config, Report)> {
    let mut report = Report::default();
    let yarn = draft.yarn.original(&mut report);
    let yunikorn = draft.yunikorn.original(&mut report);
    if yarn.is_none() && yunikorn.is_none() {
        return None;
    }
    report.lost.extend(skipped::notes(draft));
    set_state_aside(draft, &mut report);
    let mut config = assemble::configuration_alone(draft).config;
    if let Some(original) = yarn {
        original.carry(&mut config, &mut report);
    }
    if let Some(original) = yunikorn {
        original.carry(&mut config, &mut report);
    }
    config.owner = Owner::Allot;
    config.queues.iter_mut().for_each(disown);
    keep_preemptible(&mut config.queues);
    drop_idle_rules(&mut config, &mut report);
    Some((config, report))
}

/// With nodes, a reader would fit the configured amounts to them.
fn set_state_aside(draft: &mut Draft, report: &mut Report) {
    let is_empty = [
        mem::take(&mut draft.nodes).is_empty(),
        mem::take(&mut draft.export).is_empty(),
        draft.apps.take().is_empty(),
        draft.pods.is_empty() && draft.quotas.is_empty(),
    ];
    if is_empty.contains(&false) {
        report.lose("other files", "their nodes and work, which are no part of a configuration");
    }
}

/// Takes off what only its former owner acts on. The report has all of it, key by key.
fn disown(queue: &mut QueueSpec) {
    let QueueSpec { provisioned, rules, notes, owner, owner_on, .. } =
        QueueSpec::new(QueuePath::root());
    *queue = QueueSpec { provisioned, rules, notes, owner, owner_on, ..queue.clone() };
}

/// Elsewhere a child may turn preemption on again; in Allot its parent's `false` binds it. Each
/// queue already has the value that it inherits, so the parent's can go.
fn keep_preemptible(queues: &mut [QueueSpec]) {
    let mut above = HashSet::new();
    for queue in queues.iter_mut().rev() {
        let in_template = queue.policy.template.as_ref().is_some_and(|it| it.preemptible);
        queue.preemptible |= in_template || above.contains(&queue.path);
        above.extend(queue.path.parent().filter(|_| queue.preemptible));
    }
}

/// Removes the placement rules that an `allot.yaml` may not have.
fn drop_idle_rules(config: &mut Config, report: &mut Report) {
    let reach = Reach::new(&config.queues);
    config.placement.retain(|rule| {
        let why = match reach.fault(rule) {
            Some(_) => "no queue that takes work can have that name",
            None if rule.users.iter().any(|user| !acl::is_literal(user)) => {
                "it has a user whose name is empty or has a `*`"
            }
            None => return true,
        };
        report.lose("placement", format_args!("the rule for `{}`: {why}", excerpt(&rule.queue)));
        false
    });
}

/// Puts `text` through what `allot check` would, and adds its warnings to the report.
fn check(text: &str, report: &mut Report) -> Result<(), LoadError> {
    const NAME: &str = "the converted file";
    let (config, _) = body::configuration(NAME, text.as_bytes())?;
    let cluster = Cluster::build(ClusterSpec { config, ..ClusterSpec::default() });
    let cluster = cluster.map_err(|findings| {
        let located = |message| Diagnostic { file: NAME.into(), line: None, message };
        LoadError { diagnostics: findings.into_iter().map(|it| located(it.message)).collect() }
    })?;
    report.differs.extend(cluster.warnings().iter().map(|warning| printable(&warning.message)));
    Ok(())
}

/// The report comes last, since a file's kind is told from its start.
fn with_comments(text: &str, report: &Report) -> String {
    let mut file = String::from("# Made by `allot convert`.");
    if report.sections().next().is_some() {
        file.push_str(" See the end of this file before you use it.");
    }
    file.extend(["\n", text]);
    for (title, lines) in report.sections() {
        file.extend(["\n# ", title, ":\n"]);
        for line in lines {
            // Some readers end a line at the first two of these, and YAML forbids the rest.
            let line =
                line.replace(['\u{2028}', '\u{2029}', '\u{feff}', '\u{fffe}', '\u{ffff}'], "?");
            file.extend(["# - ", &line, "\n"]);
        }
    }
    file
}
