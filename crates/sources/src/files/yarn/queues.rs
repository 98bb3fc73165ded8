//! The queues of a `capacity-scheduler.xml`.
//!
//! Every fault is reported at the line of its key, and reading goes on past it. A setting that
//! was refused is left out, so that the core does not report it again.

mod mappings;
mod template;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use allot_model::format::excerpt;
use allot_model::owner::{FactValue, QueueState};
use allot_model::policy::{PlacementRule, Sharing};
use allot_model::spec::{ClusterSpec, QueueSpec};
use allot_model::{Factor, Guarantee, PartitionName, QueuePath, Quota, Setting};

use super::convert::Original;
use super::derived::AmShares;
use super::properties::{PREFIX, Properties};
use super::{capacity, siblings};
use crate::files::assemble::Places;
use crate::files::content::Unread;
use crate::files::diagnostic::{Fault, FileId, Place, suggestion};
use crate::files::draft::Draft;
use crate::files::limits;
use crate::yarn::facts::{self, Facts};
use crate::yarn::labels::{self, ANY};
use crate::yarn::policy;
use crate::yarn::resource::Calculator;

pub(super) const LABELS: &str = "accessible-node-labels";
pub(super) const AM_SHARE: &str = "maximum-am-resource-percent";
pub(super) const USER_PERCENT: &str = "minimum-user-limit-percent";
pub(super) const USER_FACTOR: &str = "user-limit-factor";
const DEFAULT_AM_SHARE: f64 = 0.1;

/// Settings that only a queue has, so that one on any other path is a mistake.
const QUEUE_KEYS: [&str; 6] =
    ["capacity", "maximum-capacity", "queues", "state", USER_PERCENT, USER_FACTOR];

pub(super) struct Configuration {
    pub file: FileId,
    pub calculator: Calculator,
    pub original: Original,
    /// Each after its parent.
    queues: Vec<(QueueSpec, Place)>,
    am_shares: AmShares,
    placement: Vec<PlacementRule>,
}

impl Configuration {
    pub fn read(properties: &Properties, file: FileId, draft: &mut Draft) -> Result<Self, Unread> {
        if properties.under("").next().is_none() {
            return Err(Unread::foreign(format!("a Hadoop configuration with no `{PREFIX}` keys")));
        }
        let Some((_, line)) = properties.get("root.queues") else {
            return Err(Unread::foreign(format!(
                "it has no `{PREFIX}root.queues`, so it defines no queues; it may be an overlay \
                 on another capacity-scheduler.xml"
            )));
        };
        let lists = properties.under("").filter(|(key, _)| key.ends_with(".queues"));
        let named = lists.map(|(key, _)| items(properties.written(key)).count()).sum();
        limits::QUEUES.check(named).map_err(|it| Unread::Broken(Fault::at(line, it)))?;
        let calculator = Calculator::MemoryOnly;
        let read = Self {
            file,
            calculator,
            original: Original::default(),
            queues: Vec::new(),
            am_shares: AmShares::default(),
            placement: Vec::new(),
        };
        let mut reader = Reader { properties, draft, read, is_legacy: true, unreadable: 0 };
        if reader.text("resource-calculator").is_some_and(|(name, _)| name.contains("Dominant")) {
            reader.read.calculator = Calculator::EveryResource;
        }
        reader.is_legacy = reader.flag("legacy-queue-mode.enabled").unwrap_or(true);
        reader.queue(QueuePath::root(), line, &Inherited::default());
        reader.mappings();
        reader.warn_of_strays();
        Ok(reader.read)
    }

