//! YuniKorn's rules for the limits of users and groups.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use allot_formats::syntax::Value;
use allot_model::format::excerpt;
use serde::Deserialize;

use super::queues::QueueLimits;
use super::{ResourceAmounts, Validator, field, line_of};
use crate::yunikorn::queues_yaml::{QuotaKind, UserLimit};

const KEYS: &[&str] = &["limit", "users", "groups", "maxresources", "maxapplications"];

/// The limits in force on a queue. Most queues set none, and share their parent's.
pub(crate) type UserLimits = Rc<HashMap<(PrincipalKind, String), EffectiveUserLimit>>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum PrincipalKind {
    User,
    Group,
}

impl PrincipalKind {
    fn noun(self) -> &'static str {
        if self == Self::User { "user" } else { "group" }
    }

    fn allows(self, name: &str) -> bool {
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
    let read = |holder| {
        let limits = Vec::<UserLimit>::deserialize(field(holder, "limits")?).ok();
        limits.filter(|limits| !limits.is_empty())
    };
    match (read(partition), read(root)) {
        (Some(outer), Some(inner)) if outer != inner => {
            let message = "the limits of a partition and of its root must be the same; keep one";
            check.error(line_of(partition, "limits"), message);
            root
        }
        (Some(_), None) => partition,
        (None, None) if field(root, "limits").is_none() => partition,
        _ => root,
    }
}

/// Checks the `limits` in `holder`, which are those of `queue`, and returns all the user limits
/// that then hold below it.
pub(super) fn check_all(check: &mut Validator, holder: &Value, queue: &QueueLimits) -> UserLimits {
    let path = &queue.path;
    let mut user_limits = queue.user_limits.clone();
    let mut named = HashSet::new();
    for limit in check.list(holder, "limits") {
        let effective = check_amounts(check, limit, queue);
        let users = check.list(limit, "users").iter().map(|name| (PrincipalKind::User, name));
        let groups = check.list(limit, "groups").iter().map(|name| (PrincipalKind::Group, name));
        let members: Vec<_> = users.chain(groups).collect();
        if members.is_empty() {
            check.error(limit.line, "a limit needs `users` or `groups`");
        }
        for (kind, value) in members {
            let name = value.text().unwrap_or_default();
            let subject = format!("{} `{}`", kind.noun(), excerpt(name));
            if let Some(problem) = misplaced(kind, name, &named) {
                check.error(value.line, format!("{subject} {problem}"));
            }
            named.insert((kind, name));

            let above = |name: &str| queue.user_limits.get(&(kind, name.to_owned()));
            let mut effective = effective.clone();
            if let Some(above) = above(name).or_else(|| above("*")) {
                if let Some((own, most)) = effective.excess(&above.max, above.max_applications) {
                    let message = format!(
                        "{subject} may have {own} in `{path}`, above the {most} that an ancestor allows"
                    );
                    check.error(value.line, message);
                }
                effective.max = effective.max.within(&above.max);
                effective.max_applications = effective.max_applications.or(above.max_applications);
            }
            Rc::make_mut(&mut user_limits).insert((kind, name.into()), effective);
        }
    }
    user_limits
}

fn check_amounts(check: &mut Validator, limit: &Value, queue: &QueueLimits) -> EffectiveUserLimit {
    let path = &queue.path;
    check.keys(limit, "a limit", KEYS);
    let max = check.amounts(limit, "maxresources");
    let effective = EffectiveUserLimit { max, max_applications: check.max_applications(limit) };
    let amounts = effective.max.amounts();
    if !amounts.any_positive() && effective.max_applications.is_none() {
        check.error(limit.line, "a limit needs `maxapplications`, or `maxresources` above 0");
    } else if let Some(reason) = QuotaKind::Max.ineffective_reason(&amounts) {
        check.warn(line_of(limit, "maxresources"), format!("a limit in `{path}`: its {reason}"));
    }
    if let Some((own, most)) = effective.excess(&queue.max, queue.max_applications) {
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
