//! ACLs as YARN and YuniKorn have them, where a queue admits whomever it or any queue above it
//! names. In Allot the nearest ACL alone decides, so each one is written with all that it inherits.

use std::collections::{BTreeSet, HashMap};

use allot_model::QueuePath;
use allot_model::access::Acl;
use allot_model::format::excerpt;
use allot_model::spec::QueueSpec;

use super::Report;

/// Whom some ACLs admit between them.
#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::files) struct Grant {
    everybody: bool,
    users: BTreeSet<String>,
    groups: BTreeSet<String>,
}

impl Grant {
    /// Adds those in `acl`: `*`, or users, a space and groups, with commas between names.
    pub fn add(&mut self, acl: &str, path: &QueuePath, report: &mut Report) {
        let (users, groups) = acl.split_once(' ').unwrap_or((acl, ""));
        for (list, names) in [(users, &mut self.users), (groups, &mut self.groups)] {
            if list.trim() == "*" {
                self.everybody = true;
                continue;
            }
            for name in list.split(',').map(str::trim).filter(|name| !name.is_empty()) {
                if is_literal(name) {
                    names.insert(name.into());
                } else {
                    let name = excerpt(name);
                    report.lose(path, format_args!("`{name}` in an ACL, where it is no pattern"));
                }
            }
        }
    }

    pub fn is_everybody(&self) -> bool {
        self.everybody
    }

    pub fn is_nobody(&self) -> bool {
        *self == Self::default()
    }

    /// The `acl` of a queue with this grant; `None` if it admits just whom `above` does.
    pub fn beyond(&self, above: &Self) -> Option<Acl> {
        Some(self.acl()).filter(|acl| *acl != above.acl())
    }

    fn acl(&self) -> Acl {
        if self.everybody {
            return Acl {
                users: vec!["*".into()],
                groups: Vec::new(),
                namespaces: vec!["*".into()],
            };
        }
        let [users, groups] = [&self.users, &self.groups].map(|it| it.iter().cloned().collect());
        Acl { users, groups, namespaces: Vec::new() }
    }
}

/// Whether Allot would take `name` for just that name.
pub(super) fn is_literal(name: &str) -> bool {
    !name.trim().is_empty() && !name.contains('*')
}

/// The grants of the queues so far. Give it each queue after its parent.
#[derive(Default)]
pub(in crate::files) struct Grants(HashMap<QueuePath, Grant>);

impl Grants {
    /// Sets the `acl` of `queue`, whose own ACLs are `acls`, and gives all whom it admits.
    pub fn settle(&mut self, queue: &mut QueueSpec, acls: &[&str], report: &mut Report) -> Grant {
        let inherited = queue.path.parent().and_then(|parent| self.0.get(&parent));
        let mut grant = inherited.cloned().unwrap_or_default();
        acls.iter().for_each(|acl| grant.add(acl, &queue.path, report));
        // With no ACL at all, Allot admits everybody.
        let open = Grant { everybody: true, ..Grant::default() };
        queue.policy.acl = grant.beyond(inherited.unwrap_or(&open));
        self.0.insert(queue.path.clone(), grant.clone());
        grant
    }
}
