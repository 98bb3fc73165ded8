//! Applications arrive, their tasks end with time, and they are forgotten.

use roaring::MultiOps;

use super::check_name;
use crate::prelude::*;

impl Cluster {
    /// Takes in an application now, whatever its `at`. One that can never start is kept as
    /// rejected, with the reason; the error is for one that cannot be recorded at all.
    pub fn submit(&mut self, spec: AppSpec) -> Result<(), SpecIssue> {
        let subject = || IssueSubject::App(spec.id.clone());
        let ids = self.register(&spec).map_err(|fault| subject().issue(fault))?;
        self.insert_app(ids, spec);
        Ok(())
    }

    /// Records an application under the id and in the queue that [`Cluster::register`] gave it.
    pub(crate) fn insert_app(&mut self, (id, queue): (AppId, QueueId), spec: AppSpec) {
        let options = AppOptions::of(&spec);
        let mut groups: Vec<_> =
            spec.groups.iter().map(|group| self.group(group, queue, options.as_deref())).collect();
        let counts = spec.groups.iter().map(|group| group.pending);
        let waiting = groups.iter().map(|group| &*group.shape).zip(counts);
        let waiting: Vec<_> = waiting.filter(|&(_, count)| count > 0).collect();
        let is_new = spec.groups.iter().all(|group| group.running.is_empty());
        let refusal = spec.observed.is_none().then(|| {
            let state = is_new.then(|| self.state_refusal(queue)).flatten();
            state.or_else(|| self.refusal(queue, spec.gang, &waiting))
        });
        let refusal = refusal.flatten().map(|reason| reason.message);
        // An application with running tasks is never rejected. It only shows the reason.
        let rejected = refusal.is_some() && is_new;
        if rejected {
            for (group, given) in groups.iter_mut().zip(&spec.groups) {
                group.cancelled = given.pending;
            }
        }
        let summed = spec.observed.as_ref().is_some_and(|observed| observed.totals.is_some());
        let meta = AppMeta::of(&spec, (queue, self.tree.path(queue).clone()), self.now(), rejected);
        self.apps.insert(id, App::new(meta, groups, refusal.or(spec.message)));
        self.index_app(Sign::Add, id);
        let tasks =
            spec.groups.iter().map(|group| u64::from(group.pending) + group.running.len() as u64);
        self.record_arrival(id, tasks.sum());
        self.start_lease(id);
        if !rejected && !summed {
            for (index, group) in spec.groups.into_iter().enumerate() {
                self.add_group_tasks(id, GroupId::at(index), group);
            }
        }
        self.changed();
    }

    /// Charges the tasks that a group arrives with.
    pub(super) fn add_group_tasks(&mut self, app: AppId, group: GroupId, spec: GroupSpec) {
        self.add_pending(app, group, spec.pending);
        if spec.running.is_empty() {
            return;
        }
        let Some(found) = self.apps.get(app) else { return };
        let lenders = self.lenders_if_running(found.meta.queue, &found.group(group).shape);
        let mut running = spec.running.into_iter();
        self.start_tasks(app, group, |cluster| {
            let task = running.next()?;
            let node = cluster.nodes.id(&task.node);
            let partition = node.and_then(|node| cluster.nodes.partition_of(node));
            let borrowed = partition.is_some_and(|partition| lenders.contains(&partition));
            Some(NewTask { node, borrowed, names: TaskNames::of(task, node), resumed: None })
        });
    }

    /// Checks all that can fail, then gives the application its id.
    pub(crate) fn register(&mut self, spec: &AppSpec) -> Result<(AppId, QueueId), SubmitError> {
        self.register_in(spec, None)
    }

    /// As [`Self::register`], in the leaf `chosen` if there is one, whatever the placement rules say.
    pub(crate) fn register_in(
        &mut self,
        spec: &AppSpec,
        chosen: Option<QueueId>,
    ) -> Result<(AppId, QueueId), SubmitError> {
        check_name(&spec.id)?;
        if self.apps.id(&spec.id).is_some() {
            return Err(SubmitError::Duplicate);
        }
        let next = self.apps.next_id.checked_add(1).ok_or(SubmitError::OutOfIds)?;
        let totals = spec.observed.iter().filter_map(|observed| observed.totals.as_ref());
        let amounts = spec.groups.iter().map(|group| &group.resources);
        let amounts = amounts.chain(totals.map(|totals| &totals.used));
        let names = amounts.flat_map(Resources::names);
        let names: Vec<_> = names.filter(|name| self.catalog.id(name).is_none()).collect();
        // Creating a queue and registering a resource can each fail; if one does, undo the other.
        let before = (!names.is_empty()).then(|| self.clone());
        let queue = self
            .register_resources(names)
            .map_err(Into::into)
            .and_then(|()| chosen.map_or_else(|| self.queue_for(spec), Ok));
        if let (Err(_), Some(before)) = (&queue, before) {
            *self = before;
        }
        let queue = queue?;
        Ok((AppId(std::mem::replace(&mut self.apps.next_id, next)), queue))
    }

