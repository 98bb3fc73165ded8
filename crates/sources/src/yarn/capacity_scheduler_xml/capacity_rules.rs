//! The rules that a ResourceManager applies to capacities when it starts.
//!
//! Shares are 32-bit floats, as in YARN, so that a value at the edge of a rule falls on the same
//! side of it.

use std::collections::{BTreeMap, HashSet};

use allot_model::format::{self, excerpt};
use allot_model::{PartitionName, Resources};

use self::CapacityMode::{Amounts, Percentages, Weights};
use super::capacity_value::CapacityValue;
use super::refusals::Release::{From34, UpTo33};
use super::refusals::{Refusals, Release};
use crate::yarn::ResourceCalculator;

/// How far from 1 a sum of shares may be.
const TOLERANCE: f32 = 0.0005;

/// What is written for one queue on one label.
#[derive(Default)]
pub(super) struct LabelCapacity {
    /// What its keys start with.
    pub prefix: String,
    pub capacity: Option<CapacityValue>,
    pub max: Option<CapacityValue>,
    pub line: usize,
    pub max_line: usize,
    /// Whether it is a label that the root has only because another queue names it.
    pub is_implied: bool,
}

/// A queue's capacities, with those of the queues below it.
#[derive(Default)]
pub(super) struct QueueCapacities {
    pub path: String,
    pub labels: BTreeMap<PartitionName, LabelCapacity>,
    /// Whether a value was left out as invalid. A sum without it would only repeat that error.
    pub is_incomplete: bool,
    pub children: Vec<Self>,
    /// Indexes into `children`, as `queues` lists them: YARN counts a repeated name twice.
    pub listed: Vec<usize>,
    /// The line of `queues`.
    pub line: usize,
    pub allows_zero_sum: bool,
    /// Its `leaf-queue-template`, if it creates queues from that.
    pub template: Option<Box<Self>>,
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
enum CapacityMode {
    #[error("percentages")]
    Percentages,
    #[error("weights")]
    Weights,
    #[error("amounts")]
    Amounts,
}

/// The rest of a sentence that starts with the parent queue.
#[derive(Debug, thiserror::Error)]
enum SiblingError {
    #[error(
        "has children that mix {0} and {1}; that needs `legacy-queue-mode.enabled` set to false"
    )]
    MixedModes(CapacityMode, CapacityMode),
    #[error("has children with amounts as their capacity, so its own must be amounts too")]
    ParentNotAbsolute,
    #[error("has amounts as its capacity, so that of each child must be amounts too")]
    ChildNotAbsolute,
    #[error("has children whose capacities on `{partition}` add up to {sum}%, not {wanted}")]
    WrongSum { partition: PartitionName, sum: String, wanted: &'static str },
    #[error("has children whose capacities on `{partition}` add up to {sum}, over its own {own}")]
    OverParent { partition: PartitionName, sum: String, own: String },
}

/// What a queue has of one label once its ancestors are counted.
#[derive(Default)]
struct Resolved {
    share: f32,
    max_share: f32,
    max: Option<Resources>,
}

impl QueueCapacities {
    pub fn new(path: &str) -> Self {
        Self { path: path.into(), ..Self::default() }
    }

    fn is_root(&self) -> bool {
        self.path == "root"
    }

    fn capacity(&self, label: &PartitionName) -> Option<&CapacityValue> {
        self.labels.get(label)?.capacity.as_ref()
    }

    /// Its part of its parent; 0 unless that is a percentage.
    fn share(&self, label: &PartitionName) -> f32 {
        match self.capacity(label) {
            _ if self.is_root() => 1.0,
            Some(&CapacityValue::Percent(percent)) => percent as f32 / 100.0,
            _ => 0.0,
        }
    }

    fn amounts(&self, label: &PartitionName) -> Option<Resources> {
        self.capacity(label)?.amounts()
    }

    fn is_absolute(&self) -> bool {
        self.amounts(&PartitionName::default()).is_some()
    }

    pub fn has_children_without_weights(&self) -> bool {
        let labels = Vec::from_iter(self.labels.keys());
        !self.children.is_empty() && !modes(self.siblings(), &labels).contains(&Weights)
    }

