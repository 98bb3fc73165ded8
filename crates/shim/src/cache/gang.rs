//! Counts a gang's pods by state.

use allot_model::LabelKey;
use allot_model::format::count;

use super::pod::{Pod, PodAccounting};

/// The pods of an application that state a gang size, without those that are terminating.
#[derive(Clone, Default)]
pub(crate) struct Gang {
    pub size: u32,
    pub within: Option<LabelKey>,
    pub waiting: u32,
    /// Bound or assumed.
    pub placed: u32,
    pub succeeded: u32,
}

impl Gang {
    pub(super) fn of<'a>(pods: impl Iterator<Item = (&'a Pod, PodAccounting<'a>)>) -> Option<Self> {
        let mut found = None::<Self>;
        for (pod, role) in pods.filter(|(pod, _)| !pod.info.is_terminating) {
            let Some(spec) = &pod.info.intent else { continue };
            let Some(size) = spec.gang_size else { continue };
            let gang = found.get_or_insert_default();
            // The newest pod's size wins, so that a gang can be resized.
            (gang.size, gang.within) = (size, spec.within.clone());
            match role {
                PodAccounting::Pending => gang.waiting += 1,
                PodAccounting::OnNode(_) => gang.placed += 1,
                PodAccounting::Succeeded => gang.succeeded += 1,
                PodAccounting::Failed | PodAccounting::Absent => {}
            }
        }
        found
    }

    /// Whether some of the gang is placed, but not all.
    pub fn is_partial(&self) -> bool {
        self.placed > 0 && self.placed + self.succeeded < self.size
    }

    /// The message for a gang whose pods have not all been created yet.
    pub(super) fn shortfall(&self) -> Option<String> {
        let there = self.waiting + self.placed + self.succeeded;
        let whole = count(self.size.into(), "pod");
        (there < self.size).then(|| format!("Its gang has only {there} of its {whole} so far"))
    }
}
