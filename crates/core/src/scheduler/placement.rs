//! Seats for work that starts whole or not at all: a gang, or one task.
//!
//! A gang of one shape is seated whenever it can be. Several shapes are bin packing, so they are
//! tried in a few orders, hardest first, each spread and then packed. Such a gang may wait although
//! some other arrangement would hold it, and so may one whose tasks have rules on their neighbours.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::rc::Rc;

use allot_model::LabelKey;
use allot_model::policy::Packing;
use roaring::RoaringBitmap;

use super::blockers::Hold;
use super::feasibility::{Atlas, Reach, Route};
use super::node_search::{Cursor, Search};
use super::plan::Draft;
use crate::Cluster;
use crate::quota::Claim;
use crate::state::apps::{App, Seat, Shape};
use crate::state::blocked::Blocked;
use crate::state::ids::{GroupId, NodeId, Scope};
use crate::state::ratio::millionths;
use crate::state::resources::Vector;

/// How many drafts that do harm are compared, when a gang has a choice of label values.
const MOST_COMPARED: usize = 32;

/// How many of a gang's groups get a try at being seated first.
const MOST_ORDERS: usize = 4;

/// Some tasks of one group, and where they may go.
struct Part {
    group: GroupId,
    count: u32,
    routes: Rc<[Route]>,
}

/// Tasks of one application that start together.
pub(crate) struct Work<'a> {
    cluster: &'a Cluster,
    app: &'a App,
    /// The groups with the fewest nodes to choose from, and then the largest tasks, come first: the
    /// others can still fit around them. But those that need company come after those that do not.
    parts: Vec<Part>,
}

/// A call for seats on some nodes of one route.
pub(crate) struct Call<'a> {
    pub cluster: &'a Cluster,
    pub app: &'a App,
    pub group: GroupId,
    pub route: &'a Route,
    pub nodes: &'a RoaringBitmap,
    /// How many seats are wanted.
    pub count: u32,
    pub packing: Packing,
}

