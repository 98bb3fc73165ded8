//! YuniKorn's rules for the limits of users and groups.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use allot_formats::syntax::{Value, ValueKind};
use allot_model::format::excerpt;

use super::queues::QueueLimits;
use super::{ResourceAmounts, Validator, items, line_of};
use crate::yunikorn::queues_yaml::QuotaKind;

const KEYS: &[&str] = &["limit", "users", "groups", "maxresources", "maxapplications"];

/// The limits in force on a queue. Most queues set none, and share their parent's.
pub(crate) type UserLimits = Rc<HashMap<(PrincipalKind, String), EffectiveUserLimit>>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum PrincipalKind {
    User,
    Group,
}

impl PrincipalKind {
    pub fn noun(self) -> &'static str {
        if self == Self::User { "user" } else { "group" }
    }

    pub fn allows(self, name: &str) -> bool {
        let (name, punctuation) = match self {
            Self::User => (name.strip_suffix('$').unwrap_or(name), ":#/_.@-"),
            Self::Group => (name, ":_.-"),
        };
        name.starts_with(|c: char| c == '_' || c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
    }
}

#[derive(Clone)]
pub(crate) struct EffectiveUserLimit {
    max: ResourceAmounts,
    max_applications: Option<u64>,
}

impl EffectiveUserLimit {
    /// The first figure that exceeds `max` or `max_apps`, and that limit, both in words.
    fn excess(&self, max: &ResourceAmounts, max_apps: Option<u64>) -> Option<(String, String)> {
        self.max.excess(max).or_else(|| {
            let (own, most) = self.max_applications.zip(max_apps)?;
            (own > most).then(|| (format!("{own} applications"), most.to_string()))
        })
    }
}

/// Which of a partition and its root holds the root's limits. If both do, they must agree.
pub(super) fn holder_for_root<'v, 'a>(
    check: &mut Validator,
    partition: &'v Value<'a>,
    root: &'v Value<'a>,
) -> &'v Value<'a> {
    let (outer, inner) = (check.list(partition, "limits"), items(root, "limits"));
    if outer.is_empty() {
        return root;
    }
    if check.list(root, "limits").is_empty() {
        return partition;
    }
    if !are_written_alike(outer, inner) {
        let message = "the limits of a partition and of its root must be the same; keep one";
        check.error(line_of(partition, "limits"), message);
    }
    root
}

/// YuniKorn compares the texts, so `1Gi` differs from `1024Mi`, and a limit's label counts.
fn are_written_alike(left: &[Value], right: &[Value]) -> bool {
    fn by_key<'v, 'a>(map: &'v Value<'a>) -> BTreeMap<&'v str, &'v Value<'a>> {
        let is_set = |value: &Value| !value.is_null() && !matches!(value.text(), Some("" | "0"));
        let entries = map.entries().iter().filter(|entry| is_set(&entry.value));
        entries.map(|entry| (&*entry.key, &entry.value)).collect()
    }
    fn is_alike(left: &Value, right: &Value) -> bool {
        match (&left.data, &right.data) {
            (ValueKind::List(left), ValueKind::List(right)) => are_written_alike(left, right),
            (ValueKind::Map(_), ValueKind::Map(_)) => {
                let (left, right) = (by_key(left), by_key(right));
                left.keys().eq(right.keys())
                    && left.values().zip(right.values()).all(|(left, right)| is_alike(left, right))
            }
            _ => left.text().is_some() && left.text() == right.text(),
        }
    }
    left.len() == right.len() && left.iter().zip(right).all(|(left, right)| is_alike(left, right))
}

/// Checks the `limits` in `holder`, which are those of `queue`, and returns all the user limits
/// that then hold below it.
pub(super) fn check_all(check: &mut Validator, holder: &Value, queue: &QueueLimits) -> UserLimits {
    let path = &queue.path;
    let mut user_limits = queue.user_limits.clone();
    let mut named = HashSet::new();
    for limit in check.list(holder, "limits") {
        let effective = check_amounts(check, limit, queue);
        let users = check.texts(limit, "users").into_iter().map(|name| (PrincipalKind::User, name));
        let groups = check.texts(limit, "groups").into_iter();
        let groups = groups.map(|name| (PrincipalKind::Group, name));
        let members: Vec<_> = users.chain(groups).collect();
        if members.is_empty() {
            check.error(limit.line, "a limit needs `users` or `groups`");
        }
        for (kind, (name, line)) in members {
            let subject = format!("{} `{}`", kind.noun(), excerpt(name));
            if let Some(problem) = misplaced(kind, name, &named) {
                check.error(line, format!("{subject} {problem}"));
            }
            named.insert((kind, name));

            let above = |name: &str| queue.user_limits.get(&(kind, name.to_owned()));
            let mut effective = effective.clone();
            if let Some(above) = above(name).or_else(|| above("*")) {
                if let Some((own, most)) = effective.excess(&above.max, above.max_applications) {
                    let message = format!(
                        "{subject} may have {own} in `{path}`, above the {most} that an ancestor allows"
                    );
                    check.error(line, message);
                } else if let (None, Some(most)) =
                    (effective.max_applications, above.max_applications)
                {
                    let message = format!(
                        "{subject} needs a `maxapplications` in `{path}`, of at most the {most} that an ancestor allows"
                    );
                    check.error(line, message);
                }
            }
            // A name's own limits add up along the path. Those of `*` do not pass to it.
            if let Some(above) = above(name) {
                effective.max = effective.max.within(&above.max);
            }
            Rc::make_mut(&mut user_limits).insert((kind, name.into()), effective);
        }
    }
    user_limits
}

fn check_amounts(check: &mut Validator, limit: &Value, queue: &QueueLimits) -> EffectiveUserLimit {
    let path = &queue.path;
    check.keys(limit, "a limit", KEYS);
    check.text(limit, "limit");
    let max = check.amounts(limit, "maxresources");
    let effective = EffectiveUserLimit { max, max_applications: check.max_applications(limit) };
    let amounts = effective.max.amounts();
    if !amounts.any_positive() && effective.max_applications.is_none() {
        check.error(limit.line, "a limit needs `maxapplications`, or `maxresources` above 0");
    } else if !amounts.any_positive() && !amounts.is_empty() {
        check.error(line_of(limit, "maxresources"), "`maxresources` needs an amount above 0");
    } else if let Some(reason) = QuotaKind::Max.ineffective_reason(&amounts) {
        check.warn(line_of(limit, "maxresources"), format!("a limit in `{path}`: its {reason}"));
    }
    if let Some((own, most)) = effective.excess(&queue.own_max, queue.max_applications) {
        check.error(limit.line, format!("a limit of {own} is above the {most} of `{path}` itself"));
    }
    effective
}

/// What is wrong with giving `name` a limit after those of `named`, in one queue.
fn misplaced(
    kind: PrincipalKind,
    name: &str,
    named: &HashSet<(PrincipalKind, &str)>,
) -> Option<&'static str> {
    let is_first_group =
        || kind == PrincipalKind::Group && named.iter().all(|entry| entry.0 != kind);
    if name != "*" && !kind.allows(name) {
        Some("is not a name that YuniKorn accepts")
    } else if named.contains(&(kind, name)) {
        Some("has two limits in this queue")
    } else if named.contains(&(kind, "*")) {
        Some("comes after `*`, which must be last")
    } else if name == "*" && is_first_group() {
        Some("needs a limit for a named group before it")
    } else {
        None
    }
}
