//! The rules that YARN's legacy queue mode, its default, sets for the children of one queue.
//! A configuration that breaks one stops the ResourceManager from starting.

use std::collections::{BTreeMap, BTreeSet};

use allot_model::spec::QueueSpec;
use allot_model::{Amount, Factor, Guarantee, PartitionName, PerResource, format};

use self::CapacityMode::{Amounts, Percentages, Weights};

/// How far from 100% a sum may be, in millionths of a percent.
const TOLERANCE: u64 = Factor::ONE / 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub(super) enum CapacityMode {
    #[error("percentages")]
    Percentages,
    #[error("weights")]
    Weights,
    #[error("amounts")]
    Amounts,
}

/// The rest of a sentence that starts with the parent queue.
#[derive(Debug, thiserror::Error)]
pub(super) enum SiblingError {
    #[error(
        "has children that mix {0} and {1}; that needs `legacy-queue-mode.enabled` set to false"
    )]
    MixedModes(CapacityMode, CapacityMode),
    #[error("has children with amounts as their capacity, so its own must be amounts too")]
    ParentNotAbsolute,
    #[error("has children whose capacities on `{partition}` add up to {sum}%, not {wanted}")]
    WrongSum { partition: PartitionName, sum: String, wanted: &'static str },
    #[error("has children whose capacities on `{partition}` add up to {sum}, over its own {own}")]
    OverParent { partition: PartitionName, sum: String, own: String },
}

/// A queue and its children.
pub(super) struct Siblings<'a> {
    pub parent: &'a QueueSpec,
    pub children: Vec<&'a QueueSpec>,
    /// The parent's `allow-zero-capacity-sum`.
    pub allows_zero_sum: bool,
}

impl Siblings<'_> {
    /// The rules that the children's capacities break.
    pub fn check(&self) -> Vec<SiblingError> {
        let (parent, children) = (self.parent, &self.children);
        let is_root = parent.path.depth() == 0;
        let used: BTreeSet<_> = children.iter().flat_map(|child| modes(child)).collect();
        let partitions = children.iter().chain([&parent]).flat_map(|queue| queue.partitions.keys());
        let default = PartitionName::default();
        let partitions = BTreeSet::from_iter(partitions.chain([&default])).into_iter();
        match Vec::from_iter(used).as_slice() {
            [first, second, ..] => vec![SiblingError::MixedModes(*first, *second)],
            [Weights] => Vec::new(),
            [Amounts] if is_root => Vec::new(),
            [Amounts] if !modes(parent).any(|mode| mode == Amounts) => {
                vec![SiblingError::ParentNotAbsolute]
            }
            [Amounts] => partitions.filter_map(|partition| self.excess(partition)).collect(),
            [Percentages] | [] => {
                partitions.filter_map(|partition| self.wrong_sum(partition)).collect()
            }
        }
    }

    fn wrong_sum(&self, partition: &PartitionName) -> Option<SiblingError> {
        let whole = 100 * Factor::ONE;
        let sum: u64 = self.children.iter().filter_map(|child| millionths(child, partition)).sum();
        // The root has all of `default`, and of each label that its children share out.
        let own = match self.parent.path.depth() {
            0 => partition.is_default().then_some(whole),
            _ => millionths(self.parent, partition),
        };
        let (is_zero, is_whole) = (sum <= TOLERANCE, sum.abs_diff(whole) <= TOLERANCE);
        let wanted = match own {
            _ if self.allows_zero_sum && (is_zero || is_whole) => return None,
            Some(0) if !is_zero => "0%, as it has no capacity there itself",
            Some(1..) if !is_whole => "100%",
            None if !is_zero && !is_whole => "100%",
            _ => return None,
        };
        let sum = format::number(sum as f64 / Factor::ONE as f64);
        Some(SiblingError::WrongSum { partition: partition.clone(), sum, wanted })
    }

    /// The first resource of which the children's amounts add up to more than the parent's.
    fn excess(&self, partition: &PartitionName) -> Option<SiblingError> {
        let mut sums = BTreeMap::<_, Amount>::new();
        for quota in self.children.iter().filter_map(|child| child.partitions.get(partition)) {
            for name in quota.guaranteed.resources() {
                if let Some(Guarantee::Amount(amount)) = quota.guaranteed.get(name) {
                    let sum = sums.entry(name).or_default();
                    *sum = sum.saturating_add(amount);
                }
            }
        }
        let guaranteed = &self.parent.partitions.get(partition)?.guaranteed;
        sums.into_iter().find_map(|(name, sum)| {
            let Guarantee::Amount(own) = guaranteed.get(name)? else { return None };
            let text = |amount| format::named_amount(name, amount);
            let partition = partition.clone();
            (sum > own).then(|| SiblingError::OverParent {
                partition,
                sum: text(sum),
                own: text(own),
            })
        })
    }
}

fn settings<'a>(queue: &'a QueueSpec, partition: &PartitionName) -> Vec<&'a Guarantee> {
    match queue.partitions.get(partition).map(|quota| &quota.guaranteed) {
        Some(PerResource::All(setting)) => vec![setting],
        Some(PerResource::ByResource(settings)) => settings.values().collect(),
        Some(PerResource::Unset) | None => Vec::new(),
    }
}

/// The modes in which a queue's capacities are written. 0% fits any mode.
fn modes(queue: &QueueSpec) -> impl Iterator<Item = CapacityMode> {
    let all = queue.partitions.keys().flat_map(|partition| settings(queue, partition));
    all.filter_map(|setting| match setting {
        Guarantee::Percent(percent) => (percent.millionths() > 0).then_some(Percentages),
        Guarantee::Weight(_) => Some(Weights),
        Guarantee::Amount(_) => Some(Amounts),
    })
}

fn millionths(queue: &QueueSpec, partition: &PartitionName) -> Option<u64> {
    match settings(queue, partition).first() {
        Some(Guarantee::Percent(percent)) => Some(percent.millionths()),
        Some(_) => None,
        None => Some(0),
    }
}
