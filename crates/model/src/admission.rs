//! Quotas that are checked when a task is created, before any scheduler sees it.

/// The admission rules of one queue.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AdmissionRules {}

/// What admission counts of one task, beside its resources.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AdmissionRequest {}
