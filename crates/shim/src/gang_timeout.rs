//! Releases gangs that are left partly bound. Until then, the scheduler tries to complete them.
//!
//! A gang that was whole and has lost a pod is its owner's affair, unless another pod waits to take
//! that one's place.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::time::Duration;

use allot_core::Tick;
use allot_model::format::{count, duration};

use crate::Order;
use crate::cache::{App, AppNumber, Books};
use crate::connection::cluster_api::Outbox;

pub(crate) struct Gangs {
    timeout: Duration,
    /// Those that have been given seats, and that Kubernetes has yet to show whole.
    unproven: BTreeSet<AppNumber>,
    /// Since when each has been partly bound.
    partial: BTreeMap<AppNumber, Tick>,
}

impl Gangs {
    pub fn new(timeout: Duration) -> Self {
        Self { timeout, unproven: BTreeSet::new(), partial: BTreeMap::new() }
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.timeout);
    }

    pub fn watch(&mut self, books: &mut Books, out: &mut Outbox, now: Tick) {
        let changed = mem::take(&mut books.changed_gangs);
        let watched = self.unproven.iter().chain(self.partial.keys()).copied();
        for number in changed.into_iter().chain(watched).collect::<BTreeSet<_>>() {
            let app = books.apps.get(number);
            let Some((app, gang)) = app.and_then(|app| Some((app, app.gang.as_ref()?))) else {
                self.unproven.remove(&number);
                self.partial.remove(&number);
                continue;
            };
            let mut pods = app.pods.iter().filter_map(|(_, id)| books.pod(id));
            if pods.any(|pod| pod.seat.is_some()) {
                self.unproven.insert(number);
            } else if !gang.is_partial() {
                self.unproven.remove(&number);
                self.partial.remove(&number);
            } else if gang.waiting == 0 && !self.unproven.contains(&number) {
                self.partial.remove(&number);
            } else if self.partial.entry(number).or_insert(now).after(self.timeout) <= now {
                // What a budget keeps is tried again after as long.
                self.partial.insert(number, now);
                self.release(books, app, (gang.placed, gang.size), out);
            }
        }
    }

    fn release(&self, books: &Books, app: &App, (placed, size): (u32, u32), out: &mut Outbox) {
        let (size, wait) = (count(size.into(), "pod"), duration(self.timeout.as_secs()));
        let message = format!("Released: only {placed} of its gang's {size} were bound for {wait}");
        for (id, pod) in app.pods.iter().filter_map(|(_, id)| Some((id, books.pod(id)?))) {
            let is_member = pod.view.wish.as_ref().is_some_and(|wish| wish.gang_size.is_some());
            if is_member && pod.node().is_some() && !pod.view.is_leaving {
                out.event(id, "GangReleased", message.clone());
                out.orders.push(Order::Evict(id.clone()));
            }
        }
    }
}
