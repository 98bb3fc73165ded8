//! YuniKorn's rules for the limits of users and groups.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use allot_formats::syntax::value::Value;
use allot_model::QueuePath;
use allot_model::format::excerpt;
use serde::Deserialize;

use super::queues::InheritedLimits;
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
        match self {
            Self::User => "user",
            Self::Group => "group",
        }
    }

    fn allows(self, name: &str) -> bool {
        let (name, marks) = match self {
            Self::User => (name.strip_suffix('$').unwrap_or(name), ":#/_.@-"),
            Self::Group => (name, ":_.-"),
        };
        name.starts_with(|c: char| c == '_' || c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
    }
}

#[derive(Clone)]
pub(crate) struct EffectiveUserLimit {
    max: ResourceAmounts,
    max_applications: Option<u64>,
}

impl EffectiveUserLimit {
    /// The first figure that exceeds `max` or `max_applications`, and that limit, both in words.
    fn excess(
        &self,
        max: &ResourceAmounts,
        max_applications: Option<u64>,
    ) -> Option<(String, String)> {
        self.max.excess(max).or_else(|| {
            let (own, most) = self.max_applications.zip(max_applications)?;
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

/// Checks the `limits` in `holder`, which are those of the queue `path`, and gives all that then
/// hold below it.
pub(super) fn check_all(
    check: &mut Validator,
    holder: &Value,
    path: &QueuePath,
    inherited: &InheritedLimits,
) -> UserLimits {
    let mut user_limits = inherited.user_limits.clone();
    let mut named = HashSet::new();
    for limit in check.list(holder, "limits") {
        let allowance = check_amounts(check, limit, path, inherited);
        let users = check.list(limit, "users").iter().map(|name| (PrincipalKind::User, name));
        let groups = check.list(limit, "groups").iter().map(|name| (PrincipalKind::Group, name));
        let members: Vec<_> = users.chain(groups).collect();
        if members.is_empty() {
            check.error(limit.line, "a limit needs `users` or `groups`");
        }
        for (member, value) in members {
            let name = value.text().unwrap_or_default();
            let subject = format!("{} `{}`", member.noun(), excerpt(name));
            if let Some(fault) = misplaced(member, name, &named) {
                check.error(value.line, format!("{subject} {fault}"));
            }
            named.insert((member, name));

            let above = |name: &str| inherited.user_limits.get(&(member, name.to_owned()));
            let mut allowance = allowance.clone();
            if let Some(above) = above(name).or_else(|| above("*")) {
                if let Some((own, most)) = allowance.excess(&above.max, above.max_applications) {
                    let message = format!(
                        "{subject} may have {own} in `{path}`, above the {most} that an ancestor allows"
                    );
                    check.error(value.line, message);
                }
                allowance.max = allowance.max.within(&above.max);
                allowance.max_applications = allowance.max_applications.or(above.max_applications);
            }
            Rc::make_mut(&mut user_limits).insert((member, name.into()), allowance);
        }
    }
    user_limits
}

fn check_amounts(
    check: &mut Validator,
    limit: &Value,
    path: &QueuePath,
    inherited: &InheritedLimits,
) -> EffectiveUserLimit {
    check.keys(limit, "a limit", KEYS);
    let max = check.sizes(limit, "maxresources");
    let allowance = EffectiveUserLimit { max, max_applications: check.max_applications(limit) };
    let amounts = allowance.max.amounts();
    if !amounts.any_positive() && allowance.max_applications.is_none() {
        check.error(limit.line, "a limit needs `maxapplications`, or `maxresources` above 0");
    } else if let Some(ineffective_reason) = QuotaKind::Max.ineffective_reason(&amounts) {
        check.warn(
            line_of(limit, "maxresources"),
            format!("a limit in `{path}`: its {ineffective_reason}"),
        );
    }
    if let Some((own, most)) = allowance.excess(&inherited.max, inherited.max_applications) {
        check.error(limit.line, format!("a limit of {own} is above the {most} of `{path}` itself"));
    }
    allowance
}

/// What is wrong with giving `name` a limit after those of `named`, in one queue.
fn misplaced(
    member: PrincipalKind,
    name: &str,
    named: &HashSet<(PrincipalKind, &str)>,
) -> Option<&'static str> {
    if name != "*" && !member.allows(name) {
        Some("is not a name that YuniKorn accepts")
    } else if named.contains(&(member, name)) {
        Some("has two limits in this queue")
    } else if named.contains(&(member, "*")) {
        Some("comes after `*`, which must be last")
    } else if name == "*"
        && member == PrincipalKind::Group
        && named.iter().all(|entry| entry.0 != member)
    {
        Some("needs a limit for a named group before it")
    } else {
        None
    }
}
