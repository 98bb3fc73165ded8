//! For a caller whose tasks are run by another system: it makes the books follow that system, and
//! carries out what a round decides.
//!
//! Invariant: what has not changed in an application is not touched, so its waiting tasks keep their
//! age and their reservation, and its running ones their numbers.

use std::collections::HashMap;
use std::sync::Arc;

use allot_model::report::EventKind;
use allot_model::spec::{AppSpec, GroupSpec, RunningTask};

use super::overrides::sides;
use super::{Cluster, Outcome, Start};
use crate::apps::{App, Group, Head, Shape, Task, TaskNames, Terms};
use crate::events::Deed;
use crate::finding::{Finding, Subject};
use crate::ids::{AppId, GroupId, QueueId, TaskId};

/// What a round did, task by task.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Moves {
    /// The tasks that it started, in the order of their applications.
    pub starts: Vec<Started>,
    /// Those that it preempted.
    pub stops: Vec<Stopped>,
    /// The applications that lost a task, which may be one that the same round had started.
    pub losers: Vec<Arc<str>>,
}

/// A task that has been given a node.
#[derive(Clone, Debug, PartialEq)]
pub struct Started {
    /// Its application.
    pub app: Arc<str>,
    /// Its group, as [`Cluster::follow_app`] numbers them.
    pub group: u32,
    /// Its number in the application.
    pub number: u32,
    /// Its node.
    pub node: Arc<str>,
    /// Whether it is on borrowed room.
    pub borrowed: bool,
}

/// A named task that has been preempted.
#[derive(Clone, Debug, PartialEq)]
pub struct Stopped {
    /// Its application.
    pub app: Arc<str>,
    /// Its name.
    pub name: String,
    /// The application for which it makes way, if that is still known.
    pub by: Option<String>,
}

impl Cluster {
    /// From now on another system runs the tasks. So a victim does not wait again, and tasks stay
    /// on a node that is down, until that system says otherwise.
    pub fn steer(&mut self) {
        self.is_steered = true;
    }

    /// Makes an application as `spec` describes it, and gives the number of each of its groups.
    /// Running tasks are known by their names.
    pub fn follow_app(&mut self, spec: AppSpec) -> Result<Vec<u32>, Finding> {
        let names = spec.groups.iter().flat_map(|it| it.resources.iter().map(|(name, _)| name));
        self.meet_resources(names).map_err(|fault| Subject::App(spec.id.clone()).finding(fault))?;
        let known = self.apps.named(&spec.id).filter(|(_, app)| self.is_same(app, &spec));
        let Some((id, head)) = known.map(|(id, app)| (id, app.head.clone())) else {
            return self.replace_app(spec);
        };
        let terms = Terms::of(&spec);
        let shape = |group| self.group(group, head.queue, terms.as_deref());
        let groups: Vec<_> = spec.groups.iter().map(shape).collect();
        if self.would_reject(head.queue, &spec, &groups) {
            return self.replace_app(spec);
        }
        self.follow_head(id, &head, &spec, terms);
        let places = self.match_groups(id, groups);
        self.follow_tasks(id, spec.groups.into_iter().zip(places.iter().copied()).collect());
        self.changed();
        Ok(places.into_iter().map(|place| place.0).collect())
    }

    /// Whether `spec` is a later state of `app`.
    fn is_same(&self, app: &App, spec: &AppSpec) -> bool {
        let head = &app.head;
        let is_own = head.observation.is_none() && spec.observed.is_none();
        // A draining queue lets its applications grow, but lets none that has ended come back.
        let is_over = head.rejected
            || app.ended.is_some()
            || (app.state().has_ended() && self.state_refusal(head.queue).is_some());
        is_own
            && !is_over
            && (head.named == spec.queue || head.path == spec.queue)
            && *head.user == *spec.user
    }

    fn replace_app(&mut self, spec: AppSpec) -> Result<Vec<u32>, Finding> {
        let places = (0..).take(spec.groups.len()).collect();
        if self.has_app(&spec.id) { self.resubmit(spec) } else { self.submit(spec) }
            .map(|()| places)
    }

    fn would_reject(&self, queue: QueueId, spec: &AppSpec, groups: &[Group]) -> bool {
        let waiting = groups.iter().zip(&spec.groups).filter(|(_, given)| given.pending > 0);
        let waiting: Vec<_> = waiting.map(|(it, given)| (&*it.shape, given.pending)).collect();
        spec.groups.iter().all(|group| group.running.is_empty())
            && self.refusal(queue, spec.gang, &waiting).is_some()
    }

