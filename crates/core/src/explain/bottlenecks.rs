//! All waiting work, by the cause that binds it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use allot_model::format::resource_noun;

use allot_model::query::Window;
use allot_model::report::{Bottleneck, Bottlenecks, ReasonCode, Verdict};

use super::funnel::funnel;
use super::trial::Goal;
use super::verdict::Judge;
use crate::Cluster;
use crate::state::apps::App;
use crate::state::blocked::Blocked;
use crate::state::ids::{AppId, GroupId};
use crate::state::resources::Vector;

const MOST_EXAMPLES: usize = 5;

#[derive(Default)]
struct Tally {
    apps: u64,
    tasks: u64,
    demand: Vector,
    examples: Vec<String>,
}

/// This costs a round and a little for each waiting application, so it is worth keeping.
pub fn bottlenecks(cluster: &Cluster, window: Window) -> Bottlenecks {
    let before = cluster.for_rehearsal();
    let mut after = before.clone();
    after.run_round(None);
    let (mut judge, mut tallies) = (Judge::new(&before), BTreeMap::<_, Tally>::new());
    let mut causes = Causes::default();
    for id in after.apps.pending.iter().map(AppId) {
        let (Some(app), ruling) = (after.apps.get(id), judge.rule(&after, id, Goal::Rest)) else {
            continue;
        };
        let Some((group, blocked)) = ruling.cause else { continue };
        let tally =
            tallies.entry((causes.of(&after, app, group, blocked), ruling.verdict)).or_default();
        (tally.apps, tally.tasks) = (tally.apps + 1, tally.tasks + app.pending);
        tally.demand.add(&app.wanted());
        tally
            .examples
            .extend((tally.examples.len() < MOST_EXAMPLES).then(|| app.head.id.to_string()));
    }
    let mut tallies: Vec<_> = tallies.into_iter().collect();
    tallies.sort_by_key(|(_, tally)| Reverse((tally.tasks, tally.apps)));
    Bottlenecks {
        total: tallies.len() as u64,
        estimate: !cluster.tree.semantics.is_native,
        about_to_start: before.apps.pending.difference_len(&after.apps.pending),
        items: window
            .cut(tallies)
            .map(|((cause, verdict), tally)| row(&after, cause, verdict, tally))
            .collect(),
    }
}

/// What binds some work, with whatever is peculiar to one application taken out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cause(Blocked, ReasonCode);

/// Tells apart the ways of having no nodes, once for each kind of task.
#[derive(Default)]
pub(super) struct Causes(
    std::collections::HashMap<
        (allot_model::spec::Constraints, Vec<crate::state::ids::PartitionId>),
        ReasonCode,
    >,
);

impl Causes {
    pub fn of(&mut self, cluster: &Cluster, app: &App, id: GroupId, blocked: Blocked) -> Cause {
        let group = app.group(id);
        let home = |node| cluster.nodes.partition_of(node);
        let blocked = match blocked {
            Blocked::Reserved { .. } => Blocked::Reserved { by: AppId(0) },
            Blocked::Neighbours { partition, rule } => {
                Blocked::Neighbours { partition, rule: rule.typical() }
            }
            // Its reservation is the cure. The cause is the lack of room.
            Blocked::Reserving => {
                let partition = app.reserved().first().and_then(|seat| home(seat.node));
                partition.map_or(blocked, |partition| Blocked::NoRoom { partition })
            }
            Blocked::NoNodes => {
                let kind = (group.shape.constraints.clone(), group.partitions.to_vec());
                let code = *self.0.entry(kind).or_insert_with(|| {
                    let funnel = funnel(cluster, app, id);
                    funnel.dead_end().map_or(blocked.code(), |index| {
                        super::nodes::code(funnel.steps[index].kind)
                    })
                });
                return Cause(blocked, code);
            }
            other => other,
        };
        Cause(blocked, blocked.code())
    }
}

impl Cause {
    pub fn title(self, cluster: &Cluster) -> String {
        let Self(blocked, code) = self;
        let queue = blocked.limiter().map_or("", |queue| cluster.tree.path(queue).as_str());
        let place = cluster.scope_phrase(blocked.scope());
        let noun =
            blocked.resource().map_or("", |resource| resource_noun(cluster.catalog.name(resource)));
        match code {
            ReasonCode::QueueMax => format!("The {noun} max of {queue} {place}"),
            ReasonCode::ApplicationCap => format!("The cap on applications of {queue}"),
            ReasonCode::UserApplicationCap => {
                format!("The cap on each user's applications of {queue}")
            }
            ReasonCode::UserLimit => format!("The user limit on {noun} of {queue} {place}"),
            ReasonCode::UserTurn => format!("Other users' turn in {queue} {place}"),
            ReasonCode::DriverShare => {
                format!("The {} of {queue} {place}", cluster.enforced().terminology.driver_share)
            }
            ReasonCode::QueueClosed => format!("{queue} is closed {place}"),
            ReasonCode::NoCapacity => format!("No capacity set {place}"),
            ReasonCode::TooLarge => format!("Tasks larger than any node {place}"),
            ReasonCode::ReservedForOthers => "Room reserved for other work".into(),
            ReasonCode::EmptyPartition => "Partitions with no nodes".into(),
            ReasonCode::NoMatchingNode => "Selectors that match no node".into(),
            ReasonCode::NodesNotReady => "Matching nodes that are cordoned or down".into(),
            ReasonCode::UntoleratedTaint => "Taints that are not tolerated".into(),
            ReasonCode::NotModelled => "Constraints that Allot cannot check".into(),
            ReasonCode::PortTaken => format!("Ports that are taken {place}"),
            ReasonCode::TaskAffinity => format!("Affinity to other tasks {place}"),
            ReasonCode::TaskAntiAffinity => format!("Anti-affinity to other tasks {place}"),
            ReasonCode::Spread => format!("Tasks that must spread evenly {place}"),
            ReasonCode::Held => "Work that is held back".into(),
            _ => format!("No room {place}"),
        }
    }
}

fn row(cluster: &Cluster, cause: Cause, verdict: Verdict, tally: Tally) -> Bottleneck {
    let Cause(blocked, code) = cause;
    Bottleneck {
        code,
        title: cause.title(cluster),
        verdict,
        queue: blocked.limiter().map(|queue| cluster.tree.path(queue).clone()),
        partition: blocked.partition().map(|id| cluster.partitions.get(id).name.clone()),
        resource: blocked.resource().map(|id| cluster.catalog.name(id).clone()),
        apps: tally.apps,
        tasks: tally.tasks,
        demand: cluster.catalog.sparse(&tally.demand),
        examples: tally.examples,
    }
}
