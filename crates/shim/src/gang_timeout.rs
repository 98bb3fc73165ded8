//! Evicts the pods of a gang that stays partly bound for too long. Until then, the scheduler tries
//! to complete it.
//!
//! A gang that was complete and has lost a pod is left alone, unless a replacement is pending.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::time::Duration;

use allot_core::ClusterTime;
use allot_model::format::{count, duration};

use crate::cache::{App, AppNumber, Cache, Gang};
use crate::{PodAction, StepWrites};

pub(crate) struct GangTimeouts {
    timeout: Duration,
    /// The gangs that have been assumed, and that the watch has not yet shown fully bound.
    unconfirmed: BTreeSet<AppNumber>,
    /// Since when each gang has been partly bound.
    partial: BTreeMap<AppNumber, ClusterTime>,
}

impl GangTimeouts {
    pub fn new(timeout: Duration) -> Self {
        Self { timeout, unconfirmed: BTreeSet::new(), partial: BTreeMap::new() }
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.timeout);
    }

    pub fn check(&mut self, cache: &mut Cache, step: &mut StepWrites) {
        let now = step.now;
        let changed = mem::take(&mut cache.changed_gangs);
        let watched = self.unconfirmed.iter().chain(self.partial.keys()).copied();
        for number in changed.into_iter().chain(watched).collect::<BTreeSet<_>>() {
            let app = cache.apps.get(number);
            let Some((app, gang)) = app.and_then(|app| Some((app, app.gang.as_ref()?))) else {
                self.unconfirmed.remove(&number);
                self.partial.remove(&number);
                continue;
            };
            if cache.pods_of(app).any(|(_, pod)| pod.placement.is_some()) {
                self.unconfirmed.insert(number);
            } else if !gang.is_partial() {
                self.unconfirmed.remove(&number);
                self.partial.remove(&number);
            } else if gang.waiting == 0 && !self.unconfirmed.contains(&number) {
                self.partial.remove(&number);
            } else if self.partial.entry(number).or_insert(now).after(self.timeout) <= now {
                // Restart the timer, so that an eviction that a budget refuses is retried later.
                self.partial.insert(number, now);
                self.release(cache, app, gang, step);
            }
        }
    }

    fn release(&self, cache: &Cache, app: &App, gang: &Gang, step: &mut StepWrites) {
        let &Gang { placed, size, .. } = gang;
        let (size, wait) = (count(size.into(), "pod"), duration(self.timeout.as_secs()));
        let message = format!("Released: only {placed} of its gang's {size} were bound for {wait}");
        for (id, pod) in cache.pods_of(app) {
            let is_member = pod.info.intent.as_ref().is_some_and(|spec| spec.gang_size.is_some());
            if is_member && pod.node().is_some() && !pod.info.is_terminating {
                step.event(id, "GangReleased", message.clone());
                step.actions.push(PodAction::Evict(id.clone()));
            }
        }
    }
}
