//! The headroom, fields and users that a cluster's own scheduler reported, as the export stores
//! them.

use std::collections::BTreeMap;

use allot_model::{Limits, ResourceName, Resources, owner};

use super::values::{Amounts, ExactFloat, List, Maybe, maybe, mirror, mirror_enum};

mirror!(ReportedStats of owner::ReportedStats {;
    headroom: Option<BTreeMap<ResourceName, i128>>,
    facts: List<ReportedField>,
    users: List<User>,
});

mirror!(User of owner::UserUsage {
    name: String;
    group: bool,
    used: Maybe<Amounts>,
    max: Limits,
    running_applications: Option<u64>,
    max_applications: Option<u64>,
    facts: List<ReportedField>,
});
maybe!(Amounts => Resources);

mirror!(ReportedField of owner::ReportedField {
    key: String,
    title: String,
    value: Value;
});

mirror_enum!(Value of owner::FieldValue {
    Text(text: String),
    Flag(flag: bool),
    Count(count: u64),
    Number(number: ExactFloat),
    Percent(percent: ExactFloat),
    Resources(amounts: Amounts),
    Unlimited,
});