    /// A group with no task charged, and with what it leaves out taken from its application's
    /// `options` and then from its queue.
    pub(super) fn group(
        &self,
        group: &GroupSpec,
        queue: QueueId,
        options: Option<&AppOptions>,
    ) -> TaskGroup {
        let defaults = options.map(|options| &options.defaults).into_iter();
        let defaults = defaults.chain([&self.tree.get(queue).defaults]);
        let asked = match options {
            Some(options) if group.partitions.is_empty() => &options.partitions,
            _ => &group.partitions,
        };
        let constraints = defaults.fold(group.constraints.clone(), |own, next| own.or(next));
        self.group_with(group, constraints, asked.clone())
    }

    /// A group with no task charged, and with exactly these constraints and partitions.
    pub(super) fn group_with(
        &self,
        group: &GroupSpec,
        constraints: Constraints,
        asked: Vec<PartitionName>,
    ) -> TaskGroup {
        let shape = TaskShape {
            name: group.name.clone(),
            demand: self.catalog.vector(&group.resources),
            constraints,
            affinity: group.affinity.clone(),
            non_preemptible: group.non_preemptible,
            never_preempts: group.never_preempts,
            priority: group.priority,
            on_drain: group.on_drain,
            hold: group.hold.clone(),
            admission: group.admission.clone(),
            asked,
            driver: group.driver,
            uncreated: group.uncreated,
            duration: group.duration,
        };
        let named = (!group.waiting.is_empty()).then(|| group.waiting.as_slice().into());
        TaskGroup { named, finished: group.finished, failed: group.failed, ..TaskGroup::of(shape) }
    }

    pub(super) fn index_app(&mut self, sign: Sign, id: AppId) {
        let Some(app) = self.apps.get(id) else { return };
        let (meta, state) = (app.meta.clone(), app.state());
        match sign {
            Sign::Add => {
                self.apps.by_name.insert(meta.id.clone(), id);
                let name = meta.observed().and_then(|observed| observed.name.as_deref());
                self.apps.texts.push(id.0, &[&meta.id, &meta.user, name.unwrap_or_default()]);
                self.apps.index_workload(id);
            }
            Sign::Remove => {
                self.apps.by_name.remove(&meta.id);
                self.apps.texts.remove(id.0);
                self.apps.unindex_workload(id);
            }
        }
        for queue in self.tree.lineage(meta.queue) {
            self.apps.by_queue.apply(sign, &queue, id.0);
        }
        for name in meta.totals().into_iter().flat_map(|totals| &totals.partitions) {
            if let Some(partition) = self.partitions.id(name) {
                self.apps.by_partition.apply(sign, &partition, id.0);
            }
        }
        if let Some(report) = &meta.observation
            && report.uncharged.iter().any(|&count| count > 0)
        {
            sign.apply_to_set(Arc::make_mut(&mut self.apps.uncharged_pending), id.0);
        }
        self.index_state(sign, id, state);
    }

    /// Stops an application and forgets it. False if there is none with that id.
    pub fn remove_app(&mut self, id: &str) -> bool {
        self.apps.id(id).map(|id| self.forget(id)).is_some()
    }

    pub fn has_app(&self, id: &str) -> bool {
        self.apps.id(id).is_some()
    }

    /// Forgets the applications that have ended, but for the `keep` that ended last.
    pub fn forget_ended(&mut self, keep: usize) {
        let states = [AppState::Finished, AppState::Failed, AppState::Rejected];
        let ended = states.iter().filter_map(|state| self.apps.by_state.get(state)).union();
        if ended.len() <= keep as u64 {
            return;
        }
        let with_time = |id| Some((self.apps.get(id)?.changed, id));
        let mut ended: Vec<_> = ended.iter().map(AppId).filter_map(with_time).collect();
        ended.sort_unstable();
        ended.into_iter().rev().skip(keep).for_each(|(_, id)| self.forget(id));
    }

    fn forget(&mut self, id: AppId) {
        let Some(queue) = self.apps.get(id).map(|app| app.meta.queue) else { return };
        self.end(id, AppState::Finished, Some("It was removed"));
        self.index_app(Sign::Remove, id);
        self.apps.records.remove(&id);
        self.remove_unused_queue(queue);
        self.changed();
    }

    /// Sets the time, which never goes back, and ends the tasks and the leases that are due.
    pub fn advance(&mut self, now: ClusterTime) {
        let mut has_changed = self.now().is_none();
        let now = now.max(self.now_or_zero());
        self.mode = self.mode.at(now);
        if has_changed {
            self.start_clock();
        }
        while let Some(&(_, task)) = self.apps.endings.get_min().filter(|ending| ending.0 <= now) {
            self.apps.endings.remove_min();
            self.stop_task(task, StopOutcome::Finished);
            has_changed = true;
        }
        while let Some(&(_, app)) = self.apps.leases.get_min().filter(|lease| lease.0 <= now) {
            self.apps.leases.remove_min();
            self.expire(app);
            has_changed = true;
        }
        if has_changed { self.changed() } else { self.version += 1 }
    }

    /// As [`Cluster::advance`], after an outage in which no lease could be renewed: all restart.
    pub fn resume_clock(&mut self, now: ClusterTime) {
        self.mode = self.mode.at(now.max(self.now_or_zero()));
        self.start_clock();
        self.changed();
        self.advance(now);
    }

    /// Leases that were given before there was a clock run from now.
    fn start_clock(&mut self) {
        let leased = self.apps.records.iter().filter(|(_, app)| app.meta.options.is_some());
        let leased: Vec<_> = leased.map(|(&id, _)| id).collect();
        leased.into_iter().for_each(|id| self.start_lease(id));
    }
}
