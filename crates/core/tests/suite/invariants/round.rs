//! Replays a round from its events, and checks each against the rules and the state at that moment.

use allot_model::report::{Event, EventKind, PreemptionReason};

use super::limits::UsageBound;
use super::queues::{PREEMPT_AFTER_SECONDS, SHARED};
use super::recount::{Recount, ReservedRoom, Running, Task};
use crate::builders::*;

pub fn assert_lawful<'a>(before: Recount<'a>, events: &[Event], after: &Recount<'a>) {
    let mut lasting = after.clone();
    let is_renewed = |hold: &ReservedRoom| {
        events.iter().any(|e| e.kind == EventKind::Reserved && e.app.as_ref() == Some(&hold.app.id))
    };
    lasting.holds.retain(|hold| !is_renewed(hold));
    let mut ever_held = before.holds.clone();
    ever_held.extend(events.iter().filter(|e| e.kind == EventKind::Reserved).map(|event| {
        ReservedRoom {
            app: &after.record.apps[event.app.as_ref().unwrap()],
            node: &after.record.nodes[event.node.as_ref().unwrap()],
            resources: nonzero(&event.resources),
        }
    }));
    // Reservations come and go within a round, so they are judged at its end.
    let mut state = before;
    state.holds.clear();

    let is_move = |event: &&Event| matches!(event.kind, EventKind::Placed | EventKind::Preempted);
    let mut moves = events.iter().filter(is_move).peekable();
    let mut started = Vec::new();
    while moves.peek().is_some() {
        let losses: Vec<_> =
            std::iter::from_fn(|| moves.next_if(|e| e.preemptor.is_some())).collect();
        let app = &moves.peek().expect("a preemption was for nothing").app.clone();
        let gains =
            std::iter::from_fn(|| moves.next_if(|e| e.preemptor.is_none() && e.app == *app));
        let gains: Vec<_> = gains.collect();

        let untouched = (!losses.is_empty()).then(|| state.clone());
        let victims: Vec<_> = losses.iter().map(|event| state.stop(event)).collect();
        let placed: Vec<_> = gains.iter().map(|event| state.start(event, after)).collect();
        if let Some(untouched) = untouched {
            for (event, victim) in losses.iter().zip(&victims) {
                untouched.assert_right(event, &placed, victim, &victims);
            }
            // The preemptor's own reservation is no obstacle if it is the one being used.
            let mut holds = ever_held.clone();
            holds.retain(|hold| hold.app.id != placed[0].app.id || after.holds.contains(hold));
            state.assert_measured(&placed, &victims, &holds);
        }
        started.extend(placed);
    }

    assert_eq!(state.places(), after.places(), "the log does not tell what happened");
    for task in &started {
        let (id, number) = (&task.app.id, task.run.unwrap().number);
        if after.places().iter().any(|place| (place.0, place.1) == (id, number)) {
            assert_eq!(lasting.breach(task, UsageBound::Least), None, "{id} took what is reserved");
        }
    }
}

impl<'a> Recount<'a> {
    fn places(&self) -> Vec<(&str, u32, &str)> {
        let place =
            |task: &Task<'a>| Some((&*task.app.id, task.run?.number, &*task.run?.node.name));
        let mut places: Vec<_> = self.tasks.iter().filter_map(place).collect();
        places.sort_unstable();
        places
    }

    fn find(&self, event: &Event) -> Option<usize> {
        self.tasks.iter().position(|task| {
            Some(&task.app.id) == event.app.as_ref() && task.run.map(|run| run.number) == event.task
        })
    }