/// Adds the seats of a call to a draft, or as many as it can and says what stopped it.
pub(crate) type Filler<'a> = &'a mut dyn FnMut(&mut Draft, &Call<'_>) -> Result<(), Blocked>;

impl<'a> Work<'a> {
    /// All that `app` has waiting if it is a gang, else one task of `group`.
    pub fn next(
        cluster: &'a Cluster,
        atlas: &mut Atlas,
        app: &'a App,
        group: GroupId,
        reach: Reach,
    ) -> Self {
        let mut part =
            |group, count| Part { group, count, routes: atlas.routes(cluster, app, group, reach) };
        if !app.head.gang {
            return Self { cluster, app, parts: vec![part(group, 1)] };
        }
        let mut parts: Vec<_> = app.waiting().map(|(id, group)| part(id, group.pending)).collect();
        let capacity = &cluster.nodes.pools().get(Scope::Cluster).ready.capacity;
        parts.sort_by_cached_key(|part| {
            let shape = &app.group(part.group).shape;
            let (demand, follows) =
                (shape.demand.iter(), shape.rules().is_some_and(|rules| !rules.with.is_empty()));
            let size =
                demand.map(|(resource, needed)| millionths(needed, capacity.get(resource))).max();
            (follows, part.routes.iter().map(|route| route.nodes.len()).sum::<u64>(), Reverse(size))
        });
        Self { cluster, app, parts }
    }

    /// Seats it in the room that is free in `base`.
    pub fn in_free_room(&self, search: &mut Search, base: &Draft) -> Result<Draft, Hold> {
        self.arrange(base, &mut |draft, call| call.fill(search, draft, |_| true))
    }

    /// Adds seats for all of it to a copy of `base`, or says what holds it back.
    pub fn arrange(&self, base: &Draft, fill: Filler<'_>) -> Result<Draft, Hold> {
        let (mut hold, mut best, mut compared) = (Hold::default(), None::<Draft>, 0);
        // Any value of the label on the best routes beats one that needs the others.
        let has_choice =
            self.app.head.within.is_some() && self.parts.iter().any(|part| part.routes.len() > 1);
        for depth in has_choice.then_some(1).into_iter().chain([usize::MAX]) {
            for domain in self.domains() {
                match self.in_domain(base, domain, depth, fill) {
                    Ok(draft) if draft.cost == 0 => return Ok(draft),
                    Ok(draft) => {
                        best = best.filter(|best| best.cost <= draft.cost).or(Some(draft));
                        compared += 1;
                    }
                    Err(cause) => hold.merge(cause),
                }
                if compared == MOST_COMPARED {
                    break;
                }
            }
            if let Some(best) = best {
                return Ok(best);
            }
        }
        if hold.reason.is_none() {
            let group = self.parts.first().map(|part| part.group).unwrap_or_default();
            hold.note(group, nowhere(self.cluster, self.app));
        }
        Err(hold)
    }

    fn in_domain(
        &self,
        base: &Draft,
        domain: Option<&RoaringBitmap>,
        depth: usize,
        fill: Filler<'_>,
    ) -> Result<Draft, Hold> {
        let mut hold = Hold::default();
        for first in 0..self.parts.len().min(MOST_ORDERS) {
            let order = || self.parts[first..].iter().chain(&self.parts[..first]);
            for packing in [None, Some(Packing::Pack)] {
                let (mut draft, way) = (base.clone(), (domain, depth, packing));
                match order().position(|part| !self.seat(&mut draft, part, way, fill, &mut hold)) {
                    None => return Ok(draft),
                    // What does not fit alone fits in no company, unless company is what it lacks.
                    Some(0) if !hold.awaits_neighbours() => return Err(hold),
                    Some(_) => {}
                }
            }
        }
        Err(hold)
    }

    /// True if all of `part` is seated. `hold` learns of each route that ran out even so: tasks
    /// that spill from it may take the room that the rest of their gang needs.
    fn seat(
        &self,
        draft: &mut Draft,
        part: &Part,
        (domain, depth, packing): (Option<&RoaringBitmap>, usize, Option<Packing>),
        fill: Filler<'_>,
        hold: &mut Hold,
    ) -> bool {
        let (cluster, app, group) = (self.cluster, self.app, part.group);
        let (goal, mut causes) = (draft.seats.len() + part.count as usize, Hold::default());
        let (mut routes, mut seated) = (part.routes.iter().take(depth), draft.seats.len());
        loop {
            let Some(route) = routes.next() else {
                // Seats on a later route may have evened a spread that closed an earlier one.
                let has_grown = std::mem::replace(&mut seated, draft.seats.len()) < seated;
                if !has_grown || !causes.awaits_neighbours() {
                    break;
                }
                routes = part.routes.iter().take(depth);
                continue;
            };
            let nodes = domain
                .map_or(Cow::Borrowed(&route.nodes), |domain| Cow::Owned(domain & &route.nodes));
            if nodes.is_empty() {
                continue;
            }
            let count = (goal - draft.seats.len()) as u32;
            let packing = packing.unwrap_or(cluster.partitions.rules(route.partition).packing);
            match fill(draft, &Call { cluster, app, group, route, nodes: &nodes, count, packing }) {
                Ok(()) => {
                    hold.merge(Hold { reason: None, ..causes });
                    return true;
                }
                Err(blocked) => causes.note(group, blocked),
            }
        }
        causes.note(group, nowhere(cluster, app));
        hold.merge(causes);
        false
    }

    /// The sets of nodes to try in turn, `None` being all. With `within` there is one for each
    /// value of that label, or only for the value on which some of the gang already runs.
    fn domains(&self) -> impl Iterator<Item = Option<&'a RoaringBitmap>> + use<'a> {
        let within = self.app.head.within.as_ref().filter(|_| self.app.head.gang);
        let anchor = self.app.tasks.values().find_map(|task| task.node);
        let key = within.or_else(|| self.huddle());
        let index = key.and_then(|key| self.cluster.nodes.labels.key(key));
        let values =
            index.into_iter().flat_map(|index| index.values.iter()).map(|(_, nodes)| nodes);
        let anchored = values.filter(move |nodes| anchor.is_none_or(|node| nodes.contains(node.0)));
        within.is_none().then_some(None).into_iter().chain(anchored.map(Some))
    }

    /// The label of a domain in which the first of a gang to be seated makes others follow it.
    /// That one may choose a domain that is too small for them, so each is worth a try.
    fn huddle(&self) -> Option<&'a LabelKey> {
        let members = || self.parts.iter().map(|part| &self.app.group(part.group).shape);
        let is_member = |tasks| {
            members().flat_map(|shape| &shape.neighbours).any(|member| member.matches(tasks))
        };
        let is_many = self.parts.iter().map(|part| u64::from(part.count)).sum::<u64>() > 1;
        let rule = members().find_map(|shape| shape.neighbours.as_ref()?.with.first())?;
        (is_many && is_member(&rule.tasks)).then_some(&rule.domain)
    }
}

/// What is said of work that has no route.
pub(super) fn nowhere(cluster: &Cluster, app: &App) -> Blocked {
    let scope = Scope::Cluster;
    cluster
        .closed_by(app.head.queue, scope)
        .map_or(Blocked::NoNodes, |queue| Blocked::Closed { queue, scope })
}

