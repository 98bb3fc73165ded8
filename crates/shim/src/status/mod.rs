//! Keeps the `PodScheduled` condition of pending pods up to date. The explanations are computed on
//! snapshots, on a thread of their own, so that a long backlog does not slow scheduling.

mod reason;
pub(crate) mod writer;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};
use std::{io, thread};

use allot_core::{Cluster, ClusterTime};

use self::reason::PendingReason;
pub(crate) use self::reason::WAITING;
use crate::cache::{App, AppNumber, Cache};
use crate::{StatusUpdate, StepWrites};

/// No more applications are added to a batch once it has this many groups.
const MAX_BATCH_GROUPS: usize = 32;
/// After a batch the thread idles this many times as long as it worked, or [`MIN_IDLE`] if longer.
const IDLE_FACTOR: u32 = 3;
const MIN_IDLE: Duration = Duration::from_millis(250);
/// An application's conditions are refreshed no more often than this, plus the delay below for each
/// pending pod in the cluster.
const MIN_REFRESH_INTERVAL: Duration = Duration::from_secs(3);
const REFRESH_DELAY_PER_POD: Duration = Duration::from_millis(50);

struct ExplainRequest {
    cluster: Cluster,
    groups: Vec<(AppNumber, Arc<str>, u32)>,
}

struct ExplainResponse {
    reasons: HashMap<(AppNumber, u32), PendingReason>,
    took: Duration,
}

pub(crate) struct StatusUpdater {
    requests: Sender<ExplainRequest>,
    responses: Receiver<ExplainResponse>,
    /// When the next batch may be sent; `None` while one is being explained.
    next: Option<ClusterTime>,
}

impl StatusUpdater {
    pub fn start(wake: impl Fn() + Send + 'static) -> io::Result<Self> {
        let ((requests, inbox), (outbox, responses)) = (channel::<ExplainRequest>(), channel());
        thread::Builder::new().name("pod-status".into()).spawn(move || {
            for ExplainRequest { cluster, groups } in inbox {
                let began = Instant::now();
                let reasons = groups.into_iter().filter_map(|(number, id, group)| {
                    Some(((number, group), PendingReason::of(&cluster, &id, group)?))
                });
                let response =
                    ExplainResponse { reasons: reasons.collect(), took: began.elapsed() };
                outbox.send(response).ok();
                wake();
            }
        })?;
        Ok(Self { requests, responses, next: Some(ClusterTime::default()) })
    }

    /// Queues the conditions that have been computed, and requests those that are most out of date.
    pub fn step(&mut self, cache: &mut Cache, step: &mut StepWrites) {
        for ExplainResponse { reasons, took } in self.responses.try_iter() {
            self.next = Some(step.now.after(MIN_IDLE.max(took * IDLE_FACTOR)));
            for ((number, group), pending) in reasons {
                let Some(app) = cache.apps.get(number) else { continue };
                update_pods(app, group, &pending, step);
            }
        }
        if self.next.is_some_and(|next| next <= step.now) {
            self.request_explanations(cache, step);
        }
    }

    fn request_explanations(&mut self, cache: &mut Cache, step: &mut StepWrites) {
        let now = step.now;
        let groups = cache.waiting_apps().flat_map(|(_, app)| &app.pending_groups);
        let pods: usize = groups.map(|group| group.pods.len()).sum();
        let pause =
            MIN_REFRESH_INTERVAL + REFRESH_DELAY_PER_POD * u32::try_from(pods).unwrap_or(u32::MAX);
        let is_due = |app: &App| {
            app.has_pending_pods()
                && app.explained_at.is_none_or(|(at, generation)| {
                    generation != cache.generation && at.after(pause) <= now
                })
        };
        let due = cache.waiting_apps().filter(|(_, app)| is_due(app));
        let mut due: Vec<_> = due.map(|(number, app)| (app.explained_at, number)).collect();
        due.sort_unstable();
        let mut groups = Vec::new();
        for (_, number) in due {
            let Some(app) = cache.apps.get_mut(number) else { continue };
            app.explained_at = Some((now, cache.generation));
            let rejected = app.rejection.as_deref().map(PendingReason::rejected);
            for pending in app.pending_groups.iter().filter(|pending| !pending.pods.is_empty()) {
                match &rejected {
                    Some(reason) => update_pods(app, pending.group, reason, step),
                    None => groups.push((number, app.id.clone(), pending.group)),
                }
            }
            if groups.len() >= MAX_BATCH_GROUPS {
                break;
            }
        }
        self.next = Some(now.after(MIN_IDLE));
        if !groups.is_empty() {
            self.next = None;
            self.requests.send(ExplainRequest { cluster: cache.cluster.clone(), groups }).ok();
        }
    }

    /// When the next step is due, if any pending pod has no condition yet.
    pub fn next_wake(&self, cache: &Cache) -> Option<ClusterTime> {
        let next = self.next?;
        let lacks_status = |app: &App| app.explained_at.is_none() && app.has_pending_pods();
        cache.waiting_apps().any(|(_, app)| lacks_status(app)).then_some(next)
    }
}

fn update_pods(app: &App, group: u32, why: &PendingReason, step: &mut StepWrites) {
    let blocker = app.preemption_blocker.as_ref().filter(|(until, _)| step.now < *until);
    let groups = app.pending_groups.iter().filter(|pending| pending.group == group);
    for (position, pod) in groups.flat_map(|pending| &pending.pods).enumerate() {
        let (reason, message) = why.at(position as u64);
        let message = blocker.map_or(message.into(), |(_, more)| format!("{message} {more}"));
        let update = StatusUpdate::Waiting { reason, message, nominated: None };
        step.status_updates.push((pod.clone(), update));
    }
}
