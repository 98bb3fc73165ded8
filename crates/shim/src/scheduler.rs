//! One step of the shim: hear from Kubernetes, run a round, and give the orders that it leads to.
//!
//! Invariant: only a leader with a whole and current view, and a configuration, decides anything.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use allot_core::{Cluster, Moves, Round, Tick};
use allot_model::format::{excerpt, printable};
use allot_model::report::NodeDifference;
use allot_model::spec::Config;

use crate::binding::Binds;
use crate::cache::Books;
use crate::config::Settings;
use crate::connection::cluster_api::Outbox;
use crate::eviction::{self, Evictions};
use crate::gang_timeout::Gangs;
use crate::status::Teller;
use crate::{Api, News, Order, Outcome, PodId, Stage, Standing};

/// The longest pause between two steps, which is as exact as any of the shim's own delays need be.
const BEAT: Duration = Duration::from_secs(1);

/// How the shim goes about its work.
#[derive(Clone, Debug)]
pub struct Options {
    /// The ConfigMap that holds the configuration, if one does.
    pub config_map: Option<String>,
    /// How long a gang may stay partly bound.
    pub gang_timeout: Duration,
}

/// What a reader of the cluster should know of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Status {
    /// When it was last known to be current; `None` until it has been read whole.
    pub read_at: Option<Tick>,
    /// Why it is not current.
    pub trouble: Option<String>,
    /// The API server's release.
    pub version: Option<String>,
    /// A sentence each.
    pub notes: Vec<String>,
}

/// Schedules the pods of one cluster.
pub struct Shim {
    api: Box<dyn Api>,
    books: Books,
    binds: Binds,
    evictions: Evictions,
    gangs: Gangs,
    teller: Teller,
    settings: Settings,
    standing: Standing,
    /// Whether the nominations of an earlier leader are still to be taken over.
    is_new_term: bool,
    status: Status,
    /// The cluster as it really is, while victims make that another than the books'.
    present: Option<Cluster>,
}

impl Shim {
    /// Starts from a `cluster` that has a configuration and nothing else. `bell` asks for a step.
    pub fn new(
        api: impl Api + 'static,
        cluster: Cluster,
        options: Options,
        bell: impl Fn() + Send + 'static,
    ) -> io::Result<Self> {
        Ok(Self {
            api: Box::new(api),
            settings: Settings::new(cluster.describe_config(), options.config_map),
            books: Books::new(cluster),
            binds: Binds::default(),
            evictions: Evictions::default(),
            gangs: Gangs::new(options.gang_timeout),
            teller: Teller::start(bell)?,
            standing: Standing::default(),
            is_new_term: false,
            status: Status::default(),
            present: None,
        })
    }

    /// The cluster as it will be once the shim's orders have been carried out.
    pub fn planned(&self) -> &Cluster {
        &self.books.cluster
    }

    /// The same, for its clock and its housekeeping. All else is Kubernetes' to change.
    pub fn planned_mut(&mut self) -> &mut Cluster {
        &mut self.books.cluster
    }

    /// The cluster as readers should see it: preempted pods hold their room until they have left.
    pub fn shown(&self) -> &Cluster {
        self.present.as_ref().unwrap_or(&self.books.cluster)
    }

    /// The configuration in force.
    pub fn config(&self) -> &Arc<Config> {
        &self.settings.config
    }

    /// The name of the ConfigMap that holds it, if one does.
    pub fn config_map(&self) -> Option<&str> {
        self.settings.config_map.as_deref()
    }

    /// How things stand after the last step.
    pub fn status(&self) -> Status {
        let part = match &self.standing {
            Standing::Leader(_) => None,
            Standing::Follower(Some(leader)) => {
                Some(format!("This replica only reads; {} schedules.", excerpt(leader)))
            }
            Standing::Follower(None) => Some("This replica only reads; no leader is known.".into()),
        };
        let own = [self.settings.note(), self.books.node_note(), part].into_iter().flatten();
        Status { notes: own.chain(self.status.notes.clone()).collect(), ..self.status.clone() }
    }

