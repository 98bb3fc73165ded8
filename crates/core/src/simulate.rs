//! The scheduler run on a scenario, whose applications arrive at their own times.
//!
//! Invariant: virtual time jumps from one moment at which something can happen to the next, so a
//! run costs what happens in it, however long it lasts. Every run ends.

mod tally;

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use allot_model::report::{AppState, Simulation};
use allot_model::spec::{AppSpec, ClusterSpec};

use self::tally::Tally;
use crate::{Cluster, Finding, Round, Tick};

/// A run stops, unsettled, after this many rounds or starts. A few lines can ask for billions.
const MOST_ROUNDS: u64 = 5_000_000;
const MOST_STARTS: u64 = 10_000_000;

/// A cluster with a clock, and the applications that are still to arrive on it.
#[derive(Clone, Debug)]
pub struct Timeline {
    cluster: Cluster,
    /// Soonest first.
    arrivals: Arc<[(Tick, AppSpec)]>,
    /// How many of them have come.
    arrived: usize,
}

/// How far a run has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// The virtual time that has passed.
    pub elapsed: Duration,
    /// How many tasks have started.
    pub started: u64,
    /// How many wait, or are still to arrive.
    pub remaining: u64,
}

impl Timeline {
    /// The cluster at `start`, with the applications that have no `at`. Nothing is scheduled yet.
    ///
    /// Those that another scheduler runs become Allot's, if their tasks are listed. The faults are
    /// those of every application, however late it arrives.
    pub fn new(mut spec: ClusterSpec, start: Tick) -> Result<Self, Vec<Finding>> {
        let mut apps = mem::take(&mut spec.apps);
        apps.sort_by_key(|app| app.at);
        let mut cluster = Cluster::build(spec)?;
        cluster.advance(start);

        let (mut arrivals, mut faults) = (Vec::new(), Vec::new());
        for mut app in apps {
            adopt(&mut app, &cluster);
            if app.at.is_zero() {
                faults.extend(cluster.submit(app).err());
            } else {
                arrivals.push((start.after(app.at), app));
            }
        }
        let mut trial = cluster.clone();
        faults.extend(arrivals.iter().filter_map(|(_, app)| trial.submit(app.clone()).err()));
        if faults.is_empty() { Ok(Self::over(cluster, arrivals)) } else { Err(faults) }
    }

    /// `cluster`, with each of `arrivals` to be submitted at its time.
    pub fn over(cluster: Cluster, mut arrivals: Vec<(Tick, AppSpec)>) -> Self {
        arrivals.iter_mut().for_each(|(_, app)| adopt(app, &cluster));
        arrivals.sort_by_key(|&(at, _)| at);
        Self { cluster, arrivals: arrivals.into(), arrived: 0 }
    }

    /// Goes back to a state that it was in after a step. What arrived since is to come again.
    pub fn rewind(&mut self, cluster: Cluster) {
        let arrived = self.arrivals.partition_point(|&(at, _)| Some(at) <= cluster.now());
        (self.cluster, self.arrived) = (cluster, arrived.min(self.arrived));
    }

    /// Goes on from the present of `cluster`, with nothing more to arrive. One with no clock
    /// starts at 0.
    pub fn resume(cluster: Cluster) -> Result<Self, Vec<Finding>> {
        match cluster.now() {
            Some(_) => Ok(Self::over(cluster, Vec::new())),
            None => Self::new(cluster.describe(), Tick::default()),
        }
    }

    /// The cluster as it is now.
    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// The cluster, for changes that the scenario does not have.
    pub fn cluster_mut(&mut self) -> &mut Cluster {
        &mut self.cluster
    }

    /// Submits what is due by `now`, then runs one round.
    pub fn step(&mut self, now: Tick) -> Round {
        self.cluster.advance(now);
        while let Some((_, app)) = self.arrivals.get(self.arrived).filter(|(at, _)| *at <= now) {
            // `new` has tried it, so it fails only if the cluster has been changed from outside.
            self.cluster.submit(app.clone()).ok();
            self.arrived += 1;
        }
        self.cluster.schedule(now)
    }

    /// The next moment at which [`step`](Self::step) could do anything; `None` once settled.
    pub fn next_wake(&self) -> Option<Tick> {
        let arrival = self.arrivals.get(self.arrived).map(|&(at, _)| at);
        arrival.into_iter().chain(self.cluster.next_wake()).min()
    }

    /// Runs for `until`, its last moment included, or with `None` until nothing more can happen.
    ///
    /// `progress` is called after each round. A run that passes 5,000,000 rounds or 10,000,000
    /// starts stops there, and is reported as not settled.
    pub fn run(
        &mut self,
        until: Option<Duration>,
        mut progress: impl FnMut(Progress),
    ) -> Simulation {
        let start = self.cluster.now().unwrap_or_default();
        let end = until.map(|until| start.after(until));
        let mut tally = Tally::new(&self.cluster, start);
        let mut to_come = self.arriving(Tick(u64::MAX));
        let mut now = start;
        for _ in 0..MOST_ROUNDS {
            to_come -= self.arriving(now);
            tally.count(self.step(now));
            let elapsed = Duration::from_millis(now.0 - start.0);
            let remaining = to_come + tally::waiting(&self.cluster);
            progress(Progress { elapsed, started: tally.started, remaining });
            if tally.started > MOST_STARTS {
                break;
            }
            let wake = self.next_wake().filter(|&wake| end.is_none_or(|end| wake <= end));
            now = now.max(wake.or(end).unwrap_or(now));
            tally.hold(&self.cluster, now);
            if wake.is_none() {
                break;
            }
        }
        let settled = self.next_wake().is_none();
        self.cluster.advance(now);
        tally.report(&self.cluster, settled)
    }

    /// How many waiting tasks the applications that are due by `now` bring.
    fn arriving(&self, now: Tick) -> u64 {
        let due = self.arrivals[self.arrived..].iter().take_while(|(at, _)| *at <= now);
        due.flat_map(|(_, app)| &app.groups).map(|group| u64::from(group.pending)).sum()
    }
}

/// Puts an application's fate in Allot's hands. One that has ended, is known only by its sums or
/// has lost its queue stays as its scheduler reported it.
fn adopt(app: &mut AppSpec, cluster: &Cluster) {
    let tree = &cluster.tree;
    app.observed.take_if(|observed| {
        matches!(observed.state, AppState::Waiting | AppState::Running)
            && observed.totals.is_none()
            && tree.id(&app.queue).is_some_and(|queue| tree.get(queue).is_leaf())
    });
}