    /// Gives the task as it ran.
    fn stop(&mut self, event: &Event) -> Task<'a> {
        let index = self.find(event).expect("the victim was not running");
        let victim = self.tasks[index].clone();
        self.tasks[index].run = None;
        victim
    }

    /// A task that was preempted in the round that started it is known only by its event.
    fn guess(&self, event: &Event) -> Task<'a> {
        let (number, node) =
            (event.task.unwrap(), &self.record.nodes[event.node.as_ref().unwrap()]);
        let alike = self.tasks.iter().filter(|task| {
            Some(&task.app.id) == event.app.as_ref()
                && task.run.is_none()
                && task.group.resources == nonzero(&event.resources)
                && !self.awaits_driver(task)
        });
        let mut ways = alike.filter_map(|task| Some((task, self.way_onto(task, node)?)));
        let (task, borrowed) = ways.next().expect("nothing that waited may go there");
        Task { run: Some(Running { number, node, borrowed }), ..task.clone() }
    }

    fn start(&mut self, event: &Event, after: &Self) -> Task<'a> {
        let task =
            after.find(event).map_or_else(|| self.guess(event), |at| after.tasks[at].clone());
        let (id, run) = (&task.app.id, task.run.unwrap());
        assert_eq!(self.way_onto(&task, run.node), Some(run.borrowed), "{id} on {}", run.node.name);
        assert!(!self.awaits_driver(&task), "{id} started before its driver");
        if task.app.within.is_some() {
            let zone = run.node.labels.get("zone").unwrap();
            let mut gang =
                self.tasks.iter().filter(|other| other.app.id == *id && other.run.is_some());
            assert!(gang.all(|other| other.is_on(|host| host.labels.get("zone") == Some(zone))));
        }
        let waits =
            |other: &&mut Task| std::ptr::eq(other.group, task.group) && other.run.is_none();
        self.tasks.iter_mut().find(waits).expect("nothing was waiting").run = Some(run);
        assert_eq!(self.breach(&task, UsageBound::Least), None, "{id} started past a limit");
        task
    }

    /// Before any of `victims` has stopped: whether those `placed` had the right to stop this one.
    fn assert_right(&self, event: &Event, placed: &[Task], victim: &Task, victims: &[Task]) {
        let (by, winner, told) = (event.preemptor.as_ref().unwrap(), placed[0].app, &event.message);
        assert_eq!((&by.app, &by.queue), (&winner.id, &winner.queue), "{told}");
        assert!(event.at >= winner.at.as_millis() as u64 + PREEMPT_AFTER_SECONDS * 1000, "{told}");
        let mut gang =
            victims.iter().filter(|other| victim.app.gang && other.app.id == victim.app.id);
        match by.reason {
            PreemptionReason::Priority => {
                panic!("only a cluster with an external runtime preempts by priority")
            }
            PreemptionReason::Reclaim => {
                assert!(victim.is_borrowed() || gang.any(Task::is_borrowed), "{told}");
                assert!(placed.iter().any(|task| task.asks_for(SHARED)), "{told}");
            }
            PreemptionReason::Guarantee => {
                let is_owed = |task: &Task| {
                    !task.is_borrowed() && task.is_on(|n| self.is_below_guarantee(&by.queue, n))
                };
                assert!(placed.iter().any(is_owed), "not below its guarantee: {told}");
                assert_ne!(victim.app.queue, by.queue, "{told}");
            }
        }
        assert_ne!(victim.app.queue, path("fixed"), "{told}");
    }

    /// Once those `placed` have started: whether each victim could be spared, and was needed.
    fn assert_measured(&self, placed: &[Task], victims: &[Task<'a>], holds: &[ReservedRoom<'a>]) {
        for victim in victims {
            let (id, run) = (&victim.app.id, victim.run.unwrap());
            let goes_too = |other: &&Task| {
                other.app.id == *id && (victim.app.gang || other.run.unwrap().number == run.number)
            };
            let unit: Vec<_> = victims.iter().filter(goes_too).collect();
            let is_usable =
                |node: &_| placed.iter().any(|task| self.way_onto(task, node).is_some());
            assert!(unit.iter().any(|task| task.is_on(is_usable)), "{id} was on a useless node");
            if !unit.iter().any(|task| task.is_borrowed()) {
                let is_below = self.is_below_guarantee(&victim.app.queue, run.node);
                assert!(!is_below, "{id}'s queue was pushed below its guarantee");
            }

            let mut spared = self.clone();
            spared.holds.extend(holds.iter().cloned());
            spared.tasks.extend(unit.into_iter().cloned());
            let is_needed =
                placed.iter().any(|task| spared.breach(task, UsageBound::Most).is_some());
            assert!(is_needed, "task {} of {id} was preempted needlessly", run.number);
        }
    }
}