impl Call<'_> {
    pub fn shape(&self) -> &Shape {
        &self.app.group(self.group).shape
    }

    pub fn no_room(&self) -> Blocked {
        Blocked::NoRoom { partition: self.route.partition }
    }

    /// The nodes that its neighbours close to one more task.
    pub fn barred(&self, draft: &Draft) -> RoaringBitmap {
        draft.barred(self.cluster, self.shape())
    }

    /// Why no node was found for one more task.
    fn obstacle(&self, search: &mut Search, draft: &Draft) -> Blocked {
        let (cluster, demand) = (self.cluster, &self.shape().demand);
        let bars = draft.census.bars(&cluster.nodes, self.shape());
        if bars.is_empty() {
            return self.no_room();
        }
        let mut roomy = search.roomy(cluster, self.nodes, demand);
        roomy.extend(self.finder(draft).opened.iter().map(|node| node.0));
        let roomy = roomy.iter().filter(|&node| draft.has_room(cluster, NodeId(node), demand));
        Blocked::on(self.route.partition, bars.blame(roomy))
    }

    /// Whether the limits allow one more task.
    pub fn admitted(&self, draft: &Draft) -> Result<(), Blocked> {
        let Route { partition, borrowed, .. } = *self.route;
        let claim = Claim { app: self.app, shape: self.shape(), partition, borrowed };
        match self.cluster.admits(&draft.ledger, claim) {
            Err(Blocked::NotModelled) if draft.is_hopeful => Ok(()),
            outcome => outcome,
        }
    }

    /// Whether one more task would fit `node` if it had only its seats and `staying` on it.
    pub fn would_fit(&self, draft: &Draft, node: NodeId, staying: &Vector) -> bool {
        let mut wanted = self.shape().demand.clone();
        draft.taken(node).into_iter().chain([staying]).for_each(|held| wanted.add(held));
        self.cluster.nodes.get(node).is_some_and(|node| {
            let has = |(id, _)| wanted.get(id) <= node.block.totals.capacity.get(id);
            self.shape().demand.iter().all(has)
        })
    }

    pub fn seat(&self, draft: &mut Draft, node: NodeId) {
        draft.seat(
            self.cluster,
            self.app,
            Seat { group: self.group, node, borrowed: self.route.borrowed },
        );
    }

    /// Seats its tasks in free room, on the nodes that are `allowed`.
    pub fn fill(
        &self,
        search: &mut Search,
        draft: &mut Draft,
        allowed: impl Fn(NodeId) -> bool,
    ) -> Result<(), Blocked> {
        let mut finder = self.finder(draft);
        for _ in 0..self.count {
            self.admitted(draft)?;
            let node = finder.next(self, search, draft, &allowed);
            let node = node.ok_or_else(|| self.obstacle(search, draft))?;
            self.seat(draft, node);
        }
        Ok(())
    }

    pub fn finder(&self, draft: &Draft) -> Finder {
        let opened = draft.opened().filter(|node| self.nodes.contains(node.0));
        Finder { opened: opened.collect(), cursor: Cursor::new(self.packing) }
    }
}

/// Finds free room for a call, given its draft.
pub(crate) struct Finder {
    /// Nodes of the call on which the draft has freed room. The search does not know of that.
    pub opened: Vec<NodeId>,
    cursor: Cursor,
}

impl Finder {
    pub fn next(
        &mut self,
        call: &Call<'_>,
        search: &mut Search,
        draft: &Draft,
        allowed: impl Fn(NodeId) -> bool,
    ) -> Option<NodeId> {
        let barred = call.barred(draft);
        let allowed = |node: NodeId| !barred.contains(node.0) && allowed(node);
        self.walk(call, search, draft, allowed).or_else(|| {
            // The seats since may have evened a spread that closed a node which it has passed.
            call.shape().rules().filter(|rules| !rules.spread.is_empty())?;
            *self = call.finder(draft);
            self.walk(call, search, draft, allowed)
        })
    }

    fn walk(
        &mut self,
        call: &Call<'_>,
        search: &mut Search,
        draft: &Draft,
        allowed: impl Fn(NodeId) -> bool,
    ) -> Option<NodeId> {
        let demand = &call.shape().demand;
        let fits = |node| allowed(node) && draft.has_room(call.cluster, node, demand);
        while self.opened.last().is_some_and(|&node| !fits(node)) {
            self.opened.pop();
        }
        let opened = self.opened.last().copied();
        opened.or_else(|| self.cursor.next(call.cluster, call.nodes, search.misfits(demand), fits))
    }
}
