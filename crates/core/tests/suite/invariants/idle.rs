//! When the scheduler is idle, no waiting task could start: a search of every node finds none.

use allot_model::spec::NodeSpec;

use super::limits::UsageBound;
use super::queues::{SHARED, USER_CAPS};
use super::recount::{Recount, Running, Task};
use crate::builders::path;

impl<'a> Recount<'a> {
    /// Once the cluster has `settled`, every delay has passed, so room that borrowers hold counts
    /// as free for the partition's own work.
    pub fn assert_nothing_could_start(&self, settled: bool) {
        let free = |node: &&NodeSpec| self.holds.iter().all(|hold| hold.node.name != node.name);
        let nodes: Vec<_> = self.record.nodes.values().filter(free).collect();
        let mut waiting: Vec<_> = self.tasks.iter().filter(|task| task.run.is_none()).collect();
        waiting.dedup_by(|one, other| std::ptr::eq(one.group, other.group));
        waiting.retain(|task| !self.awaits_driver(task));

        let mut trial = self.clone();
        for task in &waiting {
            let id = &task.app.id;
            assert!(!trial.could_start(task, &nodes), "{id} could start group {}", task.group.name);
        }
        if settled {
            let lent: Vec<_> =
                nodes.into_iter().filter(|n| self.record.home(n) == SHARED).collect();
            for task in waiting.iter().filter(|task| task.asks_for(SHARED) && !task.app.gang) {
                for &node in &lent {
                    let mut trial = self.clone();
                    // No task is preempted to bring its own user under a cap.
                    let shares_cap = |other: &Task| {
                        other.app.user == task.app.user
                            && USER_CAPS.iter().any(|cap| {
                                [other, task]
                                    .iter()
                                    .all(|task| path(cap.0).contains(&task.app.queue))
                            })
                    };
                    let yields = |other: &Task| {
                        other.is_borrowed()
                            && other.app.queue != task.app.queue
                            && !shares_cap(other)
                    };
                    trial.tasks.retain(|other| !(yields(other) && other.is_on(|n| n == node)));
                    assert!(!trial.could_start(task, &[node]), "{} could reclaim", task.app.id);
                }
            }
        }
    }

    /// A gang of several shapes is left out: the scheduler need not try its every arrangement.
    fn could_start(&mut self, task: &Task<'a>, nodes: &[&'a NodeSpec]) -> bool {
        let count = match &task.app.groups[..] {
            _ if !task.app.gang => 1,
            [only] => only.pending as usize,
            _ => return false,
        };
        if task.app.within.is_none() {
            return self.could_place(task, count, nodes);
        }
        ["a", "b", "c"].into_iter().any(|zone| {
            let is_there =
                |node: &&NodeSpec| node.labels.get("zone").is_some_and(|own| own == zone);
            self.could_place(
                task,
                count,
                &nodes.iter().copied().filter(is_there).collect::<Vec<_>>(),
            )
        })
    }

    /// A gang borrows for all its tasks or for none.
    fn could_place(&mut self, task: &Task<'a>, count: usize, nodes: &[&'a NodeSpec]) -> bool {
        self.could_fill(task, count, nodes, false) || self.could_fill(task, count, nodes, true)
    }

    /// Leaves the list of tasks as it was.
    fn could_fill(
        &mut self,
        task: &Task<'a>,
        count: usize,
        nodes: &[&'a NodeSpec],
        borrowed: bool,
    ) -> bool {
        let before = self.tasks.len();
        for &node in nodes {
            if self.way_onto(task, node) != Some(borrowed) {
                continue;
            }
            let copy = Task { run: Some(Running { number: 0, node, borrowed }), ..task.clone() };
            while self.tasks.len() < before + count {
                self.tasks.push(copy.clone());
                if self.breach(&copy, UsageBound::Most).is_some() {
                    self.tasks.pop();
                    break;
                }
            }
        }
        self.tasks.drain(before..).count() == count
    }
}
