//! Explanations of random states, checked against what the scheduler then really does.
//!
//! The states are taken before and after a round, and with and without a clock.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};

use allot_core::{Cluster, explain, query};
use allot_model::query::{AppFilter, Paging};
use allot_model::report::{AppState, Explanation, ReasonCode, Suggestion, Verdict};
use allot_model::spec::{AppSpec, GroupSpec};

use super::random_cluster::{RandomCluster, is_live};
use super::{portrait, seeds_or};
use crate::builders::*;
use crate::clock::detail;
use crate::explain::{applied, assert_funnel, suggested};

const SEEDS: u64 = 250;
const STATES_A_SEED: usize = 40;

/// How often each verdict, binding reason and kind of suggestion was met.
type Coverage = BTreeMap<String, usize>;

fn after_a_round(mut cluster: Cluster) -> Cluster {
    cluster.schedule(cluster.now().unwrap_or_default());
    cluster
}

fn after_submitting(mut cluster: Cluster, spec: &AppSpec) -> Cluster {
    cluster.submit(AppSpec { id: "probe".into(), ..spec.clone() }).unwrap();
    after_a_round(cluster)
}

/// The same work and nodes, as they would be read from a file.
fn without_a_clock(cluster: &Cluster) -> Cluster {
    let mut spec = cluster.describe();
    spec.apps.retain(|app| is_live(status(cluster, &app.id).state));
    spec.apps.iter_mut().for_each(|app| (app.observed, app.message) = (None, None));
    Cluster::build(spec).unwrap()
}

fn story(answer: &Explanation) -> String {
    let reasons: Vec<_> =
        answer.reasons.iter().map(|reason| (reason.code, &reason.message)).collect();
    format!("{}\n{reasons:?}\n{:?}", answer.summary, answer.request)
}

fn task_numbers(cluster: &Cluster, id: &str) -> BTreeSet<u32> {
    detail(cluster, id).tasks.items.iter().map(|task| task.number).collect()
}

struct ExplanationCheck<'a> {
    cluster: &'a Cluster,
    /// After a real round.
    next: Cluster,
    /// With the same nodes and limits, and no work.
    emptied: Cluster,
    tally: &'a mut Coverage,
}

impl ExplanationCheck<'_> {
    /// Whether a gang, or else one task of `group`, really starts when it has the cluster to itself.
    fn starts_alone(&self, spec: &AppSpec, group: &GroupSpec) -> bool {
        let one = || vec![GroupSpec { pending: 1, ..group.clone() }];
        let groups = if spec.gang { spec.groups.clone() } else { one() };
        let alone = after_submitting(self.emptied.clone(), &AppSpec { groups, ..spec.clone() });
        status(&alone, "probe").running > 0
    }

    fn check_fit(&mut self, spec: &AppSpec) {
        let answer = explain::fit(self.cluster, spec.clone()).unwrap();
        let real = after_submitting(self.cluster.clone(), spec);
        let verdict = match status(&real, "probe") {
            row if row.state == AppState::Rejected => Verdict::Never,
            row if row.pending == 0 => Verdict::Starts,
            _ if spec.groups.iter().all(|group| self.starts_alone(spec, group)) => Verdict::Waits,
            _ => Verdict::Never,
        };
        assert_eq!(answer.verdict, verdict, "{}", story(&answer));
        let landings = answer.starts.nodes.iter();
        let mut nodes: Vec<_> = landings
            .flat_map(|landing| vec![landing.node.clone(); landing.tasks as usize])
            .collect();
        nodes.sort();
        assert_eq!(nodes, hosts(&real, "probe"));
        assert_funnel(self.cluster, &answer);
        for suggestion in &answer.suggestions {
            let row = status(&self.resubmitted(spec, &answer, suggestion), "probe");
            assert!(
                row.running > 0 && row.pending == 0,
                "{suggestion:?} fails for {}",
                story(&answer)
            );
        }
        self.note(&answer);
    }

    fn resubmitted(
        &self,
        spec: &AppSpec,
        answer: &Explanation,
        suggestion: &Suggestion,
    ) -> Cluster {
        let (mut spec, name) = (spec.clone(), &answer.request.as_ref().unwrap().group);
        let group = spec.groups.iter_mut().find(|group| group.name == *name).unwrap();
        *group = suggested(group, suggestion);
        after_submitting(applied(self.cluster, &suggestion.changes), &spec)
    }

    fn check_why(&mut self, spec: &AppSpec) {
        let (id, answer) = (&spec.id, explain::why(self.cluster, &spec.id).unwrap());
        let (row, request) = (status(self.cluster, id), answer.request.as_ref().unwrap());
        let group = spec.groups.iter().find(|group| group.name == request.group).unwrap();
        let had = task_numbers(self.cluster, id);
        let has_started = |cluster: &Cluster| !task_numbers(cluster, id).is_subset(&had);
        let verdict = match row.state {
            AppState::Rejected => Verdict::Never,
            _ if has_started(&self.next) => Verdict::Starts,
            _ if self.starts_alone(spec, group) => Verdict::Waits,
            _ => Verdict::Never,
        };
        assert_eq!(answer.verdict, verdict, "{id}: {}", story(&answer));
        for suggestion in &answer.suggestions {
            let starts = if row.state == AppState::Rejected {
                status(&self.resubmitted(spec, &answer, suggestion), "probe").running > 0
            } else if !suggestion.changes.is_empty() {
                has_started(&after_a_round(applied(self.cluster, &suggestion.changes)))
            } else if group.driver {
                // No master can ask for a second driver. `check_fit` tries these.
                continue;
            } else {
                let mut cluster = self.cluster.clone();
                let pending = cluster.cancel_request(id, &group.name, None).unwrap();
                let again = GroupSpec { name: "again".into(), pending, ..group.clone() };
                cluster.add_request(id, suggested(&again, suggestion)).unwrap();
                has_started(&after_a_round(cluster))
            };
            assert!(starts, "{suggestion:?} fails for {id}: {}", story(&answer));
        }
        self.note(&answer);
    }

    /// Every task that a round leaves waiting is in exactly one row, as is its application, and
    /// a list has the sentence of the whole answer.
    fn check_bottlenecks(&self) {
        let rows = explain::bottlenecks(self.cluster, Paging::ALL).items;
        let apps = query::apps(&self.next, &AppFilter::default(), Paging::ALL).unwrap().items;
        let waiting: u64 = apps.iter().map(|app| app.pending).sum();
        assert_eq!(rows.iter().map(|row| row.tasks).sum::<u64>(), waiting);
        let held_back = apps.iter().filter(|app| app.pending > 0).count() as u64;
        assert_eq!(rows.iter().map(|row| row.apps).sum::<u64>(), held_back);
        for row in
            explain::apps(self.cluster, &AppFilter::default(), Paging::first(1)).unwrap().items
        {
            if let Some(short) = row.why {
                assert_eq!(short.summary, explain::why(self.cluster, &row.id).unwrap().summary);
            }
        }
    }

    /// Asserts that the answer names a cause, with numbers that show it, and tallies that cause.
    fn note(&mut self, answer: &Explanation) {
        use ReasonCode::*;
        let binding = answer.reasons.first().map(|reason| reason.code);
        assert_eq!(binding.is_none(), answer.verdict == Verdict::Starts, "{}", story(answer));
        assert!(!matches!(binding, Some(BehindOthers | Preempting)), "{}", story(answer));
        if answer.verdict == Verdict::Waits {
            let lasting =
                [TooLarge, NoMatchingNode, EmptyPartition, NodesNotReady, UntoleratedTaint];
            assert!(binding.is_some_and(|code| !lasting.contains(&code)), "{}", story(answer));
        }
        assert!(
            answer.reasons.iter().all(|reason| reason.short_by != Some(0)),
            "{}",
            story(answer)
        );
        let suggestions =
            answer.suggestions.iter().map(|suggestion| format!("{:?}", suggestion.code));
        let codes = binding.map(|code| format!("{code:?}")).into_iter().chain(suggestions);
        for name in codes.chain([format!("{:?}", answer.verdict)]) {
            *self.tally.entry(name).or_default() += 1;
        }
    }
}

