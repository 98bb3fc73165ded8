//! Changes to what the work asks for.

use allot_model::report::{StepKind, Suggestion, SuggestionCode};
use allot_model::selector::Requirement;
use allot_model::{Toleration, Unit};

use super::Suggester;
use crate::explain::funnel::{corrected_term, listed};
use crate::explain::limits::violations;
use crate::explain::nodes::{closest_fit, max_placed};
use crate::explain::trial::StartGoal;
use crate::prelude::*;
use crate::scheduler::{NodeSearch, TierRequest};

const MAX_PARTITIONS: usize = 3;
const MAX_TAINTS: usize = 4;
const MAX_TERMS: usize = 4;

impl Suggester<'_> {
    fn shape(&self) -> &TaskShape {
        &self.app.group(self.diagnosis.group).shape
    }

    fn offer_shape(&mut self, suggestion: Suggestion, change: impl FnOnce(&mut TaskShape)) -> bool {
        let (id, group) = (self.diagnosis.id, self.diagnosis.group);
        let is_new = self.diagnosis.goal == StartGoal::All || self.diagnosis.is_refused;
        let count = suggestion.count.unwrap_or(self.app.group(group).pending);
        self.offer(suggestion, |copy| {
            copy.reshape(id, (group, is_new), count, change)?;
            // Admission could refuse a gang even though it would start on borrowed room.
            copy.current_refusal(id).is_none().then_some(())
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
        let (cluster, given) = (self.diagnosis.before, &self.shape().constraints.selector);
        let correct = |term: &Requirement| match cluster.nodes_matching(term).is_empty() {
            true => corrected_term(cluster, term).unwrap_or_else(|| term.clone()),
            false => term.clone(),
        };
        let selector: Selector = given.requirements().iter().map(correct).collect();
        if selector != *given {
            self.offer_selector(format!("Correct the selector to {selector}"), selector);
        }
    }

    /// Tries dropping each term of the selector, the last first.
    pub(super) fn loosen_selector(&mut self) {
        let terms = self.shape().constraints.selector.requirements().to_vec();
        let is_corrected =
            self.found.iter().any(|found| found.code == SuggestionCode::ChangeSelector);
        if is_corrected || self.funnel.dead_end().is_none() {
            return;
        }
        for term in terms.iter().rev().take(MAX_TERMS) {
            let selector = terms.iter().filter(|&other| other != term).cloned().collect();
            if self.offer_selector(format!("Drop {term} from the selector"), selector) {
                return;
            }
        }
    }

    /// Tries a smaller request: what the limits and the emptiest node have left. If several tasks
    /// must start, it also tries a half and a quarter of that.
    pub(super) fn ask_less(&mut self) {
        let (cluster, demand) = (self.diagnosis.before, self.shape().demand.clone());
        let Some(&partition) = self.partitions.first() else { return };
        let Some(mut less) = self.affordable(partition) else { return };
        for _ in 0..if self.wanted() > 1 { 3 } else { 1 } {
            let changed =
                demand.iter().filter(|&(id, needed)| less.get(id) < needed).map(|(id, _)| id);
            let changed: Vec<_> = changed.collect();
            // Work that asks for none of a resource is not the same work.
            if changed.is_empty() || changed.iter().any(|&id| less.get(id) == 0) {
                return;
            }
            let named = |amounts: &Amounts| {
                let entry = |&id| (cluster.catalog.name(id).clone(), amounts.get(id));
                format::resources(&changed.iter().map(entry).collect::<Resources>())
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

    fn affordable(&self, partition: PartitionId) -> Option<Amounts> {
        let (diagnosis, mut less) = (self.diagnosis, self.shape().demand.clone());
        // The application's own new tasks must not count as an obstacle.
        let has_started = diagnosis.after.apps.get(diagnosis.id)?.next_task != self.app.next_task;
        let cluster = if has_started { diagnosis.before } else { &diagnosis.after };
        let (mut whole, mut group) = (cluster.clone(), diagnosis.group);
        if !self.app.meta.gang {
            let demand = self.shape().demand.times(self.wanted().into());
            group =
                whole.reshape(diagnosis.id, (group, false), 1, |shape| shape.demand = demand)?;
        }
        let app = whole.apps.get(diagnosis.id)?;
        for (violation, needed) in violations(&whole, app, group, partition) {
            let resource = violation.cause.resource()?;
            let (each, tasks) = (self.shape().demand.get(resource), Amount::from(self.wanted()));
            let others = needed.saturating_sub(each * tasks);
            let left = violation.limit.saturating_sub(violation.held).saturating_sub(others);
            less.set(resource, less.get(resource).min(left / tasks));
        }
        let nodes =
            self.funnel.after(StepKind::Tolerated) & cluster.nodes.by_partition.get(&partition)?;
        let (node, _) = closest_fit(cluster, &nodes, &less)?;
        for (resource, needed) in self.shape().demand.iter() {
            let free = cluster.nodes.utilization.free(node, resource).min(less.get(resource));
            let unit = cluster.catalog.name(resource).unit();
            less.set(resource, if free < needed { rounded(unit, free) } else { needed });
        }
        Some(less)
    }

    pub(super) fn ask_fewer(&mut self) {
        if self.wanted() <= 1 {
            return;
        }
        let (cluster, group) = (&self.diagnosis.after, self.diagnosis.group);
        let Some(app) = cluster.apps.get(self.diagnosis.id) else { return };
        let unplaced = if app.meta.gang {
            let mut search = NodeSearch::default();
            let fill = &mut |plan: &mut _, request: &TierRequest<'_>| {
                request.fill(&mut search, plan, |_| true)
            };
            max_placed(cluster, app, group, fill).map_or(0, |placed| app.pending - placed)
        } else {
            app.group(group).pending.into()
        };
        let wanted = u64::from(self.wanted());
        if (1..wanted).contains(&unplaced) {
            let fewer = wanted - unplaced;
            let (tasks, wanted) = (count(fewer, "task"), integer(wanted.into()));
            let message = format!("Ask for {tasks}, in place of {wanted}");
            let suggestion = Suggestion {
                count: Some(fewer as u32),
                ..Suggestion::new(SuggestionCode::AskFewer, message)
            };
            self.offer_shape(suggestion, |_| {});
        }
    }

    pub(super) fn use_partition(&mut self) {
        let (cluster, group) = (&self.diagnosis.after, self.app.group(self.diagnosis.group));
        let eligible = cluster.nodes.eligible(&group.shape.constraints);
        let has_room = |id: &PartitionId| {
            let Some(members) = cluster.nodes.by_partition.get(id) else { return false };
            cluster.nodes_with_room(&(members & &eligible), &group.shape.demand).next().is_some()
        };
        let open = cluster.open_partitions(self.app.meta.queue);
        let others = open.filter(|id| !group.partitions.contains(id));
        for partition in others.filter(has_room).take(MAX_PARTITIONS) {
            let name = cluster.partition_name(partition);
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
        let (cluster, shape) = (&self.diagnosis.after, &self.app.group(self.diagnosis.group).shape);
        let funnel = &self.funnel;
        let tainted = funnel.after(StepKind::Ready) - funnel.after(StepKind::Tolerated);
        let tainted = cluster.nodes.each(&tainted);
        let with_room =
            tainted.filter(|&(id, _)| cluster.nodes.utilization.has_room(id, &shape.demand));
        let taints = with_room.map(|(_, node)| {
            node.info.taints.iter().filter(|taint| taint.repels(&shape.constraints.tolerations))
        });
        let Some(taints) = taints.min_by_key(|taints| taints.clone().count()) else { return };
        let added: Vec<_> = taints.map(Toleration::of).collect();
        if added.len() <= MAX_TAINTS {
            let tolerations: Vec<_> = added.iter().map(ToString::to_string).collect();
            let message = format!("Tolerate {}", listed(tolerations.iter(), "and"));
            let suggestion =
                Suggestion { tolerations, ..Suggestion::new(SuggestionCode::Tolerate, message) };
            self.offer_shape(suggestion, |shape| shape.constraints.tolerations.extend(added));
        }
    }
}

/// Rounds down to an amount that people would type, but never to 0.
fn rounded(unit: Unit, amount: Amount) -> Amount {
    let steps: &[Amount] = match unit {
        Unit::Millicores => &[100],
        Unit::Bytes => &[1 << 28, 1 << 20],
        Unit::Count => &[],
    };
    steps.iter().find(|&&step| step <= amount).map_or(amount, |step| amount - amount % step)
}
