//! Tells the core of the applications and the foreign work that have changed.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::mem;
use std::sync::Arc;

use allot_core::Cluster;
use allot_model::QueuePath;
use allot_model::neighbours::ForeignTask;
use allot_model::report::AppState;
use allot_model::spec::{AppSpec, Observed};

use super::app_spec::{Description, lines, task};
use super::apps::{App, AppNumber, Line};
use super::pod::{Binding, Pod, Role, Seat};
use super::{Books, queues};
use crate::PodId;

/// A copy of the cluster as it really is: victims are still there, and some seats are not taken.
pub(crate) struct Present {
    pub cluster: Cluster,
    /// The group of each pod whose seat is not taken.
    groups: HashMap<PodId, u32>,
}

impl Books {
    pub fn is_settled(&self) -> bool {
        self.stale_apps.is_empty() && self.stale_nodes.is_empty()
    }

    pub fn settle(&mut self) {
        self.serial += u64::from(!self.is_settled());
        for number in mem::take(&mut self.stale_apps) {
            self.follow(number);
        }
        for node in mem::take(&mut self.stale_nodes) {
            let is_queued = |id| self.app_of(id).is_some_and(|app| app.queue.is_some());
            let foreign = self.pods_on(&node).filter(|(id, _)| !is_queued(id));
            let tasks = foreign.map(|(id, pod)| ForeignTask {
                resources: pod.view.form.request.clone(),
                neighbours: self.marks.of(id, &pod.view),
            });
            if let Err(fault) = self.cluster.set_foreign(&node, tasks.collect()) {
                self.withhold(&node, fault.message);
            }
        }
    }

    fn follow(&mut self, number: AppNumber) {
        if self.apps.get(number).is_some_and(|app| app.pods.is_empty()) {
            self.apps.remove(number).map(|app| self.cluster.remove_app(&app.id));
            self.waiting.remove(&number);
            return;
        }
        let followed = self.find_queue(number).and_then(|queue| self.follow_in(number, queue));
        let (queue, lines) = match followed {
            Ok((queue, lines)) => (Some(queue), lines),
            Err(refusal) => (None, self.turn_away(number, refusal)),
        };
        let Some(app) = self.apps.get_mut(number) else { return };
        if app.queue.is_some() != queue.is_some() {
            let pods = app.pods.iter().filter_map(|(_, id)| self.pods.get(id));
            self.stale_nodes.extend(pods.filter_map(Pod::node).cloned());
        }
        let known: HashSet<_> = app.told.iter().flat_map(|_| waiting(&app.lines)).collect();
        if waiting(&lines).any(|pod| !known.contains(&pod)) {
            app.told = None;
        }
        if lines.is_empty() {
            self.waiting.remove(&number);
        } else {
            self.waiting.insert(number);
        }
        (app.queue, app.lines) = (queue, lines);
    }

    /// An application that holds room stays where it is, even in a queue that has been removed.
    fn find_queue(&mut self, number: AppNumber) -> Result<QueuePath, String> {
        let app = self.apps.get_mut(number).ok_or_else(String::new)?;
        let mut pods = app.pods.iter().filter_map(|(_, id)| self.pods.get(id));
        let is_placed = pods.any(|pod| matches!(pod.present(), Role::Holds(_)));
        let kept = app.queue.clone().filter(|queue| is_placed && self.cluster.is_leaf(queue));
        let queue = kept.map_or_else(|| self.queues.find(&mut self.cluster, app), Ok)?;
        app.refusal = queues::refusal(&self.cluster, app, &queue);
        app.refusal.clone().filter(|_| !is_placed).map_or(Ok(queue), Err)
    }

    fn follow_in(
        &mut self,
        number: AppNumber,
        queue: QueuePath,
    ) -> Result<(QueuePath, Vec<Line>), String> {
        let app = self.apps.get(number).ok_or_else(String::new)?;
        let Description { spec, waiting, gang } =
            self.describe(app, queue.clone(), |_, pod| pod.planned());
        let groups =
            self.cluster.follow_app(spec).map_err(|fault| format!("Its {}", fault.message))?;
        if let Some(app) = self.apps.get_mut(number) {
            self.changed_gangs.extend((gang.is_some() || app.gang.is_some()).then_some(number));
            app.gang = gang;
        }
        Ok((queue, lines(groups, waiting)))
    }

