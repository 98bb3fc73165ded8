//! Keeps a pod for each task until that task has ended.
//!
//! A pod that the cluster takes away is made again. One that anybody else deletes ends the launch.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::pin::pin;
use std::time::{Duration, Instant};

use allot_formats::source::SourceError;
use allot_model::format::{self, count};
use futures_util::future::LocalBoxFuture;
use futures_util::stream::{self, FuturesUnordered};
use futures_util::{FutureExt, StreamExt};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::sync::watch;
use tokio::time::{sleep, sleep_until};

use super::manifest::Template;
use super::pod_status::{Sight, State};
use super::pods::{AT_ONCE, Pods, Report};
use super::{Ending, LaunchOptions, Progress, logs};
use crate::client::Api;

/// How long the logs of pods that have ended may be silent before they are given up.
const LOG_PATIENCE: Duration = Duration::from_secs(10);

/// The current pod of a task that has not ended.
struct Attempt {
    index: usize,
    number: u32,
    /// Tells the reader of its log of its end. There is one once it has started.
    log: Option<watch::Sender<bool>>,
    disruption: Option<String>,
}

struct Supervisor<'a> {
    pods: &'a Pods,
    tell: &'a dyn Fn(Progress),
    /// By the pod's name.
    attempts: HashMap<String, Attempt>,
    /// Why tasks wait, by index, and the reason that was last told.
    waits: BTreeMap<usize, String>,
    told: Option<String>,
    running: usize,
    idle_since: Instant,
    /// That of the first task that failed.
    status: Option<u8>,
    /// Whether the pods could be followed at the last attempt.
    is_in_touch: Option<bool>,
    /// The tasks whose pods are to be made again, each with the attempt's number.
    due: Vec<(usize, u32)>,
    logs: FuturesUnordered<LocalBoxFuture<'a, ()>>,
}

pub(super) async fn run(
    api: Api,
    options: LaunchOptions,
    stop: watch::Receiver<bool>,
    tell: &dyn Fn(Progress),
) -> Ending {
    let namespace = options.namespace.clone().unwrap_or_else(|| api.namespace().into());
    let (reporter, reports) = unbounded_channel();
    let pods = Pods::new(api, Template::new(options, namespace), reporter);
    let last_word = Cell::new(Instant::now());
    let tell = |progress| {
        tell(progress);
        last_word.set(Instant::now());
    };
    let ending = match make_all(&pods, &stop).await {
        Ok(()) => Supervisor::new(&pods, &tell).run(reports, stop, &last_word).await,
        Err(failure) => Ending::Failed(failure),
    };
    if let Err(warning) = pods.delete().await {
        tell(Progress::Warning(warning));
    }
    ending
}

/// No request is cut short, so that no pod appears after the others are deleted.
async fn make_all(pods: &Pods, stop: &watch::Receiver<bool>) -> Result<(), String> {
    let failure = &std::cell::OnceCell::new();
    let each = |index| async move {
        let goes_on = failure.get().is_none() && !*stop.borrow();
        if goes_on && let Err(error) = pods.make(index, 1).await {
            failure.set(error).ok();
        }
    };
    stream::iter(0..pods.template.count()).for_each_concurrent(AT_ONCE, each).await;
    failure.get().cloned().map_or(Ok(()), Err)
}

impl<'a> Supervisor<'a> {
    fn new(pods: &'a Pods, tell: &'a dyn Fn(Progress)) -> Self {
        let (attempts, waits, told, running, status, is_in_touch, due, logs) = Default::default();
        let idle_since = Instant::now();
        Self {
            pods,
            tell,
            attempts,
            waits,
            told,
            running,
            idle_since,
            status,
            is_in_touch,
            due,
            logs,
        }
    }

    async fn run(
        mut self,
        mut reports: UnboundedReceiver<Report>,
        mut stop: watch::Receiver<bool>,
        last_word: &Cell<Instant>,
    ) -> Ending {
        if *stop.borrow() {
            return Ending::Stopped;
        }
        let (pods, template) = (self.pods, &self.pods.template);
        (0..template.count()).for_each(|index| self.expect(index, 1));
        let made = count(template.count() as u64, "pod");
        self.note(format!("Made {made} for {}/{}.", template.namespace, template.options.app.id));
        let mut following = pin!(pods.follow());
        while !self.attempts.is_empty() {
            let limit = template.options.timeout.filter(|_| self.running == 0);
            let left = limit.unwrap_or_default().saturating_sub(self.idle_since.elapsed());
            let step = tokio::select! {
                biased;
                _ = stop.changed() => return Ending::Stopped,
                Some(report) = reports.recv() => self.learn(report),
                () = &mut following => Err("the pods can no longer be followed".into()),
                Some(()) = self.logs.next() => Ok(()),
                () = sleep(left), if limit.is_some() => {
                    let waited = format::duration(limit.unwrap_or_default().as_secs());
                    let reason = self.waits.values().next().map(|it| format!(": {it}"));
                    Err(format!("gave up after waiting {waited}{}", reason.unwrap_or_default()))
                }
            };
            if let Err(failure) = step {
                return Ending::Failed(failure);
            }
            while let Some((index, attempt)) = self.due.pop() {
                if let Err(failure) = pods.make(index, attempt).await {
                    return Ending::Failed(failure);
                }
            }
        }
        last_word.set(Instant::now());
        while !self.logs.is_empty() {
            if last_word.get().elapsed() >= LOG_PATIENCE {
                self.warn("the end of a log may be missing, since it did not come in time".into());
                break;
            }
            tokio::select! {
                _ = stop.changed() => return Ending::Stopped,
                _ = self.logs.next() => {}
                () = sleep_until((last_word.get() + LOG_PATIENCE).into()) => {}
            }
        }
        Ending::Finished(self.status.unwrap_or_default())
    }

