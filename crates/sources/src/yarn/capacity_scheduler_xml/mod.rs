//! Reads the queues of a `capacity-scheduler.xml`.
//!
//! Every error is reported at the line of its key, and reading goes on past it. An invalid setting
//! is left out, so that the core does not report it again.

mod convert;
pub(crate) mod derived_fields;
pub(crate) mod properties;
mod queue_capacity_and_max;
mod queue_mappings;
mod queue_templates;
mod setting_error;
mod sibling_capacities;

use std::collections::{BTreeSet, HashSet};
use std::fmt::Display;

use allot_formats::{
    Definitions, FileContext, FileError, FileId, Location, PartialCluster, ReadError, limits,
    suggestion,
};
use allot_model::format::excerpt;
use allot_model::owner::{FieldValue, QueueState};
use allot_model::policy::{PlacementRule, UserLimitPolicy};
use allot_model::spec::QueueSpec;
use allot_model::{PartitionName, QueuePath};

use self::convert::RawConfig;
use self::derived_fields::AmShares;
use self::properties::{PREFIX, Properties, parse_number};
use self::setting_error::SettingError::{self, NotNumber};
use self::setting_error::SettingResult;
use self::sibling_capacities::Siblings;
use super::labels::{self, ANY, AccessibleLabels};
use super::rest::queue_fields;
use super::{ResourceCalculator, policy};
use crate::reported_fields::ReportedFields;

pub(super) const LABELS: &str = "accessible-node-labels";
pub(super) const AM_SHARE: &str = "maximum-am-resource-percent";
pub(super) const USER_PERCENT: &str = "minimum-user-limit-percent";
pub(super) const USER_FACTOR: &str = "user-limit-factor";
const DEFAULT_AM_SHARE: f64 = 0.1;

/// Settings that only a queue has, so that one on any other path is a mistake.
const QUEUE_KEYS: [&str; 6] =
    ["capacity", "maximum-capacity", "queues", "state", USER_PERCENT, USER_FACTOR];

pub(crate) struct SchedulerConfig {
    pub file: FileId,
    pub calculator: ResourceCalculator,
    pub raw: RawConfig,
    /// Each queue comes after its parent.
    queues: Vec<(QueueSpec, Location)>,
    am_shares: AmShares,
    placement: Vec<PlacementRule>,
}

impl SchedulerConfig {
    pub fn read(properties: &Properties, into: &mut FileContext) -> Result<Self, ReadError> {
        let FileContext { file, defs } = into;
        if !properties.has_under("") {
            let what = format!("a Hadoop configuration with no `{PREFIX}` keys");
            return Err(ReadError::unrecognized(what));
        }
        let Some((_, line)) = properties.get("root.queues") else {
            return Err(ReadError::unrecognized(format!(
                "it has no `{PREFIX}root.queues`, so it defines no queues; it may be an overlay \
                 on another capacity-scheduler.xml"
            )));
        };
        let lists = properties.under("").filter(|(key, _)| key.ends_with(".queues"));
        let named = lists.map(|(key, _)| items(properties.written(key)).count()).sum();
        let invalid = |error| ReadError::Invalid(FileError::at(line, error));
        limits::QUEUES.check(named).map_err(invalid)?;
        let config = Self {
            file: *file,
            calculator: ResourceCalculator::MemoryOnly,
            raw: RawConfig::default(),
            queues: Vec::new(),
            am_shares: AmShares::default(),
            placement: Vec::new(),
        };
        let mut reader =
            QueueReader { properties, defs, config, is_legacy: true, invalid_settings: 0 };
        if reader.text("resource-calculator").is_some_and(|(name, _)| name.contains("Dominant")) {
            reader.config.calculator = ResourceCalculator::Dominant;
        }
        reader.is_legacy = reader.flag("legacy-queue-mode.enabled").unwrap_or(true);
        reader.queue(QueuePath::root(), line, &InheritedSettings::default());
        reader.mappings();
        reader.warn_of_unlisted_queues();
        Ok(reader.config)
    }

