//! Host ports, pod affinity, anti-affinity and spread as reasons, with the tasks that are in the way.

use std::cmp::Reverse;

use allot_model::affinity::{InterTaskRules, Spread};
use allot_model::report::StepKind;

use super::{NodeShortage, matching};
use crate::explain::funnel::listed;
use crate::explain::holders;
use crate::explain::lasting::{self, LastingRule};
use crate::explain::summary::capitalized;
use crate::explain::verdict::Evaluation;
use crate::prelude::*;

/// The most tasks whose application is looked up for one sentence, and the most with the same rules.
const MAX_TASKS: usize = 200;
const MAX_NODES: usize = 25;
const MAX_HOLDERS: usize = 5;

/// An application whose tasks are in the way, with the rules of one of them.
struct Holder<'a> {
    app: &'a App,
    rules: &'a InterTaskRules,
    nodes: u64,
}

impl NodeShortage<'_> {
    /// The reason, if a rule is why the work can never start.
    pub(super) fn lasting_rule(&self, group: GroupId, evaluation: Evaluation) -> Option<Reason> {
        let (Verdict::Never, Some((_, BlockReason::Affinity { .. }))) =
            (evaluation.verdict, evaluation.cause)
        else {
            return None;
        };
        let capable = self.funnel.before(StepKind::Room);
        let LastingRule { rule, places } =
            lasting::rule(self.cluster, self.app, group, capable, true)?;
        if places == 0 {
            return self.rule_reason(rule, capable, &all_of(capable.len()), "");
        }
        let (own, noun) = (self.shape.affinity.as_deref()?, self.funnel.noun);
        let (subject, unit) = match rule {
            AffinityRule::AntiAffinity(index) => {
                let key = &own.anti_affinity.get(index as usize)?.domain;
                ("Its anti-affinity".into(), format!("value of {key}"))
            }
            _ => (format!("Its {}", AffinityRule::port_names(&own.ports)), "node".into()),
        };
        let waiting = count(self.app.group(group).pending.into(), &format!("waiting {noun}"));
        let places = integer(places.into());
        let message = format!(
            "{subject} allows one {noun} for each {unit}, and the matching nodes leave {places} for its {waiting}"
        );
        Some(Reason::new(rule.code(), message))
    }

    /// The reason, if the rules exclude every node that suits the task, with room or without.
    pub(super) fn rule_everywhere(&self) -> Option<Reason> {
        let (capable, exclusions) = (self.funnel.before(StepKind::Room), &self.funnel.exclusions);
        if !capable.is_subset(&exclusions.nodes()) {
            return None;
        }
        if let Some((rule, _)) = exclusions.0.iter().find(|(_, nodes)| capable.is_subset(nodes)) {
            return self.rule_reason(*rule, capable, &all_of(capable.len()), "");
        }
        let (own, noun) = (self.shape.affinity.as_deref()?, self.funnel.noun);
        let rule = exclusions.blame(capable)?;
        let earlier = exclusions.0.iter().take_while(|(other, _)| *other != rule);
        let earlier = earlier.filter(|(_, nodes)| !nodes.is_disjoint(capable));
        let left = earlier.clone().fold(capable.clone(), |left, (_, nodes)| left - nodes);
        let others = listed(earlier.map(|(other, _)| other.title(own, noun)), "and");
        let scope = format!("the {} left by {others}", matching(left.len()));
        self.rule_reason(rule, &left, &scope, "")
    }

    /// The reason, if a rule excludes the nodes that have room, and those that it allows have none.
    pub(super) fn rule_where_room_is(&self) -> Option<Reason> {
        let (with_room, exclusions) = (self.funnel.after(StepKind::Room), &self.funnel.exclusions);
        let rule = exclusions.blame(with_room)?;
        let (_, excluded) = exclusions.0.iter().find(|(other, _)| *other == rule)?;
        let (blocked, allowed) =
            (with_room & excluded, self.funnel.before(StepKind::Room) - exclusions.nodes());
        let scope = format!("the {} with room for it", matching(blocked.len()));
        let subject = match allowed.len() {
            1 => "; the one node that it may use".into(),
            many => format!("; the {} that it may use", count(many, "node")),
        };
        let is_full = allowed.is_disjoint(with_room);
        let room = if is_full { self.no_room(&allowed, &subject).message } else { String::new() };
        self.rule_reason(rule, &blocked, &scope, &room)
    }

    /// Why `rule` excludes `nodes`, which `scope` names. `ending` finishes the sentence.
    fn rule_reason(
        &self,
        rule: AffinityRule,
        nodes: &RoaringBitmap,
        scope: &str,
        ending: &str,
    ) -> Option<Reason> {
        let (own, noun) = (self.shape.affinity.as_deref()?, self.funnel.noun);
        let title = capitalized(&rule.title(own, noun));
        let mut holders = Vec::new();
        let message = match rule {
            AffinityRule::OnePerNode => return None,
            AffinityRule::Devices => format!("{title} are in use on {scope}"),
            AffinityRule::Ports => {
                holders = self.holders(rule, own, nodes);
                let held = || holders.iter().flat_map(|holder| &holder.rules.ports);
                let mut taken = own.ports.clone();
                if !holders.is_empty() {
                    taken.retain(|port| held().any(|held| held.clashes(port)));
                }
                let is = if taken.len() == 1 { "is" } else { "are" };
                let (ports, who) = (AffinityRule::port_names(&taken), self.who(&holders));
                format!("The {ports} {is} held by {who} on {scope}")
            }
            AffinityRule::AntiAffinity(index) => {
                let key = &own.anti_affinity.get(index as usize)?.domain;
                holders = self.holders(rule, own, &self.cluster.nodes.in_domains_of(key, nodes));
                let (who, place) = (self.who(&holders), self.domains(key, nodes));
                format!("{title} rules out {scope}: {who} already run {place}")
            }
            AffinityRule::ExistingAntiAffinity => {
                holders = self.holders(rule, own, self.cluster.nodes.all());
                let terms = holders.iter().flat_map(|holder| &holder.rules.anti_affinity);
                let term = terms.into_iter().find(|term| own.matches(&term.tasks)).map(|term| {
                    let tasks = AffinityRule::selection(term.tasks.requirements());
                    format!(", to {noun}s{tasks} by {},", term.domain)
                });
                let (who, term) = (self.who(&holders), term.unwrap_or_default());
                format!("The anti-affinity of {who}{term} rules out {scope}")
            }
            AffinityRule::Affinity => self.unmet_affinity(own, nodes, scope),
            AffinityRule::Spread(index) => {
                self.skew(own, own.spread.get(index as usize)?, &title, (nodes, scope))
            }
        };
        let holders = holders.iter().take(MAX_HOLDERS).map(|holder| holders::of_app(holder.app, 1));
        Some(Reason { holders: holders.collect(), ..Reason::new(rule.code(), message + ending) })
    }

    fn unmet_affinity(&self, own: &InterTaskRules, nodes: &RoaringBitmap, scope: &str) -> String {
        let (rule, noun) = (AffinityRule::Affinity, self.funnel.noun);
        let title = capitalized(&rule.title(own, noun));
        let keys = || own.affinity.iter().map(|term| &term.domain);
        if let Some(key) = keys().find(|key| self.values_of(key, nodes).is_none()) {
            return format!("{title} rules out {scope}: none has the label {key}");
        }
        let mut hosts = RoaringBitmap::new();
        self.cluster.affinity.tasks_under(rule, own).for_each(|(_, nodes)| hosts |= nodes);
        let Some(key) = keys().next().filter(|_| !hosts.is_empty()) else {
            let both = if own.affinity.len() > 1 { " that matches every term" } else { "" };
            return format!("{title} cannot be met: no such {noun}{both} runs");
        };
        let near = self.cluster.nodes.in_domains_of(key, &hosts);
        let place =
            self.values_of(key, &hosts).unwrap_or_else(|| "nodes without that label".into());
        let there = self.why_none_is_capable(&near);
        format!("{title} rules out {scope}: such {noun}s run only in {place}{there}")
    }

    fn skew(
        &self,
        own: &InterTaskRules,
        spread: &Spread,
        title: &str,
        (nodes, scope): (&RoaringBitmap, &str),
    ) -> String {
        let (cluster, key, noun) = (self.cluster, &spread.of.domain, self.funnel.noun);
        let counts =
            cluster.affinity.spread_counts(&cluster.nodes, (own, &self.shape.constraints), spread);
        let Some(counts) = counts.filter(|_| self.values_of(key, nodes).is_some()) else {
            return format!("{title} rules out {scope}: none has the label {key}");
        };
        if counts.by_node.is_some() {
            let asked = spread.min_domains;
            return format!(
                "{title} rules out {scope}: each {noun} counts only its own node, minDomains is {asked}, and such {noun}s run there already"
            );
        }
        let (mut emptiest, mut fuller) = (Vec::new(), Vec::new());
        let mut open = RoaringBitmap::new();
        for (value, members, tasks) in counts.each() {
            if !members.is_disjoint(nodes) {
                fuller.push(format!("{} has {}", excerpt(value), integer(tasks.into())));
            } else if tasks == counts.least {
                emptiest.push(excerpt(value));
                open |= members;
            }
        }
        let fuller = listed(fuller.iter(), "and");
        if counts.domains < spread.min_domains.into() {
            let (has, asked) = (count(counts.domains, "domain"), spread.min_domains);
            return format!(
                "{title} rules out {scope}: {fuller}, and with {has} where minDomains is {asked}, the emptiest counts as 0"
            );
        }
        let have = if emptiest.len() == 1 { "has" } else { "have" };
        let (emptiest, least) = (listed(emptiest.iter(), "and"), count(counts.least, noun));
        let there = self.why_none_is_capable(&open);
        format!("{title} rules out {scope}: {fuller}, while {emptiest} {have} {least}{there}")
    }

    /// `, and the 3 matching nodes there are tainted …`; empty if one of `nodes` suits the task.
    fn why_none_is_capable(&self, nodes: &RoaringBitmap) -> String {
        let is_unsuited = nodes.is_disjoint(self.funnel.before(StepKind::Room));
        let clause = is_unsuited.then(|| self.why_unsuited(nodes)).flatten();
        clause.map(|clause| format!(", and {clause}")).unwrap_or_default()
    }

    /// `in a, b and c`, or `there` if each node is a domain of its own.
    fn domains(&self, key: &LabelKey, nodes: &RoaringBitmap) -> String {
        let is_unique = self.cluster.nodes.labels.key(key).is_none_or(KeyIndex::is_unique);
        let values = self.values_of(key, nodes).filter(|_| !is_unique);
        values.map_or_else(|| "there".into(), |values| format!("in {values}"))
    }

    /// The applications whose tasks on `nodes` are what `rule` is about, the most widespread first.
    fn holders(
        &self,
        rule: AffinityRule,
        own: &InterTaskRules,
        nodes: &RoaringBitmap,
    ) -> Vec<Holder<'_>> {
        let mut found = Vec::<Holder<'_>>::new();
        let classes = self.cluster.affinity.tasks_under(rule, own);
        // Tasks of different applications may have the same rules, so each node is looked at.
        let tasks = classes.flat_map(|(rules, hosts)| {
            (hosts & nodes).into_iter().take(MAX_NODES).map(move |node| (rules, node))
        });
        for (rules, node) in tasks.take(MAX_TASKS) {
            let Some((app, _)) = self.cluster.task_with_rules(rules, NodeId(node)) else {
                continue;
            };
            match found.iter_mut().find(|holder| holder.app.meta.id == app.meta.id) {
                Some(holder) => holder.nodes += 1,
                None => found.push(Holder { app, rules, nodes: 1 }),
            }
        }
        found.sort_by_key(|holder| Reverse(holder.nodes));
        found
    }

    /// `its own pods`, or `the pods of monitoring/node-exporter`.
    fn who(&self, holders: &[Holder<'_>]) -> String {
        let noun = self.funnel.noun;
        let others = holders.iter().filter(|holder| holder.app.meta.id != self.app.meta.id);
        let names = listed(others.clone().map(|holder| excerpt(&holder.app.meta.id)), "and");
        match (others.count(), holders.len()) {
            (_, 0) => format!("other {noun}s"),
            (0, _) => format!("its own {noun}s"),
            (others, all) if others == all => format!("{noun}s of {names}"),
            _ => format!("its own {noun}s and those of {names}"),
        }
    }
}

fn all_of(nodes: u64) -> String {
    match nodes {
        1 => "the one matching node".into(),
        2 => "both matching nodes".into(),
        _ => format!("all {}", matching(nodes)),
    }
}
