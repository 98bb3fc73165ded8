//! Shares one copy of each value among all the pods that have it.

use std::borrow::Borrow;
use std::collections::HashSet;
use std::hash::Hash;
use std::sync::Arc;

use allot_model::Labels;
use allot_model::workload::Hold;

use super::{Annotations, OwnerRef, Pod, PodPhase, PodSpec, PodTemplate, VolumeClaim};
use crate::objects::storage::ClaimSpec;

/// The parts that pods share.
#[derive(Default)]
pub struct PodInterner {
    texts: Interner<str>,
    owners: Interner<OwnerRef>,
    labels: Interner<Labels>,
    annotations: Interner<Annotations>,
    specs: Interner<PodSpec>,
    claims: Interner<ClaimSpec>,
    stalls: Interner<Hold>,
}

impl PodInterner {
    pub fn text(&mut self, text: &str) -> Arc<str> {
        self.texts.intern(text)
    }

    pub fn intern(&mut self, pod: &mut Pod) {
        self.texts.share(&mut pod.namespace);
        pod.owner.iter_mut().for_each(|owner| self.owners.share(owner));
        self.labels.share(&mut pod.labels.shared);
        self.annotations.share(&mut pod.annotations);
        self.specs.share(&mut pod.spec);
        self.intern_claims(&mut pod.claims);
        pod.stall.iter_mut().for_each(|stall| self.stalls.share(stall));
        match &mut pod.phase {
            PodPhase::Waiting { message: Some(text), .. } | PodPhase::Bound { node: text } => {
                self.texts.share(text)
            }
            _ => {}
        }
    }

    pub fn intern_template(&mut self, template: &mut PodTemplate) {
        self.annotations.share(&mut template.annotations);
        self.specs.share(&mut template.spec);
        self.intern_claims(&mut template.claims);
    }

    fn intern_claims(&mut self, claims: &mut [VolumeClaim]) {
        let templates = claims.iter_mut().filter_map(|claim| claim.template.as_mut());
        templates.for_each(|template| self.claims.share(template));
    }
}

/// Values that nothing else refers to are dropped each time the set has doubled in size.
pub struct Interner<T: ?Sized> {
    values: HashSet<Arc<T>>,
    sweep_at: usize,
}

impl<T: ?Sized> Default for Interner<T> {
    fn default() -> Self {
        Self { values: HashSet::new(), sweep_at: 0 }
    }
}

impl<T: ?Sized + Eq + Hash> Interner<T> {
    pub fn intern(&mut self, value: impl Borrow<T> + Into<Arc<T>>) -> Arc<T> {
        if let Some(known) = self.values.get::<T>(value.borrow()) {
            return known.clone();
        }
        if self.values.len() >= self.sweep_at {
            self.values.retain(|value| Arc::strong_count(value) > 1);
            self.sweep_at = 2 * self.values.len() + 64;
        }
        let value = value.into();
        self.values.insert(value.clone());
        value
    }

    /// Points `value` at the shared copy.
    pub fn share(&mut self, value: &mut Arc<T>) {
        *value = self.intern(value.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_values_in_use_and_drops_the_rest() {
        let mut interner = Interner::<u32>::default();
        let held = interner.intern(0);
        (1..10_000).for_each(|number| drop(interner.intern(number)));
        assert!(Arc::ptr_eq(&held, &interner.intern(0)));
        assert!(interner.values.len() < 100);
    }
}
