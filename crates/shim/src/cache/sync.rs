//! Updates the core's cluster with the applications and the foreign pods that have changed.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::mem;
use std::sync::Arc;

use allot_core::Cluster;
use allot_kube::workloads::Rejection;
use allot_model::QueuePath;
use allot_model::affinity::ForeignTask;
use allot_model::report::AppState;
use allot_model::spec::{AppSpec, ReportedStatus};

use super::app_spec::{AppWithPods, pending_groups, task};
use super::{AppNumber, Cache, PendingGroup, Placement, Pod, PodAccounting};
use crate::PodId;

/// The cluster as it is now: victims still run, and the pods under validation are pending.
pub(crate) struct ActualState {
    pub cluster: Cluster,
    /// The group of each pod under validation.
    groups: HashMap<PodId, u32>,
}

impl Cache {
    pub fn is_synced(&self) -> bool {
        self.dirty_apps.is_empty() && self.dirty_nodes.is_empty()
    }

    pub fn sync(&mut self) {
        self.generation += u64::from(!self.is_synced());
        for number in mem::take(&mut self.dirty_apps) {
            self.sync_app(number);
        }
        for node in mem::take(&mut self.dirty_nodes) {
            let is_queued = |id| self.app_of(id).is_some_and(|app| app.queue.is_some());
            let foreign = self.pods_on(&node).filter(|(id, _)| !is_queued(id));
            let tasks = foreign.map(|(_, pod)| ForeignTask {
                resources: pod.info.requirements.request.clone(),
                affinity: Some(pod.info.requirements.affinity.clone()),
            });
            if let Err(error) = self.cluster.set_foreign(&node, tasks.collect()) {
                self.mark_unusable(&node, error.message);
            }
        }
    }

    fn sync_app(&mut self, number: AppNumber) {
        if self.apps.get(number).is_some_and(|app| app.pods.is_empty()) {
            self.apps.remove(number).map(|app| self.cluster.remove_app(&app.id));
            self.waiting.remove(&number);
            return;
        }
        let (queue, pending_groups) = match self.sync_in_queue(number) {
            Ok(Some((queue, pending_groups))) => (Some(queue), pending_groups),
            Ok(None) => return,
            Err(rejection) => (None, self.reject(number, rejection.to_string())),
        };
        let Some(app) = self.apps.get_mut(number) else { return };
        if app.queue.is_some() != queue.is_some() {
            let pods = app.pods.iter().filter_map(|(_, id)| self.pods.get(id));
            self.dirty_nodes.extend(pods.filter_map(Pod::node).cloned());
        }
        let known: HashSet<_> =
            app.explained_at.iter().flat_map(|_| waiting(&app.pending_groups)).collect();
        if waiting(&pending_groups).any(|pod| !known.contains(&pod)) {
            app.explained_at = None;
        }
        if pending_groups.is_empty() {
            self.waiting.remove(&number);
        } else {
            self.waiting.insert(number);
        }
        (app.queue, app.pending_groups) = (queue, pending_groups);
    }

    /// Finds the application's queue and updates it there; `None` if it does not exist. One with
    /// placed pods stays in its queue, even if that has been removed or no longer admits it.
    fn sync_in_queue(
        &mut self,
        number: AppNumber,
    ) -> Result<Option<(QueuePath, Vec<PendingGroup>)>, Rejection> {
        let Some(app) = self.apps.get_mut(number) else { return Ok(None) };
        let mut pods = app.pods.iter().filter_map(|(_, id)| self.pods.get(id));
        let is_placed = pods.any(|pod| matches!(pod.actual(), PodAccounting::OnNode(_)));
        let queue = match &app.queue {
            Some(queue) if is_placed && self.cluster.is_leaf(queue) => queue.clone(),
            _ => self.queues.place(&mut self.cluster, &app.submission())?,
        };
        app.rejection = match app.submission().check_acl(&self.cluster, &queue) {
            Err(denial) if !is_placed => return Err(denial),
            checked => checked.err().map(|denial| denial.to_string()),
        };

        let Some(app) = self.apps.get(number) else { return Ok(None) };
        let AppWithPods { spec, waiting, gang } =
            self.to_app_spec(app, queue.clone(), |_, pod| pod.planned());
        let groups = self.cluster.update_app(spec).map_err(Rejection::InvalidApp)?;
        if let Some(app) = self.apps.get_mut(number) {
            self.changed_gangs.extend((gang.is_some() || app.gang.is_some()).then_some(number));
            app.gang = gang;
        }
        Ok(Some((queue, pending_groups(groups, waiting))))
    }

