//! Reads the CapacityScheduler's configuration: a `capacity-scheduler.xml`, or the same properties
//! in another form.
//!
//! Every error is reported at the line of its key, and reading goes on past it. An invalid setting
//! is left out, so that the core does not report it again.

mod capacity_rules;
mod capacity_value;
mod convert;
pub(crate) mod derived_fields;
pub(crate) mod forms;
mod mapping_rules;
pub(crate) mod properties;
mod queue_capacity_and_max;
mod queue_inheritance;
mod queue_limits;
mod queue_mappings;
mod queue_templates;
mod refusals;
mod setting_error;
mod site;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::Display;

use allot_formats::{
    Definitions, FileContext, FileError, FileId, Location, PartialCluster, ReadError, limits,
    suggestion,
};
use allot_model::QueuePath;
use allot_model::format::excerpt;
use allot_model::policy::{PlacementRule, UserLimitPolicy};
use allot_model::spec::{Config, QueueSpec};
use allot_model::submission::AclEnforcement;

use self::capacity_rules::QueueCapacities;
use self::convert::RawConfig;
use self::derived_fields::DerivedInputs;
use self::properties::{PREFIX, Properties, parse_number};
use self::queue_inheritance::InheritedSettings;
pub(super) use self::queue_templates::add_templates;
use self::queue_templates::{AutoCreation, FLEXIBLE};
use self::refusals::Refusals;
pub(crate) use self::refusals::Release;
use self::setting_error::SettingError::{self, NotNumber};
use self::setting_error::SettingResult;
pub(crate) use self::site::SiteSettings;
use super::{ResourceCalculator, labels, policy};

pub(super) const LABELS: &str = "accessible-node-labels";
pub(super) const AM_SHARE: &str = "maximum-am-resource-percent";
pub(super) const USER_PERCENT: &str = "minimum-user-limit-percent";
pub(super) const USER_FACTOR: &str = "user-limit-factor";
const SUBMIT: &str = "acl_submit_applications";
const ADMINISTER: &str = "acl_administer_queue";
const PER_USER: &str = "user.max-parallel-apps";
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
    derived: DerivedInputs,
    refusals: Refusals,
    placement: Vec<PlacementRule>,
}

impl SchedulerConfig {
    /// The line that gives the root its children, if `properties` define any queue.
    pub fn first_line(properties: &Properties) -> Option<usize> {
        let creates = properties.get(&format!("root.{FLEXIBLE}.enabled"));
        let creates = creates.filter(|(value, _)| value.as_ref().is_ok_and(|it| it == "true"));
        properties.get("root.queues").or(creates).map(|(_, line)| line)
    }

    pub fn read(properties: &Properties, into: &mut FileContext) -> Result<Self, ReadError> {
        let FileContext { file, defs } = into;
        if !properties.has_under("") {
            let what = format!("a Hadoop configuration with no `{PREFIX}` keys");
            return Err(ReadError::unrecognized(what));
        }
        let Some(line) = Self::first_line(properties) else {
            return Err(ReadError::unrecognized(format!(
                "it has no `{PREFIX}root.queues`, so it defines no queues; it may be an overlay \
                 on another capacity-scheduler.xml"
            )));
        };
        let lists = properties.under("").filter(|(key, _)| key.ends_with(".queues"));
        let named = lists.map(|(key, _)| items(properties.written(key)).count()).sum();
        let invalid = |error| ReadError::Invalid(FileError::at(line, error));
        limits::QUEUES.check(named).map_err(invalid)?;
        let mut reader = QueueReader::new(properties, *file, defs);
        reader.scheduler_settings();
        let root = reader.queue(QueuePath::root(), line, &InheritedSettings::default());
        if root.children.is_empty() && !root.is_incomplete {
            let creates = !reader.creation.is_empty();
            let releases = if creates { &[Release::UpTo33][..] } else { &Release::BOTH };
            reader.refuse(releases, "root.queues", line, "names no queue");
        }
        let is_legacy = reader.is_legacy();
        let Self { calculator, refusals, .. } = &mut reader.config;
        capacity_rules::check(&root, *calculator, is_legacy, refusals);
        reader.mappings();
        reader.warn_of_unlisted_queues();
        Ok(reader.config)
    }