    /// Adds the queues, and a partition for each label that the cluster has none for.
    pub fn add_to(
        self,
        spec: &mut ClusterSpec,
        places: &mut Places,
        notes: &mut Vec<String>,
    ) -> AmShares {
        let queues = self.queues.iter().map(|(queue, _)| queue);
        let templates = queues.clone().filter_map(|queue| queue.policy.template.as_deref());
        let named = queues.chain(templates).flat_map(|queue| {
            queue
                .access
                .iter()
                .flatten()
                .chain(queue.partitions.keys())
                .chain(&queue.default_partitions)
        });
        let named: BTreeSet<_> = named.filter(|name| !name.is_default()).cloned().collect();
        let is_undivided = spec.config.partitions.is_empty()
            && spec.config.partition_by.is_none()
            && spec.nodes.iter().all(|node| node.partition.is_none());
        if is_undivided && !named.is_empty() && !spec.nodes.is_empty() {
            let note = "The queues name labels, but no node is in a partition; `--partition-by KEY` \
                        matches them to the values of a node label.";
            notes.push(note.into());
        }
        notes.extend(self.calculator.note(true));
        labels::declare(spec, named);
        for (mut queue, place) in self.queues {
            queue.rules.memory_only =
                queue.path.depth() == 0 && self.calculator == Calculator::MemoryOnly;
            places.queues.insert(queue.path.clone(), place);
            spec.config.queues.push(queue);
        }
        spec.config.placement = self.placement;
        self.am_shares
    }
}

/// What a queue takes from its parent unless it says otherwise.
#[derive(Clone, Default)]
struct Inherited {
    /// `None` is every label.
    access: Option<BTreeSet<PartitionName>>,
    default: Option<PartitionName>,
    is_stopped: bool,
    is_unpreemptible: bool,
}

impl Inherited {
    fn may_use(&self, partition: &PartitionName) -> bool {
        partition.is_default() || self.access.as_ref().is_none_or(|it| it.contains(partition))
    }
}

struct Reader<'a> {
    properties: &'a Properties,
    draft: &'a mut Draft,
    read: Configuration,
    is_legacy: bool,
    /// How many settings have been refused so far.
    unreadable: usize,
}