    /// Adds the queues, and a partition for each label that the cluster has none for.
    pub fn add_to(self, partial: &mut PartialCluster) -> AmShares {
        let PartialCluster { spec, locations, source, .. } = partial;
        let queues = self.queues.iter().map(|(queue, _)| queue);
        let templates = queues.clone().filter_map(|queue| queue.policy.template.as_deref());
        let named = queues.chain(templates).flat_map(|queue| {
            let accessible = queue.access.iter().flatten();
            accessible.chain(queue.partitions.keys()).chain(&queue.default_partitions)
        });
        let named: BTreeSet<_> = named.filter(|name| !name.is_default()).cloned().collect();
        let is_undivided = spec.config.partitions.is_empty()
            && spec.config.partition_by.is_none()
            && spec.nodes.iter().all(|node| node.partition.is_none());
        if is_undivided && !named.is_empty() && !spec.nodes.is_empty() {
            let note = "The queues name labels, but no node is in a partition; `--partition-by KEY` \
                        matches them to the values of a node label.";
            source.notes.push(note.into());
        }
        source.notes.extend(self.calculator.note(true));
        labels::declare(spec, named);
        for (mut queue, location) in self.queues {
            queue.rules.memory_only =
                queue.path.depth() == 0 && self.calculator == ResourceCalculator::MemoryOnly;
            locations.queues.insert(queue.path.clone(), location);
            spec.config.queues.push(queue);
        }
        spec.config.placement = self.placement;
        self.am_shares
    }
}

/// What a queue takes from its parent unless it says otherwise.
#[derive(Clone, Default)]
struct InheritedSettings {
    access: AccessibleLabels,
    default: Option<PartitionName>,
    is_stopped: bool,
    is_unpreemptible: bool,
}

/// A key's value, and its line.
type Located = (String, usize);

struct QueueReader<'a> {
    properties: &'a Properties,
    defs: &'a mut Definitions,
    config: SchedulerConfig,
    is_legacy: bool,
    /// How many settings have been left out as invalid so far.
    invalid_settings: usize,
}

