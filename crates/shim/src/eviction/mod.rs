//! Preemption through the Eviction API.
//!
//! Invariant: no victim is evicted until Kubernetes has said, of every victim of that round, that it
//! could be. An application that it protects is passed over for a while, so others are found.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use allot_core::{Stopped, Tick};

use crate::cache::{AppNumber, Binding, Books, Pod};
use crate::connection::cluster_api::Outbox;
use crate::{Order, Outcome, PodId};

/// How long a trial eviction's success is trusted.
const PERMIT: Duration = Duration::from_secs(10);
/// How long an application is first passed over. This doubles, so many times at most.
const PROTECTION: Duration = Duration::from_secs(4);
const MOST_DOUBLINGS: u32 = 3;
/// A budget may allow each of several evictions, but not all. Those that it then refuses are tried
/// this often for so long, and their application is left alone for far longer.
const RETRY: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(60);
const RESPITE: Duration = Duration::from_secs(600);

/// A task that a round would preempt.
pub(crate) struct Prey {
    pod: PodId,
    by: Option<String>,
}

enum Permit {
    /// For the sake of this application.
    Asked(Option<String>),
    Until(Tick),
}

struct Victim {
    /// The books' serial when its room was given away.
    serial: u64,
    by: Option<String>,
    since: Tick,
    retry: Option<Tick>,
}

#[derive(Default)]
pub(crate) struct Evictions {
    permits: HashMap<PodId, Permit>,
    victims: BTreeMap<PodId, Victim>,
    /// Until when each is passed over.
    protected: BTreeMap<AppNumber, Tick>,
}

/// The pods of the tasks that a round has stopped.
pub(crate) fn prey(books: &Books, stops: Vec<Stopped>) -> Vec<Prey> {
    let mut names = HashMap::<_, HashMap<_, _>>::new();
    let find = |Stopped { app, name, by }| {
        let number = books.apps.number(&app)?;
        let pods = books.apps.get(number)?.pods.iter();
        let by_name = || pods.map(|(_, id)| (&*id.name, id)).collect();
        let pod = (*names.entry(number).or_insert_with(by_name).get(name.as_str())?).clone();
        Some(Prey { pod, by })
    };
    stops.into_iter().filter_map(find).collect()
}

impl Evictions {
    /// The pods whose room has been given away, and that are still there.
    pub fn victims(&self) -> impl Iterator<Item = &PodId> {
        self.victims.keys()
    }

    /// Whether a seat that was given at `serial` may rest on the room of one of them.
    pub fn has_victim_from(&self, serial: u64) -> bool {
        self.victims.values().any(|victim| victim.serial <= serial)
    }

    /// Whether answers to trial evictions are still to come.
    pub fn is_asking(&self) -> bool {
        self.permits.values().any(|permit| matches!(permit, Permit::Asked(_)))
    }

    /// Whether all of `prey` may be evicted. If that is not known, it asks.
    pub fn permit(&mut self, books: &Books, prey: &[Prey], out: &mut Outbox) -> bool {
        for Prey { pod, by } in prey {
            if books.pod(pod).is_some_and(needs_eviction) && !self.permits.contains_key(pod) {
                self.permits.insert(pod.clone(), Permit::Asked(by.clone()));
                out.orders.push(Order::TryEviction(pod.clone()));
            }
        }
        !self.is_asking()
    }

    /// Carries out a preemption that the books already have.
    pub fn evict(&mut self, books: &mut Books, prey: Vec<Prey>, out: &mut Outbox, now: Tick) {
        for Prey { pod: id, by } in prey {
            let Some(pod) = books.pod(&id) else { continue };
            if pod.seat.as_ref().is_some_and(|seat| seat.stage == Binding::Unsent) {
                books.change_pod(&id, |pod| pod.seat = None);
                continue;
            }
            if needs_eviction(pod) {
                out.orders.push(Order::Evict(id.clone()));
            }
            self.count_out(books, id, by, now);
        }
    }

    /// Treats the room of a pod that is on its way out as free for planning.
    pub fn count_out(&mut self, books: &mut Books, id: PodId, by: Option<String>, now: Tick) {
        books.change_pod(&id, |pod| pod.is_victim = true);
        self.victims.insert(id, Victim { serial: books.serial, by, since: now, retry: None });
    }

    pub fn hear_trial(&mut self, books: &mut Books, id: PodId, outcome: Outcome, now: Tick) {
        let Some(Permit::Asked(by)) = self.permits.remove(&id) else { return };
        match outcome {
            Outcome::Done => drop(self.permits.insert(id, Permit::Until(now.after(PERMIT)))),
            Outcome::Refused(cause) | Outcome::Unknown(cause) => {
                let earlier = books.app_of(&id).map_or(0, |app| app.protections);
                let pause = PROTECTION * (1 << earlier.min(MOST_DOUBLINGS));
                self.protect(books, &id, (by, &cause), now.after(pause));
            }
            Outcome::Dropped => {}
        }
    }

    pub fn hear(
        &mut self,
        books: &mut Books,
        (id, outcome): (PodId, Outcome),
        out: &mut Outbox,
        now: Tick,
    ) {
        let Some(victim) = self.victims.get_mut(&id) else { return };
        match outcome {
            Outcome::Done => {
                let whom = victim.by.as_deref().unwrap_or("other work");
                out.event(&id, "Preempted", format!("Preempted to make room for {whom}"));
            }
            Outcome::Refused(cause) | Outcome::Unknown(cause)
                if victim.since.after(PATIENCE) <= now =>
            {
                let by = self.victims.remove(&id).and_then(|victim| victim.by);
                books.change_pod(&id, |pod| pod.is_victim = false);
                books.shake();
                self.protect(books, &id, (by, &cause), now.after(RESPITE));
            }
            _ => victim.retry = Some(now.after(RETRY)),
        }
    }

    fn protect(
        &mut self,
        books: &mut Books,
        id: &PodId,
        (by, cause): (Option<String>, &str),
        until: Tick,
    ) {
        let Some(number) = books.pod(id).and_then(|pod| pod.app) else { return };
        if self.protected.insert(number, until).is_none() {
            books.change_app(number, |app| {
                (app.is_protected, app.protections) = (true, app.protections.saturating_add(1));
            });
        }
        let taker = by.and_then(|id| books.apps.number(&id));
        if let Some(taker) = taker.and_then(|number| books.apps.get_mut(number)) {
            let cause = cause.trim_end_matches('.');
            let sentence = format!("It may not preempt {}/{}: {cause}.", id.namespace, id.name);
            if taker.hindrance.as_ref().is_none_or(|(_, known)| *known != sentence) {
                taker.told = None;
            }
            taker.hindrance = Some((until.after(PERMIT), sentence));
        }
    }

    pub fn do_chores(&mut self, books: &mut Books, out: &mut Outbox, now: Tick) {
        self.permits.retain(|_, permit| !matches!(permit, Permit::Until(end) if *end <= now));
        self.victims.retain(|id, _| books.pod(id).is_some_and(|pod| pod.is_victim));
        for (id, victim) in &mut self.victims {
            if victim.retry.take_if(|at| *at <= now).is_some() {
                out.orders.push(Order::Evict(id.clone()));
            }
        }
        for (number, _) in self.protected.extract_if(.., |_, until| *until <= now) {
            books.change_app(number, |app| app.is_protected = false);
        }
    }
}

/// False if it has not been sent to its node, or is leaving that anyway.
fn needs_eviction(pod: &Pod) -> bool {
    !pod.view.is_leaving && pod.seat.as_ref().is_none_or(|seat| seat.stage != Binding::Unsent)
}