impl Reader<'_> {
    /// Reads a queue and those below it. Gives its position, and whether its capacities are whole.
    fn queue(&mut self, path: QueuePath, line: usize, parent: &Inherited) -> (usize, bool) {
        let mut spec = QueueSpec::new(path.clone());
        let names = self.text(&format!("{path}.queues"));
        let creation = self.creation(&path);
        let is_leaf = names.is_none() && creation.is_none();
        let own = self.inherit(&mut spec, parent, is_leaf);
        self.common_settings(&mut spec, is_leaf);
        if let Some(creation) = creation {
            self.template(&mut spec, creation, &own);
        }
        let before = self.unreadable;
        // Whatever its keys say, the root has all of every partition.
        if path.depth() > 0 {
            self.quotas(&mut spec, &own, is_leaf);
        }
        let outcome = (self.read.queues.len(), self.unreadable == before);
        let line = self.properties.get(&format!("{path}.capacity")).map_or(line, |(_, line)| line);
        self.read.queues.push((spec, self.read.file.line(line)));
        if let Some((names, line)) = names {
            self.children(outcome, &path, &names, line, &own);
        }
        outcome
    }

    fn children(
        &mut self,
        (index, mut whole): (usize, bool),
        path: &QueuePath,
        names: &str,
        line: usize,
        own: &Inherited,
    ) {
        let key = format!("{path}.queues");
        let (mut children, mut seen) = (Vec::new(), HashSet::new());
        for name in items(names).filter(|&name| seen.insert(name)) {
            let room =
                limits::QUEUES.check(self.read.queues.len()).map_err(|it| format!("is {it}"));
            match room.and_then(|()| path.child(name).map_err(|error| format!("is wrong: {error}")))
            {
                Ok(child) => {
                    let (position, is_whole) = self.queue(child, line, own);
                    children.push(position);
                    whole &= is_whole;
                }
                Err(fault) => {
                    self.refuse(&key, line, fault);
                    whole = false;
                }
            }
        }
        // A sum that lacks a refused capacity would only repeat that error.
        if !self.is_legacy || !whole || children.is_empty() {
            return;
        }
        let allows_zero_sum = self.flag(&format!("{path}.allow-zero-capacity-sum")) == Some(true);
        let spec = |position: usize| &self.read.queues[position].0;
        let children: Vec<_> = children.into_iter().map(spec).collect();
        for fault in siblings::check(spec(index), &children, allows_zero_sum) {
            self.draft.errors.add(self.read.file.line(line), format!("queue `{path}` {fault}"));
        }
    }

    fn inherit(&mut self, spec: &mut QueueSpec, parent: &Inherited, is_leaf: bool) -> Inherited {
        let (path, mut own) = (spec.path.clone(), parent.clone());
        let key = format!("{path}.{LABELS}");
        if let Some((list, line)) = self.text(&key).filter(|_| path.depth() > 0) {
            if !items(&list).any(|label| label == ANY) {
                let listed = items(&list).map(labels::partition);
                let (open, beyond): (BTreeSet<_>, _) = listed.partition(|it| parent.may_use(it));
                for name in beyond {
                    self.fault(
                        &key,
                        line,
                        format!("has `{name}`, which the queue's parent may not use"),
                    );
                }
                spec.access = Some(open.iter().cloned().collect());
                own.access = Some(open);
            } else if parent.access.is_some() {
                self.fault(&key, line, "is `*`, but the queue's parent may use only some labels");
            }
        }

        let key = format!("{path}.default-node-label-expression");
        match self.text(&key).map(|(label, line)| (labels::partition(&label), line)) {
            Some((name, line)) if is_leaf && !own.may_use(&name) => {
                self.fault(
                    &key,
                    line,
                    format!("is `{name}`, which is not in the queue's `{LABELS}`"),
                );
                own.default = None;
            }
            Some((name, _)) => own.default = Some(name).filter(|name| own.may_use(name)),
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
                self.fault(&key, line, "must be RUNNING or STOPPED")
            }
            Some((_, line)) if parent.is_stopped => {
                self.fault(&key, line, "is RUNNING, but the queue's parent is STOPPED")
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
        spec.max_applications = setting("max-parallel-apps").map(|most| most as u32);
        let mut facts = Facts::default();
        if is_leaf {
            let percent = setting(USER_PERCENT).unwrap_or(100.0);
            let factor = setting(USER_FACTOR).unwrap_or(1.0);
            facts.add(facts::USER_PERCENT, FactValue::Percent(percent));
            facts.add(facts::USER_FACTOR, facts::factor(factor));
            spec.policy.sharing = policy::user_limits(Some(percent), Some(factor));
            let most =
                self.number(&format!("{path}.maximum-applications")).filter(|&most| most >= 0.0);
            spec.rules.max_submitted = most.map(|most| most as u32);
            facts.add(facts::MAX_APPLICATIONS, most.map(|most| FactValue::Count(most as u64)));
        }
        let ordering = self.text(&format!("{path}.ordering-policy"));
        facts.text(facts::ORDERING, ordering.as_ref().map(|(policy, _)| policy.as_str()));
        spec.owner.facts = facts.0;
        if let Some((name, _)) = ordering.filter(|_| is_leaf) {
            spec.policy.ordering = policy::ordering(&name);
            let note =
                || format!("Allot has no order `{}`, and schedules it as fifo.", excerpt(&name));
            spec.notes.extend(spec.policy.ordering.is_none().then(note));
        }
        if self.properties.under(&format!("{path}.user-settings.")).next().is_some() {
            spec.notes.push("Allot's scheduler does not apply its users' weights.".into());
        }
    }

    fn quotas(&mut self, spec: &mut QueueSpec, own: &Inherited, is_leaf: bool) {
        let path = spec.path.clone();
        let keys = self.properties.under(&format!("{path}.{LABELS}."));
        let named = keys.filter_map(|(key, _)| Some(key.split_once('.')?.0));
        let starts =
            named.map(|label| (labels::partition(label), format!("{path}.{LABELS}.{label}")));
        let mut starts: BTreeMap<_, _> = starts.collect();
        starts.insert(PartitionName::default(), path.to_string());

        let am_share = self.number(&format!("{path}.{AM_SHARE}")).or_else(|| self.number(AM_SHARE));
        for (partition, start) in starts {
            let mut facts = Facts::default();
            let quota = self.quota(&start, &partition, &mut facts);
            if !own.may_use(&partition) {
                let nothing = Setting::Every(Guarantee::Percent(Factor::whole(0)));
                if quota.guaranteed != Setting::Unset && quota.guaranteed != nothing {
                    let key = format!("{start}.capacity");
                    let line = self.properties.get(&key).map_or(1, |(_, line)| line);
                    let fault = format!(
                        "gives capacity on `{partition}` to a queue with no access to it; add it to `{path}.{LABELS}`"
                    );
                    self.refuse(&key, line, fault);
                }
                continue;
            }
            if is_leaf {
                let share = self
                    .number(&format!("{start}.{AM_SHARE}"))
                    .or(am_share)
                    .unwrap_or(DEFAULT_AM_SHARE);
                self.read.am_shares.insert((path.clone(), partition.clone()), share);
                spec.policy.sharing_on.insert(partition.clone(), drivers(share));
            }
            spec.owner_on.entry(partition.clone()).or_default().facts = facts.0;
            spec.partitions.insert(partition, quota);
        }
        if spec.path.depth() > 0 {
            spec.provisioned = Some(spec.partitions.keys().cloned().collect());
        }
    }

    /// The quota under the keys that begin with `start`.
    fn quota(&mut self, start: &str, partition: &PartitionName, facts: &mut Facts) -> Quota {
        let calculator = self.read.calculator;
        let written = |text: &str| match capacity::number(text) {
            Some(percent) => FactValue::Percent(if percent < 0.0 { 100.0 } else { percent }),
            None => FactValue::Text(excerpt(text)),
        };
        let guaranteed = self.parsed(&format!("{start}.capacity"), |text| {
            facts.add(facts::CONFIGURED_CAPACITY, written(text));
            capacity::guarantee(text)
        });
        let max = self.parsed(&format!("{start}.maximum-capacity"), |text| {
            facts.add(facts::CONFIGURED_MAX, written(text));
            capacity::max(text, !partition.is_default(), calculator)
        });
        Quota { guaranteed: guaranteed.unwrap_or_default(), max: max.unwrap_or_default() }
    }

    /// Warns of settings for a queue that no `queues` key lists, which YARN ignores in silence.
    fn warn_of_strays(&mut self) {
        let paths: BTreeSet<_> = self.read.queues.iter().map(|(it, _)| it.path.as_str()).collect();
        let mut warned = HashSet::new();
        for (key, line) in self.properties.under("") {
            let Some((path, setting)) = key.rsplit_once('.') else { continue };
            let path = path.split_once(&format!(".{LABELS}.")).map_or(path, |(path, _)| path);
            let is_stray = QUEUE_KEYS.contains(&setting)
                && !paths.contains(path)
                && !path.contains("template");
            if is_stray && warned.insert(path) {
                // A suggestion reads every queue's path, so only the first few warnings get one.
                let known = paths.iter().copied().take_while(|_| warned.len() <= 3);
                let rooted =
                    if path.starts_with("root.") { path.into() } else { format!("root.{path}") };
                let hint = suggestion(&rooted, known);
                let message = format!(
                    "`{}` has no effect: there is no queue `{}`{hint}",
                    excerpt(key),
                    excerpt(path)
                );
                self.draft.warnings.add(self.read.file.line(line), message);
            }
        }
    }

    fn text(&mut self, key: &str) -> Option<(String, usize)> {
        let (value, line) = self.properties.get(key)?;
        value.map_err(|fault| self.refuse(key, line, fault)).ok().map(|value| (value, line))
    }

    /// A key's value as `parse` reads it. A blank one is not set.
    fn parsed<T>(&mut self, key: &str, parse: impl FnOnce(&str) -> Result<T, String>) -> Option<T> {
        let (text, line) = self.text(key).filter(|(text, _)| !text.is_empty())?;
        parse(&text).map_err(|fault| self.refuse(key, line, fault)).ok()
    }

    fn number(&mut self, key: &str) -> Option<f64> {
        self.parsed(key, |text| {
            capacity::number(text).ok_or_else(|| format!("is `{}`, not a number", excerpt(text)))
        })
    }

    /// As in Hadoop, anything but `true` or `false` leaves the default.
    fn flag(&mut self, key: &str) -> Option<bool> {
        self.text(key)?.0.to_lowercase().parse().ok()
    }

    /// Reports a setting that is left out.
    fn refuse(&mut self, key: &str, line: usize, fault: impl AsRef<str>) {
        self.unreadable += 1;
        self.fault(key, line, fault);
    }

    fn fault(&mut self, key: &str, line: usize, fault: impl AsRef<str>) {
        self.draft.errors.add(self.read.file.line(line), format!("`{key}` {}", fault.as_ref()));
    }
}

/// The limit on application masters, from YARN's fraction.
fn drivers(share: f64) -> Sharing {
    Sharing { driver_share: policy::percent(share * 100.0), ..Sharing::default() }
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}
