//! A cluster with a clock, and the applications that arrive on it at their own times.

use std::mem;

use allot_model::spec::ClusterSpec;

use crate::RoundResult;
use crate::prelude::*;

/// A cluster with a clock, and the applications that are still to arrive on it.
#[derive(Clone, Debug)]
pub struct Scenario {
    cluster: Cluster,
    /// Soonest first.
    arrivals: Arc<[(ClusterTime, AppSpec)]>,
    /// How many of `arrivals` have been submitted.
    arrived: usize,
}

impl Scenario {
    /// The cluster at `start`, with the applications that have no `at`. Nothing is scheduled yet.
    ///
    /// Applications that another scheduler runs are handed to Allot's, if their tasks are listed.
    /// The error has the issues of every application, however late it would arrive.
    pub fn new(mut spec: ClusterSpec, start: ClusterTime) -> Result<Self, Vec<SpecIssue>> {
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
    pub fn over(cluster: Cluster, mut arrivals: Vec<(ClusterTime, AppSpec)>) -> Self {
        arrivals.iter_mut().for_each(|(_, app)| adopt(app, &cluster));
        arrivals.sort_by_key(|&(at, _)| at);
        Self { cluster, arrivals: arrivals.into(), arrived: 0 }
    }

    /// Goes back to `cluster`, the state after an earlier step. Later arrivals are submitted again.
    pub fn rewind(&mut self, cluster: Cluster) {
        let arrived = self.arrivals.partition_point(|&(at, _)| Some(at) <= cluster.now());
        (self.cluster, self.arrived) = (cluster, arrived.min(self.arrived));
    }

    /// Continues from `cluster` with no further arrivals. A cluster with no clock starts at 0.
    pub fn resume(cluster: Cluster) -> Result<Self, Vec<SpecIssue>> {
        match cluster.now() {
            Some(_) => Ok(Self::over(cluster, Vec::new())),
            None => Self::new(cluster.describe(), ClusterTime::default()),
        }
    }

    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// The cluster, for changes that the scenario does not have.
    pub fn cluster_mut(&mut self) -> &mut Cluster {
        &mut self.cluster
    }

    /// Submits what is due by `now`, then runs one round.
    pub fn step(&mut self, now: ClusterTime) -> RoundResult {
        self.cluster.advance(now);
        while let Some((_, app)) = self.arrivals.get(self.arrived).filter(|(at, _)| *at <= now) {
            // `new` has validated the submission, so it fails only after a `cluster_mut` change.
            self.cluster.submit(app.clone()).ok();
            self.arrived += 1;
        }
        self.cluster.schedule(now)
    }

    /// The next moment at which [`step`](Self::step) could do anything; `None` once settled.
    pub fn next_wake(&self) -> Option<ClusterTime> {
        let arrival = self.arrivals.get(self.arrived).map(|&(at, _)| at);
        arrival.into_iter().chain(self.cluster.next_wake()).min()
    }

    /// How many waiting tasks the applications that are due by `now` bring.
    pub(crate) fn arriving(&self, now: ClusterTime) -> u64 {
        let due = self.arrivals[self.arrived..].iter().take_while(|(at, _)| *at <= now);
        due.flat_map(|(_, app)| &app.groups).map(|group| u64::from(group.pending)).sum()
    }
}

/// Hands an observed application over to Allot's scheduler. One that has ended, is known only by
/// its totals or has lost its queue stays as its own scheduler reported it.
fn adopt(app: &mut AppSpec, cluster: &Cluster) {
    let tree = &cluster.tree;
    app.observed.take_if(|observed| {
        matches!(observed.state, AppState::Waiting | AppState::Running)
            && observed.totals.is_none()
            && tree.id(&app.queue).is_some_and(|queue| tree.get(queue).is_leaf())
    });
}
