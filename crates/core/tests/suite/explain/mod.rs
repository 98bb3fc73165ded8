//! Why work waits, whether it would fit, and what a change would do.

mod bottlenecks;
mod drain;
mod existing_work;
mod fit;
mod limits;
mod nodes;
mod order;
mod pod_rules;
mod priority;
mod rejections;
mod suggestions;
mod what_if;

use allot_core::{Cluster, explain, query};
use allot_model::change::WhatIfInput;
use allot_model::query::{NodeFilter, NodeOrder, Paging};
use allot_model::report::{Explanation, Reason, ReasonCode, Suggestion, Verdict};
use allot_model::spec::{GroupSpec, NodeSpec};
use allot_model::{Params, Taint, TaintEffect, format};

use crate::builders::*;

#[track_caller]
fn why(cluster: &Cluster, id: &str) -> Explanation {
    let answer = explain::why(cluster, id).unwrap();
    assert_funnel(cluster, &answer);
    answer
}

#[track_caller]
fn fit(cluster: &Cluster, work: App) -> Explanation {
    let answer = explain::fit(cluster, work.0).unwrap();
    assert_funnel(cluster, &answer);
    answer
}

/// The counts add up, and each step's link lists as many nodes as it says.
#[track_caller]
pub fn assert_funnel(cluster: &Cluster, answer: &Explanation) {
    let mut before = answer.funnel.first().map_or(0, |step| step.left);
    for step in &answer.funnel {
        let filter = NodeFilter::from_params(&Params::parse(&step.nodes)).unwrap();
        let listed = query::nodes(cluster, &filter, &NodeOrder::default(), Paging::first(0));
        assert_eq!(listed.unwrap().total, step.left, "{step:?}");
        assert_eq!(step.removed + step.left, before, "{step:?}");
        before = step.left;
    }
}

/// Asserts an answer's verdict, the code of its binding reason, and its sentence.
#[track_caller]
fn says(answer: &Explanation, verdict: Verdict, code: ReasonCode, summary: &str) {
    let binding = answer.reasons.first().map(|reason| reason.code);
    assert_eq!((answer.verdict, binding, &*answer.summary), (verdict, Some(code), summary));
}

fn codes(answer: &Explanation) -> Vec<ReasonCode> {
    answer.reasons.iter().map(|reason| reason.code).collect()
}

fn advice(answer: &Explanation) -> Vec<&str> {
    answer.suggestions.iter().map(|suggestion| &*suggestion.message).collect()
}

/// The numbers that a reason has, and then its holders.
fn numbers(reason: &Reason) -> String {
    let amount = |amount| match &reason.resource {
        Some(resource) => format::amount(resource, amount),
        None => format::integer(amount),
    };
    let Reason { limit, used, needed, left, short_by, largest, .. } = *reason;
    let names = ["limit", "used", "needed", "left", "short", "largest"];
    let figures = names.into_iter().zip([limit, used, needed, left, short_by, largest]);
    let figures = figures.filter_map(|(name, figure)| Some(format!("{name} {}", amount(figure?))));
    let holders = reason.holders.iter().map(|holder| {
        format!(
            "{} has {}",
            holder.app.as_deref().unwrap_or(holder.queue.as_str()),
            amount(holder.amount)
        )
    });
    figures.chain(holders).collect::<Vec<_>>().join(", ")
}

fn tainted(mut node: NodeSpec, key: &str, value: &str) -> NodeSpec {
    node.taints.push(Taint {
        key: key.into(),
        value: value.into(),
        effect: TaintEffect::NoSchedule,
    });
    node
}

fn proposal(changes: &[impl AsRef<str>]) -> WhatIfInput {
    WhatIfInput {
        changes: changes.iter().map(|line| parse(line.as_ref())).collect(),
        ..WhatIfInput::default()
    }
}

/// A copy with these changes.
#[track_caller]
pub fn applied(cluster: &Cluster, changes: &[impl AsRef<str>]) -> Cluster {
    let mut copy = cluster.clone();
    copy.apply(proposal(changes)).unwrap();
    copy
}

/// `group` as its owner would write it, having read `suggestion`.
pub fn suggested(group: &GroupSpec, suggestion: &Suggestion) -> GroupSpec {
    let (mut group, suggestion) = (group.clone(), suggestion.clone());
    group.resources = suggestion.resources.unwrap_or(group.resources);
    group.pending = suggestion.count.unwrap_or(group.pending);
    group.partitions = suggestion.partition.map_or(group.partitions, |name| vec![name]);
    group.constraints.selector = suggestion.selector.unwrap_or(group.constraints.selector);
    group.constraints.tolerations.extend(suggestion.tolerations.iter().map(|text| parse(text)));
    group
}
