//! What becomes of a task whose node is drained, and the budgets that can refuse its eviction.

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

/// Kubernetes' PodDisruptionBudget.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DisruptionBudget {}
