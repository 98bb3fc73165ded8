//! Applies an owner's ACLs and its rules for choosing a queue to one submission.
//!
//! It needs no cluster, so that an adapter can place the work that it reads in the same way.

use allot_model::Quota;
use allot_model::owner::QueueState;
use allot_model::submission::{
    AclEnforcement, GROUP_RESOLVER_FIELD, NamespaceSettings, QueueName, QueueRule, SubmitAcl,
    UserFilter,
};

use crate::prelude::*;

/// The queue that takes what no rule places, if it exists.
const FALLBACK: &str = "root.default";

/// What is known of an application as it is submitted.
#[derive(Clone, Copy, Debug)]
pub struct Submission<'a> {
    /// The queue that it asks for, as written; empty if none.
    pub queue: &'a str,
    pub user: Option<&'a str>,
    /// All the groups of its user.
    pub groups: Option<&'a [String]>,
    pub tags: &'a BTreeMap<String, String>,
}

/// What a decision depends on that a [`Submission`] does not tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Untold {
    User,
    Groups,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QueueChoice {
    /// A leaf, which may be still to be made; `None` if the submission is rejected.
    pub queue: Option<QueuePath>,
    /// If set, the choice is a guess: an ACL was taken to admit the user, or a rule not to apply.
    pub untold: Option<Untold>,
    /// The first queue that was passed over because its ACL refuses the user.
    pub denied: Option<QueuePath>,
}

/// Finds an existing queue, and tells whether it is a leaf.
pub type QueueFinder<'a> = &'a dyn Fn(&QueuePath) -> Option<(&'a QueueSpec, bool)>;

/// A rule gave a name that no queue can have, or a parent that is a leaf. That ends the search.
struct InvalidQueue;

impl Submission<'_> {
    /// Whether any of `acls`, which are those of a queue and its ancestors, admits the user.
    pub(crate) fn is_admitted<'a>(
        &self,
        acls: impl Iterator<Item = &'a SubmitAcl>,
    ) -> Result<bool, Untold> {
        let mut untold = None;
        for acl in acls {
            let is_member = |groups: &[String]| groups.iter().any(|name| acl.groups.contains(name));
            let is_listed = |user: &str| acl.users.iter().any(|name| name == user);
            if acl.everyone
                || self.user.is_some_and(is_listed)
                || self.groups.is_some_and(is_member)
            {
                return Ok(true);
            }
            if self.user.is_none() && !acl.users.is_empty() {
                untold = Some(Untold::User);
            } else if self.groups.is_none() && !acl.groups.is_empty() {
                untold = untold.or(Some(Untold::Groups));
            }
        }
        untold.map_or(Ok(false), Err)
    }

    /// The queue that the root's `queue_rules` give: the first that is a leaf or can be made as one,
    /// takes new work, and admits the user.
    pub fn choose_queue(&self, find: QueueFinder<'_>) -> QueueChoice {
        let rules = find(&QueuePath::root()).map_or(&[][..], |(root, _)| &root.rules.queue_rules);
        let fallback = QueueRule {
            name: QueueName::Fixed(FALLBACK.into()),
            parent: None,
            create: false,
            filter: UserFilter::default(),
        };
        self.choose_by(rules.iter().chain([&fallback]), find)
    }

    /// The choice of the rules before the first that reads a tag which `is_unknown`. `None` if no
    /// rule does so for this user.
    pub fn choose_before_tag(
        &self,
        find: QueueFinder<'_>,
        is_unknown: impl Fn(&str) -> bool,
    ) -> Option<QueueChoice> {
        let rules = &find(&QueuePath::root())?.0.rules.queue_rules;
        let first = rules.iter().position(|rule| {
            let mut chain = std::iter::successors(Some(rule), |rule| rule.parent.as_deref());
            self.passes(&rule.filter) != Ok(false)
                && chain.any(|rule| matches!(&rule.name, QueueName::Tag(key) if is_unknown(key)))
        })?;
        Some(self.choose_by(rules.iter().take(first), find))
    }

    fn choose_by<'r>(
        &self,
        rules: impl Iterator<Item = &'r QueueRule>,
        find: QueueFinder<'_>,
    ) -> QueueChoice {
        let mut choice = QueueChoice { queue: None, untold: None, denied: None };
        let Some((root, _)) = find(&QueuePath::root()) else { return choice };
        for rule in rules {
            let path = match self.apply(rule, find, &mut choice.untold) {
                Ok(Some(path)) => path,
                Ok(None) => continue,
                Err(InvalidQueue) => break,
            };
            let is_unusable = |(spec, is_leaf): (&QueueSpec, bool)| {
                !is_leaf || spec.state == QueueState::Draining
            };
            if find(&path).is_some_and(is_unusable) {
                continue;
            }
            let existing = || path.lineage().filter_map(|path| find(&path));
            if root.rules.acl_enforcement == AclEnforcement::On {
                match self.is_admitted(existing().map(|(spec, _)| &spec.rules.acl)) {
                    Ok(true) => {}
                    Ok(false) => {
                        choice.denied.get_or_insert(path);
                        continue;
                    }
                    Err(untold) => choice.untold = choice.untold.or(Some(untold)),
                }
            }
            let is_under_leaf = existing().next().is_some_and(|(spec, is_leaf)| {
                is_leaf && spec.path != path && spec.path.depth() > 0
            });
            choice.queue = (!is_under_leaf).then_some(path);
            break;
        }
        choice
    }

    /// `None` if the rule does not apply.
    fn apply(
        &self,
        rule: &QueueRule,
        find: QueueFinder<'_>,
        untold: &mut Option<Untold>,
    ) -> Result<Option<QueuePath>, InvalidQueue> {
        let name = match &rule.name {
            QueueName::Requested => Some(self.queue),
            QueueName::User => self.user,
            QueueName::Tag(key) => {
                let tag = self.tags.iter().find(|(other, _)| other.eq_ignore_ascii_case(key));
                Some(tag.map_or("", |(_, value)| value))
            }
            QueueName::Fixed(name) => Some(name.as_str()),
        };
        let name = match (name, self.passes(&rule.filter)) {
            (Some(""), _) | (_, Ok(false)) => return Ok(None),
            (Some(name), Ok(true)) => name,
            (name, passes) => {
                *untold = untold.or(name.and(passes.err())).or(Some(Untold::User));
                return Ok(None);
            }
        };
        let is_fixed = matches!(rule.name, QueueName::Fixed(_));
        // Only a fixed name is put in lower case before it is tested for a full path.
        let is_path = match rule.name {
            QueueName::Fixed(_) => name.to_lowercase().split('.').next() == Some("root"),
            QueueName::User => false,
            _ => name.starts_with("root."),
        };
        let name = name.to_lowercase();
        let text = if is_path {
            name
        } else {
            let parent = match &rule.parent {
                Some(parent) => self.apply(parent, find, untold)?,
                None => Some(QueuePath::root()),
            };
            let Some(parent) = parent else { return Ok(None) };
            if parent.depth() > 0 && find(&parent).is_some_and(|(_, is_leaf)| is_leaf) {
                return Err(InvalidQueue);
            }
            format!("{parent}.{}", if is_fixed { name } else { name.replace('.', "_dot_") })
        };
        if !text.split('.').all(is_queue_name) {
            return Err(InvalidQueue);
        }
        let path = QueuePath::lenient(&text).map_err(|_| InvalidQueue)?;
        Ok((rule.create || find(&path).is_some()).then_some(path))
    }

    fn passes(&self, filter: &UserFilter) -> Result<bool, Untold> {
        let by_user = match self.user {
            _ if filter.users.is_empty() => Ok(filter.groups.is_empty()),
            Some(user) => Ok(matches(&filter.users, user)),
            None => Err(Untold::User),
        };
        let by_group = match self.groups {
            _ if filter.groups.is_empty() => Ok(false),
            Some(groups) => Ok(groups.iter().any(|group| matches(&filter.groups, group))),
            None => Err(Untold::Groups),
        };
        let is_match = by_user == Ok(true) || by_group == Ok(true) || by_user? || by_group?;
        Ok(is_match != filter.deny)
    }
}

