//! The figures and facts that a cluster's own scheduler reported, as the export stores them.

use std::collections::BTreeMap;

use allot_model::{Limits, ResourceName, Resources, owner};
use serde::{Deserialize, Serialize};

use super::values::{Amounts, ExactFloat, List, Maybe, maybe, mirror};

mirror!(OwnerFigures of owner::OwnerFigures {;
    headroom: Option<BTreeMap<ResourceName, i128>>,
    facts: List<Fact>,
    users: List<User>,
});

mirror!(User of owner::UserUsage {
    name: String;
    group: bool,
    used: Maybe<Amounts>,
    max: Limits,
    running_applications: Option<u64>,
    max_applications: Option<u64>,
    facts: List<Fact>,
});
maybe!(Amounts => Resources);

mirror!(Fact of owner::Fact {
    key: String,
    title: String,
    value: Value;
});

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Value {
    Text(String),
    Flag(bool),
    Count(u64),
    Number(ExactFloat),
    Percent(ExactFloat),
    Resources(Amounts),
    Unlimited,
}

impl From<owner::FactValue> for Value {
    fn from(value: owner::FactValue) -> Self {
        match value {
            owner::FactValue::Text(text) => Self::Text(text),
            owner::FactValue::Flag(flag) => Self::Flag(flag),
            owner::FactValue::Count(count) => Self::Count(count),
            owner::FactValue::Number(number) => Self::Number(ExactFloat(number)),
            owner::FactValue::Percent(percent) => Self::Percent(ExactFloat(percent)),
            owner::FactValue::Resources(amounts) => Self::Resources(amounts.into()),
            owner::FactValue::Unlimited => Self::Unlimited,
        }
    }
}

impl From<Value> for owner::FactValue {
    fn from(value: Value) -> Self {
        match value {
            Value::Text(text) => Self::Text(text),
            Value::Flag(flag) => Self::Flag(flag),
            Value::Count(count) => Self::Count(count),
            Value::Number(ExactFloat(number)) => Self::Number(number),
            Value::Percent(ExactFloat(percent)) => Self::Percent(percent),
            Value::Resources(amounts) => Self::Resources(amounts.into()),
            Value::Unlimited => Self::Unlimited,
        }
    }
}
