//! Keeps further rounds from retrying the waiting work that the first has shown to be stuck.
//!
//! This applies to rounds by task priority, which try every waiting application however often it has
//! failed. Other rounds park such work in the backlog.

use crate::prelude::*;
use crate::scheduler::priority_of;

/// The waiting applications that could take anything from the one that is explained.
#[derive(Clone)]
pub(super) struct Rivals(RoaringBitmap);

impl Rivals {
    /// `id` itself, and those that the round from `before` to `after` started, nominated, created
    /// tasks for or stopped at a limit.
    pub fn of(before: &Cluster, after: &Cluster, id: AppId) -> Self {
        if !before.orders_by_task_priority() {
            return Self(RoaringBitmap::new());
        }
        let is_rival = |&other: &u32| {
            let apps = before.apps.get(AppId(other)).zip(after.apps.get(AppId(other)));
            apps.is_some_and(|(was, now)| {
                now.next_task != was.next_task
                    || now.reservation.is_some()
                    || now.blocked.is_some_and(|(_, cause)| cause.is_limit())
                    || was.waiting().any(|(_, group)| group.shape.awaits_creation())
            })
        };
        let mut rivals: RoaringBitmap = before.apps.pending.iter().filter(is_rival).collect();
        rivals.insert(id.0);
        Self(rivals)
    }

    /// Adds those that could use `node`, or one like it, if it were ready and empty, and whose turn
    /// may come before that of `own`.
    pub fn add_users_of(&mut self, cluster: &Cluster, node: &Node, own: &App) {
        if !cluster.orders_by_task_priority() {
            return;
        }
        let label = |key: &LabelKey| {
            let labels = &node.info.labels;
            let found = labels.binary_search_by(|(known, _)| known.cmp(key)).ok()?;
            Some(&*labels[found].1.0)
        };
        let least = own.waiting().map(|(_, group)| priority_of(own, &group.shape)).min();
        let could_use = |app: &App, TaskGroup { shape, .. }: &TaskGroup| {
            shape.hold.is_none()
                && Some(priority_of(app, shape)) >= least
                && node.sums.totals.capacity.covers(&shape.demand)
                && shape.constraints.selector.matches(label)
        };
        let apps =
            cluster.apps.pending.iter().filter_map(|id| Some((id, cluster.apps.get(AppId(id))?)));
        let users = apps.filter(|(_, app)| app.waiting().any(|(_, group)| could_use(app, group)));
        self.0.extend(users.map(|(id, _)| id));
    }

    /// A copy of `cluster` whose rounds try only these. It no longer lists the others as waiting, so
    /// it is fit only to be run and dropped.
    pub fn copy_of(&self, cluster: &Cluster) -> Cluster {
        let mut copy = cluster.clone();
        if cluster.orders_by_task_priority() {
            copy.apps.pending = Arc::new(&*cluster.apps.pending & &self.0);
        }
        copy
    }
}
