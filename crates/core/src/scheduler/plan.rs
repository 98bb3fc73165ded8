//! Starts and evictions tried on top of a cluster. Dropping a draft takes them all back.

use std::collections::BTreeMap;

use allot_model::Amount;
use allot_model::spec::RunningTask;
use imbl::OrdMap;
use roaring::RoaringBitmap;

use super::feasibility::{Atlas, Reach, Route};
use super::preemption::Victim;
use crate::Cluster;
use crate::quota::Claim;
use crate::state::affinity::Census;
use crate::state::apps::{App, Seat, Shape, TaskNames};
use crate::state::blocked::Blocked;
use crate::state::cluster::Start;
use crate::state::ids::{AppId, GroupId, NodeId, ResourceId, TaskId};
use crate::state::resources::{Sign, Vector};
use crate::state::usage::{Footing, Ledger};

#[derive(Clone)]
pub(crate) struct Draft {
    /// The cluster's, with the draft's entries.
    pub ledger: Ledger,
    /// Likewise.
    pub census: Census,
    /// All of one application.
    pub seats: Vec<Seat>,
    pub victims: Vec<Victim>,
    /// How much harm it does, to choose between drafts. 0 cannot be bettered.
    pub cost: u64,
    /// Whether it overlooks the constraints that Allot cannot check. Such a draft only explains.
    pub is_hopeful: bool,
    taken: BTreeMap<NodeId, Vector>,
    /// This can list every reserved node, and a draft is copied for each attempt.
    freed: OrdMap<NodeId, Vector>,
}

impl Draft {
    pub fn over(cluster: &Cluster) -> Self {
        Self {
            ledger: cluster.ledger.clone(),
            census: cluster.census.clone(),
            seats: Vec::new(),
            victims: Vec::new(),
            cost: 0,
            is_hopeful: false,
            taken: BTreeMap::new(),
            freed: OrdMap::new(),
        }
    }

    pub fn hopeful(cluster: &Cluster) -> Self {
        Self { is_hopeful: true, ..Self::over(cluster) }
    }

    /// The nodes that may have more room than a search of the cluster found.
    pub fn opened(&self) -> impl Iterator<Item = NodeId> {
        self.freed.keys().copied()
    }

    pub fn open(&mut self, node: NodeId) {
        self.freed.entry(node).or_default();
    }

    /// What the seats take on a node.
    pub fn taken(&self, node: NodeId) -> Option<&Vector> {
        self.taken.get(&node)
    }

    /// How much of `resource` a node lacks for its seats and `more`.
    pub fn lack(
        &self,
        cluster: &Cluster,
        node: NodeId,
        resource: ResourceId,
        more: Amount,
    ) -> Amount {
        let Some(totals) = cluster.nodes.get(node).map(|node| &node.block.totals) else {
            return more;
        };
        let of = |change: Option<&Vector>| change.map_or(0, |amounts| amounts.get(resource));
        let wanted = [
            totals.used.get(resource),
            totals.reserved.get(resource),
            of(self.taken.get(&node)),
            more,
        ];
        let there = totals.capacity.get(resource).saturating_add(of(self.freed.get(&node)));
        wanted.into_iter().fold(0, Amount::saturating_add).saturating_sub(there)
    }

    pub fn has_room(&self, cluster: &Cluster, node: NodeId, demand: &Vector) -> bool {
        demand.iter().all(|(resource, needed)| self.lack(cluster, node, resource, needed) == 0)
    }

    /// Whether every seat has its room now.
    pub fn fits(&self, cluster: &Cluster) -> bool {
        self.taken.iter().all(|(&node, taken)| {
            taken.iter().all(|(resource, _)| self.lack(cluster, node, resource, 0) == 0)
        })
    }

    /// Adds a seat, whatever the room and the limits.
    pub fn seat(&mut self, cluster: &Cluster, app: &App, seat: Seat) {
        charge(&mut self.ledger, Sign::Add, cluster, app, seat);
        let shape = &app.group(seat.group).shape;
        count(&mut self.census, Sign::Add, shape, seat.node);
        self.taken.entry(seat.node).or_default().add(&shape.demand);
        self.seats.push(seat);
    }

    /// Whether the limits allow all the seats.
    pub fn is_lawful(&self, cluster: &Cluster, app: &App) -> Result<(), Blocked> {
        let mut ledger = self.ledger.clone();
        for &seat in self.seats.iter().rev() {
            charge(&mut ledger, Sign::Remove, cluster, app, seat);
            let (shape, Footing { partition, borrowed, .. }) =
                (&app.group(seat.group).shape, footing(cluster, seat));
            cluster.admits(&ledger, Claim { app, shape, partition, borrowed })?;
        }
        Ok(())
    }

