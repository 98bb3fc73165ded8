//! Finds the queue of an application, which up to 3.3 YARN may name by its last part alone.

use std::collections::{HashMap, HashSet};

use allot_model::QueuePath;
use allot_model::spec::QueueSpec;

use super::queues::segment;
use super::reply::{App, Queue};
use crate::yarn::Resource;

#[derive(Default)]
pub(super) struct QueueLookup<'a> {
    /// The leaves by their last part.
    leaves: HashMap<String, Vec<QueuePath>>,
    /// The leaves that the `scheduler` reply has.
    reported: HashMap<QueuePath, &'a Queue>,
}

impl<'a> QueueLookup<'a> {
    pub fn new(queues: &[QueueSpec], reported: HashMap<QueuePath, &'a Queue>) -> Self {
        let parents: HashSet<_> = queues.iter().filter_map(|queue| queue.path.parent()).collect();
        let is_leaf = |queue: &&QueueSpec| !queue.rules.is_parent && !parents.contains(&queue.path);
        let mut leaves = HashMap::<_, Vec<_>>::new();
        for QueueSpec { path, .. } in queues.iter().filter(is_leaf) {
            leaves.entry(path.name().to_owned()).or_default().push(path.clone());
        }
        Self { leaves, reported }
    }

    /// The queues that `app` may be in. There is at least one.
    pub fn candidates(&self, app: &App) -> Vec<QueuePath> {
        let name = segment(app.queue.as_deref().unwrap_or_default());
        let Some(mut paths) = self.leaves.get(&name).cloned() else {
            return vec![QueuePath::lenient(&name).unwrap_or_else(|_| QueuePath::root())];
        };
        // A queue's figures say nothing of the applications that have left it.
        if paths.len() > 1 && !app.has_ended() {
            for test in [has_applications, lists_user, user_holds_enough] {
                let passes =
                    |path: &&QueuePath| self.reported.get(*path).is_none_or(|it| test(it, app));
                let left: Vec<_> = paths.iter().filter(passes).cloned().collect();
                // The replies are of different moments, so no queue may show the application.
                if left.is_empty() {
                    break;
                }
                paths = left;
            }
        }
        paths
    }

    pub fn reported(&self, path: &QueuePath) -> Option<&'a Queue> {
        self.reported.get(path).copied()
    }
}

/// The lowest queue that is or contains each of `paths`.
pub(super) fn common_ancestor(paths: &[QueuePath]) -> QueuePath {
    let [first, rest @ ..] = paths else { return QueuePath::root() };
    if rest.is_empty() {
        return first.clone();
    }
    let common = first.lineage().filter(|above| rest.iter().all(|path| above.contains(path)));
    common.max_by_key(QueuePath::depth).unwrap_or_else(QueuePath::root)
}

fn has_applications(queue: &Queue, _: &App) -> bool {
    !queue.num_applications.is_some_and(|count| count.is_zero())
}

fn lists_user(queue: &Queue, app: &App) -> bool {
    queue.users.0.iter().any(|user| Some(&user.username) == app.user.as_ref())
}

/// Whether the application's user holds and waits for at least as much there as the application.
fn user_holds_enough(queue: &Queue, app: &App) -> bool {
    let covers = |whole: &Resource, part: &Resource| {
        whole
            .given()
            .is_none_or(|whole| part.amounts.iter().all(|(name, it)| it <= whole.get(name)))
    };
    let users = queue.users.0.iter().filter(|user| Some(&user.username) == app.user.as_ref());
    let rows: Vec<_> = users.flat_map(|user| &user.resources.0).collect();
    app.resource_info.0.iter().all(|own| {
        match rows.iter().find(|row| row.partition_name == own.partition_name) {
            Some(row) => covers(&row.used, &own.used) && covers(&row.pending, &own.pending),
            None => own.used.amounts.is_zero(),
        }
    })
}