impl QueueReader<'_> {
    /// Reads a queue and those below it. Returns its index, and whether its capacities were all
    /// valid.
    fn queue(&mut self, path: QueuePath, line: usize, parent: &InheritedSettings) -> (usize, bool) {
        let mut spec = QueueSpec::new(path.clone());
        let names = self.text(&format!("{path}.queues"));
        let creation = self.creation(&path);
        let is_leaf = names.is_none() && creation.is_none();
        let own = self.inherit(&mut spec, parent, is_leaf);
        self.common_settings(&mut spec, is_leaf);
        if let Some(creation) = creation {
            self.template(&mut spec, creation, &own);
        }
        let before = self.invalid_settings;
        // Whatever its keys say, the root has all of every partition.
        if path.depth() > 0 {
            self.quotas(&mut spec, &own, is_leaf);
        }
        let (index, is_valid) = (self.config.queues.len(), self.invalid_settings == before);
        let line = self.properties.get(&format!("{path}.capacity")).map_or(line, |(_, line)| line);
        self.config.queues.push((spec, self.config.file.line(line)));
        if let Some(names) = names {
            self.children(index, is_valid, names, &own);
        }
        (index, is_valid)
    }

    /// Reads the children of the queue at `index`. Their capacities are checked against each other
    /// only if the parent's and their own are all valid.
    fn children(&mut self, index: usize, mut valid: bool, list: Located, own: &InheritedSettings) {
        let ((names, line), path) = (list, self.config.queues[index].0.path.clone());
        let key = format!("{path}.queues");
        let (mut children, mut seen) = (Vec::new(), HashSet::new());
        for name in items(&names).filter(|&name| seen.insert(name)) {
            let within_limit =
                limits::QUEUES.check(self.config.queues.len()).map_err(SettingError::from);
            match within_limit.and_then(|()| Ok(path.child(name)?)) {
                Ok(child) => {
                    let (position, is_valid) = self.queue(child, line, own);
                    children.push(position);
                    valid &= is_valid;
                }
                Err(problem) => {
                    self.reject(&key, line, problem);
                    valid = false;
                }
            }
        }
        // A sum that lacks an invalid capacity would only repeat that error.
        if !self.is_legacy || !valid || children.is_empty() {
            return;
        }
        let allows_zero_sum = self.flag(&format!("{path}.allow-zero-capacity-sum")) == Some(true);
        let spec = |position: usize| &self.config.queues[position].0;
        let children = children.into_iter().map(spec).collect();
        let siblings = Siblings { parent: spec(index), children, allows_zero_sum };
        for problem in siblings.check() {
            self.defs.errors.add(self.config.file.line(line), format!("queue `{path}` {problem}"));
        }
    }

    fn inherit(
        &mut self,
        spec: &mut QueueSpec,
        parent: &InheritedSettings,
        is_leaf: bool,
    ) -> InheritedSettings {
        let (path, mut own) = (spec.path.clone(), parent.clone());
        let key = format!("{path}.{LABELS}");
        if let Some((list, line)) = self.text(&key)
            && path.depth() > 0
        {
            if !items(&list).any(|label| label == ANY) {
                let listed = items(&list).map(labels::partition);
                let (open, beyond): (BTreeSet<_>, _) =
                    listed.partition(|name| parent.access.allows(name));
                for name in beyond {
                    let problem = format!("has `{name}`, which the queue's parent may not use");
                    self.error(&key, line, problem);
                }
                spec.access = Some(open.iter().cloned().collect());
                own.access = AccessibleLabels(Some(open));
            } else if parent.access.0.is_some() {
                self.error(&key, line, "is `*`, but the queue's parent may use only some labels");
            }
        }

        let key = format!("{path}.default-node-label-expression");
        match self.text(&key).map(|(label, line)| (labels::partition(&label), line)) {
            Some((name, line)) if is_leaf && !own.access.allows(&name) => {
                let problem = format!("is `{name}`, which is not in the queue's `{LABELS}`");
                self.error(&key, line, problem);
                own.default = None;
            }
            Some((name, _)) => own.default = Some(name).filter(|name| own.access.allows(name)),
            None if own.access != parent.access => own.default = None,
            None => {}
        }
        if own.default != parent.default {
            spec.default_partitions = vec![own.default.clone().unwrap_or_default()];
        }

        let key = format!("{path}.state");
        match self.text(&key).map(|(state, line)| (state.to_uppercase(), line)) {
            Some((state, _)) if state == "STOPPED" => own.is_stopped = true,
            Some((state, line)) if state != "RUNNING" => {
                self.error(&key, line, "must be RUNNING or STOPPED")
            }
            Some((_, line)) if parent.is_stopped => {
                self.error(&key, line, "is RUNNING, but the queue's parent is STOPPED")
            }
            _ => {}
        }
        spec.state = if own.is_stopped { QueueState::Stopped } else { QueueState::Open };
        own.is_unpreemptible =
            self.flag(&format!("{path}.disable_preemption")).unwrap_or(own.is_unpreemptible);
        spec.preemptible = !own.is_unpreemptible;
        own
    }

    fn common_settings(&mut self, spec: &mut QueueSpec, is_leaf: bool) {
        let path = &spec.path;
        let mut setting =
            |name: &str| self.number(&format!("{path}.{name}")).or_else(|| self.number(name));
        spec.max_applications = setting("max-parallel-apps").map(|max| max as u32);
        let mut fields = ReportedFields::default();
        if is_leaf {
            let percent = setting(USER_PERCENT).unwrap_or(100.0);
            let factor = setting(USER_FACTOR).unwrap_or(1.0);
            fields.add(queue_fields::USER_PERCENT, FieldValue::Percent(percent));
            fields.add(queue_fields::USER_FACTOR, queue_fields::factor(factor));
            spec.policy.sharing = policy::user_limits(percent, Some(factor));
            let max =
                self.number(&format!("{path}.maximum-applications")).filter(|&max| max >= 0.0);
            spec.rules.max_submitted = max.map(|max| max as u32);
            fields
                .add(queue_fields::MAX_APPLICATIONS, max.map(|max| FieldValue::Count(max as u64)));
        }
        let ordering = self.text(&format!("{path}.ordering-policy"));
        fields.text(queue_fields::ORDERING, ordering.as_ref().map(|(policy, _)| policy.as_str()));
        spec.owner.facts = fields.0;
        if let Some((name, _)) = ordering
            && is_leaf
        {
            spec.policy.ordering = policy::ordering(&name);
            let note =
                || format!("Allot has no order `{}`, and schedules it as fifo.", excerpt(&name));
            spec.notes.extend(spec.policy.ordering.is_none().then(note));
        }
        if self.properties.has_under(&format!("{path}.user-settings.")) {
            spec.notes.push("Allot's scheduler does not apply its users' weights.".into());
        }
    }

    /// Warns of settings for a queue that no `queues` key lists, which YARN ignores in silence.
    fn warn_of_unlisted_queues(&mut self) {
        let paths: BTreeSet<_> =
            self.config.queues.iter().map(|(queue, _)| queue.path.as_str()).collect();
        let mut warned = HashSet::new();
        for (key, line) in self.properties.under("") {
            let Some((path, setting)) = key.rsplit_once('.') else { continue };
            let path = path.split_once(&format!(".{LABELS}.")).map_or(path, |(path, _)| path);
            let is_unlisted = QUEUE_KEYS.contains(&setting)
                && !paths.contains(path)
                && !path.contains("template");
            if is_unlisted && warned.insert(path) {
                // A suggestion reads every queue's path, so only the first few warnings get one.
                let known = paths.iter().copied().take_while(|_| warned.len() <= 3);
                let rooted =
                    if path.starts_with("root.") { path.into() } else { format!("root.{path}") };
                let (hint, key, path) = (suggestion(&rooted, known), excerpt(key), excerpt(path));
                let message = format!("`{key}` has no effect: there is no queue `{path}`{hint}");
                self.defs.warnings.add(self.config.file.line(line), message);
            }
        }
    }

    fn text(&mut self, key: &str) -> Option<Located> {
        let (value, line) = self.properties.get(key)?;
        value.map_err(|problem| self.reject(key, line, problem)).ok().map(|value| (value, line))
    }

    /// A key's value as `parse` reads it. A blank one is not set.
    fn parsed<T>(&mut self, key: &str, parse: impl FnOnce(&str) -> SettingResult<T>) -> Option<T> {
        let (text, line) = self.text(key).filter(|(text, _)| !text.is_empty())?;
        parse(&text).map_err(|problem| self.reject(key, line, problem)).ok()
    }

    fn number(&mut self, key: &str) -> Option<f64> {
        self.parsed(key, |text| parse_number(text).ok_or_else(|| NotNumber(text.into())))
    }

    /// As in Hadoop, anything but `true` or `false` leaves the default.
    fn flag(&mut self, key: &str) -> Option<bool> {
        self.text(key)?.0.to_lowercase().parse().ok()
    }

    /// Reports a setting that is left out.
    fn reject(&mut self, key: &str, line: usize, problem: impl Display) {
        self.invalid_settings += 1;
        self.error(key, line, problem);
    }

    fn error(&mut self, key: &str, line: usize, problem: impl Display) {
        self.defs.errors.add(self.config.file.line(line), format!("`{key}` {problem}"));
    }
}

/// The policy that lets application masters take the fraction `share` of a queue.
fn am_limit(share: f64) -> UserLimitPolicy {
    UserLimitPolicy { driver_share: policy::percent(share * 100.0), ..UserLimitPolicy::default() }
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}
