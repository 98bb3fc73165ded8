//! Keeps a pod for each task until that task has ended.
//!
//! A pod that is preempted or drained is created again. A pod that is deleted in any other way ends
//! the launch.

use std::cell::{Cell, OnceCell};
use std::collections::{BTreeMap, HashMap};
use std::pin::pin;
use std::time::{Duration, Instant};

use allot_model::format::count;
use futures_util::future::LocalBoxFuture;
use futures_util::stream::{self, FuturesUnordered};
use futures_util::{FutureExt, StreamExt};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::sync::watch;
use tokio::time::{sleep, sleep_until};

use super::error::LaunchError;
use super::manifest::PodTemplate;
use super::pod_status::{PodStatus, TaskState};
use super::pods::{MAX_CONCURRENT_REQUESTS, PodClient, PodEvent};
use super::{LaunchEvent, LaunchOptions, LaunchResult, logs};
use crate::client::ApiClient;
use crate::watcher::WatchError;

/// Once all pods have ended, their logs are abandoned after this long without output.
const LOG_IDLE_TIMEOUT: Duration = Duration::from_secs(10);

/// The current pod of a task that has not ended.
struct Attempt {
    index: usize,
    /// Which attempt at the task this is, from 1.
    number: u32,
    /// Tells the log's reader when the pod has ended. `None` until the pod has started.
    log: Option<watch::Sender<bool>>,
    disruption: Option<String>,
}

struct Supervisor<'a> {
    pods: &'a PodClient,
    notify: &'a dyn Fn(LaunchEvent),
    /// By pod name.
    attempts: HashMap<String, Attempt>,
    /// Why each pending task waits, by its index.
    wait_reasons: BTreeMap<usize, String>,
    reported_reason: Option<String>,
    running: usize,
    idle_since: Instant,
    /// The exit status of the first task that failed.
    status: Option<u8>,
    /// `None` until the first attempt to watch has succeeded or failed.
    is_watch_healthy: Option<bool>,
    /// The task index and the attempt number of each pod that must be created again.
    to_recreate: Vec<(usize, u32)>,
    logs: FuturesUnordered<LocalBoxFuture<'a, ()>>,
}

pub(super) async fn run(
    api: ApiClient,
    options: LaunchOptions,
    stop: watch::Receiver<bool>,
    notify: &dyn Fn(LaunchEvent),
) -> LaunchResult {
    let namespace = options.namespace.clone().unwrap_or_else(|| api.namespace().into());
    let (sender, events) = unbounded_channel();
    let pods = PodClient::new(api, PodTemplate::new(options, namespace), sender);
    let last_output = Cell::new(Instant::now());
    let notify = |event| {
        notify(event);
        last_output.set(Instant::now());
    };
    let result = match create_all(&pods, &stop).await {
        Ok(()) => Supervisor::new(&pods, &notify).run(events, stop, &last_output).await,
        Err(error) => Err(error),
    };
    if let Err(warning) = pods.delete().await {
        notify(LaunchEvent::Warning(warning.to_string()));
    }
    result.unwrap_or_else(|error| LaunchResult::Failed(error.to_string()))
}

/// Never cancels a request in flight, or its pod could appear after the others are deleted.
async fn create_all(pods: &PodClient, stop: &watch::Receiver<bool>) -> Result<(), LaunchError> {
    let first_error = OnceCell::new();
    let failure = &first_error;
    let each = |index| async move {
        let goes_on = failure.get().is_none() && !*stop.borrow();
        if goes_on && let Err(error) = pods.create(index, 1).await {
            failure.set(error).ok();
        }
    };
    stream::iter(0..pods.template.count()).for_each_concurrent(MAX_CONCURRENT_REQUESTS, each).await;
    first_error.into_inner().map_or(Ok(()), Err)
}

impl<'a> Supervisor<'a> {
    fn new(pods: &'a PodClient, notify: &'a dyn Fn(LaunchEvent)) -> Self {
        Self {
            pods,
            notify,
            attempts: HashMap::new(),
            wait_reasons: BTreeMap::new(),
            reported_reason: None,
            running: 0,
            idle_since: Instant::now(),
            status: None,
            is_watch_healthy: None,
            to_recreate: Vec::new(),
            logs: FuturesUnordered::new(),
        }
    }

    async fn run(
        mut self,
        mut events: UnboundedReceiver<PodEvent>,
        mut stop: watch::Receiver<bool>,
        last_output: &Cell<Instant>,
    ) -> Result<LaunchResult, LaunchError> {
        if *stop.borrow() {
            return Ok(LaunchResult::Stopped);
        }
        let (pods, template) = (self.pods, &self.pods.template);
        (0..template.count()).for_each(|index| self.track(index, 1));
        let made = count(template.count() as u64, "pod");
        self.note(format!("Made {made} for {}/{}.", template.namespace, template.options.app.id));
        let mut watching = pin!(pods.watch());
        while !self.attempts.is_empty() {
            let limit = if self.running == 0 { template.options.timeout } else { None };
            let left = limit.unwrap_or_default().saturating_sub(self.idle_since.elapsed());
            tokio::select! {
                biased;
                _ = stop.changed() => return Ok(LaunchResult::Stopped),
                Some(event) = events.recv() => self.handle_event(event)?,
                () = &mut watching => return Err(LaunchError::WatchEnded),
                Some(()) = self.logs.next() => {}
                () = sleep(left), if limit.is_some() => {
                    let reason = self.wait_reasons.values().next().cloned();
                    return Err(LaunchError::Timeout { waited: limit.unwrap_or_default(), reason });
                }
            }
            while let Some((index, attempt)) = self.to_recreate.pop() {
                pods.create(index, attempt).await?;
            }
        }
        last_output.set(Instant::now());
        while !self.logs.is_empty() {
            if last_output.get().elapsed() >= LOG_IDLE_TIMEOUT {
                self.warn("the end of a log may be missing, since it did not come in time".into());
                break;
            }
            tokio::select! {
                _ = stop.changed() => return Ok(LaunchResult::Stopped),
                _ = self.logs.next() => {}
                () = sleep_until((last_output.get() + LOG_IDLE_TIMEOUT).into()) => {}
            }
        }
        Ok(LaunchResult::Finished(self.status.unwrap_or_default()))
    }