    /// Reports what a ResourceManager would refuse. `release` is the cluster's, if that is known.
    pub fn report(
        &mut self,
        release: Option<Release>,
        site: &SiteSettings,
        defs: &mut Definitions,
    ) {
        let mut refusals = std::mem::take(&mut self.refusals);
        for (queue, location) in &self.queues {
            if let Some(problem) = site.refusal(&queue.path, &queue.rules.max_allocation) {
                let keys = self.raw.properties.under(&format!("{}.maximum-allocation", queue.path));
                let line = keys.map(|(_, line)| line).min().or(location.line);
                refusals.add(&Release::BOTH, line.unwrap_or(1), problem);
            }
        }
        refusals.report(release, self.file, defs);
    }

    /// Adds the queues, and a partition for each label that the cluster has none for.
    pub fn add_to(self, release: Option<Release>, partial: &mut PartialCluster) -> DerivedInputs {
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
            if queue.path.depth() == 0 {
                queue.rules.memory_only = self.calculator == ResourceCalculator::MemoryOnly;
                queue.rules.factor_binds_without_guarantee = release == Some(Release::UpTo33);
                let source = format!("a yarn-site.xml with `{}`", site::ACL_SWITCH);
                queue.rules.acl_enforcement = AclEnforcement::Unknown(source);
            }
            locations.queues.insert(queue.path.clone(), location);
            spec.config.queues.push(queue);
        }
        spec.config.placement = self.placement;
        self.derived
    }

    /// Gives its queue mappings to the queues of a `scheduler` reply, which has none.
    pub fn add_mappings_to(self, config: &mut Config) {
        config.placement = self.placement;
        let root = config.queues.iter_mut().find(|queue| queue.path.depth() == 0);
        if let Some((root, (own, _))) = root.zip(self.queues.into_iter().next()) {
            root.rules.unapplied_placement = own.rules.unapplied_placement;
        }
    }
}

/// A key's value, and its line.
type Located = (String, usize);

struct QueueReader<'a> {
    properties: &'a Properties,
    defs: &'a mut Definitions,
    config: SchedulerConfig,
    /// The queues under which YARN creates others.
    creation: HashMap<QueuePath, AutoCreation>,
    /// Whether the settings being read are those of a template, which YARN reads only once it
    /// creates a queue. A malformed one does not stop it from starting.
    is_in_template: bool,
    /// How many settings have been left out as invalid so far.
    invalid_settings: usize,
}

impl<'a> QueueReader<'a> {
    fn new(properties: &'a Properties, file: FileId, defs: &'a mut Definitions) -> Self {
        let config = SchedulerConfig {
            file,
            calculator: ResourceCalculator::MemoryOnly,
            raw: RawConfig::default(),
            queues: Vec::new(),
            derived: DerivedInputs::default(),
            refusals: Refusals::default(),
            placement: Vec::new(),
        };
        let creation = HashMap::new();
        Self { properties, defs, config, creation, is_in_template: false, invalid_settings: 0 }
    }

