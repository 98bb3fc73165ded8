//! The rules by which another scheduler chooses an application's queue, and decides who may use it.

use std::collections::BTreeMap;

use crate::spec::AppSpec;
use crate::{QueuePath, Quota};

/// The tag of new work that lists all its user's groups, separated by commas. Empty is no group.
pub const GROUPS_TAG: &str = "allot.io/groups";
/// The tag of new work whose user was not given, but taken from whoever asks.
pub const ASSUMED_USER_TAG: &str = "allot.io/assumed-user";
/// The tag that marks new work as pods, and names their namespace.
pub const NAMESPACE_TAG: &str = "namespace";
/// The tag that holds a pod's queue as the pod spells it, with or without `root.`.
pub const REQUESTED_QUEUE_TAG: &str = "allot.io/queue";

/// The tag that holds the parent queue which a pod's namespace names.
pub const PARENT_QUEUE_TAG: &str = "namespace.parentqueue";

/// The root queue's field that is set if the cluster has namespaces, and the source lists none.
pub const UNREAD_NAMESPACES_FIELD: &str = "namespaces";
/// The root queue's field that is set if the owner looks up the groups of a user who states none.
pub const GROUP_RESOLVER_FIELD: &str = "userGroupResolver";

/// What is given beside a file of work to try, in place of what the file says.
#[derive(Clone, Debug, Default)]
pub struct WorkOverrides {
    pub queue: Option<QueuePath>,
    pub user: Option<String>,
    /// All the user's groups, as in [`GROUPS_TAG`].
    pub groups: Option<String>,
}

impl WorkOverrides {
    /// Gives `app` the user and the groups. The groups that it states for another user are dropped.
    pub fn set_submitter(&self, app: &mut AppSpec) {
        if let Some(user) = &self.user {
            if !app.user.is_empty() && app.user != *user {
                app.tags.remove(GROUPS_TAG);
            }
            app.tags.remove(ASSUMED_USER_TAG);
            app.user.clone_from(user);
        }
        app.tags.extend(self.groups.clone().map(|groups| (GROUPS_TAG.into(), groups)));
    }
}

/// Those whom one queue lets submit, to itself and to every queue below it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SubmitAcl {
    pub everyone: bool,
    pub users: Vec<String>,
    pub groups: Vec<String>,
}

impl SubmitAcl {
    /// The union of ACLs that are each written `user,user group,group`. A leading space means no
    /// users, and `*` for either list is everyone.
    pub fn parse<'a>(acls: impl IntoIterator<Item = &'a str>) -> Self {
        let mut all = Self::default();
        for text in acls {
            let (users, groups) = text.split_once(' ').unwrap_or((text, ""));
            for (list, names) in [(users, &mut all.users), (groups, &mut all.groups)] {
                all.everyone |= list.trim() == "*";
                let listed = list.split(',').map(str::trim).filter(|name| !name.is_empty());
                names.extend(listed.map(String::from));
                names.sort();
                names.dedup();
            }
        }
        if all.everyone { Self { everyone: true, ..Self::default() } } else { all }
    }
}

/// Whether the owner checks its queues' ACLs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum AclEnforcement {
    /// It does not, or the source has no ACLs.
    #[default]
    Off,
    On,
    /// That depends on a setting which the source lacks. The text is a noun phrase for what would
    /// tell, such as ``a yarn-site.xml with `yarn.acl.enable` ``.
    Unknown(String),
}

/// One of the owner's ways to choose a queue. The first that gives a usable leaf wins.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QueueRule {
    pub name: QueueName,
    /// Gives the parent of a name that does not start with `root.`; without one that is the root.
    pub parent: Option<Box<QueueRule>>,
    /// Whether the queue may be one that does not exist yet.
    pub create: bool,
    pub filter: UserFilter,
}

/// Where a [`QueueRule`] takes the queue's name from. Letter case never counts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum QueueName {
    /// The queue that the application asks for.
    Requested,
    User,
    /// The value of this tag of the application.
    Tag(String),
    Fixed(String),
}

/// Those to whom a [`QueueRule`] applies. One that lists nobody matches everyone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct UserFilter {
    /// Whether the rule applies to those who do not match, instead.
    pub deny: bool,
    /// Names. A lone entry with a character that is special in a regular expression is one.
    pub users: Vec<String>,
    /// Like `users`.
    pub groups: Vec<String>,
}

/// What a namespace gives to its applications, and to a queue that is made for them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NamespaceSettings {
    /// If any part is set, it replaces the template's max and guarantee both.
    pub quota: Quota,
    pub max_applications: Option<u32>,
    /// Tags that [`QueueName::Tag`] can name.
    pub tags: BTreeMap<String, String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_acl_lists_users_then_groups() {
        let acl = SubmitAcl::parse(["bob,ann ml, web", " ops", "ann"]);
        assert_eq!(acl.users, ["ann", "bob"]);
        assert_eq!(acl.groups, ["ml", "ops", "web"]);
        assert_eq!(SubmitAcl::parse([" ", ""]), SubmitAcl::default());
        for everyone in ["*", " * ", "ann *"] {
            assert!(SubmitAcl::parse([" ", everyone]).everyone, "{everyone}");
        }
    }
}
