//! What becomes of a task whose node is drained, and the budgets that can refuse its eviction.

use crate::Selector;

/// What a task's controller does when the task's node is drained.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum OnDrain {
    /// It makes a new task, which must find a node.
    #[default]
    Recreated,
    /// Nothing makes the task again, as with a pod that has no controller.
    Lost,
    /// The task belongs to its node and is not evicted, as with a DaemonSet's pod or a static pod.
    Stays,
}

/// Kubernetes' PodDisruptionBudget: how many of some tasks of one queue must stay healthy.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DisruptionBudget {
    pub name: String,
    /// Selects among the queue's tasks by their labels. `None` selects no task, and an empty
    /// selector selects all.
    pub tasks: Option<Selector>,
    pub rule: BudgetRule,
    /// Whether a task that is not ready may be evicted even while too few are healthy.
    pub always_evicts_unready: bool,
    pub status: BudgetStatus,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BudgetRule {
    /// The budget expects no task, and so allows no eviction.
    #[default]
    Unset,
    MinAvailable(TaskCount),
    MaxUnavailable(TaskCount),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskCount {
    Exactly(u32),
    /// Of the tasks that their controllers want, rounded up.
    Percent(u32),
}

/// What the budget's own controller last found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BudgetStatus {
    /// It has not seen this version of the budget, so Allot counts the tasks.
    #[default]
    Uncounted,
    Counted(BudgetCounts),
    /// It cannot tell how many tasks are wanted, and so allows no eviction.
    Failed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BudgetCounts {
    pub expected: u32,
    pub healthy: u32,
}

impl TaskCount {
    fn of(self, expected: u32) -> u32 {
        match self {
            Self::Exactly(count) => count,
            Self::Percent(percent) => {
                let count = (u64::from(expected) * u64::from(percent)).div_ceil(100);
                count.try_into().unwrap_or(u32::MAX)
            }
        }
    }
}

impl BudgetRule {
    /// How many of `expected` tasks must stay healthy.
    pub fn required(self, expected: u32) -> u32 {
        match self {
            Self::Unset => 0,
            Self::MinAvailable(count) => count.of(expected),
            Self::MaxUnavailable(count) => expected.saturating_sub(count.of(expected)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::BudgetRule::{MaxUnavailable, MinAvailable};
    use super::TaskCount::{Exactly, Percent};

    #[test]
    fn percentages_round_up_in_both_rules() {
        assert_eq!(MinAvailable(Percent(50)).required(7), 4);
        assert_eq!(MaxUnavailable(Percent(50)).required(7), 3);
        assert_eq!(MaxUnavailable(Percent(1)).required(1), 0);
        assert_eq!(MaxUnavailable(Exactly(9)).required(7), 0);
        assert_eq!(MinAvailable(Exactly(9)).required(7), 9);
    }
}
