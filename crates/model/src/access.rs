//! Roles, authenticated identities and queue ACLs.

use std::fmt;

use crate::choice::{choices, parse_as_choice};

/// What a user may do. A viewer only reads; each later role may also do all that the earlier ones
/// may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    Viewer,
    /// May run their own applications, in the queues whose ACL admits them.
    Submitter,
    Admin,
}

choices!(Role { Viewer: "viewer", Submitter: "submitter", Admin: "admin" });

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

parse_as_choice!(Role, str::eq);

serde_as_text!(Role);

/// An authenticated user.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Identity {
    /// The user's name, which is also the `user` of their applications.
    pub user: String,
    /// The user's role: `viewer`, `submitter` or `admin`.
    pub role: Role,
    /// The groups that they are in.
    pub groups: Vec<String>,
}

/// Who may submit to a queue. One that lists nobody admits only admins.
///
/// A name may end in `*`, so `*` alone is everybody.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Acl {
    /// The users who may submit.
    pub users: Vec<String>,
    /// The groups whose members may submit.
    pub groups: Vec<String>,
    /// The Kubernetes namespaces whose pods may use the queue.
    pub namespaces: Vec<String>,
}

impl Acl {
    pub fn admits(&self, who: &Identity) -> bool {
        who.role == Role::Admin
            || is_listed(&self.users, &who.user)
            || who.groups.iter().any(|group| is_listed(&self.groups, group))
    }

    pub fn admits_namespace(&self, namespace: &str) -> bool {
        is_listed(&self.namespaces, namespace)
    }
}

/// Whether `name` is one of `patterns`, each of which may end in `*`.
pub fn is_listed(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|pattern| match pattern.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => pattern == name,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_acl_admits_its_users_its_groups_and_admins() {
        let acl = Acl { users: vec!["ci-*".into()], groups: vec!["ml".into()], ..Acl::default() };
        let admits = |user: &str, role, group: &str| {
            acl.admits(&Identity { user: user.into(), role, groups: vec![group.into()] })
        };
        assert!(admits("ci-7", Role::Submitter, "web"));
        assert!(admits("u1", Role::Submitter, "ml"));
        assert!(admits("u1", Role::Admin, "web"));
        assert!(!admits("ml", Role::Submitter, "ci-7"));
        assert!(!acl.admits_namespace("ml"));
    }
}
