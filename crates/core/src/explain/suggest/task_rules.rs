//! Suggests relaxing the pod's own rule that keeps it off the nodes.

use allot_model::affinity::{AffinityTerm, HostPort, InterTaskRules, Spread};
use allot_model::report::{StepKind, Suggestion, SuggestionCode};

use super::{Suggester, manifest};
use crate::prelude::*;

/// The label by which Kubernetes' rules mean "each node on its own".
const HOST_LABEL: &str = "kubernetes.io/hostname";
/// How many skews above a spread's own are tried.
const MAX_SKEWS: u32 = 2;
/// How far above a taken host port a free one is looked for.
const MAX_PORT_DISTANCE: u16 = 100;

impl Suggester<'_> {
    /// Only a manifest can state these rules, so only pods get these suggestions.
    pub(super) fn relax_rule(&mut self) {
        let Some(own) = self.shape().affinity.clone().filter(|_| self.is_pod) else { return };
        let rule = match self.diagnosis.evaluation.cause {
            Some((_, BlockReason::Affinity { rule, .. })) => Some(rule),
            _ => self.funnel.exclusions.blame(self.funnel.after(StepKind::Room)),
        };
        // Replicas that keep apart are kept away by each other's terms too.
        let shared = own.anti_affinity.iter().position(|term| own.matches(&term.tasks));
        match rule {
            Some(AffinityRule::Ports) => self.change_ports(&own),
            Some(AffinityRule::Affinity) => self.prefer_affinity(&own),
            Some(AffinityRule::AntiAffinity(index)) => {
                self.relax_anti_affinity(&own, index as usize)
            }
            Some(AffinityRule::ExistingAntiAffinity) => {
                shared.into_iter().for_each(|index| self.relax_anti_affinity(&own, index));
            }
            Some(AffinityRule::Spread(index)) => self.relax_spread(&own, index as usize),
            Some(AffinityRule::OnePerNode | AffinityRule::Devices) | None => {}
        }
    }

    fn offer_rules(
        &mut self,
        (code, message): (SuggestionCode, String),
        fragment: String,
        change: impl Fn(&mut InterTaskRules),
    ) -> bool {
        self.offer_shape(Suggestion::new(code, message), fragment, |shape| {
            shape.affinity.iter_mut().for_each(|rules| change(Arc::make_mut(rules)));
        })
    }

    fn change_ports(&mut self, own: &InterTaskRules) {
        let index = &self.diagnosis.before.affinity;
        let is_free = |port: &HostPort| {
            let alone = InterTaskRules { ports: vec![port.clone()], ..InterTaskRules::default() };
            index.tasks_under(AffinityRule::Ports, &alone).next().is_none()
        };
        let (mut ports, mut changes) = (own.ports.clone(), Vec::new());
        for (place, port) in own.ports.iter().enumerate().filter(|(_, port)| !is_free(port)) {
            let numbers = (1..=MAX_PORT_DISTANCE).filter_map(|more| port.number.checked_add(more));
            let mut others = numbers.map(|number| HostPort { number, ..port.clone() });
            let is_unused = |other: &HostPort| !ports.iter().any(|own| own.clashes(other));
            let Some(other) = others.find(|other| is_free(other) && is_unused(other)) else {
                return;
            };
            changes.push((port, other.clone()));
            ports[place] = other;
        }
        if changes.is_empty() {
            return;
        }
        let new = AffinityRule::port_names(changes.iter().map(|(_, new)| new));
        let old: Vec<_> = changes.iter().map(|(old, _)| old.number.to_string()).collect();
        let message = format!("Use {new}, in place of {}", old.join(", "));
        self.offer_rules(
            (SuggestionCode::ChangePort, message),
            manifest::host_ports(&changes),
            |rules| rules.ports.clone_from(&ports),
        );
    }

    fn prefer_affinity(&mut self, own: &InterTaskRules) {
        let message = "Make its pod affinity a preference".into();
        let fragment = manifest::preferred_terms("podAffinity", &own.affinity, own);
        self.offer_rules((SuggestionCode::RelaxAffinity, message), fragment, |rules| {
            rules.affinity.clear()
        });
    }

    fn relax_anti_affinity(&mut self, own: &InterTaskRules, index: usize) {
        let Some(term) = own.anti_affinity.get(index) else { return };
        let labels = &self.diagnosis.before.nodes.labels;
        let host =
            HOST_LABEL.parse().ok().filter(|key| *key != term.domain && labels.key(key).is_some());
        if let Some(domain) = host {
            let narrower = AffinityTerm { domain, ..term.clone() };
            let message = format!("Keep its pods apart by node, and not by {}", term.domain);
            let fragment = manifest::required_anti_affinity(&narrower, own);
            if self.offer_anti_affinity((message, fragment), term, Some(&narrower)) {
                return;
            }
        }
        let message = format!("Make its anti-affinity by {} a preference", term.domain);
        let fragment =
            manifest::preferred_terms("podAntiAffinity", std::slice::from_ref(term), own);
        self.offer_anti_affinity((message, fragment), term, None);
    }

    /// Tries `new` in place of `old`. The running pods' copy of `old` would still keep new pods away,
    /// so the trial replaces those pods too.
    fn offer_anti_affinity(
        &mut self,
        (mut message, fragment): (String, String),
        old: &AffinityTerm,
        new: Option<&AffinityTerm>,
    ) -> bool {
        let change = |shape: &mut TaskShape| {
            for rules in shape.affinity.iter_mut().map(Arc::make_mut) {
                rules.anti_affinity.retain(|term| term != old);
                rules.anti_affinity.extend(new.cloned());
            }
        };
        let (id, app) = (self.diagnosis.id, self.app);
        let is_outdated = |group: GroupId| {
            let rules = app.group(group).shape.affinity.as_ref();
            rules
                .is_some_and(|rules| rules.anti_affinity.contains(old) && rules.matches(&old.tasks))
        };
        let outdated: Vec<_> =
            app.tasks.iter().filter(|(_, task)| is_outdated(task.group)).collect();
        if !outdated.is_empty() {
            message += ", and replace its running pods, whose old rule would keep new ones away";
        }
        let mut counts = BTreeMap::<_, u32>::new();
        outdated.iter().for_each(|(_, task)| *counts.entry(task.group).or_default() += 1);
        let reshape = self.reshaper(None, change);
        let suggestion = Suggestion::new(SuggestionCode::RelaxAffinity, message);
        self.offer(Suggestion { manifest: Some(fragment), ..suggestion }, |copy| {
            reshape(copy)?;
            for (number, _) in outdated {
                copy.stop_task(TaskId { app: id, number }, StopOutcome::Evicted);
            }
            counts.into_iter().try_for_each(|(group, count)| {
                copy.reshape(id, (group, false), count, change).map(drop)
            })
        })
    }

    fn relax_spread(&mut self, own: &InterTaskRules, index: usize) {
        let Some(spread) = own.spread.get(index) else { return };
        let key = &spread.of.domain;
        let cluster = &self.diagnosis.after;
        let counts = cluster.affinity.spread_counts(
            &cluster.nodes,
            (own, &self.shape().constraints),
            spread,
        );
        let mut tolerated = cluster.nodes.all().clone();
        cluster.nodes.keep_tolerated(&mut tolerated, &self.shape().constraints.tolerations);
        let counts_tainted = counts
            .is_some_and(|counts| counts.each().any(|(_, nodes, _)| nodes.is_disjoint(&tolerated)));
        let mut tries = Vec::new();
        if counts_tainted && !spread.honours_taints {
            let message =
                format!("Spread over {key} only among the nodes whose taints it tolerates");
            tries.push((message, Spread { honours_taints: true, ..spread.clone() }));
        }
        for max_skew in (1..=MAX_SKEWS).filter_map(|more| spread.max_skew.checked_add(more)) {
            let message = format!("Allow a skew of {max_skew} over {key}");
            tries.push((message, Spread { max_skew, ..spread.clone() }));
        }
        for (message, new) in tries {
            let change = |rules: &mut InterTaskRules| {
                rules
                    .spread
                    .iter_mut()
                    .filter(|old| *old == spread)
                    .for_each(|old| *old = new.clone());
            };
            if self.offer_rules(
                (SuggestionCode::RelaxSpread, message),
                manifest::spread(&new, true),
                change,
            ) {
                return;
            }
        }
        let message = format!("Make its spread over {key} a preference");
        self.offer_rules(
            (SuggestionCode::RelaxSpread, message),
            manifest::spread(spread, false),
            |rules| rules.spread.retain(|old| old != spread),
        );
    }
}
