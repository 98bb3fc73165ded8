//! The verdict on an application, and the one cause that binds it.

use allot_model::policy::Packing;
use allot_model::report::Verdict;
use roaring::RoaringBitmap;

use super::trial::Goal;
use crate::Cluster;
use crate::scheduler::{Atlas, Call, Draft, Hold, Reach, Search, Work};
use crate::state::apps::App;
use crate::state::blocked::Blocked;
use crate::state::ids::{AppId, GroupId, NodeId};
use crate::state::resources::Vector;
use crate::state::usage::Ledger;

#[derive(Clone, Copy, Debug)]
pub(super) struct Ruling {
    pub verdict: Verdict,
    /// For `never` what stops it on an empty cluster, and for `waits` what stops it now.
    pub cause: Option<(GroupId, Blocked)>,
}

/// Rules on the applications of one cluster, sharing what it works out about the nodes.
pub(super) struct Judge<'a> {
    before: &'a Cluster,
    /// The same with nothing in its ledger. Its nodes are taken by their size alone.
    empty: Cluster,
    atlas: Atlas,
    search: Search,
}

impl<'a> Judge<'a> {
    pub fn new(before: &'a Cluster) -> Self {
        let mut empty = before.clone();
        empty.ledger = Ledger::new(&before.tree);
        Self { before, empty, atlas: Atlas::default(), search: Search::default() }
    }

    /// `after` is the judge's cluster after a round, and the same for every call.
    pub fn rule(&mut self, after: &Cluster, id: AppId, goal: Goal) -> Ruling {
        if goal.is_met(self.before, after, id) {
            return Ruling { verdict: Verdict::Starts, cause: None };
        }
        let Some((app, first)) = after.apps.get(id).zip(after.next_group(id)) else {
            return Ruling { verdict: Verdict::None, cause: None };
        };
        // For all to start, none may be hopeless; the next is simply the first.
        let groups = app.waiting().map(|(group, _)| group);
        let mut groups =
            groups.filter(|&group| group == first || (goal == Goal::All && !app.head.gang));
        if let Some(held) = app.held(first) {
            return Ruling { verdict: Verdict::Waits, cause: Some((held, Blocked::Held)) };
        }
        if let Some(hold) = groups.find_map(|group| self.on_empty(app, group).err()) {
            return Ruling { verdict: Verdict::Never, cause: hold.reason };
        }
        let cause = match app.blocked {
            // The scheduler looked no further, but a plainer cause may stand behind that one.
            Some((group, Blocked::NotModelled)) => {
                let work = Work::next(after, &mut self.atlas, app, group, Reach::Whole);
                let plainer = work.in_free_room(&mut self.search, &Draft::hopeful(after)).err();
                plainer.and_then(|hold| hold.reason).or(app.blocked)
            }
            blocked => blocked,
        };
        Ruling { verdict: Verdict::Waits, cause }
    }

    fn on_empty(&mut self, app: &App, group: GroupId) -> Result<(), Hold> {
        let (cluster, base) = (&self.empty, Draft::hopeful(&self.empty));
        let mut attempt = |reach| {
            let fill = &mut |draft: &mut Draft, call: &Call<'_>| {
                fill_emptied(&mut self.search, draft, call, |draft| call.admitted(draft))
            };
            Work::next(cluster, &mut self.atlas, app, group, reach).arrange(&base, fill).map(drop)
        };
        // Where one of a gang's tasks goes decides what is left for the rest.
        attempt(if app.head.gang { Reach::Own } else { Reach::Whole }).or_else(|own| {
            // Of work that has no nodes of its own, the nodes that it could borrow tell more.
            let has_nodes = own.reason.is_some_and(|(_, blocked)| blocked != Blocked::NoNodes);
            attempt(Reach::Lent).map_err(|lent| if has_nodes { own } else { lent })
        })
    }
}

/// Seats the tasks of `call` as if its nodes had nothing on them, for as long as they are `allowed`.
pub(super) fn fill_emptied(
    search: &mut Search,
    draft: &mut Draft,
    call: &Call<'_>,
    allowed: impl Fn(&Draft) -> Result<(), Blocked>,
) -> Result<(), Blocked> {
    allowed(draft)?;
    let mut nodes = search.large_enough(call.cluster, &call.shape().demand) & call.nodes;
    if nodes.is_empty() {
        return Err(Blocked::TooLarge { partition: call.route.partition });
    }
    let goal = draft.seats.len() + call.count as usize;
    // As the scheduler would on empty nodes: one task on each in turn, or each node to the brim.
    let each = if call.packing == Packing::Pack { call.count } else { 1 };
    while !nodes.is_empty() {
        let mut full = RoaringBitmap::new();
        for node in nodes.iter().map(NodeId) {
            for _ in 0..each {
                if !call.would_fit(draft, node, &Vector::ZERO) {
                    full.insert(node.0);
                    break;
                }
                allowed(draft)?;
                call.seat(draft, node);
                if draft.seats.len() == goal {
                    return Ok(());
                }
            }
        }
        nodes -= full;
    }
    Err(call.no_room())
}