    fn follow_head(&mut self, id: AppId, head: &Head, spec: &AppSpec, terms: Option<Arc<Terms>>) {
        let (priority, gang, within) = (spec.priority, spec.gang, spec.within.clone());
        if (head.priority, head.gang, &head.within, &head.terms)
            != (priority, gang, &within, &terms)
        {
            self.unreserve(id, "its application has changed");
            let head = Arc::new(Head { priority, gang, within, terms, ..head.clone() });
            self.change_app(id, |app| app.head = head);
            self.backlog.wake(id);
            self.backlog.stir();
        }
    }

    /// The place of each of `groups`: that of an equal one, else of an empty one, else a new one.
    fn match_groups(&mut self, id: AppId, groups: Vec<Group>) -> Vec<GroupId> {
        let place_all = |app: &mut App| {
            let equals = equal_places(&app.groups, &groups);
            let mut is_empty: Vec<_> =
                app.groups.iter().map(|it| it.pending == 0 && it.running == 0).collect();
            equals.iter().flatten().for_each(|&place| is_empty[place] = false);
            let mut empty = (0..is_empty.len()).filter(|&place| is_empty[place]);
            let places = groups.into_iter().zip(equals).map(|(new, equal)| {
                equal.unwrap_or_else(|| {
                    app.blocked = None;
                    let place = empty.next().unwrap_or(app.groups.len());
                    match app.groups.get_mut(place) {
                        Some(old) => *old = new,
                        None => app.groups.push(new),
                    }
                    place
                })
            });
            places.map(GroupId::at).collect()
        };
        self.change_app(id, place_all).unwrap_or_default()
    }

