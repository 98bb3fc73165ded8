//! Whether a running task is past any limit, worked out from the list of tasks alone.

use allot_model::spec::{AppSpec, NodeSpec};
use allot_model::{Quantity, Resources};

use super::queues::*;
use super::recount::{Recount, Running, Task, is_ready, total};
use crate::builders::*;

/// What counts against limits, where the rules leave the scheduler a choice.
#[derive(Clone, Copy, PartialEq)]
pub enum UsageBound {
    /// Only the usage that must count: a task that exceeds a limit even so should not have started.
    Least,
    /// All the usage that may count: a task that is within every limit even so must not wait.
    Most,
}

impl Recount<'_> {
    /// The first limit that `task`, which is among the running, is past.
    pub fn breach(&self, task: &Task, count: UsageBound) -> Option<String> {
        let Running { node, borrowed, .. } = task.run.unwrap();
        let (record, most) = (self.record, count == UsageBound::Most);
        let is_past = |held: &Resources, max: &Resources| {
            let asked = |name| task.group.resources.get(name) > 0;
            max.iter().any(|(name, max)| asked(name) && held.get(name) > max)
        };
        let held = |whose: &dyn Fn(&AppSpec) -> bool, at: &dyn Fn(&NodeSpec) -> bool, lent| {
            let mut held = self.sum(|t| whose(t.app) && t.is_on(at) && (lent || !t.is_borrowed()));
            held.add(&self.reserved(|hold| whose(hold.app) && at(hold.node)));
            held
        };
        let binds = |queue, partition: Option<&str>| {
            path(queue).contains(&task.app.queue)
                && record.is_in(node, partition)
                && (partition.is_none() || !borrowed)
        };

        let load = held(&|_| true, &|host| host.name == node.name, true);
        if task.group.resources.iter().any(|(name, _)| load.get(name) > node.resources.get(name)) {
            return Some(format!("the size of {}", node.name));
        }

        for (queue, partition, name, max) in MAXIMA.into_iter().filter(|row| binds(row.0, row.1)) {
            let (queue, resource) = (path(queue), resource(name));
            let percent = max.strip_suffix('%').map(parse::<u128>);
            let at =
                |n: &NodeSpec| record.is_in(n, partition) && (percent.is_none() || is_ready(n));
            let capacity = total(record.nodes.values().filter(|n| at(n)).map(|n| &n.resources));
            let max = match percent {
                Some(percent) => capacity.get(&resource) * percent / 100,
                None => Quantity::amount(max, &resource).unwrap(),
            };
            let held = held(&|app| queue.contains(&app.queue), &at, most || partition.is_none());
            if is_past(&held, &[(resource, max)].into_iter().collect()) {
                return Some(format!("the {name} max of {queue} on {partition:?}"));
            }
        }

        for (queue, partition, cap) in USER_CAPS.into_iter().filter(|row| binds(row.0, row.1)) {
            let queue = path(queue);
            let whose = |app: &AppSpec| app.user == task.app.user && queue.contains(&app.queue);
            let held = held(&whose, &|n| record.is_in(n, partition), most || partition.is_none());
            if is_past(&held, &amounts(cap)) {
                return Some(format!("the cap on a user of {queue} on {partition:?}"));
            }
        }

        // A first task, or a first gang, may pass a limit that is relative to the guarantee.
        let is_past_part = |(queue, percent): (&str, u32), counts: &dyn Fn(&Task) -> bool| {
            let queue = path(queue);
            if task.app.queue != queue || !counts(task) || (borrowed && !most) {
                return false;
            }
            let (scope, guarantee) = self.guarantee(&queue, node);
            let counted = |other: &Task| {
                other.app.queue == queue
                    && counts(other)
                    && other.is_on(|n| record.is_in(n, scope) && (most || is_ready(n)))
                    && (most || !other.is_borrowed())
            };
            let mut held = self.sum(counted);
            let is_first = if task.app.gang {
                self.apps(counted).len() == 1
            } else {
                held == task.group.resources
            };
            if most {
                held.add(&self.reserved(|hold| hold.app.queue == queue));
            }
            let part =
                |(name, all): (&_, u128)| (Clone::clone(name), all * u128::from(percent) / 100);
            is_past(&held, &guarantee.iter().map(part).collect()) && (most || !is_first)
        };
        if is_past_part(USER_FACTOR, &|other| other.app.user == task.app.user) {
            return Some("the user factor".into());
        }
        if is_past_part(DRIVER_SHARE, &|other| other.group.driver) {
            return Some("the drivers' share".into());
        }

        let runs_too_many = |(queue, cap): (&str, u32), user: Option<&str>| {
            let queue = path(queue);
            let counts = |app: &AppSpec| {
                queue.contains(&app.queue) && user.is_none_or(|user| user == app.user)
            };
            let running = self.apps(|other| counts(other.app) && other.run.is_some());
            counts(task.app) && running.len() > cap as usize
        };
        (runs_too_many(MAX_APPLICATIONS, None)
            || runs_too_many(MAX_APPLICATIONS_PER_USER, Some(&task.app.user)))
        .then(|| "a cap on applications".into())
    }

    /// Whether `task` may run on `node` as its own (`false`) or as a borrower (`true`), room aside.
    pub fn way_onto(&self, task: &Task, node: &NodeSpec) -> Option<bool> {
        let home = self.record.home(node);
        let may_borrow = home == SHARED
            && task.asks_for("default")
            && !task.group.driver
            && task.app.queue != path("fixed");
        (task.suits(node) && (task.asks_for(home) || may_borrow)).then(|| !task.asks_for(home))
    }

    pub fn awaits_driver(&self, task: &Task) -> bool {
        let waits = |other: &Task| other.group.driver && other.run.is_none();
        !task.app.gang && !task.group.driver && self.apps(waits).contains(task.app.id.as_str())
    }
}
