//! YuniKorn's rules for the limits of users and groups.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use allot_model::QueuePath;
use allot_model::format::excerpt;
use serde::Deserialize;

use super::check::{Check, Sizes, field, line_of};
use super::queues::Imposed;
use crate::files::value::Value;
use crate::yunikorn::config::{Bound, UserLimit};

const KEYS: &[&str] = &["limit", "users", "groups", "maxresources", "maxapplications"];

/// The limits in force on a queue. Most queues set none, and share their parent's.
pub(super) type Granted = Rc<HashMap<(Member, String), Grant>>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Member {
    User,
    Group,
}

impl Member {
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
pub(super) struct Grant {
    max: Sizes,
    max_applications: Option<u64>,
}

impl Grant {
    /// How it goes beyond `max` or `max_applications`, as its own figure and the other.
    fn excess(&self, max: &Sizes, max_applications: Option<u64>) -> Option<(String, String)> {
        self.max.excess(max).or_else(|| {
            let (own, most) = self.max_applications.zip(max_applications)?;
            (own > most).then(|| (format!("{own} applications"), most.to_string()))
        })
    }
}

/// Which of a partition and its root holds the root's limits. If both do, they must agree.
pub(super) fn holder_for_root<'v, 'a>(
    check: &mut Check,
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
    check: &mut Check,
    holder: &Value,
    path: &QueuePath,
    imposed: &Imposed,
) -> Granted {
    let mut granted = imposed.granted.clone();
    let mut named = HashSet::new();
    for limit in check.list(holder, "limits") {
        let grant = check_amounts(check, limit, path, imposed);
        let users = check.list(limit, "users").iter().map(|name| (Member::User, name));
        let groups = check.list(limit, "groups").iter().map(|name| (Member::Group, name));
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

            let above = |name: &str| imposed.granted.get(&(member, name.to_owned()));
            let mut grant = grant.clone();
            if let Some(above) = above(name).or_else(|| above("*")) {
                if let Some((own, most)) = grant.excess(&above.max, above.max_applications) {
                    let message = format!(
                        "{subject} may have {own} in `{path}`, above the {most} that an ancestor allows"
                    );
                    check.error(value.line, message);
                }
                grant.max = grant.max.within(&above.max);
                grant.max_applications = grant.max_applications.or(above.max_applications);
            }
            Rc::make_mut(&mut granted).insert((member, name.into()), grant);
        }
    }
    granted
}

fn check_amounts(check: &mut Check, limit: &Value, path: &QueuePath, imposed: &Imposed) -> Grant {
    check.keys(limit, "a limit", KEYS);
    let max = check.sizes(limit, "maxresources");
    let grant = Grant { max, max_applications: check.max_applications(limit) };
    let amounts = grant.max.amounts();
    if !amounts.any_positive() && grant.max_applications.is_none() {
        check.error(limit.line, "a limit needs `maxapplications`, or `maxresources` above 0");
    } else if let Some(doubt) = Bound::Max.doubt(&amounts) {
        check.warn(line_of(limit, "maxresources"), format!("a limit in `{path}`: its {doubt}"));
    }
    if let Some((own, most)) = grant.excess(&imposed.max, imposed.max_applications) {
        check.error(limit.line, format!("a limit of {own} is above the {most} of `{path}` itself"));
    }
    grant
}

/// What is wrong with giving `name` a limit after those of `named`, in one queue.
fn misplaced(member: Member, name: &str, named: &HashSet<(Member, &str)>) -> Option<&'static str> {
    if name != "*" && !member.allows(name) {
        Some("is not a name that YuniKorn accepts")
    } else if named.contains(&(member, name)) {
        Some("has two limits in this queue")
    } else if named.contains(&(member, "*")) {
        Some("comes after `*`, which must be last")
    } else if name == "*" && member == Member::Group && named.iter().all(|it| it.0 != member) {
        Some("needs a limit for a named group before it")
    } else {
        None
    }
}
