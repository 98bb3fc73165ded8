//! Changes to what the work asks for.

use allot_model::format::{self, count, integer};
use allot_model::report::{StepKind, Suggestion, SuggestionCode};
use allot_model::selector::Requirement;
use allot_model::{Amount, Resources, Selector, Toleration, Unit};

use super::Lab;
use crate::explain::funnel::{listed, meant};
use crate::explain::limits::breaches;
use crate::explain::nodes::{most_seated, roomiest};
use crate::explain::trial::Goal;
use crate::scheduler::{Call, Search};
use crate::state::apps::Shape;
use crate::state::ids::{NodeId, PartitionId};
use crate::state::resources::Vector;

const MOST_PARTITIONS: usize = 3;
const MOST_TAINTS: usize = 4;
const MOST_TERMS: usize = 4;

impl Lab<'_> {
    fn shape(&self) -> &Shape {
        &self.app.group(self.case.group).shape
    }

    fn offer_shape(&mut self, suggestion: Suggestion, change: impl FnOnce(&mut Shape)) -> bool {
        let (id, group) = (self.case.id, self.case.group);
        let is_new = self.case.goal == Goal::All || self.case.is_refused;
        let count = suggestion.count.unwrap_or(self.app.group(group).pending);
        self.offer(suggestion, |copy| {
            copy.reshape(id, (group, is_new), count, change)?;
            // A gang might start on borrowed room, and yet be refused before it could.
            copy.standing_refusal(id).is_none().then_some(())
        })
    }

    fn offer_selector(&mut self, message: String, selector: Selector) -> bool {
        let suggestion = Suggestion {
            selector: Some(selector.clone()),
            ..Suggestion::new(SuggestionCode::ChangeSelector, message)
        };
        self.offer_shape(suggestion, |shape| shape.constraints.selector = selector)
    }

    pub(super) fn correct_selector(&mut self) {
        let (cluster, given) = (self.case.before, &self.shape().constraints.selector);
        let is_void = |term: &Requirement| {
            cluster.nodes.matching(&Selector::default().and([term.clone()])).is_empty()
        };
        let correct = |term: &Requirement| {
            is_void(term).then(|| meant(cluster, term)).flatten().unwrap_or_else(|| term.clone())
        };
        let selector: Selector = given.requirements().iter().map(correct).collect();
        if selector != *given {
            self.offer_selector(format!("Correct the selector to {selector}"), selector);
        }
    }

    /// Drops one term, the last first.
    pub(super) fn loosen_selector(&mut self) {
        let terms = self.shape().constraints.selector.requirements().to_vec();
        let is_corrected =
            self.found.iter().any(|found| found.code == SuggestionCode::ChangeSelector);
        if is_corrected || self.funnel.dead_end().is_none() {
            return;
        }
        for term in terms.iter().rev().take(MOST_TERMS) {
            let selector = terms.iter().filter(|&other| other != term).cloned().collect();
            if self.offer_selector(format!("Drop {term} from the selector"), selector) {
                return;
            }
        }
    }

    /// Asks for what is left of each limit and of the roomiest node. Tasks that start together may
    /// need to shrink further.
    pub(super) fn ask_less(&mut self) {
        let (cluster, demand) = (self.case.before, self.shape().demand.clone());
        let Some(mut less) =
            self.partitions.first().and_then(|&partition| self.affordable(partition))
        else {
            return;
        };
        for _ in 0..if self.wanted() > 1 { 3 } else { 1 } {
            let changed =
                demand.iter().filter(|&(id, needed)| less.get(id) < needed).map(|(id, _)| id);
            let changed: Vec<_> = changed.collect();
            // Work that asks for none of a resource is not the same work.
            if changed.is_empty() || changed.iter().any(|&id| less.get(id) == 0) {
                return;
            }
            let named = |amounts: &Vector| {
                let some: Resources = changed
                    .iter()
                    .map(|&id| (cluster.catalog.name(id).clone(), amounts.get(id)))
                    .collect();
                format::resources(&some)
            };
            let message =
                format!("Ask for {} a task, in place of {}", named(&less), named(&demand));
            let suggestion = Suggestion {
                resources: Some(cluster.catalog.sparse(&less)),
                ..Suggestion::new(SuggestionCode::AskLess, message)
            };
            if self.offer_shape(suggestion, |shape| shape.demand = less.clone()) {
                return;
            }
            changed.iter().for_each(|&id| {
                less.set(id, rounded(cluster.catalog.name(id).unit(), less.get(id) / 2))
            });
        }
    }

    fn affordable(&self, partition: PartitionId) -> Option<Vector> {
        let (case, mut less) = (self.case, self.shape().demand.clone());
        // What it starts itself is no obstacle to it.
        let has_started = case.after.apps.get(case.id)?.next_task != self.app.next_task;
        let cluster = if has_started { case.before } else { &case.after };
        let (mut whole, mut group) = (cluster.clone(), case.group);
        if !self.app.head.gang {
            let demand = self.shape().demand.times(self.wanted().into());
            group = whole.reshape(case.id, (group, false), 1, |shape| shape.demand = demand)?;
        }
        let app = whole.apps.get(case.id)?;
        for (breach, needed) in breaches(&whole, app, group, partition) {
            let resource = breach.blocked.resource()?;
            let (each, tasks) = (self.shape().demand.get(resource), Amount::from(self.wanted()));
            let others = needed.saturating_sub(each * tasks);
            let left = breach.limit.saturating_sub(breach.held).saturating_sub(others);
            less.set(resource, less.get(resource).min(left / tasks));
        }
        let nodes =
            self.funnel.after(StepKind::Tolerated) & cluster.nodes.by_partition.get(&partition)?;
        let (node, _) = roomiest(cluster, &nodes, &less)?;
        for (resource, needed) in self.shape().demand.iter() {
            let free = cluster.nodes.readings.free(node, resource).min(less.get(resource));
            less.set(
                resource,
                if free < needed {
                    rounded(cluster.catalog.name(resource).unit(), free)
                } else {
                    needed
                },
            );
        }
        Some(less)
    }

    pub(super) fn ask_fewer(&mut self) {
        let (cluster, group, mut search) = (&self.case.after, self.case.group, Search::default());
        let Some(app) = cluster.apps.get(self.case.id).filter(|_| self.wanted() > 1) else {
            return;
        };
        let unseated = if app.head.gang {
            let fill =
                &mut |draft: &mut _, call: &Call<'_>| call.fill(&mut search, draft, |_| true);
            most_seated(cluster, app, group, fill).map_or(0, |seated| app.pending - seated)
        } else {
            app.group(group).pending.into()
        };
        let waiting = self.wanted();
        let fewer =
            u64::from(waiting).checked_sub(unseated).filter(|&fewer| fewer > 0 && unseated > 0);
        if let Some(fewer) = fewer {
            let message = format!(
                "Ask for {}, in place of {}",
                count(fewer, "task"),
                integer(waiting.into())
            );
            let suggestion = Suggestion {
                count: Some(fewer as u32),
                ..Suggestion::new(SuggestionCode::AskFewer, message)
            };
            self.offer_shape(suggestion, |_| {});
        }
    }

    pub(super) fn use_partition(&mut self) {
        let (cluster, group) = (&self.case.after, self.app.group(self.case.group));
        let eligible = cluster.nodes.eligible(&group.shape.constraints);
        let has_room = |id: &PartitionId| {
            let nodes = cluster
                .nodes
                .by_partition
                .get(id)
                .map(|nodes| nodes & &eligible)
                .unwrap_or_default();
            nodes
                .iter()
                .any(|node| cluster.nodes.readings.has_room(NodeId(node), &group.shape.demand))
        };
        let others = cluster
            .open_partitions(self.app.head.queue)
            .filter(|id| !group.partitions.contains(id));
        for partition in others.filter(has_room).take(MOST_PARTITIONS) {
            let name = cluster.partitions.get(partition).name.clone();
            let suggestion = Suggestion {
                partition: Some(name.clone()),
                ..Suggestion::new(SuggestionCode::UsePartition, format!("Use partition {name}"))
            };
            if self.offer_shape(suggestion, |shape| shape.asked = vec![name]) {
                return;
            }
        }
    }

    /// Tolerates the taints of the least tainted node that has room.
    pub(super) fn tolerate(&mut self) {
        let (cluster, shape) = (&self.case.after, &self.app.group(self.case.group).shape);
        let funnel = &self.funnel;
        let tainted = funnel.after(StepKind::Ready) - funnel.after(StepKind::Tolerated);
        let roomy = cluster
            .nodes
            .each(&tainted)
            .filter(|&(id, _)| cluster.nodes.readings.has_room(id, &shape.demand));
        let taints = roomy.map(|(_, node)| {
            node.facts.taints.iter().filter(|taint| taint.repels(&shape.constraints.tolerations))
        });
        let Some(taints) = taints.min_by_key(|taints| taints.clone().count()) else { return };
        let added: Vec<_> = taints.map(Toleration::of).collect();
        if added.len() <= MOST_TAINTS {
            let tolerations: Vec<_> = added.iter().map(ToString::to_string).collect();
            let message = format!("Tolerate {}", listed(tolerations.iter(), "and"));
            let suggestion =
                Suggestion { tolerations, ..Suggestion::new(SuggestionCode::Tolerate, message) };
            self.offer_shape(suggestion, |shape| shape.constraints.tolerations.extend(added));
        }
    }
}

/// Down to an amount that people would type, unless that leaves nothing.
fn rounded(unit: Unit, amount: Amount) -> Amount {
    let steps: &[Amount] = match unit {
        Unit::Millicores => &[100],
        Unit::Bytes => &[1 << 28, 1 << 20],
        Unit::Count => &[],
    };
    steps.iter().find(|&&step| step <= amount).map_or(amount, |step| amount - amount % step)
}
