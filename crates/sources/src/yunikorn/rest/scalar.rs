//! The small values in YuniKorn's replies, in every spelling that a release or its manual has used.
//!
//! Invariant: `vcore` becomes `cpu` here and nowhere else. What YuniKorn itself calls `cpu` is a
//! resource that no pod asks for, and is dropped.

use std::collections::BTreeMap;
use std::fmt;

use allot_model::{Amount, ResourceName, Resources};
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::yunikorn::queues_yaml::go_yaml;

/// Declares types of YuniKorn's, each field with the keys under which it may come. As in Go, a
/// field that is absent or `null` has its empty value.
macro_rules! replies {
    (#![$shared:meta] $($(#[$meta:meta])* struct $name:ident $fields:tt)*) => {
        replies! { $(#[$shared] $(#[$meta])* struct $name $fields)* }
    };
    ($($(#[$meta:meta])* struct $name:ident {
        $($(#[$doc:meta])* $field:ident: $type:ty = $key:literal $(| $alias:literal)*,)*
    })*) => {$(
        $(#[$meta])*
        #[derive(Debug, Default, serde::Deserialize)]
        #[serde(default, expecting = "an object")]
        pub(crate) struct $name {$(
            $(#[$doc])*
            #[serde(rename = $key, $(alias = $alias,)* deserialize_with = "crate::lenient_json::or_default")]
            pub $field: $type,
        )*}
    )*};
}
pub(crate) use replies;

/// A number or a boolean, which may be in quotes.
struct IntegerVisitor;

impl Visitor<'_> for IntegerVisitor {
    type Value = i64;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an integer or a boolean")
    }

    fn visit_bool<E>(self, flag: bool) -> Result<i64, E> {
        Ok(flag.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<i64, E> {
        Ok(number)
    }

    fn visit_u64<E>(self, number: u64) -> Result<i64, E> {
        Ok(number.try_into().unwrap_or(i64::MAX))
    }

    // A tool that holds numbers as floats may have rewritten a time with an exponent.
    fn visit_f64<E>(self, number: f64) -> Result<i64, E> {
        Ok(number as i64)
    }

    fn visit_str<E>(self, text: &str) -> Result<i64, E> {
        let count = go_yaml::count(text).map(|count| count.try_into().unwrap_or(i64::MAX));
        let flag = || go_yaml::flag(text, false).map(i64::from);
        Ok(count.or_else(|| text.parse().ok()).or_else(flag).unwrap_or(0))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Integer(pub i64);

impl Integer {
    pub fn count(self) -> u64 {
        self.0.try_into().unwrap_or(0)
    }

    /// The number as a cap, where 0 means that there is none.
    pub fn cap(self) -> Option<u64> {
        Some(self.count()).filter(|&count| count > 0)
    }

    pub fn cap_u32(self) -> Option<u32> {
        self.cap().map(|cap| cap.try_into().unwrap_or(u32::MAX))
    }
}

impl<'de> Deserialize<'de> for Integer {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(IntegerVisitor).map(Self)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Flag(pub bool);

impl<'de> Deserialize<'de> for Flag {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(IntegerVisitor).map(|number| Self(number != 0))
    }
}

/// Amounts by YuniKorn's names for the resources, sorted by name. They may be negative.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Amounts(Vec<(Box<str>, i64)>);

impl Amounts {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn any_positive(&self) -> bool {
        self.0.iter().any(|&(_, amount)| amount > 0)
    }

    pub fn names_cpu(&self) -> bool {
        self.0.iter().any(|(name, _)| &**name == "cpu")
    }

    fn named(&self) -> impl Iterator<Item = (ResourceName, i64)> {
        self.0.iter().filter_map(|(name, amount)| match &**name {
            "vcore" => Some((ResourceName::cpu(), *amount)),
            "cpu" => None,
            name => Some((name.parse().ok()?, *amount)),
        })
    }

    pub fn signed(&self) -> BTreeMap<ResourceName, i128> {
        self.named().map(|(name, amount)| (name, amount.into())).collect()
    }

    pub fn resources(&self) -> Resources {
        self.limits().filter(|&(_, amount)| amount > 0).collect()
    }

    /// The amounts as a max or a guarantee, which YuniKorn discards whole if none is above 0.
    pub fn limits(&self) -> impl Iterator<Item = (ResourceName, Amount)> {
        let named = self.any_positive().then(|| self.named()).into_iter().flatten();
        named.map(|(name, amount)| (name, amount.try_into().unwrap_or(0)))
    }
}

impl FromIterator<(Box<str>, i64)> for Amounts {
    fn from_iter<I: IntoIterator<Item = (Box<str>, i64)>>(amounts: I) -> Self {
        let mut amounts: Vec<_> = amounts.into_iter().collect();
        amounts.sort();
        Self(amounts)
    }
}

impl<'de> Deserialize<'de> for Amounts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Amounts {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map of resources, as YuniKorn 1.0 and later send")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(name) = map.next_key::<Box<str>>()? {
            // Before 1.7 the usage of users and groups comes in this wrapper.
            if &*name == "Resources" {
                self.0.extend(map.next_value::<Option<Self>>()?.unwrap_or_default().0);
            } else {
                self.0.push((name, map.next_value()?));
            }
        }
        Ok(self.0.into_iter().collect())
    }
}
