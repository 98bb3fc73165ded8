//! Updates an application in place, to match what the system that runs its tasks reports.
//!
//! Invariant: what has not changed is not touched. Waiting tasks keep their age and their
//! reservation, and running tasks keep their numbers, so a large application is cheap to update.

use crate::prelude::*;

impl Cluster {
    /// Makes an application match `spec`, submitting it if it is new. Running tasks are matched by
    /// name. Returns the number that each group of `spec` has in the cluster.
    ///
    /// If Allot schedules for another system, a group keeps its number from one update to the
    /// next. Otherwise the groups are numbered as in `spec`.
    pub fn update_app(&mut self, spec: AppSpec) -> Result<Vec<u32>, SpecIssue> {
        let known = self.apps.named(&spec.id).filter(|(_, app)| self.can_update(app, &spec));
        let Some((id, meta)) = known.map(|(id, app)| (id, app.meta.clone())) else {
            return self.replace_app(spec);
        };
        let names = spec.groups.iter().flat_map(|group| group.resources.names());
        self.register_resources(names)
            .map_err(|fault| IssueSubject::App(spec.id.clone()).issue(fault))?;
        let options = AppOptions::of(&spec);
        let shape = |group| self.group(group, meta.queue, options.as_deref());
        let groups: Vec<_> = spec.groups.iter().map(shape).collect();
        if self.would_reject(meta.queue, &spec, &groups) {
            return self.replace_app(spec);
        }
        self.update_meta(id, &meta, &spec, options);
        let mut places = self.match_groups(id, groups);
        self.update_tasks(id, spec.groups.into_iter().zip(places.iter().copied()).collect());
        if !self.mode.has_external_runtime() {
            self.renumber_groups(id, &mut places);
            self.change_app(id, |app| app.message = spec.message.map(Into::into));
        }
        self.apps.index_workload(id);
        self.changed();
        Ok(places.into_iter().map(|place| place.0).collect())
    }

    /// Whether `spec` is a later state of `app`, and not a new submission under the same id.
    fn can_update(&self, app: &App, spec: &AppSpec) -> bool {
        let meta = &app.meta;
        let is_own = meta.observation.is_none() && spec.observed.is_none();
        // A draining queue lets its applications grow, but lets none that has ended come back.
        let is_over =
            !app.is_open() || (app.state().has_ended() && self.state_refusal(meta.queue).is_some());
        let stays = if self.mode.has_external_runtime() {
            meta.named == spec.queue || meta.path == spec.queue
        } else {
            // A mirrored cluster must equal one that is built afresh, so whatever submission could
            // refuse is submitted again.
            let was_plain = !meta.gang && meta.options.is_none();
            let is_plain = !spec.gang
                && AppOptions::of(spec).is_none()
                && spec.groups.iter().all(|group| group.partitions.is_empty());
            was_plain && is_plain && *self.tree.path(meta.queue) == spec.queue
        };
        is_own && !is_over && stays && *meta.user == *spec.user
    }

    /// Submits `spec` in place of any application with its id. On an error the old one stays.
    fn replace_app(&mut self, spec: AppSpec) -> Result<Vec<u32>, SpecIssue> {
        let places = (0..).take(spec.groups.len()).collect();
        if self.has_app(&spec.id) {
            let mut next = self.clone();
            next.remove_app(&spec.id);
            next.submit(spec)?;
            *self = next;
        } else {
            self.submit(spec)?;
        }
        Ok(places)
    }

    fn would_reject(&self, queue: QueueId, spec: &AppSpec, groups: &[TaskGroup]) -> bool {
        let waiting = groups.iter().zip(&spec.groups).filter(|(_, given)| given.pending > 0);
        let waiting: Vec<_> =
            waiting.map(|(group, given)| (&*group.shape, given.pending)).collect();
        spec.groups.iter().all(|group| group.running.is_empty())
            && self.refusal(queue, spec.gang, &waiting).is_some()
    }

