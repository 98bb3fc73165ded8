//! Applications arrive, their tasks end with time, and they are forgotten.

use std::sync::Arc;

use allot_model::QueuePath;
use allot_model::report::AppState;
use allot_model::spec::{AppSpec, GroupSpec};
use roaring::MultiOps;

use super::books::Outcome;
use super::{Cluster, check_name};
use crate::apps::{App, Group, Head, Observation, Shape, TaskNames};
use crate::finding::{Finding, Subject, hint};
use crate::ids::{AppId, GroupId, QueueId, Tick};
use crate::vector::Sign;

impl Cluster {
    /// Takes in an application now, whatever its `at`. One that can never start is kept as
    /// rejected, with the reason; the error is for one that cannot be recorded at all.
    pub fn submit(&mut self, spec: AppSpec) -> Result<(), Finding> {
        let (id, queue) = self.admit(&spec)?;
        let groups: Vec<_> = spec.groups.iter().map(|group| self.group(group, &spec)).collect();
        let counts = spec.groups.iter().map(|group| group.pending);
        let waiting = groups.iter().map(|group| &*group.shape).zip(counts);
        let waiting: Vec<_> = waiting.filter(|&(_, count)| count > 0).collect();
        let decides = spec.observed.is_none();
        let refusal = decides.then(|| self.refusal(queue, spec.gang, &waiting)).flatten();
        // What already runs is a fact, so such an application only carries the reason.
        let rejected = refusal.is_some() && spec.groups.iter().all(|g| g.running.is_empty());
        let summed = spec.observed.as_ref().is_some_and(|observed| observed.totals.is_some());
        let unbooked = spec.groups.iter().filter(|_| summed).map(|group| group.pending).collect();
        let observation = spec
            .observed
            .map(|report| Box::new(Observation { report, queue: spec.queue, unbooked }));
        let head = Head {
            id: spec.id.into(),
            queue,
            user: spec.user,
            priority: spec.priority,
            gang: spec.gang,
            within: spec.within,
            submitted: self.now,
            rejected,
            observation,
        };
        self.apps.records.insert(id, Arc::new(App::new(head, groups, refusal.or(spec.message))));
        self.book_app(Sign::Add, id);
        if !rejected && !summed {
            for (index, group) in spec.groups.into_iter().enumerate() {
                self.book_group(id, GroupId::at(index), group);
            }
        }
        self.changed();
        Ok(())
    }

    /// Books the tasks that a group arrives with.
    pub(super) fn book_group(&mut self, app: AppId, group: GroupId, spec: GroupSpec) {
        self.book_pending(Sign::Add, app, group, spec.pending);
        let tasks = spec.running.into_iter().map(|task| {
            let node = self.nodes.id(&task.node);
            let unlisted_node = node.is_none().then_some(task.node);
            let named = task.name.is_some() || unlisted_node.is_some();
            (node, named.then(|| Arc::new(TaskNames { own: task.name, unlisted_node })))
        });
        self.start_tasks(app, group, tasks.collect());
    }

    /// Checks all that can fail, then gives the application its id.
    fn admit(&mut self, spec: &AppSpec) -> Result<(AppId, QueueId), Finding> {
        let subject = || Subject::App(spec.id.clone());
        check_name(&spec.id, subject)?;
        if self.apps.id(&spec.id).is_some() {
            return Err(subject().finding("is given twice"));
        }
        let queue = self.queue_for(spec).map_err(|fault| subject().finding(fault))?;
        let next = self
            .apps
            .next_id
            .checked_add(1)
            .ok_or_else(|| subject().finding("is one more than Allot can number"))?;
        let known = self.catalog.len();
        let totals = spec.observed.iter().filter_map(|observed| observed.totals.as_ref());
        let amounts = spec
            .groups
            .iter()
            .map(|group| &group.resources)
            .chain(totals.map(|totals| &totals.used));
        let names = amounts.flat_map(|amounts| amounts.iter().map(|(name, _)| name));
        self.learn_resources(names).map_err(|fault| subject().finding(fault))?;
        if self.catalog.len() > known {
            self.refresh_limits();
        }
        Ok((AppId(std::mem::replace(&mut self.apps.next_id, next)), queue))
    }