    /// A child for each name in its `queues`.
    fn siblings(&self) -> impl Iterator<Item = &Self> {
        self.listed.iter().filter_map(|&index| self.children.get(index))
    }

    /// The key and the line of the first value in this subtree that only 3.4 can read.
    fn first_needing_34(&self) -> Option<(String, usize)> {
        let own = self.labels.values().find_map(|label| {
            let needs =
                |value: &Option<CapacityValue>| value.as_ref().is_some_and(|it| it.needs_34());
            let key = |name| format!("{}.{name}", label.prefix);
            let capacity = needs(&label.capacity).then(|| (key("capacity"), label.line));
            capacity
                .or_else(|| needs(&label.max).then(|| (key("maximum-capacity"), label.max_line)))
        });
        let mut below = self.children.iter().chain(self.template.as_deref());
        own.or_else(|| below.find_map(Self::first_needing_34))
    }
}

/// Adds what each release refuses in the tree under `root`.
pub(super) fn check(
    root: &QueueCapacities,
    calculator: ResourceCalculator,
    is_legacy: bool,
    refusals: &mut Refusals,
) {
    if let Some((key, line)) = root.first_needing_34() {
        let problem = format!("`{}` has a weight, or a share of one resource", excerpt(&key));
        refusals.add(&[UpTo33], line, problem);
    }
    for release in Release::BOTH {
        // 3.3 has no other mode.
        let is_legacy = is_legacy || release == UpTo33;
        let mut rules = CapacityRules { release, calculator, is_legacy, refusals };
        rules.queue(root, &BTreeMap::new());
    }
}

struct CapacityRules<'a> {
    release: Release,
    calculator: ResourceCalculator,
    is_legacy: bool,
    refusals: &'a mut Refusals,
}

type ResolvedLabels<'q> = BTreeMap<&'q PartitionName, Resolved>;