    fn track(&mut self, index: usize, number: u32) {
        let attempt = Attempt { index, number, log: None, disruption: None };
        self.attempts.insert(self.pods.template.name(index, number), attempt);
    }

    fn handle_event(&mut self, event: PodEvent) -> Result<(), LaunchError> {
        match event {
            PodEvent::Updated(pod) => self.on_pod_updated(pod)?,
            PodEvent::Deleted(name) => self.on_pod_lost(&name)?,
            PodEvent::WatchHealth(Ok(())) => {
                if self.is_watch_healthy.replace(true) == Some(false) {
                    self.note("The API server answers again.".into());
                }
            }
            PodEvent::WatchHealth(Err(WatchError::Api(error))) if error.status() == Some(403) => {
                return Err(LaunchError::WatchForbidden(error));
            }
            PodEvent::WatchHealth(Err(error)) => {
                if self.is_watch_healthy.replace(false) != Some(false) {
                    self.warn(format!("{error}; trying again"));
                }
            }
        }
        // Report only the first waiting task's reason: the others are mostly the same.
        let reason = self.wait_reasons.first_key_value();
        if let Some((index, reason)) =
            reason.filter(|first| Some(first.1) != self.reported_reason.as_ref())
        {
            self.note(format!("Task {index} waits: {reason}"));
        }
        self.reported_reason = reason.map(|first| first.1.clone());
        Ok(())
    }

    fn on_pod_updated(&mut self, pod: PodStatus) -> Result<(), LaunchError> {
        let PodStatus { name, node, state, disruption, is_terminating, .. } = pod;
        let Some(attempt) = self.attempts.get_mut(&name) else { return Ok(()) };
        let (index, is_disrupted) = (attempt.index, disruption.is_some());
        attempt.disruption = disruption;
        self.wait_reasons.remove(&index);
        let has_started = matches!(state, TaskState::Running | TaskState::Ended(..));
        if has_started && !node.is_empty() && attempt.log.is_none() {
            let (log, has_ended) = watch::channel(false);
            attempt.log = Some(log);
            self.running += 1;
            let task = (index, name.clone());
            self.logs.push(logs::follow(self.pods, task, has_ended, self.notify).boxed_local());
            self.note(format!("Task {index} runs on {node}."));
        }
        match state {
            TaskState::Waiting(reason) => {
                self.wait_reasons.extend(reason.map(|reason| (index, reason)))
            }
            TaskState::Rejected(reason) => return Err(LaunchError::Rejected { index, reason }),
            TaskState::Running => {}
            // A pod that was told to stop has not finished its task, even if it exits with 0.
            TaskState::Ended(..) if is_disrupted || is_terminating => self.on_pod_lost(&name)?,
            TaskState::Ended(status, cause) => {
                self.end(&name);
                self.status = self.status.or((status != 0).then_some(status));
                if status != 0 && (self.pods.template.count() > 1 || cause.is_some()) {
                    let cause = cause.map(|cause| format!(": {cause}")).unwrap_or_default();
                    self.warn(format!("task {index} on {node} ended with status {status}{cause}"));
                }
            }
        }
        Ok(())
    }

    fn end(&mut self, name: &str) -> Option<Attempt> {
        let attempt = self.attempts.remove(name)?;
        self.wait_reasons.remove(&attempt.index);
        if let Some(log) = &attempt.log {
            log.send_replace(true);
            (self.running, self.idle_since) = (self.running - 1, Instant::now());
        }
        Some(attempt)
    }

    fn on_pod_lost(&mut self, name: &str) -> Result<(), LaunchError> {
        let template = &self.pods.template;
        let is_gang_complete =
            !template.options.app.gang || self.attempts.len() == template.count();
        let Some(Attempt { index, number, disruption, .. }) = self.end(name) else { return Ok(()) };
        let cause = disruption.ok_or_else(|| LaunchError::PodDeleted { name: name.into() })?;
        if !is_gang_complete {
            return Err(LaunchError::GangBroken { index, cause });
        }
        self.note(format!("Task {index} was stopped, and will run again: {cause}"));
        self.track(index, number + 1);
        self.to_recreate.push((index, number + 1));
        Ok(())
    }

    fn note(&self, sentence: String) {
        (self.notify)(LaunchEvent::Note(sentence));
    }

    fn warn(&self, warning: String) {
        (self.notify)(LaunchEvent::Warning(warning));
    }
}