/// A random application, which now and then has a mistake in it.
fn probe(world: &mut RandomCluster) -> AppSpec {
    let mut spec = world.draw_app("probe");
    let group = spec.groups.last_mut().unwrap();
    match world.rng.u8(..24) {
        0 => group.resources = amounts("cpu=13"),
        1 => group.constraints.selector = parse("zome=a"),
        2 => group.constraints.selector = parse("zone=c,kind=gpu"),
        _ => {}
    }
    spec
}

fn check_state(world: &mut RandomCluster, number: usize, tally: &mut Coverage) {
    (0..2).for_each(|_| world.change());
    if world.rng.u8(..3) > 0 {
        world.cluster.schedule(world.now);
    }
    let cluster =
        &if number % 4 == 3 { without_a_clock(&world.cluster) } else { world.cluster.clone() };
    let mut emptied = cluster.clone();
    world.record.apps.keys().for_each(|id| _ = emptied.remove_app(id));
    let mut state =
        ExplanationCheck { cluster, next: after_a_round(cluster.clone()), emptied, tally };
    let before = (number + 1 == STATES_A_SEED).then(|| portrait(cluster));
    state.check_fit(&probe(world));
    state.check_bottlenecks();
    let mut apps = query::apps(cluster, &AppFilter::default(), Paging::ALL).unwrap().items;
    apps.retain(|row| row.pending > 0 || row.state == AppState::Rejected);
    // The bottlenecks have a cause for each. A whole answer for each would take ten times as long.
    if let Some(row) = world.rng.choice(&apps) {
        state.check_why(&world.record.apps[&row.id]);
    }
    before.into_iter().for_each(|before| assert_eq!(portrait(cluster), before));
}

fn run(seeds: impl Iterator<Item = u64>) -> Coverage {
    let mut tally = Coverage::new();
    for seed in seeds {
        let mut world = RandomCluster::new(seed);
        for number in 0..STATES_A_SEED {
            let check = AssertUnwindSafe(|| check_state(&mut world, number, &mut tally));
            catch_unwind(check).unwrap_or_else(|_| panic!("at state {number} of seed {seed}"));
        }
    }
    tally
}

#[test]
fn every_answer_agrees_with_what_then_happens() {
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let tallies = std::thread::scope(|scope| {
        let share = |first| seeds_or(0..SEEDS).skip(first).step_by(threads);
        let runs: Vec<_> =
            (0..threads).map(|first| scope.spawn(move || run(share(first)))).collect();
        runs.into_iter().map(|run| run.join().unwrap()).collect::<Vec<_>>()
    });
    let wanted = "Starts Waits Never NoAccess GangOverMax QueueMax ApplicationCap UserApplicationCap \
        UserLimit DriverShare EmptyPartition NoMatchingNode NodesNotReady UntoleratedTaint TooLarge \
        NoRoom Fragmentation GangShort ReservedForOthers RaiseLimit AskLess AskFewer UsePartition \
        ChangeSelector Tolerate Uncordon AddNodes";
    for name in wanted.split_whitespace() {
        let count: usize = tallies.iter().filter_map(|tally| tally.get(name)).sum();
        assert!(
            count >= seeds_or(0..SEEDS).count() / 25,
            "only {count} of {name}, too few to show anything"
        );
    }
}