    /// The nodes that its neighbours close to one more task.
    pub fn barred(&self, cluster: &Cluster, shape: &Shape) -> RoaringBitmap {
        self.census.bars(&cluster.nodes, shape).nodes()
    }

    /// Whether each seat suits its neighbours, with the victims gone and the seats before it taken.
    pub fn keeps_rules(&self, cluster: &Cluster, app: &App) -> bool {
        let shape = |seat: &Seat| &app.group(seat.group).shape;
        if !self.seats.iter().any(|seat| self.census.binds(shape(seat))) {
            return true;
        }
        let mut census = self.census.clone();
        self.seats.iter().rev().all(|seat| {
            count(&mut census, Sign::Remove, shape(seat), seat.node);
            !census.bars(&cluster.nodes, shape(seat)).nodes().contains(seat.node.0)
        })
    }

    /// Frees what a running task holds, or with [`Sign::Remove`] gives it back.
    pub fn free_task(&mut self, sign: Sign, cluster: &Cluster, id: TaskId) {
        let Some(app) = cluster.apps.get(id.app) else { return };
        let Some(task) = app.tasks.get(id.number) else { return };
        let shape = &app.group(task.group).shape;
        self.ledger.charge(
            sign.opposite(),
            &cluster.tree,
            (&app.head, shape),
            cluster.footing(task),
            1,
        );
        if let Some(node) = task.node {
            count(&mut self.census, sign.opposite(), shape, node);
            self.freed.entry(node).or_default().apply(sign, &shape.demand);
        }
    }

    /// Likewise for the room that is held for an application.
    pub fn free_reservation(&mut self, sign: Sign, cluster: &Cluster, id: AppId) {
        let Some(app) = cluster.apps.get(id) else { return };
        for &seat in app.reserved() {
            let (shape, partition) =
                (&app.group(seat.group).shape, footing(cluster, seat).partition);
            self.ledger.reserve(sign.opposite(), &cluster.tree, (&app.head, shape), partition);
            self.freed.entry(seat.node).or_default().apply(sign, &shape.demand);
        }
    }
}

impl Cluster {
    /// Starts a waiting task of `group` as `task`, if the scheduler's own checks allow that now.
    pub fn try_start(&mut self, app: &str, group: u32, task: RunningTask, borrowed: bool) -> bool {
        let (group, node) = (GroupId(group), self.nodes.id(&task.node));
        let Some(((id, found), node)) = self.apps.named(app).zip(node) else { return false };
        let waits = found.groups.get(group.index()).is_some_and(|group| group.pending > 0);
        if !waits || !self.may_start(found, group, node, borrowed) {
            return false;
        }
        let names = TaskNames::of(task, Some(node));
        let mut start = Some(Start { names, ..Start::on(node, borrowed) });
        self.start_tasks(id, group, |_| start.take());
        self.take_pending(id, group, 1);
        self.backlog.wake(id);
        self.changed();
        true
    }

    /// Whether one waiting task of `group` could start on `node` now.
    fn may_start(&self, app: &App, group: GroupId, node: NodeId, borrowed: bool) -> bool {
        let (shape, mut draft) = (&app.group(group).shape, Draft::over(self));
        let holds_room = app.reserved().iter().any(|seat| seat.group == group);
        if let Some(id) = self.apps.id(&app.head.id).filter(|_| holds_room) {
            draft.free_reservation(Sign::Add, self, id);
        }
        let reach = if borrowed { Reach::Lent } else { Reach::Whole };
        let routes = Atlas::default().routes(self, app, group, reach);
        let route = routes.iter().find(|route| route.nodes.contains(node.0));
        route.is_some_and(|&Route { partition, .. }| {
            app.held(group).is_none()
                && draft.has_room(self, node, &shape.demand)
                && self.admits(&draft.ledger, Claim { app, shape, partition, borrowed }).is_ok()
                && !draft.barred(self, shape).contains(node.0)
        })
    }
}

fn count(census: &mut Census, sign: Sign, shape: &Shape, node: NodeId) {
    if let Some(neighbours) = &shape.neighbours {
        census.apply(sign, neighbours, [node]);
    }
}

fn charge(ledger: &mut Ledger, sign: Sign, cluster: &Cluster, app: &App, seat: Seat) {
    let whose = (&*app.head, &*app.group(seat.group).shape);
    ledger.charge(sign, &cluster.tree, whose, footing(cluster, seat), 1);
}

/// Seats are only ever on ready nodes.
fn footing(cluster: &Cluster, Seat { node, borrowed, .. }: Seat) -> Footing {
    let partition = cluster.nodes.partition_of(node).unwrap_or_default();
    Footing { partition, ready: true, borrowed }
}