    /// Makes an admin's change in Kubernetes, and then here. Gives what it did to each node, with
    /// the way back as its `before`.
    pub fn enact(
        &mut self,
        config: Option<&Config>,
        nodes: &[NodeDifference],
    ) -> Result<Vec<NodeDifference>, String> {
        if config.is_some() && self.config_map().is_none() && !self.is_leader() {
            return Err("this replica does not lead, and without --config-map no other would \
                learn of the change"
                .into());
        }
        let done = self.settings.enact(&mut self.books, &*self.api, config, nodes)?;
        self.books.settle();
        Ok(done)
    }

    /// Stops scheduling for good, and lets another replica take over at once.
    pub fn resign(&mut self) {
        self.api.resign();
    }

    /// When the next step is due, if the bell does not ring first.
    pub fn next_wake(&self) -> Tick {
        let now = self.books.cluster.now().unwrap_or_default();
        if !self.may_decide() {
            return now.after(BEAT);
        }
        let round = self.books.cluster.next_wake().filter(|_| !self.evictions.is_asking());
        let unsettled = (!self.books.is_settled()).then_some(now);
        let wakes = [round, unsettled, self.binds.next_wake(), self.teller.next_wake(&self.books)];
        wakes.into_iter().flatten().fold(now.after(BEAT), Tick::min)
    }

    /// Does all that there is to do at `now`.
    pub fn step(&mut self, now: Tick) -> Round {
        let (mut out, mut round) = (Outbox::default(), Round::default());
        self.books.cluster.advance(now);
        self.hear(self.api.take(), &mut out, now);
        if self.may_decide() {
            round = self.decide(&mut out, now);
        } else {
            self.binds.postpone(now);
            self.books.changed_gangs.clear();
        }
        out.post(&*self.api);
        round
    }

    fn is_leader(&self) -> bool {
        matches!(self.standing, Standing::Leader(_))
    }

    fn may_decide(&self) -> bool {
        self.is_leader() && self.status.trouble.is_none() && self.settings.are_known()
    }

    fn hear(&mut self, news: News, out: &mut Outbox, now: Tick) {
        let News { trouble, version, standing, nodes, pods, config, outcomes, notes } = news;
        // What was there before Allot first looked is no event.
        let untouched = self.status.read_at.is_none().then(|| self.books.cluster.clone());
        self.take_standing(standing);
        config.into_iter().for_each(|file| self.settings.take(&mut self.books, file));
        self.books.take_nodes(nodes);
        self.books.take_pods(pods);
        outcomes
            .into_iter()
            .for_each(|(order, outcome)| self.take_outcome(order, outcome, out, now));
        self.books.settle();
        untouched.inspect(|untouched| self.books.cluster.share_log(untouched));

        let status = &mut self.status;
        match &trouble {
            Some(cause) if status.trouble != trouble && status.read_at.is_some() => {
                tracing::warn!("scheduling pauses: {}", printable(cause));
            }
            Some(_) => {}
            None => status.read_at = Some(now),
        }
        (status.trouble, status.version) = (trouble, version.or(status.version.take()));
        status.notes = notes.unwrap_or_else(|| std::mem::take(&mut status.notes));
    }

    fn take_standing(&mut self, standing: Standing) {
        let (was_leader, is_same) = (self.is_leader(), self.standing == standing);
        self.standing = standing;
        if !is_same && (was_leader || self.is_leader()) {
            if !self.is_leader() {
                tracing::warn!("this replica no longer leads, and stops binding");
            }
            self.binds.clear();
            self.gangs.clear();
            self.books.forget_decisions();
            (self.evictions, self.present, self.is_new_term) = (Evictions::default(), None, true);
        }
    }

    fn take_outcome(&mut self, order: Order, outcome: Outcome, out: &mut Outbox, now: Tick) {
        let books = &mut self.books;
        match order {
            Order::Bind(pod, node) => self.binds.hear(books, (pod, &node, outcome), out, now),
            Order::TryEviction(pod) => self.evictions.hear_trial(books, pod, outcome, now),
            Order::Evict(pod) => self.evictions.hear(books, (pod, outcome), out, now),
        }
    }