    fn queue_for(&self, spec: &AppSpec) -> Result<QueueId, String> {
        if spec.observed.is_some() {
            let mut lineage = std::iter::successors(Some(spec.queue.clone()), QueuePath::parent);
            return Ok(lineage.find_map(|path| self.tree.id(&path)).unwrap_or(QueueId::ROOT));
        }
        let queue = self.tree.id(&spec.queue).ok_or_else(|| {
            let known = self.tree.iter().map(|(_, queue)| queue.spec.path.as_str());
            format!(
                "names queue `{}`, which does not exist{}",
                spec.queue,
                hint(spec.queue.as_str(), known)
            )
        })?;
        if !self.tree.get(queue).children.is_empty() {
            return Err(format!(
                "names queue `{}`, which has children; work goes in a leaf",
                spec.queue
            ));
        }
        Ok(queue)
    }

    pub(super) fn group(&self, group: &GroupSpec, app: &AppSpec) -> Group {
        let shape = Shape {
            name: group.name.clone(),
            demand: self.catalog.vector(&group.resources),
            constraints: group.constraints.clone(),
            asked: if group.partitions.is_empty() { &app.partitions } else { &group.partitions }
                .clone(),
            driver: group.driver,
            duration: group.duration,
        };
        let (finished, failed) = (group.finished, group.failed);
        Group {
            shape: Arc::new(shape),
            partitions: Arc::default(),
            pending: 0,
            running: 0,
            finished,
            failed,
        }
    }

    fn book_app(&mut self, sign: Sign, id: AppId) {
        let Some(app) = self.apps.get(id) else { return };
        let (head, state) = (app.head.clone(), app.state());
        match sign {
            Sign::Add => {
                self.apps.by_name.insert(head.id.clone(), id);
                let name = head.observed().and_then(|observed| observed.name.as_deref());
                self.apps.texts.push(id.0, &[&head.id, &head.user, name.unwrap_or_default()]);
            }
            Sign::Remove => {
                self.apps.by_name.remove(&head.id);
                self.apps.texts.remove(id.0);
            }
        }
        for queue in self.tree.lineage(head.queue) {
            self.apps.by_queue.apply(sign, &queue, id.0);
        }
        for name in head.totals().into_iter().flat_map(|totals| &totals.partitions) {
            if let Some(partition) = self.partitions.id(name) {
                self.apps.by_partition.apply(sign, &partition, id.0);
            }
        }
        if head.observation.as_ref().is_some_and(|it| it.unbooked.iter().any(|&count| count > 0)) {
            sign.mark(Arc::make_mut(&mut self.apps.unbooked_pending), id.0);
        }
        self.book_state(sign, id, state);
    }

    /// Stops an application and forgets it. False if there is none with that id.
    pub fn remove_app(&mut self, id: &str) -> bool {
        self.apps.id(id).map(|id| self.forget(id)).is_some()
    }

    /// Forgets the applications that have ended, but for the `keep` submitted last.
    pub fn forget_ended(&mut self, keep: usize) {
        let states = [AppState::Finished, AppState::Failed, AppState::Rejected];
        let ended = states.iter().filter_map(|state| self.apps.by_state.get(state)).union();
        ended.iter().rev().skip(keep).for_each(|id| self.forget(AppId(id)));
    }

    fn forget(&mut self, id: AppId) {
        for (group, count) in self.waiting_counts(id) {
            self.book_pending(Sign::Remove, id, group, count);
        }
        self.stop_all(id, Outcome::Finished);
        self.book_app(Sign::Remove, id);
        self.apps.records.remove(&id);
        self.changed();
    }

    /// Sets the time, which never goes back, and ends the tasks whose duration has passed.
    pub fn advance(&mut self, now: Tick) {
        self.now = self.now.max(Some(now));
        while let Some(&(_, task)) =
            self.apps.endings.get_min().filter(|(end, _)| Some(*end) <= self.now)
        {
            self.apps.endings.remove_min();
            self.stop_task(task, Outcome::Finished);
        }
        self.changed();
    }
}
