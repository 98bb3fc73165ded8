//! A made-up cluster on which work keeps arriving and ending through the real scheduler.
//!
//! Invariant: the demo keeps one live application per node, by replacing each that ends with
//! another of its kind, so the load neither drains nor grows, unless it is made to follow a
//! daily cycle. All randomness comes from one seed:
//! the same calls always give the same cluster.

mod fleet;
mod queues;
#[cfg(test)]
mod tests;
mod workloads;

use std::collections::{HashMap, VecDeque};
use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use allot_core::{Cluster, ClusterTime, IssueSubject, RoundResult, SpecIssue, query};
use allot_model::query::{AppFilter, NodeFilter, NodeOrder, Paging};
use allot_model::report::{AppState, SourceStatus};
use allot_model::spec::{AppSpec, ClusterSpec, NodeSpec};
use allot_model::{LabelKey, NodeState};
use fastrand::Rng;

use self::queues::ConfigBuilder;
use self::workloads::Workload;

pub const DEFAULT_NODES: usize = 200;
pub const MAX_NODES: usize = 200_000;

const SEED: u64 = 7;
/// The default start of the clock, late enough for the oldest work to have begun after time 0.
const START: ClusterTime = ClusterTime(30 * 24 * 3_600_000);
/// The most times that the scheduler runs while the past is replayed.
const WARM_UP_ROUNDS: usize = 400;
/// How many applications stay listed after they end.
const MAX_ENDED_APPS: usize = 60;
/// How many ended applications that users submitted stay listed, in each state.
const MAX_ENDED_USER_APPS: usize = 500;
/// The fraction by which a daily cycle lowers the number of applications at its quietest.
const NIGHTLY_DROP: f64 = 0.35;
const SECONDS_IN_A_DAY: f64 = 86_400.0;

type DemoResult<T> = Result<T, Vec<SpecIssue>>;

/// The demo cluster, with the work still to come.
#[derive(Debug)]
pub struct Demo {
    cluster: Cluster,
    now: ClusterTime,
    rng: Rng,
    workloads: Vec<Workload>,
    submitted: u64,
    /// For each application that has not ended, by id, its index in `workloads`.
    live: HashMap<String, usize>,
    /// The ids of the demo's ended applications, oldest first.
    ended: VecDeque<String>,
    /// Batch work that ends is not replaced while this many applications are live.
    max_live: usize,
    /// The indexes in `workloads` of the batch work that has yet to be replaced, oldest first.
    deferred: VecDeque<usize>,
}

impl Demo {
    /// A cluster of exactly `nodes` nodes that is already busy. With `partition_by`, the values of
    /// that label take the place of the demo's own partitions.
    pub fn new(nodes: usize, partition_by: Option<LabelKey>) -> DemoResult<Self> {
        Self::starting_at(nodes, partition_by, START)
    }

    /// As [`Self::new`], with the clock at `now`. Work is backdated by up to three weeks.
    pub fn starting_at(
        nodes: usize,
        partition_by: Option<LabelKey>,
        now: ClusterTime,
    ) -> DemoResult<Self> {
        if !(1..=MAX_NODES).contains(&nodes) {
            let max = allot_model::format::integer(MAX_NODES as u128);
            return Err(vec![issue(format!("the demo has from 1 to {max} nodes, not {nodes}"))]);
        }
        let mut rng = Rng::with_seed(SEED);
        let fleet = fleet::nodes(nodes, &mut rng)?;
        let builder = ConfigBuilder::new(&fleet, partition_by);
        let spec =
            ClusterSpec { config: builder.config()?, nodes: fleet, ..ClusterSpec::default() };
        let mut demo = Self {
            cluster: Cluster::build(spec)?,
            now: ClusterTime::default(),
            rng,
            workloads: workloads::all(&builder)?,
            submitted: 0,
            live: HashMap::new(),
            ended: VecDeque::new(),
            max_live: usize::MAX,
            deferred: VecDeque::new(),
        };
        demo.replay_past(nodes, now, workloads::oversized_gang(&builder)?)?;
        demo.cordon((nodes / 64).min(12))?;
        demo.step(Duration::ZERO);
        Ok(demo)
    }

    /// Lets `elapsed` pass: tasks end, new work arrives, and the scheduler runs once.
    pub fn step(&mut self, elapsed: Duration) -> RoundResult {
        self.advance(self.now.after(elapsed));
        for state in [AppState::Finished, AppState::Failed, AppState::Rejected] {
            let mut user_apps = Vec::new();
            for id in self.ended_apps(state) {
                if let Some(workload) = self.live.remove(&id) {
                    if self.workloads[workload].kind.is_service() {
                        self.replace(workload);
                    } else {
                        self.deferred.push_back(workload);
                    }
                    self.submit_deferred();
                    self.ended.push_back(id);
                } else if id != workloads::OVERSIZED_GANG_ID && !self.ended.contains(&id) {
                    user_apps.push(id);
                }
            }
            for id in user_apps.iter().rev().skip(MAX_ENDED_USER_APPS) {
                self.cluster.remove_app(id);
            }
        }
        for id in self.ended.drain(..self.ended.len().saturating_sub(MAX_ENDED_APPS)) {
            self.cluster.remove_app(&id);
        }
        self.submit_deferred();
        self.cluster.schedule(self.now)
    }