    fn decide(&mut self, out: &mut Outbox, now: Tick) -> Round {
        if std::mem::take(&mut self.is_new_term) {
            self.take_over_nominations(now);
        }
        self.binds.do_chores(&mut self.books, now);
        self.evictions.do_chores(&mut self.books, out, now);
        self.books.settle();
        let round = self.run_round(out, now);
        self.books.settle();
        self.present = self.binds.send(&mut self.books, &self.evictions, out, now);
        // Those that have just been checked need not wait for another step.
        if self.books.is_settled() && self.binds.can_send(&self.books) {
            self.present = self.binds.send(&mut self.books, &self.evictions, out, now);
        }
        self.books.settle();
        self.gangs.watch(&mut self.books, out, now);
        self.teller.work(&mut self.books, out, now);
        round
    }

    /// A round that would preempt counts only if all its victims may be evicted. Until that is
    /// known, rounds go without preemption.
    fn run_round(&mut self, out: &mut Outbox, now: Tick) -> Round {
        let before = self.books.cluster.clone();
        if !self.evictions.is_asking() {
            let round = self.books.cluster.schedule(now);
            let mut moves = self.books.cluster.moves_since(&before);
            let prey = eviction::prey(&self.books, std::mem::take(&mut moves.stops));
            if self.evictions.permit(&self.books, &prey, out) {
                self.books.serial += u64::from(!prey.is_empty());
                self.evictions.evict(&mut self.books, prey, out, now);
                self.promise(moves);
                return round;
            }
            self.books.cluster = before.clone();
        }
        let round = self.books.cluster.schedule_without_preemption(now);
        self.promise(self.books.cluster.moves_since(&before));
        round
    }

    fn promise(&mut self, Moves { starts, losers, .. }: Moves) {
        self.books.serial += u64::from(!starts.is_empty());
        let pods: Vec<_> = starts.into_iter().filter_map(|it| self.books.promise(it)).collect();
        self.binds.add(&self.books, &pods, self.evictions.victims().next().is_some());
        for loser in losers {
            self.books.apps.number(&loser).map(|number| self.books.change_app(number, |_| ()));
        }
    }

    /// Gives each pod for which an earlier leader preempted the room that is being freed for it.
    fn take_over_nominations(&mut self, now: Tick) {
        let books = &self.books;
        let apps = books.waiting.iter().filter_map(|number| books.apps.get(*number));
        let nominated = |id: &PodId| match &books.pod(id)?.view.stage {
            Stage::Waiting { nominated } => Some((id.clone(), nominated.clone()?)),
            _ => None,
        };
        let nominees: Vec<Vec<_>> = apps
            .filter_map(|app| {
                let pods = app.lines.iter().flat_map(|line| &line.pods).map(nominated);
                if app.gang.is_some() { pods.collect() } else { Some(pods.flatten().collect()) }
            })
            .collect();
        let on_nodes = nominees.iter().flatten().flat_map(|(_, node)| books.pods_on(node));
        let leaving = on_nodes.filter(|(_, pod)| pod.view.is_leaving && pod.app.is_some());
        for id in leaving.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            self.evictions.count_out(&mut self.books, id, None, now);
        }
        self.books.settle();
        for pods in nominees {
            let is_gang =
                pods.first().and_then(|(id, _)| self.books.app_of(id)?.gang.as_ref()).is_some();
            let all = pods.len();
            let seated = pods.into_iter().filter(|(id, node)| self.books.try_promise(id, node));
            let seated: Vec<_> = seated.map(|(id, _)| id).collect();
            if is_gang && seated.len() < all {
                seated.iter().for_each(|id| self.books.take_back(id, "its gang has lost its room"));
            } else {
                self.binds.add(&self.books, &seated, true);
            }
        }
    }
}
