//! Changes to what the work asks for.

use allot_model::Unit;
use allot_model::disruption::OnDrain;
use allot_model::report::{StepKind, Suggestion, SuggestionCode};
use allot_model::selector::Requirement;
use allot_model::spec::NodeTerm;

use super::{Suggester, manifest};
use crate::explain::limits::violations;
use crate::explain::nodes::{closest_fit, max_placed};
use crate::explain::selector_hints::corrected_term;
use crate::prelude::*;
use crate::scheduler::{NodeSearch, TierRequest};

const MAX_PARTITIONS: usize = 3;
const MAX_TERMS: usize = 4;
/// An image that is built for one value of these does not run on another.
const PLATFORM_LABELS: [&str; 2] = ["kubernetes.io/arch", "kubernetes.io/os"];

impl Suggester<'_> {
    pub(super) fn shape(&self) -> &TaskShape {
        &self.app.group(self.diagnosis.group).shape
    }

    /// Makes `change` to the blocked group and its siblings on `copy`.
    pub(super) fn reshaper<F: Fn(&mut TaskShape)>(
        &self,
        count: Option<u32>,
        change: F,
    ) -> impl FnOnce(&mut Cluster) -> Option<()> + use<F> {
        let (id, is_new) = (self.diagnosis.id, self.diagnosis.is_new || self.diagnosis.is_refused);
        let groups =
            self.siblings().map(|(group, waiting)| (group, count.unwrap_or(waiting.pending)));
        let groups: Vec<_> = groups.collect();
        move |copy| {
            for (group, count) in groups {
                copy.reshape(id, (group, is_new), count, &change)?;
            }
            // Admission could refuse a gang even though it would start on borrowed room.
            copy.current_refusal(id).is_none().then_some(())
        }
    }

    /// Offers `suggestion` if `change` starts the work. For a pod it gets the manifest's `fragment`.
    pub(super) fn offer_shape(
        &mut self,
        suggestion: Suggestion,
        fragment: String,
        change: impl Fn(&mut TaskShape),
    ) -> bool {
        let change = self.reshaper(suggestion.count, change);
        self.offer(Suggestion { manifest: self.is_pod.then_some(fragment), ..suggestion }, change)
    }

    fn offer_selector(&mut self, message: String, selector: Selector) -> bool {
        let fragment = manifest::node_selector(&self.shape().constraints.selector, &selector);
        let suggestion = Suggestion {
            selector: Some(selector.clone()),
            ..Suggestion::new(SuggestionCode::ChangeSelector, message)
        };
        self.offer_shape(suggestion, fragment, |shape| {
            shape.constraints.selector = selector.clone()
        })
    }

    fn corrected(&self, selector: &Selector) -> Selector {
        let cluster = self.diagnosis.before;
        let correct = |term: &Requirement| match cluster.nodes_matching(term).is_empty() {
            true => corrected_term(cluster, term).unwrap_or_else(|| term.clone()),
            false => term.clone(),
        };
        selector.requirements().iter().map(correct).collect()
    }

    pub(super) fn correct_selector(&mut self) {
        let given = &self.shape().constraints.selector;
        let selector = self.corrected(given);
        if selector != *given {
            self.offer_selector(format!("Correct the selector to {selector}"), selector);
        }
    }

    /// Only a manifest can state a node affinity, so only a pod's is corrected.
    pub(super) fn correct_node_affinity(&mut self) {
        let given = &self.shape().constraints.any_of;
        if !self.is_pod || given.len() > MAX_TERMS {
            return;
        }
        let correct =
            |term: &NodeTerm| NodeTerm { selector: self.corrected(&term.selector), ..term.clone() };
        let terms: Vec<_> = given.iter().map(correct).collect();
        let Some((term, _)) = terms.iter().zip(given).find(|(new, old)| new != old) else { return };
        let message = format!("Correct the node affinity to {}", term.selector);
        let suggestion = Suggestion::new(SuggestionCode::ChangeSelector, message);
        let fragment = manifest::node_affinity(&terms);
        self.offer_shape(suggestion, fragment, |shape| shape.constraints.any_of.clone_from(&terms));
    }

    /// Tries dropping each term of the selector, the last first.
    pub(super) fn loosen_selector(&mut self) {
        let terms = self.shape().constraints.selector.requirements().to_vec();
        let is_corrected =
            self.found.iter().any(|found| found.code == SuggestionCode::ChangeSelector);
        // A DaemonSet's selector decides how many pods there are, not where one of them goes.
        if is_corrected || self.funnel.dead_end().is_none() || self.belongs_to_node() {
            return;
        }
        for term in terms
            .iter()
            .rev()
            .filter(|term| !PLATFORM_LABELS.contains(&term.key.as_str()))
            .take(MAX_TERMS)
        {
            let selector: Selector = terms.iter().filter(|&other| other != term).cloned().collect();
            let platform = self.implied_platform(&selector);
            let kept = if platform.is_empty() {
                String::new()
            } else {
                format!(", but keep to {platform}")
            };
            let selector = selector.and(platform.requirements().iter().cloned());
            if self.offer_selector(format!("Drop {term} from the selector{kept}"), selector) {
                return;
            }
        }
    }

    /// The platform of all the nodes that the work selects now, as far as `looser` would leave it.
    fn implied_platform(&self, looser: &Selector) -> Selector {
        let (nodes, constraints) = (&self.diagnosis.before.nodes, &self.shape().constraints);
        let own = nodes.selected(constraints);
        let wider =
            nodes.eligible(&Constraints { selector: looser.clone(), ..constraints.clone() });
        let implied = PLATFORM_LABELS.into_iter().filter_map(|key| {
            let key: LabelKey = key.parse().ok()?;
            let only =
                nodes.labels.key(&key)?.occurrences(&own).find(|value| value.count == own.len())?;
            (!wider.is_subset(only.nodes)).then(|| Requirement::exactly(key, Some(only.value)))
        });
        implied.collect()
    }

    pub(super) fn belongs_to_node(&self) -> bool {
        self.shape().on_drain == OnDrain::Stays
    }

    /// Tries a smaller request: what the limits and the emptiest node have left. If several tasks
    /// must start, it also tries a half and a quarter of that.
    pub(super) fn ask_less(&mut self) {
        let (cluster, demand) = (self.diagnosis.before, self.shape().demand.clone());
        let capable = self.funnel.before(StepKind::Room);
        let with_nodes =
            self.partitions.iter().find(|&&id| self.is_pod && cluster.has_any_in(id, capable));
        let Some(&partition) = with_nodes.or(self.partitions.first()) else { return };
        let Some(mut less) = self.affordable(partition) else { return };
        for _ in 0..if self.wanted() > 1 { 3 } else { 1 } {
            let changed =
                demand.iter().filter(|&(id, needed)| less.get(id) < needed).map(|(id, _)| id);
            let changed: Vec<_> = changed.collect();
            // Work that asks for none of a resource is not the same work.
            if changed.is_empty() || changed.iter().any(|&id| less.get(id) == 0) {
                return;
            }
            let named = |amounts: &Amounts| -> Resources {
                changed
                    .iter()
                    .map(|&id| (cluster.catalog.name(id).clone(), amounts.get(id)))
                    .collect()
            };
            let (new, old) = (named(&less), named(&demand));
            if self.is_pod && !manifest::can_request(&new) {
                return;
            }
            let [asked, was] = [&new, &old].map(format::resources);
            let message = format!("Ask for {asked} a {}, in place of {was}", self.funnel.noun);
            let suggestion = Suggestion {
                resources: Some(cluster.catalog.sparse(&less)),
                ..Suggestion::new(SuggestionCode::AskLess, message)
            };
            if self.offer_shape(suggestion, manifest::requests(&new), |shape| {
                shape.demand = less.clone()
            }) {
                return;
            }
            changed.iter().for_each(|&id| {
                let half = rounded(cluster.catalog.name(id).unit(), less.get(id) / 2);
                less.set(id, cluster.rounded_down(id, half))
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
        let mut nodes =
            cluster.nodes.eligible(&self.shape().constraints) - self.funnel.exclusions.nodes();
        cluster.nodes.by_partition.narrow(&mut nodes, &partition);
        let mut chosen = vec![closest_fit(cluster, &nodes, &less)?.0];
        if self.belongs_to_node() {
            // Each of the pods has a node of its own, and must fit the fullest.
            let each =
                self.siblings().map(|(_, group)| cluster.nodes.eligible(&group.shape.constraints));
            chosen = each.flatten().map(NodeId).collect();
        }
        for (resource, needed) in self.shape().demand.iter() {
            let free = chosen.iter().map(|&node| cluster.nodes.utilization.free(node, resource));
            let free = free.fold(less.get(resource), Amount::min);
            let unit = cluster.catalog.name(resource).unit();
            let part = cluster.rounded_down(resource, rounded(unit, free));
            less.set(resource, if free < needed { part } else { needed });
        }
        Some(less)
    }

    /// Offers as many replicas as run or can start, if the workload has a field that says how many.
    fn scale_down(&mut self, kind: &str) {
        let (id, shape) = (self.diagnosis.id, self.shape());
        let Some((field, after)) =
            manifest::count_field(kind).zip(self.diagnosis.after.apps.get(id))
        else {
            return;
        };
        let running =
            || after.groups.iter().filter(|group| group.running > 0 && !group.shape.is_leaving());
        // During a rollout the waiting pod is a surplus one. Numbered pods go from the last down.
        let last_running = after.groups.iter().rposition(|group| group.running > 0);
        let first_waiting = after.waiting().next().map(|(group, _)| group.index());
        let is_uniform = running().all(|group| group.shape.affinity == shape.affinity);
        if !(is_uniform || (kind == "StatefulSet" && last_running <= first_waiting)) {
            return;
        }
        let fewer = running().fold(0, |sum, group| group.running.saturating_add(sum));
        let surplus: Vec<_> =
            after.waiting().map(|(group, waiting)| (group, waiting.pending)).collect();
        let all = integer((u64::from(fewer) + after.pending).into());
        let suggestion = Suggestion {
            count: self.diagnosis.is_new.then_some(fewer),
            manifest: Some(manifest::count(field, fewer)),
            ..Suggestion::new(
                SuggestionCode::AskFewer,
                format!("Run {}, in place of {all}", count(fewer.into(), "pod")),
            )
        };
        if fewer > 0 {
            self.offer(suggestion, |copy| {
                surplus
                    .into_iter()
                    .for_each(|(group, tasks)| drop(copy.take_pending(id, group, tasks)));
                Some(())
            });
        }
    }

    pub(super) fn ask_fewer(&mut self) {
        if let Some(workload) = self.app.meta.workload.as_ref().filter(|_| !self.app.meta.gang) {
            return self.scale_down(&workload.kind);
        }
        if self.wanted() <= 1 || self.siblings().count() > 1 {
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
            let (tasks, wanted) = (count(fewer, self.funnel.noun), integer(wanted.into()));
            let message = format!("Ask for {tasks}, in place of {wanted}");
            let suggestion = Suggestion {
                count: Some(fewer as u32),
                ..Suggestion::new(SuggestionCode::AskFewer, message)
            };
            self.offer_shape(suggestion, manifest::count("replicas", fewer as u32), |_| {});
        }
    }

    pub(super) fn use_partition(&mut self) {
        // Another scheduler's pod cannot name a partition: its selector decides.
        if self.is_pod && !self.diagnosis.before.enforced_rules().is_native {
            return;
        }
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
            let fragment = manifest::partition(&name);
            if self.offer_shape(suggestion, fragment, |shape| shape.asked = vec![name.clone()]) {
                return;
            }
        }
    }
}

/// Rounds down to an amount that people would type, but never to 0.
fn rounded(unit: Unit, amount: Amount) -> Amount {
    let steps: &[Amount] = match unit {
        Unit::Millicores => &[100],
        Unit::Bytes if amount >= 16 << 30 => &[1 << 30],
        Unit::Bytes => &[1 << 28, 1 << 20],
        Unit::Count => &[],
    };
    steps.iter().find(|&&step| step <= amount).map_or(amount, |step| amount - amount % step)
}
