//! An owner's ACLs and its rules for choosing a queue, as the export stores them.

use std::collections::BTreeMap;

use allot_model::submission;
use serde::{Deserialize, Serialize};

use super::queues::Quota;
use super::values::{Maybe, maybe, mirror, mirror_enum};

mirror!(SubmitAcl of submission::SubmitAcl {;
    everyone: bool,
    users: Vec<String>,
    groups: Vec<String>,
});

mirror_enum!(#[derive(Default)] AclEnforcement of submission::AclEnforcement {
    #[default] Off,
    On,
    Unknown(source: String),
});

mirror!(QueueRule of submission::QueueRule {
    name: QueueName;
    parent: Maybe<ParentRule>,
    create: bool,
    filter: UserFilter,
});

#[derive(PartialEq, Serialize, Deserialize)]
struct ParentRule(Box<QueueRule>);
maybe!(ParentRule => Box<submission::QueueRule>);

impl From<Box<submission::QueueRule>> for ParentRule {
    fn from(rule: Box<submission::QueueRule>) -> Self {
        Self(Box::new((*rule).into()))
    }
}

impl From<ParentRule> for Box<submission::QueueRule> {
    fn from(parent: ParentRule) -> Self {
        Self::new((*parent.0).into())
    }
}

mirror_enum!(QueueName of submission::QueueName {
    Requested,
    User,
    Tag(key: String),
    Fixed(name: String),
});

mirror!(UserFilter of submission::UserFilter {;
    deny: bool,
    users: Vec<String>,
    groups: Vec<String>,
});

mirror!(NamespaceSettings of submission::NamespaceSettings {;
    quota: Quota,
    max_applications: Option<u32>,
    tags: BTreeMap<String, String>,
});
