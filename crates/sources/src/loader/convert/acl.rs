//! Converts additive ACLs, where a queue admits whomever it or any queue above it names. In Allot
//! the nearest ACL alone decides, so each one is written with all that it inherits.

use std::collections::{BTreeSet, HashMap};

use allot_model::QueuePath;
use allot_model::access::Acl;
use allot_model::format::excerpt;
use allot_model::spec::QueueSpec;

use crate::loader::ConversionReport;

/// The users and groups that some ACLs admit together.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Principals {
    pub everybody: bool,
    users: BTreeSet<String>,
    groups: BTreeSet<String>,
}

impl Principals {
    /// Adds the names in `acl`, which is `*`, or `USER,USER GROUP,GROUP`.
    pub fn add(&mut self, acl: &str, path: &QueuePath, report: &mut ConversionReport) {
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
                    let what = format!("`{}` in an ACL, where it is no pattern", excerpt(name));
                    report.add_lost(path, what);
                }
            }
        }
    }

    pub fn is_nobody(&self) -> bool {
        *self == Self::default()
    }

    /// The `acl` to write for a queue that admits these; `None` if its parent admits the same.
    pub fn acl_unless_inherited(&self, above: &Self) -> Option<Acl> {
        Some(self.acl()).filter(|acl| *acl != above.acl())
    }

    fn acl(&self) -> Acl {
        if self.everybody {
            let all = vec![String::from("*")];
            return Acl { users: all.clone(), groups: Vec::new(), namespaces: all };
        }
        let [users, groups] =
            [&self.users, &self.groups].map(|names| names.iter().cloned().collect());
        Acl { users, groups, namespaces: Vec::new() }
    }
}

pub(super) fn is_literal(name: &str) -> bool {
    !name.trim().is_empty() && !name.contains('*')
}

/// Whom each queue so far admits. Queues must be applied parent first.
#[derive(Default)]
pub(crate) struct InheritedAcls(HashMap<QueuePath, Principals>);

impl InheritedAcls {
    /// Sets the `acl` of `queue` from its own `acls` and those it inherits, and returns whom it
    /// admits.
    pub fn apply(
        &mut self,
        queue: &mut QueueSpec,
        acls: &[&str],
        report: &mut ConversionReport,
    ) -> Principals {
        let inherited = queue.path.parent().and_then(|parent| self.0.get(&parent));
        let mut principals = inherited.cloned().unwrap_or_default();
        acls.iter().for_each(|acl| principals.add(acl, &queue.path, report));
        // With no ACL at all, Allot admits everybody.
        let open = Principals { everybody: true, ..Principals::default() };
        queue.policy.acl = principals.acl_unless_inherited(inherited.unwrap_or(&open));
        self.0.insert(queue.path.clone(), principals.clone());
        principals
    }
}