impl CapacityRules<'_> {
    fn queue(&mut self, queue: &QueueCapacities, parent: &ResolvedLabels) {
        let resolved = self.resolve(queue, parent);
        self.one_mode(queue);
        if let Some(template) = &queue.template {
            self.template(queue, template, &resolved);
        }
        queue.children.iter().for_each(|child| self.queue(child, &resolved));

        let is_unreadable = |queue: &QueueCapacities| {
            let mut values = queue.labels.values().filter_map(|label| label.capacity.as_ref());
            queue.is_incomplete || (self.release == UpTo33 && values.any(CapacityValue::needs_34))
        };
        let is_whole = !queue.children.iter().chain([queue]).any(is_unreadable);
        if self.is_legacy && is_whole && !queue.children.is_empty() {
            for problem in self.children(queue) {
                self.refuse(queue.line, format!("queue `{}` {problem}", queue.path));
            }
        }
    }

    fn labels<'q>(&self, queue: &'q QueueCapacities) -> Vec<&'q PartitionName> {
        let labels = queue.labels.iter();
        let had = labels.filter(|(_, label)| self.release == From34 || !label.is_implied);
        had.map(|(name, _)| name).collect()
    }

    /// Checks each capacity against its max, and each max against the parent's.
    fn resolve<'q>(
        &mut self,
        queue: &'q QueueCapacities,
        parent: &ResolvedLabels,
    ) -> ResolvedLabels<'q> {
        let (whole, nothing) =
            (Resolved { share: 1.0, max_share: 1.0, max: None }, Resolved::default());
        let mut all = BTreeMap::new();
        for name in self.labels(queue) {
            let Some(label) = queue.labels.get(name) else { continue };
            let above = if queue.is_root() { &whole } else { parent.get(name).unwrap_or(&nothing) };
            let (share, max_share) = self.shares(queue, name, above);
            let prefix = excerpt(&label.prefix);
            let min = queue.amounts(name);
            let own_max = label.max.as_ref().and_then(CapacityValue::amounts);
            if let Some((own, parents)) = self.excess(own_max.as_ref(), above.max.as_ref()) {
                let problem = format!("is {own}, over the max of the queue's parent, {parents}");
                self.refuse(label.max_line, format!("`{prefix}.maximum-capacity` {problem}"));
            }
            let max = own_max.clone().or_else(|| min.as_ref().and(above.max.clone()));
            // 3.3 compares before the queue has taken its parent's max.
            let bound = if self.release == UpTo33 { &own_max } else { &max };
            if let Some((min, max)) = self.excess(min.as_ref(), bound.as_ref()) {
                let problem = format!("`{prefix}.capacity` is {min}, over the queue's max, {max}");
                self.refuse(label.line, problem);
            }
            all.insert(name, Resolved { share, max_share, max });
        }
        all
    }

    /// The parts of the whole label that a queue is guaranteed, and may use. Up to 3.3 the first
    /// may not be the larger.
    fn shares(
        &mut self,
        queue: &QueueCapacities,
        name: &PartitionName,
        above: &Resolved,
    ) -> (f32, f32) {
        let Some(label) = queue.labels.get(name) else { return (0.0, 0.0) };
        let max = match label.max {
            Some(CapacityValue::Percent(percent)) => (percent as f32 / 100.0).max(0.0),
            _ => 1.0,
        };
        let (share, max_share) = (queue.share(name) * above.share, max * above.max_share);
        // Below a queue that breaks the rule, it would only be said again.
        if self.release == UpTo33 && share > max_share && above.share <= above.max_share {
            let problem = format!(
                "queue `{}` is guaranteed {}% of `{name}`, over its max of {}%",
                queue.path,
                percent(share),
                percent(max_share)
            );
            self.refuse(label.max_line, problem);
        }
        (share, max_share)
    }

    /// A queue has amounts on all of its labels, or on none.
    fn one_mode(&mut self, queue: &QueueCapacities) {
        let is_absolute = |name: &PartitionName| match self.release {
            UpTo33 => queue.amounts(name).is_some(),
            From34 => queue.capacity(name).is_some_and(CapacityValue::is_absolute),
        };
        let usual = is_absolute(&PartitionName::default());
        let odd = queue.labels.iter().find(|(name, _)| is_absolute(name) != usual);
        if let Some((name, label)) = odd
            && self.is_legacy
            && !queue.is_root()
            && !queue.is_incomplete
        {
            let problem =
                format!("has amounts as its capacity on only one of `default` and `{name}`");
            self.refuse(label.line, format!("queue `{}` {problem}", queue.path));
        }
    }

    fn template(
        &mut self,
        parent: &QueueCapacities,
        template: &QueueCapacities,
        resolved: &ResolvedLabels,
    ) {
        for (name, label) in &template.labels {
            let Some(above) = resolved.get(name) else {
                let (path, parent) = (&template.path, &parent.path);
                let problem =
                    format!("`{path}` has settings for `{name}`, but `{parent}` has none");
                self.refuse(label.line, problem);
                continue;
            };
            self.shares(template, name, above);
            if self.release == From34 && !parent.is_absolute() && template.amounts(name).is_some() {
                let key = excerpt(&label.prefix);
                let problem = format!("`{key}.capacity` is amounts, but the queue's own is not");
                self.refuse(label.line, problem);
            }
        }
    }

    fn children(&self, parent: &QueueCapacities) -> Vec<SiblingError> {
        let labels = self.labels(parent);
        let (own, theirs) = match self.release {
            UpTo33 => {
                let mode = |is_absolute| if is_absolute { Amounts } else { Percentages };
                let modes: HashSet<_> = parent.siblings().map(|it| it.is_absolute()).collect();
                // Only the root's children may differ from their parent, or from each other.
                let differs = modes.contains(&!parent.is_absolute()) && !parent.is_root();
                let theirs = if differs { !parent.is_absolute() } else { modes.contains(&true) };
                (mode(parent.is_absolute()), mode(theirs))
            }
            From34 => {
                let own = modes([parent].into_iter(), &labels);
                let theirs = modes(parent.siblings(), &labels);
                if let [first, second, ..] = theirs[..] {
                    return vec![SiblingError::MixedModes(first, second)];
                }
                let mode = |modes: Vec<_>| modes.last().copied().unwrap_or(Percentages);
                (mode(own), mode(theirs))
            }
        };
        match (own == Amounts, theirs == Amounts) {
            (false, true) if !parent.is_root() => return vec![SiblingError::ParentNotAbsolute],
            (true, false) if !parent.is_root() => return vec![SiblingError::ChildNotAbsolute],
            _ => {}
        }
        let problems = labels.into_iter().filter_map(|label| {
            let wrong_sum = (theirs == Percentages).then(|| self.wrong_sum(parent, own, label));
            wrong_sum.flatten().or_else(|| self.over_parent(parent, label))
        });
        problems.collect()
    }

    fn wrong_sum(
        &self,
        parent: &QueueCapacities,
        mode: CapacityMode,
        label: &PartitionName,
    ) -> Option<SiblingError> {
        let sum: f32 = parent.siblings().map(|child| child.share(label)).sum();
        let own = parent.share(label);
        // 3.4 ties the sum to the parent's capacity only if that is a percentage.
        let (is_tied, zero) = match self.release {
            UpTo33 => (true, 0.0),
            From34 => (mode == Percentages && !parent.allows_zero_sum, TOLERANCE),
        };
        let (is_zero, is_whole) = (sum <= zero, (1.0 - sum).abs() <= TOLERANCE);
        let wanted = if is_tied && own == 0.0 && !is_zero {
            "0%, as it has no capacity there itself"
        } else if !is_whole && (!is_zero || (is_tied && own > zero)) {
            "100%"
        } else {
            return None;
        };
        Some(SiblingError::WrongSum { partition: label.clone(), sum: percent(sum), wanted })
    }

    fn over_parent(&self, parent: &QueueCapacities, label: &PartitionName) -> Option<SiblingError> {
        let mut sum = Resources::default();
        parent.siblings().filter_map(|child| child.amounts(label)).for_each(|it| sum.add(&it));
        let (sum, own) = self.excess(Some(&sum), parent.amounts(label).as_ref())?;
        Some(SiblingError::OverParent { partition: label.clone(), sum, own })
    }

    /// If `amounts` are over `bound`, both in the first resource that is. With no nodes yet, the
    /// dominant calculator takes amounts that are larger in one resource and smaller in another as
    /// equal.
    fn excess(
        &self,
        amounts: Option<&Resources>,
        bound: Option<&Resources>,
    ) -> Option<(String, String)> {
        let (amounts, bound) = (self.calculator.counted(amounts?), self.calculator.counted(bound?));
        if bound.iter().any(|(name, bound)| amounts.get(name) < bound) {
            return None;
        }
        let (name, amount) = amounts.iter().find(|&(name, amount)| amount > bound.get(name))?;
        Some((
            format::exact_named_amount(name, amount),
            format::exact_named_amount(name, bound.get(name)),
        ))
    }

    fn refuse(&mut self, line: usize, problem: String) {
        self.refusals.add(&[self.release], line, problem);
    }
}

/// The modes that 3.4 finds in `queues`. 0% fits any mode, and amounts make it forget the
/// percentages that came before them.
fn modes<'q>(
    queues: impl Iterator<Item = &'q QueueCapacities>,
    labels: &[&PartitionName],
) -> Vec<CapacityMode> {
    let (mut has_percent, mut has_weight, mut has_amounts) = (false, false, false);
    for (queue, &label) in queues.flat_map(|queue| labels.iter().map(move |it| (queue, it))) {
        let is_absolute = queue.amounts(label).is_some();
        has_percent = (has_percent || queue.share(label) > 0.0) && !is_absolute;
        has_weight |= matches!(queue.capacity(label), Some(CapacityValue::Weight(_)));
        has_amounts |= is_absolute;
    }
    let found = [(has_percent, Percentages), (has_weight, Weights), (has_amounts, Amounts)];
    found.into_iter().filter_map(|(is_used, mode)| is_used.then_some(mode)).collect()
}

fn percent(share: f32) -> String {
    format::number((f64::from(share) * 1e6).round() / 1e4)
}
