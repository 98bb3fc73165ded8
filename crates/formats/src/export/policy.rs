//! The settings that Allot's own scheduler acts on. A file that has none of them has the defaults.

use std::collections::BTreeMap;

use allot_model::policy::{self, NodeScoring, Ordering};
use allot_model::{PartitionName, access, spec};
use serde::{Deserialize, Serialize};

use super::apps::Constraints;
use super::queues::Queue;
use super::values::{Amounts, Factor, Map, Maybe, Milliseconds, maybe, mirror, mirror_enum};

mirror!(PartitionPolicy of policy::PartitionPolicy {;
    packing: Option<NodeScoring>,
    spare_accelerators: Option<bool>,
    reserve_after: Maybe<Delay>,
    preempt_after: Maybe<Delay>,
});

mirror_enum!(Delay of policy::Delay { After(wait: Milliseconds), Never });
maybe!(Delay => policy::Delay);

mirror!(QueuePolicy of policy::QueuePolicy {;
    ordering: Option<Ordering>,
    sharing: UserLimitPolicy,
    sharing_on: Map<PartitionName, UserLimitPolicy>,
    max_applications_per_user: Option<u32>,
    defaults: Constraints,
    acl: Maybe<Acl>,
    closed: bool,
    template: Maybe<Template>,
});

mirror!(Acl of access::Acl {;
    users: Vec<String>,
    groups: Vec<String>,
    namespaces: Vec<String>,
});
maybe!(Acl => access::Acl);

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Template(Box<Queue>);
maybe!(Template => Box<spec::QueueSpec>);

impl From<Box<spec::QueueSpec>> for Template {
    fn from(queue: Box<spec::QueueSpec>) -> Self {
        Self(Box::new((*queue).into()))
    }
}

impl From<Template> for Box<spec::QueueSpec> {
    fn from(template: Template) -> Self {
        Self::new((*template.0).into())
    }
}

mirror!(UserLimitPolicy of policy::UserLimitPolicy {;
    user_max: Amounts,
    minimum_user_percent: Maybe<Factor>,
    user_factor: Maybe<Factor>,
    driver_share: Maybe<Factor>,
});
maybe!(Factor => allot_model::Factor);

mirror!(PlacementRule of policy::PlacementRule {
    queue: String;
    users: Vec<String>,
    tags: BTreeMap<String, String>,
    overrides: bool,
});