    /// Lists an application that has no queue as rejected. Its bound pods count as foreign work.
    fn turn_away(&mut self, number: AppNumber, refusal: String) -> Vec<Line> {
        let Some(app) = self.apps.get_mut(number) else { return Vec::new() };
        let named = app.named.as_deref().and_then(|name| QueuePath::lenient(name).ok());
        let spec = AppSpec {
            observed: Some(Observed::new(AppState::Rejected)),
            message: Some(refusal.clone()),
            ..queues::head(app, named.unwrap_or_else(QueuePath::root))
        };
        self.cluster.remove_app(&app.id);
        if let Err(fault) = self.cluster.submit(spec) {
            tracing::warn!("{}", fault.message);
        }
        (app.refusal, app.gang) = (Some(refusal), None);
        let mut pods = VecDeque::new();
        for (_, id) in &app.pods {
            let Some(pod) = self.pods.get_mut(id) else { continue };
            pod.seat = None;
            pods.extend((pod.present() == Role::Waits).then(|| id.clone()));
        }
        lines(vec![0], vec![pods])
    }

    /// The cluster with `victims` back on their nodes, and the pods `unseated` waiting.
    pub fn present<'a>(
        &self,
        victims: impl Iterator<Item = &'a PodId>,
        unseated: &HashSet<&'a PodId>,
    ) -> Present {
        let touched = victims.chain(unseated.iter().copied());
        let touched: BTreeSet<_> = touched.filter_map(|id| self.pods.get(id)?.app).collect();
        let mut present = Present { cluster: self.cluster.clone(), groups: HashMap::new() };
        for app in touched.iter().filter_map(|number| self.apps.get(*number)) {
            let Some(queue) = app.queue.clone() else { continue };
            let Description { spec, waiting: pods, .. } = self.describe(app, queue, |id, pod| {
                if unseated.contains(id) { Role::Waits } else { pod.present() }
            });
            let lines = lines(present.cluster.follow_app(spec).unwrap_or_default(), pods);
            let groups = waiting(&lines).filter(|(id, _)| unseated.contains(id));
            present.groups.extend(groups.map(|(id, group)| (id.clone(), group)));
        }
        present.cluster.share_log(&self.cluster);
        present
    }

    /// Starts a waiting pod on `node` if the scheduler's checks allow, and gives it that seat.
    pub fn try_promise(&mut self, id: &PodId, node: &Arc<str>) -> bool {
        let Some(app) = self.app_of(id) else { return false };
        let Some((_, group)) = waiting(&app.lines).find(|(pod, _)| *pod == id) else {
            return false;
        };
        let name = app.id.clone();
        let is_started = self.cluster.try_start(&name, group, task(id, node), false);
        if is_started {
            let (node, serial, stage) = (node.clone(), self.serial, Binding::Unsent);
            let seat = Seat { node, borrowed: false, serial, stage };
            self.change_pod(id, |pod| pod.seat = Some(seat));
        }
        is_started
    }
}

impl Present {
    /// Has all of `pods` take their seats, or none.
    pub fn seat(&mut self, books: &Books, pods: &[PodId]) -> bool {
        let mut trial = self.cluster.clone();
        let mut start = |id: &PodId| {
            let (App { id: app, .. }, seat) = (books.app_of(id)?, books.pod(id)?.seat.as_ref()?);
            Some(trial.try_start(app, *self.groups.get(id)?, task(id, &seat.node), seat.borrowed))
        };
        // One pod's seat may rest on another's, by affinity or as its driver's.
        let mut left: Vec<_> = pods.iter().collect();
        while !left.is_empty() {
            let before = left.len();
            left.retain(|id| start(id) != Some(true));
            if left.len() == before {
                return false;
            }
        }
        trial.share_log(&self.cluster);
        self.cluster = trial;
        true
    }
}

/// Each waiting pod, with its group.
fn waiting(lines: &[Line]) -> impl Iterator<Item = (&PodId, u32)> {
    lines.iter().flat_map(|line| line.pods.iter().map(|pod| (pod, line.group)))
}