    /// Lets less batch work arrive, as at a time of day that is `from_peak` from the busiest.
    pub fn follow_daily_cycle(&mut self, from_peak: Duration) {
        let angle = from_peak.as_secs_f64() / SECONDS_IN_A_DAY * std::f64::consts::TAU;
        let lull = NIGHTLY_DROP * (1.0 - angle.cos()) / 2.0;
        let all = self.live.len() + self.deferred.len();
        self.max_live = (all as f64 * (1.0 - lull)).round() as usize;
    }

    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// For submissions and admin changes. The demo does not touch those, except that it lists only
    /// the latest 500 ended applications of each state.
    pub fn cluster_mut(&mut self) -> &mut Cluster {
        &mut self.cluster
    }

    /// Continues from `cluster`, an earlier state of this demo or of another run of it.
    pub fn resume(&mut self, cluster: Cluster) {
        let apps = query::apps(&cluster, &AppFilter::default(), Paging::ALL);
        self.live.clear();
        self.ended.clear();
        for app in apps.into_iter().flat_map(|list| list.items) {
            let serials = self.workloads.iter().map(|workload| workload.serial_of(&app.id));
            let found = serials.enumerate().find_map(|(index, serial)| Some((index, serial?)));
            let Some((workload, serial)) = found else { continue };
            self.submitted = self.submitted.max(serial);
            if app.state.has_ended() {
                self.ended.push_back(app.id);
            } else {
                self.live.insert(app.id, workload);
            }
        }
        self.now = cluster.now().unwrap_or(self.now);
        self.cluster = cluster;
    }

    /// How pages and reports describe this cluster's source.
    pub fn source(&self) -> SourceStatus {
        let (name, description) = ("demo".into(), "demo".into());
        SourceStatus { name, description, live: true, ..SourceStatus::default() }
    }

    /// Submits `count` backdated applications, so that they have believable ages and end at
    /// different times. Work that would have ended by now is never made.
    fn replay_past(&mut self, count: usize, now: ClusterTime, rejected: AppSpec) -> DemoResult<()> {
        let shares: Vec<_> = self.workloads.iter().map(|workload| workload.kind.share).collect();
        let mut past = vec![(Duration::from_secs(11 * 60), rejected)];
        for workload in apportion(&shares).take(count) {
            let app = self.draw(workload);
            self.live.insert(app.id.clone(), workload);
            past.push((workloads::age(&app, &mut self.rng), app));
        }
        past.sort_by_key(|&(age, _)| std::cmp::Reverse(age));
        let round = past.len().div_ceil(WARM_UP_ROUNDS);
        for (index, (age, app)) in past.into_iter().enumerate() {
            self.advance(ClusterTime(now.0.saturating_sub(age.as_millis() as u64)));
            self.cluster.submit(app).map_err(|issue| vec![issue])?;
            if index % round == 0 {
                self.cluster.schedule(self.now);
            }
        }
        self.advance(now);
        Ok(())
    }

    /// Cordons nodes that run work which never ends, so that they never drain.
    fn cordon(&mut self, count: usize) -> DemoResult<()> {
        const APART: usize = 13;
        let filter =
            NodeFilter { queue: Some(parsed(workloads::SERVICES_QUEUE)?), ..Default::default() };
        let paging = Paging::first(count * APART);
        let rows = query::nodes(&self.cluster, &filter, &NodeOrder::default(), paging);
        let rows = rows.map_err(|error| vec![issue(error)])?.items;
        let cordoned = rows.into_iter().step_by(APART).map(|row| NodeSpec {
            name: row.name,
            labels: row.labels.into(),
            taints: row.taints,
            resources: row.capacity,
            state: NodeState::Cordoned,
            partition: None,
        });
        self.cluster.put_nodes(cordoned.collect())
    }

    fn draw(&mut self, workload: usize) -> AppSpec {
        self.submitted += 1;
        self.workloads[workload].draw(self.submitted, &mut self.rng)
    }

    fn submit_deferred(&mut self) {
        while self.live.len() < self.max_live
            && let Some(workload) = self.deferred.pop_front()
        {
            self.replace(workload);
        }
    }

    /// Submits another application of a kind, under an id that nobody else has taken.
    fn replace(&mut self, workload: usize) {
        let mut app = self.draw(workload);
        while self.cluster.has_app(&app.id) {
            app = self.draw(workload);
        }
        let id = app.id.clone();
        if self.cluster.submit(app).is_ok() {
            self.live.insert(id, workload);
        }
    }

    fn ended_apps(&self, state: AppState) -> Vec<String> {
        let filter = AppFilter { state: Some(state), ..Default::default() };
        let lists = query::apps(&self.cluster, &filter, Paging::ALL).into_iter();
        lists.flat_map(|list| list.items).map(|app| app.id).collect()
    }

    fn advance(&mut self, now: ClusterTime) {
        self.now = now;
        self.cluster.advance(now);
    }
}

/// An endless series of indexes into `shares`, every prefix of which is in proportion to them.
fn apportion(shares: &[u32]) -> impl Iterator<Item = usize> + use<'_> {
    let whole: i64 = shares.iter().map(|&share| i64::from(share)).sum();
    let mut owed = vec![0; shares.len()];
    std::iter::from_fn(move || {
        owed.iter_mut().zip(shares).for_each(|(owed, &share)| *owed += i64::from(share));
        let next = (0..owed.len()).max_by_key(|&index| owed[index])?;
        owed[next] -= whole;
        Some(next)
    })
}

/// Parses a name or a selector from the demo's tables.
fn parsed<T: FromStr<Err: Display>>(text: &str) -> DemoResult<T> {
    text.parse().map_err(|error| vec![issue(error)])
}

fn issue(message: impl Display) -> SpecIssue {
    SpecIssue { subject: IssueSubject::Cluster, message: message.to_string() }
}
