//! Gangs: all of an application's waiting tasks start, or none.
//!
//! A gang of one shape starts whenever it can fit. Fitting several shapes is bin packing, so they
//! are placed hardest first, and such a gang may wait although some arrangement would hold it.

use std::cmp::Reverse;

use roaring::RoaringBitmap;

use super::trial::Trial;
use super::{Blocked, Hold};
use crate::Cluster;
use crate::apps::{App, Group};
use crate::ids::{AppId, GroupId, Scope};
use crate::share::millionths;

/// Places all of a gang, or none of it and says what holds it back.
pub(super) fn place<'a>(
    cluster: &'a Cluster,
    trial: &mut Trial<'a>,
    id: AppId,
    app: &'a App,
) -> Hold {
    let groups = hardest_first(cluster, trial, app);
    let mut hold = Hold::default();
    for domain in domains(cluster, app) {
        let mut attempt = Hold::default();
        let placed = trial.all_or_none(|trial| {
            groups.iter().all(|&group| trial.place(id, app, group, domain, &mut attempt))
        });
        if placed {
            return Hold::default();
        }
        // If room was never short, other nodes would fare no better.
        let hopeless = !attempt.awaits_room();
        hold.merge(attempt);
        if hopeless {
            break;
        }
    }
    hold.reason.get_or_insert((GroupId::default(), Blocked::NoNodes));
    hold
}

/// The groups with the fewest nodes to choose from, and then the largest tasks, come first: the
/// others can still fit around them.
fn hardest_first<'a>(cluster: &Cluster, trial: &mut Trial<'a>, app: &'a App) -> Vec<GroupId> {
    let capacity = &cluster.nodes.pools().get(Scope::Cluster).ready.capacity;
    let size = |group: &Group| {
        let demand = group.shape.demand.iter();
        demand.map(|(resource, needed)| millionths(needed, capacity.get(resource))).max()
    };
    let mut groups: Vec<_> = app.waiting().collect();
    groups.sort_by_cached_key(|&(_, group)| (trial.choice(group), Reverse(size(group))));
    groups.into_iter().map(|(id, _)| id).collect()
}

/// The sets of nodes to try in turn, `None` being all. With `within` there is one for each value
/// of that label, or only for the value on which some of the gang already runs.
fn domains<'a>(
    cluster: &'a Cluster,
    app: &App,
) -> impl Iterator<Item = Option<&'a RoaringBitmap>> + use<'a> {
    let within = app.head.within.as_ref();
    let anchor = app.tasks.values().find_map(|task| task.node);
    let index = within.and_then(|key| cluster.nodes.labels.key(key));
    let values = index.into_iter().flat_map(|index| index.values.iter()).map(|(_, nodes)| nodes);
    let anchored = values.filter(move |nodes| anchor.is_none_or(|node| nodes.contains(node.0)));
    anchored.map(Some).chain(within.is_none().then_some(None))
}