/// Whether the owner of `root` looks up the groups of a user who states none.
pub fn resolves_groups(root: &QueueSpec) -> bool {
    root.owner.facts.iter().any(|field| field.key == GROUP_RESOLVER_FIELD)
}

/// The groups in `list`, which has commas between them. An owner that has queue rules and looks up
/// no groups puts a user who has none in one of the same name.
pub fn groups_of(user: &str, list: &str, root: &QueueSpec) -> Vec<String> {
    let names = list.split(',').map(str::trim).filter(|name| !name.is_empty());
    let mut groups: Vec<_> = names.map(String::from).collect();
    let has_own_group = !root.rules.queue_rules.is_empty() && !resolves_groups(root);
    if groups.is_empty() && has_own_group && !user.is_empty() {
        groups.push(user.into());
    }
    groups
}

/// The queues to add so that the leaf `path` exists, parents first. The leaf has the settings of
/// the nearest template, and over them those of the `namespace` whose work it takes. A leaf that
/// was made on demand earlier is listed too, if the namespace changes it.
pub fn queues_to_make(
    path: &QueuePath,
    find: QueueFinder<'_>,
    namespace: Option<&NamespaceSettings>,
) -> Vec<QueueSpec> {
    let existing = find(path).map(|(spec, _)| spec);
    let template = path.lineage().find_map(|path| find(&path)?.0.rules.leaf_template.as_deref());
    let mut leaf = match existing.or(template) {
        Some(spec) if existing.is_some() && !spec.automatic => return Vec::new(),
        Some(spec) => QueueSpec { path: path.clone(), automatic: true, ..spec.clone() },
        None => QueueSpec { automatic: true, ..QueueSpec::new(path.clone()) },
    };
    if let Some(namespace) = namespace {
        if namespace.quota != Quota::default() {
            leaf.quota = namespace.quota.clone();
        }
        leaf.max_applications = namespace.max_applications.or(leaf.max_applications);
    }
    let parents = path.lineage().skip(1).take_while(|path| find(path).is_none());
    let mut made: Vec<_> =
        parents.map(|path| QueueSpec { automatic: true, ..QueueSpec::new(path) }).collect();
    made.reverse();
    made.extend((existing != Some(&leaf)).then_some(leaf));
    made
}

/// Whether `name` is in `list`. A regular expression may match any part of it.
fn matches(list: &[String], name: &str) -> bool {
    match list {
        [pattern] if pattern.contains(|c| "^$*+?()[{}|".contains(c)) => {
            regex_lite::Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(name))
        }
        _ => list.iter().any(|listed| listed == name),
    }
}

fn is_queue_name(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_:#/@-".contains(c);
    (1..=64).contains(&name.len()) && name.chars().all(is_allowed)
}
