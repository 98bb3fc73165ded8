//! Converts YuniKorn's placement rules to Allot's. A note on the root lists those that it cannot.
//!
//! Allot has no rule `provided`: the queue that an application names stands unless a rule overrides
//! it. So the rules before `provided` override, and those after it do not. Nor has it `create`: a
//! parent under which some rule creates queues gets a template.

use std::collections::{BTreeMap, HashSet};

use allot_model::QueuePath;
use allot_model::policy::PlacementRule;
use allot_model::spec::QueueSpec;

use super::policy;
use super::queues::QueueTree;
use crate::yunikorn::queues_yaml::{PlacementRuleConfig, RuleFilter};

/// Returns the converted rules, and adds to `queues` their templates and notes.
pub(super) fn add(
    rules: &[PlacementRuleConfig],
    queues: &mut [QueueSpec],
    tree: &QueueTree,
) -> Vec<PlacementRule> {
    let known: HashSet<_> = queues.iter().map(|queue| queue.path.clone()).collect();
    let (mut converted, mut unapplied, mut overrides) = (Vec::new(), Vec::new(), true);
    // For each parent, how many levels are made below it.
    let mut levels = BTreeMap::new();
    let mut creates_anywhere = false;
    for (number, rule) in (1..).zip(rules) {
        overrides &= !is_provided(rule);
        match convert(rule) {
            Some((users, names)) => {
                if rule.create.0
                    && let Some((parent, depth)) = dynamic_levels(&names, &known)
                {
                    levels.entry(parent).or_insert(depth);
                }
                let queue = names.join(".");
                converted.push(PlacementRule { users, queue, overrides, ..Default::default() });
            }
            None if is_carried(rule) => creates_anywhere |= rule.create.0,
            None => unapplied.push(number.to_string()),
        }
    }
    // Where YuniKorn puts what no rule places.
    if let Some(path) = known.get("root.default") {
        converted.push(PlacementRule { queue: path.to_string(), ..Default::default() });
    }

    for queue in queues {
        let is_root = queue.path.depth() == 0;
        let config = tree.config(&queue.path);
        let is_parent =
            is_root || config.is_some_and(|own| own.is_parent.0 || !own.queues.is_empty());
        let depth = levels.get(&queue.path).copied().unwrap_or(creates_anywhere.into());
        let blank = QueueSpec::new(QueuePath::root());
        for level in 0..if is_parent { depth } else { 0 } {
            let mut child =
                if level == 0 { policy::template(&queue.path, tree) } else { blank.clone() };
            child.policy.template = queue.policy.template.take();
            queue.policy.template = Some(Box::new(child));
        }
        if is_root && !unapplied.is_empty() {
            queue.notes.push(format!(
                "Allot's scheduler does not apply placement rule {}: it filters by users' names \
                 alone, and takes a provided queue as it is.",
                unapplied.join(", ")
            ));
        }
    }
    converted
}

pub(crate) fn is_provided(rule: &PlacementRuleConfig) -> bool {
    rule.name.eq_ignore_ascii_case("provided")
}

/// Whether Allot does what `rule` says, with a rule of its own or with none.
pub(crate) fn is_carried(rule: &PlacementRuleConfig) -> bool {
    let is_plain = rule.parent.is_none() && rule.filter == RuleFilter::default();
    (is_provided(rule) && is_plain) || convert(rule).is_some()
}

/// A rule's users, and the parts of its path from `root`.
fn convert(rule: &PlacementRuleConfig) -> Option<(Vec<String>, Vec<String>)> {
    let chain = Vec::from_iter(std::iter::successors(Some(rule), |link| link.parent.as_deref()));
    let (mut users, mut names) = (Vec::new(), vec![String::from("root")]);
    for link in chain.into_iter().rev() {
        let RuleFilter { users: own, groups, .. } = &link.filter;
        // YuniKorn reads a lone name with one of these in it as a regular expression.
        let is_pattern = |name: &String| name.contains(|c| "^$*+?()[]{}|\\".contains(c));
        let is_plain = !link.filter.denies() && groups.is_empty() && !own.iter().any(is_pattern);
        if !is_plain || !(users.is_empty() || own.is_empty()) || link.value.contains(['{', '}']) {
            return None;
        }
        users.extend_from_slice(own);
        match link.name.to_lowercase().as_str() {
            "user" => names.push("{user}".into()),
            "tag" => names.push(format!("{{{}}}", link.value)),
            "fixed" => {
                let path = QueuePath::lenient(&link.value.to_lowercase()).ok()?;
                names.extend(path.as_str().split('.').skip(1).map(Into::into));
            }
            _ => return None,
        }
    }
    (names.len() <= QueuePath::MAX_DEPTH).then_some((users, names))
}

/// The last queue on a rule's path that surely exists, and how many levels lie below it.
fn dynamic_levels(names: &[String], known: &HashSet<QueuePath>) -> Option<(QueuePath, usize)> {
    let mut parent = QueuePath::root();
    for (depth, name) in names.iter().enumerate().skip(1) {
        match parent.child(name) {
            Ok(child) if known.contains(&child) => parent = child,
            _ => return Some((parent, names.len() - depth)),
        }
    }
    None
}