    fn update_meta(
        &mut self,
        id: AppId,
        meta: &AppMeta,
        spec: &AppSpec,
        options: Option<Arc<AppOptions>>,
    ) {
        let (priority, gang, within) = (spec.priority, spec.gang, spec.within.clone());
        let affects_scheduling = (meta.priority, meta.gang, &meta.within, &meta.options)
            != (priority, gang, &within, &options);
        if affects_scheduling {
            self.unreserve(id, "its application has changed");
            self.backlog.wake(id);
            self.backlog.note_usage_change();
        }
        if affects_scheduling || meta.workload != spec.workload {
            let workload = spec.workload.clone();
            let meta = AppMeta { priority, gang, within, options, workload, ..meta.clone() };
            self.change_app(id, |app| app.meta = Arc::new(meta));
        }
    }

    /// The id for each of `groups`: that of an equal group, else of an empty one, else a new one.
    /// Each takes the names of its waiting tasks from `groups`.
    fn match_groups(&mut self, id: AppId, mut groups: Vec<TaskGroup>) -> Vec<GroupId> {
        let Some(app) = self.apps.get(id) else { return Vec::new() };
        let equals = equal_indexes(&app.groups, &groups);
        for (group, _) in groups.iter_mut().zip(&equals).filter(|(_, equal)| equal.is_none()) {
            self.apps.share_parts(group);
        }
        let place_all = |app: &mut App| {
            let mut is_empty: Vec<_> =
                app.groups.iter().map(|group| group.pending == 0 && group.running == 0).collect();
            equals.iter().flatten().for_each(|&place| is_empty[place] = false);
            let mut empty = (0..is_empty.len()).filter(|&place| is_empty[place]);
            app.groups.iter_mut().for_each(|group| group.named = None);
            let places = groups.into_iter().zip(equals).map(|(new, equal)| {
                if let Some(place) = equal {
                    app.groups[place].named = new.named;
                    return place;
                }
                app.blocked = None;
                let place = empty.next().unwrap_or(app.groups.len());
                match app.groups.get_mut(place) {
                    Some(old) => *old = new,
                    None => app.groups.push(new),
                }
                place
            });
            places.map(GroupId::at).collect()
        };
        self.change_app(id, place_all).unwrap_or_default()
    }

    /// Tasks are added before any is taken away, so that the application never seems to have ended.
    fn update_tasks(&mut self, id: AppId, groups: Vec<(GroupSpec, GroupId)>) {
        let Some(app) = self.apps.records.get(&id).cloned() else { return };
        let named =
            app.tasks.iter().filter_map(|(number, task)| Some((task.name()?, (number, task))));
        let mut gone: HashMap<_, _> = named.collect();
        let (mut counts, mut has_new_ask) = (vec![(0, 0, 0); app.groups.len()], false);
        let mut has_started = false;
        for (mut given, group) in groups {
            counts[group.index()] = (given.pending, given.finished, given.failed);
            given.running.retain(|wanted| {
                let known = wanted.name.as_deref().and_then(|name| gone.get_key_value(name));
                let node = self.nodes.id(&wanted.node);
                let is_there = |task: &Task| {
                    task.node == node
                        && (node.is_some() || task.unlisted_node() == Some(&wanted.node))
                };
                let Some((&name, &(number, task))) = known.filter(|(_, (_, task))| is_there(task))
                else {
                    return true;
                };
                gone.remove(name);
                if task.group != group {
                    self.regroup(TaskId { app: id, number }, task, group);
                }
                false
            });
            given.pending = given.pending.saturating_sub(app.group(group).pending);
            has_new_ask |= given.pending > 0;
            has_started |= !given.running.is_empty();
            if given.pending > 0 || !given.running.is_empty() {
                self.add_group_tasks(id, group, given);
            }
        }
        let unnamed = app.tasks.iter().filter(|(_, task)| task.name().is_none());
        let mut gone: Vec<_> = gone.into_values().map(|(number, _)| number).collect();
        gone.extend(unnamed.map(|(number, _)| number));
        gone.sort_unstable();
        // The caller says how many have failed, not which.
        let failed: u32 = counts.iter().map(|&(_, _, failed)| failed).sum();
        let failures = failed.saturating_sub(app.groups.iter().map(|group| group.failed).sum());
        for (place, number) in (0..).zip(gone) {
            let stop_reason =
                if place < failures { StopOutcome::Failed } else { StopOutcome::Finished };
            self.stop_task(TaskId { app: id, number }, stop_reason);
        }
        for (index, (group, &(pending, ..))) in app.groups.iter().zip(&counts).enumerate() {
            let excess = group.pending.saturating_sub(pending);
            has_new_ask |= !self.take_pending(id, GroupId::at(index), excess).is_empty();
        }
        self.change_app(id, |app| {
            for (group, (_, finished, failed)) in app.groups.iter_mut().zip(counts) {
                (group.finished, group.failed) = (finished, failed);
            }
        });
        // Retry it also if a task has started, since a running driver unblocks the rest, or if a
        // new group has cleared the reason why it was blocked.
        if has_new_ask || self.apps.get(id).is_some_and(|app| app.blocked.is_none() || has_started)
        {
            self.backlog.wake(id);
        }
    }

