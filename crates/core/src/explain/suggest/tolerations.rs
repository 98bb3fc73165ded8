//! Suggests tolerating taints, but never one that marks a fault or the control plane.

use allot_model::report::{StepKind, Suggestion, SuggestionCode};
use allot_model::semantics::Semantics;
use allot_model::{Taint, Toleration};

use super::{Suggester, manifest};
use crate::explain::funnel::listed;
use crate::prelude::*;

const MAX_TAINTS: usize = 4;
/// How many sets of taints are tried, since the first may be on too few nodes for the whole work.
const MAX_SETS: usize = 3;

/// Health checkers and operators name their taints freely, so a key or a value with one of these in
/// it is taken to mark a fault, or a node that is not in service.
const FAULT_FRAGMENTS: &str = "health error fail broken degrad problem maint drain cordon evict \
    quarantin repair reboot notready unready unreachable unavailable unschedulable pressure \
    outofservice shutdown terminat interrupt delet disrupt decommission retir uninitializ \
    unregister deadlock readonly remediat upgrad startup donotschedule donotuse";
/// The same, for those that count only as whole words.
const FAULT_WORDS: &str = "bad dead down ecc fault faulty offline sick xid";

fn must_keep_off(taint: &Taint, semantics: &Semantics) -> bool {
    let mut listed = semantics.fault_taints.iter().chain(semantics.reserved_node_taints);
    let text = format!("{} {}", taint.key, taint.value).to_lowercase();
    let mut words = text.split(|letter: char| !letter.is_ascii_alphabetic());
    // A company's domain says nothing of the node, and may well have `health` in it.
    let name = taint.key.rsplit('/').next().unwrap_or_default();
    let joined = format!("{name} {}", taint.value).to_lowercase().replace(['-', '_', '.'], "");
    listed.any(|key| *key == taint.key)
        || words.any(|word| FAULT_WORDS.split(' ').any(|fault| fault == word))
        || FAULT_FRAGMENTS.split_whitespace().any(|fragment| joined.contains(fragment))
}

impl Suggester<'_> {
    /// Tolerates the taints of the least tainted nodes that have room.
    pub(super) fn tolerate(&mut self) {
        let (cluster, shape) = (&self.diagnosis.after, &self.app.group(self.diagnosis.group).shape);
        let (funnel, tolerations) = (&self.funnel, &shape.constraints.tolerations);
        let mut nodes = funnel.after(StepKind::Ready) - funnel.after(StepKind::Tolerated);
        for (taint, tainted) in cluster.nodes.by_taint.iter() {
            if taint.repels(tolerations) && must_keep_off(taint, &cluster.tree.owner.semantics) {
                nodes -= tainted;
            }
        }
        nodes -= funnel.exclusions.nodes();
        for requirement in &shape.constraints.required {
            nodes &= cluster.nodes.matching_any(&requirement.any_of);
        }
        let with_room = cluster.nodes_with_room(&nodes, &shape.demand).collect();
        let mut sets = Vec::<Vec<_>>::new();
        for (_, node) in cluster.nodes.each(&with_room) {
            let taints = node.info.taints.iter().filter(|taint| taint.repels(tolerations));
            if !sets.iter().any(|known| known.iter().copied().eq(taints.clone())) {
                sets.push(taints.collect());
                sets.sort_by_key(Vec::len);
                sets.truncate(MAX_SETS);
            }
        }
        for taints in sets.into_iter().filter(|taints| taints.len() <= MAX_TAINTS) {
            let added: Vec<_> = taints.into_iter().map(Toleration::of).collect();
            let tolerations: Vec<_> = added.iter().map(ToString::to_string).collect();
            let message = format!("Tolerate {}", listed(tolerations.iter(), "and"));
            let suggestion =
                Suggestion { tolerations, ..Suggestion::new(SuggestionCode::Tolerate, message) };
            let tolerate =
                |shape: &mut TaskShape| shape.constraints.tolerations.extend_from_slice(&added);
            if self.offer_shape(suggestion, manifest::tolerations(&added), tolerate) {
                return;
            }
        }
    }
}