    fn expect(&mut self, index: usize, number: u32) {
        let attempt = Attempt { index, number, log: None, disruption: None };
        self.attempts.insert(self.pods.template.name(index, number), attempt);
    }

    fn learn(&mut self, report: Report) -> Result<(), String> {
        match report {
            Report::Seen(sight) => self.see(sight)?,
            Report::Gone(name) => self.lose(&name)?,
            Report::Health(Ok(())) => {
                if self.is_in_touch.replace(true) == Some(false) {
                    self.note("The API server answers again.".into());
                }
            }
            Report::Health(Err(SourceError { status: Some(403), message })) => return Err(message),
            Report::Health(Err(error)) => {
                if self.is_in_touch.replace(false) != Some(false) {
                    self.warn(format!("{error}; trying again"));
                }
            }
        }
        // Only the first task's reason, since each has its own and they are mostly alike.
        let reason = self.waits.first_key_value();
        if let Some((index, reason)) = reason.filter(|it| Some(it.1) != self.told.as_ref()) {
            self.note(format!("Task {index} waits: {reason}"));
        }
        self.told = reason.map(|it| it.1.clone());
        Ok(())
    }

    fn see(&mut self, sight: Sight) -> Result<(), String> {
        let Sight { name, node, state, disruption, is_leaving, .. } = sight;
        let Some(attempt) = self.attempts.get_mut(&name) else { return Ok(()) };
        let (index, is_disrupted) = (attempt.index, disruption.is_some());
        attempt.disruption = disruption;
        self.waits.remove(&index);
        if matches!(state, State::Running | State::Ended(..))
            && !node.is_empty()
            && attempt.log.is_none()
        {
            let (log, has_ended) = watch::channel(false);
            attempt.log = Some(log);
            self.running += 1;
            let task = (index, name.clone());
            self.logs.push(logs::follow(self.pods, task, has_ended, self.tell).boxed_local());
            self.note(format!("Task {index} runs on {node}."));
        }
        match state {
            State::Waiting(reason) => self.waits.extend(reason.map(|reason| (index, reason))),
            State::Rejected(reason) => return Err(format!("task {index} was rejected: {reason}")),
            State::Running => {}
            // However well it took the signal, it did not run to its end.
            State::Ended(..) if is_disrupted || is_leaving => self.lose(&name)?,
            State::Ended(status, cause) => {
                self.end(&name);
                self.status = self.status.or((status != 0).then_some(status));
                if status != 0 && (self.pods.template.count() > 1 || cause.is_some()) {
                    let cause = cause.map(|it| format!(": {it}")).unwrap_or_default();
                    self.warn(format!("task {index} on {node} ended with status {status}{cause}"));
                }
            }
        }
        Ok(())
    }

    fn end(&mut self, name: &str) -> Option<Attempt> {
        let attempt = self.attempts.remove(name)?;
        self.waits.remove(&attempt.index);
        if let Some(log) = &attempt.log {
            log.send_replace(true);
            (self.running, self.idle_since) = (self.running - 1, Instant::now());
        }
        Some(attempt)
    }

    fn lose(&mut self, name: &str) -> Result<(), String> {
        let template = &self.pods.template;
        let can_gather = !template.options.app.gang || self.attempts.len() == template.count();
        let Some(Attempt { index, number, disruption, .. }) = self.end(name) else { return Ok(()) };
        let cause = disruption.ok_or_else(|| format!("the pod {name} was deleted"))?;
        if !can_gather {
            return Err(format!(
                "task {index} was stopped, and some of its gang has ended: {cause}"
            ));
        }
        self.note(format!("Task {index} was stopped, and will run again: {cause}"));
        self.expect(index, number + 1);
        self.due.push((index, number + 1));
        Ok(())
    }

    fn note(&self, sentence: String) {
        (self.tell)(Progress::Note(sentence));
    }

    fn warn(&self, warning: String) {
        (self.tell)(Progress::Warning(warning));
    }
}