    /// Moves a running task to another group. It has not stopped for that, so nothing is logged.
    fn regroup(&mut self, id: TaskId, task: &Task, group: GroupId) {
        let (log, changed) = (self.log.clone(), self.apps.get(id.app).map(|app| app.changed));
        self.stop_task(id, StopOutcome::Finished);
        let Task { node, borrowed, started, .. } = *task;
        let (names, resumed) = (task.names.clone(), Some((id.number, started)));
        self.start_task(id.app, group, NewTask { node, borrowed, names, resumed });
        self.change_app(id.app, |app| app.changed = changed.unwrap_or(app.changed));
        self.log = log;
    }

    /// Keeps only the groups at `places`, in that order, and rewrites `places` to match. The other
    /// groups must be empty.
    fn renumber_groups(&mut self, id: AppId, places: &mut [GroupId]) {
        self.unreserve(id, "its application has changed");
        self.change_app(id, |app| {
            let mut new_ids = vec![GroupId::default(); app.groups.len()];
            let groups = places.iter_mut().enumerate().map(|(index, place)| {
                let old = std::mem::replace(place, GroupId::at(index));
                new_ids[old.index()] = *place;
                app.group(old).clone()
            });
            (app.groups, app.blocked) = (groups.collect(), None);
            let moved =
                app.tasks.iter().filter(|(_, task)| new_ids[task.group.index()] != task.group);
            for number in moved.map(|(number, _)| number).collect::<Vec<_>>() {
                if let Some(task) = app.tasks.get_mut(number) {
                    task.group = new_ids[task.group.index()];
                }
            }
        });
    }
}

/// For each of `new`, the index of a group in `old` with the same shape. No index is used twice.
fn equal_indexes(old: &[TaskGroup], new: &[TaskGroup]) -> Vec<Option<usize>> {
    // Most are where they were, and comparing is much cheaper than hashing.
    let stays = |at: usize| old.get(at).zip(new.get(at)).is_some_and(|(a, b)| a.shape == b.shape);
    let stayed: Vec<_> = (0..old.len().max(new.len())).map(stays).collect();
    let mut moved = HashMap::<&TaskShape, Vec<usize>>::new();
    for (at, group) in old.iter().enumerate().rev().filter(|&(at, _)| !stayed[at]) {
        moved.entry(&group.shape).or_default().push(at);
    }
    let places = new.iter().enumerate().map(|(at, group)| match stayed[at] {
        true => Some(at),
        false => moved.get_mut(&*group.shape)?.pop(),
    });
    places.collect()
}