    /// Lists an application as rejected. Its bound pods then count as foreign tasks.
    fn reject(&mut self, number: AppNumber, rejection: String) -> Vec<PendingGroup> {
        let Some(app) = self.apps.get_mut(number) else { return Vec::new() };
        let named_queue = app.named_queue.as_deref().and_then(|name| QueuePath::lenient(name).ok());
        let spec = AppSpec {
            observed: Some(ReportedStatus::new(AppState::Rejected)),
            message: Some(rejection.clone()),
            ..app.submission().app_spec(&*app.id, named_queue.unwrap_or_else(QueuePath::root))
        };
        self.cluster.remove_app(&app.id);
        if let Err(error) = self.cluster.submit(spec) {
            tracing::warn!("{}", error.message);
        }
        (app.rejection, app.gang) = (Some(rejection), None);
        let mut pods = VecDeque::new();
        for (_, id) in &app.pods {
            let Some(pod) = self.pods.get_mut(id) else { continue };
            pod.placement = None;
            pods.extend((pod.actual() == PodAccounting::Pending).then(|| id.clone()));
        }
        pending_groups(vec![0], vec![pods])
    }

    /// Builds the cluster with `victims` back on their nodes, and the pods in `unplaced` pending.
    pub fn actual_state<'a>(
        &self,
        victims: impl Iterator<Item = &'a PodId>,
        unplaced: &HashSet<&'a PodId>,
    ) -> ActualState {
        let touched = victims.chain(unplaced.iter().copied());
        let touched: BTreeSet<_> = touched.filter_map(|id| self.pods.get(id)?.app).collect();
        let mut actual = ActualState { cluster: self.cluster.clone(), groups: HashMap::new() };
        let unplaced_role = |id: &PodId, pod| {
            if unplaced.contains(id) { PodAccounting::Pending } else { Pod::actual(pod) }
        };
        for app in touched.iter().filter_map(|number| self.apps.get(*number)) {
            let Some(queue) = app.queue.clone() else { continue };
            let AppWithPods { spec, waiting: pods, .. } =
                self.to_app_spec(app, queue, unplaced_role);
            let numbers = actual.cluster.update_app(spec).unwrap_or_default();
            let pending_groups = pending_groups(numbers, pods);
            let groups = waiting(&pending_groups).filter(|(id, _)| unplaced.contains(id));
            actual.groups.extend(groups.map(|(id, group)| (id.clone(), group)));
        }
        actual.cluster.copy_log_from(&self.cluster);
        actual
    }

    /// Assumes a pending pod on `node`, if it passes the scheduler's checks there.
    pub fn try_assume(&mut self, id: &PodId, node: &Arc<str>) -> bool {
        let Some(app) = self.app_of(id) else { return false };
        let Some((_, group)) = waiting(&app.pending_groups).find(|(pod, _)| *pod == id) else {
            return false;
        };
        let name = app.id.clone();
        let is_started = self.cluster.try_start(&name, group, task(id, node), false);
        if is_started {
            let placement = Placement::new(node.clone(), false, self.generation);
            self.change_pod(id, |pod| pod.placement = Some(placement));
        }
        is_started
    }
}

impl ActualState {
    /// Starts all of `pods` on the nodes where they are assumed, or none.
    pub fn try_place(&mut self, cache: &Cache, pods: &[PodId]) -> bool {
        let mut trial = self.cluster.clone();
        let mut start = |id: &PodId| {
            let Placement { node, borrowed, .. } = cache.pod(id)?.placement.as_ref()?;
            let (app, group) = (cache.app_of(id)?, *self.groups.get(id)?);
            Some(trial.try_start(&app.id, group, task(id, node), *borrowed))
        };
        // One pod may depend on another, by affinity or as its driver, so repeat while any starts.
        let mut left: Vec<_> = pods.iter().collect();
        while !left.is_empty() {
            let before = left.len();
            left.retain(|id| start(id) != Some(true));
            if left.len() == before {
                return false;
            }
        }
        trial.copy_log_from(&self.cluster);
        self.cluster = trial;
        true
    }
}

/// Each pending pod, with its group's number.
fn waiting(pending_groups: &[PendingGroup]) -> impl Iterator<Item = (&PodId, u32)> {
    pending_groups.iter().flat_map(|pending| pending.pods.iter().map(|pod| (pod, pending.group)))
}