    /// Reads a queue and those below it.
    fn queue(
        &mut self,
        path: QueuePath,
        line: usize,
        parent: &InheritedSettings,
    ) -> QueueCapacities {
        let mut spec = QueueSpec::new(path.clone());
        let names =
            self.text(&format!("{path}.queues")).filter(|(list, _)| items(list).count() > 0);
        let creation = self.creation(&path);
        let is_leaf = names.is_none() && creation.is_none();
        let mut own = self.inherit(&mut spec, parent, is_leaf);
        // 3.3 knows only the older way to create queues.
        let is_leaf_in_33 = names.is_none() && creation != Some(AutoCreation::Legacy);
        self.limits(&mut spec, &mut own, is_leaf);
        self.check_ordering(&path, [is_leaf_in_33, is_leaf]);
        let key = format!("{path}.reservable");
        if let (false, Some(true), Some(line)) = (is_leaf, self.flag(&key), self.line(&key)) {
            self.error(&key, line, "is true, but only a leaf queue can be reservable");
        }

        let before = self.invalid_settings;
        let mut capacities = match path.depth() {
            0 => self.root_capacities(),
            _ => self.quotas(&mut spec, &own, is_leaf),
        };
        capacities.is_incomplete = self.invalid_settings > before;
        if creation == Some(AutoCreation::Legacy) {
            capacities.template = Some(Box::new(self.template_capacities(&path)));
        }
        if let Some(creation) = creation {
            self.templates(&mut spec, creation, &own);
            let note =
                "YARN creates queues under it on demand, which a configuration does not list.";
            spec.notes.insert(0, note.into());
        }
        if path.depth() == 0 {
            self.parallel_apps_per_user(&mut spec);
        }
        let line = self.line(&format!("{path}.capacity")).unwrap_or(line);
        let index = self.config.queues.len();
        self.config.queues.push((spec, self.config.file.line(line)));
        if let Some(names) = names {
            self.children(&path, names, &own, &mut capacities);
        }
        if creation == Some(AutoCreation::Flexible)
            && self.is_legacy()
            && capacities.has_children_without_weights()
        {
            self.warn_of_blocked_creation(index);
        }
        capacities
    }

    fn children(
        &mut self,
        path: &QueuePath,
        (names, line): Located,
        own: &InheritedSettings,
        parent: &mut QueueCapacities,
    ) {
        parent.line = line;
        parent.allows_zero_sum =
            self.flag(&format!("{path}.allow-zero-capacity-sum")) == Some(true);
        let mut indexes = HashMap::new();
        for name in items(&names) {
            if !indexes.contains_key(name) {
                let within_limit =
                    limits::QUEUES.check(self.config.queues.len()).map_err(SettingError::from);
                match within_limit.and_then(|()| Ok(path.child(name)?)) {
                    Ok(child) => {
                        indexes.insert(name, parent.children.len());
                        parent.children.push(self.queue(child, line, own));
                    }
                    Err(problem) => {
                        self.reject(&format!("{path}.queues"), line, problem);
                        parent.is_incomplete = true;
                    }
                }
            }
            parent.listed.extend(indexes.get(name));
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

    fn is_legacy(&mut self) -> bool {
        self.flag("legacy-queue-mode.enabled").unwrap_or(true)
    }

    fn line(&self, key: &str) -> Option<usize> {
        self.properties.get(key).map(|(_, line)| line)
    }

    fn text(&mut self, key: &str) -> Option<Located> {
        let (value, line) = self.properties.get(key)?;
        value.map_err(|problem| self.reject(key, line, problem)).ok().map(|value| (value, line))
    }

    /// A key's value as `parse` reads it. YARN takes one of spaces alone as malformed.
    fn parsed<T>(&mut self, key: &str, parse: impl FnOnce(&str) -> SettingResult<T>) -> Option<T> {
        let (text, line) = self.text(key)?;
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
        if self.is_in_template {
            self.warn(key, line, format_args!("{problem}; YARN cannot create a queue from it"));
        } else {
            self.error(key, line, problem);
        }
    }

    fn error(&mut self, key: &str, line: usize, problem: impl Display) {
        self.refuse(&Release::BOTH, key, line, problem);
    }

    fn refuse(&mut self, releases: &[Release], key: &str, line: usize, problem: impl Display) {
        self.config.refusals.add(releases, line, format_args!("`{key}` {problem}"));
    }

    fn warn(&mut self, key: &str, line: usize, problem: impl Display) {
        self.defs.warnings.add(self.config.file.line(line), format!("`{key}` {problem}"));
    }
}

/// The policy that lets application masters take the fraction `share` of a queue.
fn am_limit(share: f64) -> UserLimitPolicy {
    UserLimitPolicy { driver_share: policy::percent(share * 100.0), ..UserLimitPolicy::default() }
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}