    /// Tasks are added before any is taken away, so that the application never seems to have ended.
    fn follow_tasks(&mut self, id: AppId, groups: Vec<(GroupSpec, GroupId)>) {
        let Some(app) = self.apps.records.get(&id).cloned() else { return };
        let mut gone: HashMap<_, _> = app
            .tasks
            .iter()
            .filter_map(|(number, it)| Some((name_of(it)?, (number, it))))
            .collect();
        let (mut counts, mut has_new_ask) = (vec![(0, 0, 0); app.groups.len()], false);
        let mut has_begun = false;
        for (mut given, group) in groups {
            counts[group.index()] = (given.pending, given.finished, given.failed);
            given.running.retain(|wanted| {
                let known = wanted.name.as_deref().and_then(|name| gone.get_key_value(name));
                let node = self.nodes.id(&wanted.node);
                let Some((&name, &(number, task))) = known.filter(|(_, it)| it.1.node == node)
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
            has_begun |= !given.running.is_empty();
            if given.pending > 0 || !given.running.is_empty() {
                self.book_group(id, group, given);
            }
        }
        let unnamed = app.tasks.iter().filter(|(_, task)| name_of(task).is_none());
        let mut gone: Vec<_> = gone.into_values().map(|(number, _)| number).collect();
        gone.extend(unnamed.map(|(number, _)| number));
        gone.sort_unstable();
        // The caller says how many have failed, not which.
        let failed: u32 = counts.iter().map(|&(_, _, failed)| failed).sum();
        let failures = failed.saturating_sub(app.groups.iter().map(|group| group.failed).sum());
        for (place, number) in (0..).zip(gone) {
            let outcome = if place < failures { Outcome::Failed } else { Outcome::Finished };
            self.stop_task(TaskId { app: id, number }, outcome);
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
        // A driver that has begun lets the others follow, and a new group has cleared the reason.
        if has_new_ask || self.apps.get(id).is_some_and(|app| app.blocked.is_none() || has_begun) {
            self.backlog.wake(id);
        }
    }

    /// Moves a running task to another group. It has not stopped for that, so nothing is logged.
    fn regroup(&mut self, id: TaskId, task: &Task, group: GroupId) {
        let (log, changed) = (self.log.clone(), self.apps.get(id.app).map(|app| app.changed));
        self.stop_task(id, Outcome::Finished);
        let Task { node, borrowed, started, .. } = *task;
        let names = task.names.clone();
        let mut start = Some(Start { node, borrowed, names, resumed: Some((id.number, started)) });
        self.start_tasks(id.app, group, |_| start.take());
        self.change_app(id.app, |app| app.changed = changed.unwrap_or(app.changed));
        self.log = log;
    }

    /// Names a task that a round has started.
    pub fn name_task(&mut self, app: &str, number: u32, name: String) {
        let names = Arc::new(TaskNames { own: Some(name), unlisted_node: None });
        let name = |app: &mut App| app.tasks.get_mut(number).map(|task| task.names = Some(names));
        if let Some(id) = self.apps.id(app) {
            self.change_app(id, name);
        }
    }

    /// Makes a task whose start could not be carried out wait again, and logs the `cause`.
    pub fn take_back(&mut self, app: &str, name: &str, cause: &str) {
        let Some((id, found)) = self.apps.named(app) else { return };
        let task = found.tasks.iter().find(|(_, task)| name_of(task) == Some(name));
        let Some(task) = task.map(|(number, _)| TaskId { app: id, number }) else { return };
        self.record(|cluster| {
            let event = cluster.task_event(task, Deed::Failed)?;
            Some(event.with(cluster, EventKind::Lost, &format!("waits again: {cause}")))
        });
        self.stop_task(task, Outcome::WaitsAgain);
        self.changed();
    }

    /// Starts a waiting task of `group` as `task`, if the scheduler's own checks allow that now.
    pub fn try_start(&mut self, app: &str, group: u32, task: RunningTask, borrowed: bool) -> bool {
        let (group, node) = (GroupId(group), self.nodes.id(&task.node));
        let Some(((id, found), node)) = self.apps.named(app).zip(node) else { return false };
        let waits = found.groups.get(group.index()).is_some_and(|group| group.pending > 0);
        if !waits || !self.may_start(found, group, node, borrowed) {
            return false;
        }
        let names = TaskNames::of(task, Some(node));
        let mut start = Some(Start { names, ..Start::on(node, borrowed) });
        self.start_tasks(id, group, |_| start.take());
        self.take_pending(id, group, 1);
        self.backlog.wake(id);
        self.changed();
        true
    }

    /// Gives this copy the log of `other`, so that what was tried on it is not news.
    pub fn share_log(&mut self, other: &Self) {
        self.log = other.log.clone();
    }

    /// What the rounds since `earlier` have done.
    pub fn moves_since(&self, earlier: &Self) -> Moves {
        let mut moves = Moves::default();
        for (_, was, is) in earlier.apps.records.diff(&self.apps.records).map(sides) {
            let Some((was, is)) = was.zip(is) else { continue };
            let app = &is.head.id;
            moves.losers.extend((is.preempted != was.preempted).then(|| app.clone()));
            for number in was.tasks.differences(&is.tasks) {
                match (was.tasks.get(number), is.tasks.get(number)) {
                    (None, Some(task)) => moves.starts.extend(self.started(app, number, task)),
                    (Some(task), None) => moves.stops.extend(name_of(task).map(|name| {
                        let event = is.preemptions.iter().find(|it| it.task == Some(number));
                        let by = event.and_then(|it| Some(it.preemptor.as_ref()?.app.clone()));
                        Stopped { app: app.clone(), name: name.into(), by }
                    })),
                    _ => {}
                }
            }
        }
        moves
    }

    fn started(&self, app: &Arc<str>, number: u32, task: &Task) -> Option<Started> {
        let node = self.nodes.get(task.node?)?.facts.name.clone();
        Some(Started {
            app: app.clone(),
            group: task.group.0,
            number,
            node,
            borrowed: task.borrowed,
        })
    }

    /// Withdraws all that an application has waiting but for one group and a driver, unless it is a
    /// gang. On a copy, [`why`](crate::explain::why) is then about that group.
    pub fn single_out(&mut self, app: &str, group: u32) {
        let Some((id, app)) = self.apps.named(app) else { return };
        let others = app.waiting().filter(|(other, it)| other.0 != group && !it.shape.driver);
        let others: Vec<_> = others.filter(|_| !app.head.gang).map(|(other, _)| other).collect();
        for other in others {
            self.take_pending(id, other, u32::MAX);
        }
        self.backlog.wake(id);
        self.changed();
    }
}

fn name_of(task: &Task) -> Option<&str> {
    task.names.as_ref()?.own.as_deref()
}

/// For each of `new`, the place of one of `old` that has its shape. No place is given twice.
fn equal_places(old: &[Group], new: &[Group]) -> Vec<Option<usize>> {
    // Most are where they were, and comparing is much cheaper than hashing.
    let stays = |at: usize| old.get(at).zip(new.get(at)).is_some_and(|(a, b)| a.shape == b.shape);
    let stayed: Vec<_> = (0..old.len().max(new.len())).map(stays).collect();
    let mut moved = HashMap::<&Shape, Vec<usize>>::new();
    for (at, group) in old.iter().enumerate().rev().filter(|&(at, _)| !stayed[at]) {
        moved.entry(&group.shape).or_default().push(at);
    }
    let places = new.iter().enumerate().map(|(at, group)| match stayed[at] {
        true => Some(at),
        false => moved.get_mut(&*group.shape)?.pop(),
    });
    places.collect()
}
