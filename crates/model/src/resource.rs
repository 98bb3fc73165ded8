//! Amounts of resources, and limits on them.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::format::excerpt;
use crate::{NameError, QuantityError, ResourceName, typed_amount};

/// An exact amount of one resource, in that resource's [`Unit`].
///
/// One quantity is below 2^73 (2^63 cores, in millicores), so no sum over a cluster can overflow.
pub type Amount = u128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Millicores,
    Bytes,
    Count,
}

impl ResourceName {
    pub fn unit(&self) -> Unit {
        match self.as_str() {
            "cpu" => Unit::Millicores,
            "memory" | "storage" | "ephemeral-storage" => Unit::Bytes,
            name if name.starts_with("hugepages-") => Unit::Bytes,
            _ => Unit::Count,
        }
    }

    /// A name as people type it, where `gpu` is `nvidia.com/gpu`.
    pub fn lenient(text: &str) -> Result<Self, NameError> {
        if text == "gpu" { Ok(Self::gpu()) } else { text.parse() }
    }

    /// `amount` as the shortest quantity that reads back as exactly that.
    pub fn spell(&self, amount: Amount) -> String {
        match self.unit() {
            Unit::Millicores if amount.is_multiple_of(1000) => (amount / 1000).to_string(),
            Unit::Millicores => format!("{amount}m"),
            Unit::Bytes if amount > 0 => {
                let power = (amount.trailing_zeros() / 10).min(5);
                let suffix = ["", "Ki", "Mi", "Gi", "Ti", "Pi"][power as usize];
                format!("{}{suffix}", amount >> (10 * power))
            }
            Unit::Bytes | Unit::Count => amount.to_string(),
        }
    }

    /// Whether this counts whole GPUs, by any maker's or scheduler's name for them.
    pub fn is_gpu(&self) -> bool {
        matches!(self.as_str().rsplit('/').next(), Some("gpu" | "gpu-count"))
    }

    /// Whether this counts parts of GPUs, such as MIG instances or time slices.
    pub fn is_gpu_slice(&self) -> bool {
        let name = self.as_str().rsplit('/').next().unwrap_or_default();
        name.starts_with("mig-") || name == "gpu.shared"
    }

    /// Whether this counts GPUs or other devices, which work that does not ask for them can strand.
    pub fn is_accelerator(&self) -> bool {
        self.is_gpu() || self.as_str().contains('/')
    }

    /// A sort key for display: CPU, memory and GPUs come first.
    pub fn prominence(&self) -> u8 {
        match self.as_str() {
            "cpu" => 0,
            "memory" => 1,
            _ if self.is_gpu() => 2,
            "pods" | "storage" | "ephemeral-storage" => 4,
            name if ["hugepages-", "attachable-volumes-", "local-volumes-"]
                .iter()
                .any(|prefix| name.starts_with(prefix)) =>
            {
                5
            }
            _ => 3,
        }
    }
}

/// Amounts by resource: `cpu` in millicores, `memory` in bytes, others as counts.
// Sorted by name. Each container has two of these, and a B-tree's one node would be five times larger.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(value_type = BTreeMap<ResourceName, u128>))]
pub struct Resources(Vec<(ResourceName, Amount)>);

impl Resources {
    /// The amount of `resource`; 0 if it is not listed.
    pub fn get(&self, resource: &ResourceName) -> Amount {
        self.listed(resource).unwrap_or(0)
    }

    pub fn listed(&self, resource: &ResourceName) -> Option<Amount> {
        self.find(resource).ok().map(|index| self.0[index].1)
    }

    fn find(&self, resource: &ResourceName) -> Result<usize, usize> {
        self.0.binary_search_by(|(name, _)| name.cmp(resource))
    }

    pub fn set(&mut self, resource: ResourceName, amount: Amount) {
        match self.find(&resource) {
            Ok(index) => self.0[index].1 = amount,
            Err(index) => {
                if self.0.len() == self.0.capacity() {
                    self.0.reserve_exact(1 + self.0.len() / 4);
                }
                self.0.insert(index, (resource, amount));
            }
        }
    }

    pub fn remove(&mut self, resource: &ResourceName) {
        self.0.retain(|(name, _)| name != resource);
    }

    pub fn add(&mut self, other: &Self) {
        for (resource, amount) in other.iter() {
            self.set(resource.clone(), self.get(resource).saturating_add(amount));
        }
    }

    /// Every listed resource with its amount, by name.
    pub fn iter(&self) -> impl Iterator<Item = (&ResourceName, Amount)> {
        self.0.iter().map(|(resource, amount)| (resource, *amount))
    }

    pub fn names(&self) -> impl Iterator<Item = &ResourceName> {
        self.0.iter().map(|(resource, _)| resource)
    }

    /// The resources with an amount above 0, most prominent first.
    pub fn present(&self) -> Vec<ResourceName> {
        let mut names: Vec<_> =
            self.iter().filter(|&(_, n)| n > 0).map(|(name, _)| name.clone()).collect();
        names.sort_by_key(ResourceName::prominence);
        names
    }

    /// The resource that best characterises a pool with this capacity: GPUs if it has any; else
    /// memory if it has 8 GiB a core, as memory-optimised machines do; else CPU.
    pub fn signature(&self) -> Option<ResourceName> {
        let present = self.present();
        let memory = ResourceName::memory();
        let is_memory_pool =
            self.get(&memory) / (8 << 30) >= self.get(&ResourceName::cpu()).div_ceil(1000).max(1);
        let gpu = present.iter().find(|name| name.is_gpu());
        gpu.or(is_memory_pool.then_some(&memory)).or(present.first()).cloned()
    }

    /// Text that parses back to exactly these amounts: `cpu=4,memory=8Gi`.
    pub fn spell(&self) -> String {
        let each = self.iter().map(|(name, amount)| format!("{name}={}", name.spell(amount)));
        each.collect::<Vec<_>>().join(",")
    }

    pub fn is_zero(&self) -> bool {
        self.iter().all(|(_, amount)| amount == 0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ResourcesError {
    #[error("`{0}` is not NAME=AMOUNT, such as cpu=4")]
    NotAPair(String),
    #[error(transparent)]
    Name(#[from] NameError),
    #[error("{0}: {1}")]
    Amount(ResourceName, QuantityError),
    #[error("`{0}` is given twice")]
    Duplicate(ResourceName),
}

impl FromStr for Resources {
    type Err = ResourcesError;

    /// Reads `cpu=4,memory=8Gi`, or `4 CPU, 8 GiB`.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut resources = BTreeMap::new();
        for item in typed_amount::items(text) {
            let (name, quantity) = typed_amount::name_and_amount(item)
                .ok_or_else(|| ResourcesError::NotAPair(excerpt(item)))?;
            let name = ResourceName::lenient(name)?;
            let amount = typed_amount::parse(quantity, &name)
                .map_err(|error| ResourcesError::Amount(name.clone(), error))?;
            if resources.insert(name.clone(), amount).is_some() {
                return Err(ResourcesError::Duplicate(name));
            }
        }
        Ok(resources.into_iter().collect())
    }
}

impl FromIterator<(ResourceName, Amount)> for Resources {
    fn from_iter<I: IntoIterator<Item = (ResourceName, Amount)>>(amounts: I) -> Self {
        // Of two amounts for one resource, the later counts.
        let mut sorted = BTreeMap::new();
        sorted.extend(amounts);
        let mut entries = Vec::with_capacity(sorted.len());
        entries.extend(sorted);
        Self(entries)
    }
}

impl fmt::Debug for Resources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

impl Serialize for Resources {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(resource, amount)| (resource, amount)))
    }
}

impl<'de> Deserialize<'de> for Resources {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BTreeMap::<ResourceName, Amount>::deserialize(deserializer).map(Self::from_iter)
    }
}

/// The most that may be held of a resource. It has no default and no arithmetic, so that code
/// must say what it does about an absent limit.
///
/// The order is that of strictness: every amount is less than `Unlimited`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "Option<Amount>", into = "Option<Amount>")]
pub enum Limit {
    /// This much and no more. Zero forbids the resource.
    AtMost(Amount),
    /// No limit: `N/A` to people, `null` in JSON.
    Unlimited,
}

impl From<Option<Amount>> for Limit {
    fn from(amount: Option<Amount>) -> Self {
        amount.map_or(Self::Unlimited, Self::AtMost)
    }
}

impl From<Limit> for Option<Amount> {
    fn from(limit: Limit) -> Self {
        match limit {
            Limit::AtMost(amount) => Some(amount),
            Limit::Unlimited => None,
        }
    }
}

/// A limit for every resource of the cluster; `null` is unlimited, and 0 forbids the resource.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(value_type = BTreeMap<String, Option<u128>>))]
pub struct Limits(BTreeMap<ResourceName, Limit>);

impl Limits {
    /// The limit on `resource`; one that is not listed has none.
    pub fn get(&self, resource: &ResourceName) -> Limit {
        self.0.get(resource).copied().unwrap_or(Limit::Unlimited)
    }

    /// Every listed resource with its limit, by name.
    pub fn iter(&self) -> impl Iterator<Item = (&ResourceName, Limit)> {
        self.0.iter().map(|(resource, &limit)| (resource, limit))
    }
}

impl FromIterator<(ResourceName, Limit)> for Limits {
    fn from_iter<I: IntoIterator<Item = (ResourceName, Limit)>>(limits: I) -> Self {
        Self(limits.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unlimited_is_null_and_zero_is_zero_in_json() {
        let limits: Limits = [
            (ResourceName::cpu(), Limit::Unlimited),
            (ResourceName::memory(), Limit::AtMost(1 << 70)),
            (ResourceName::gpu(), Limit::AtMost(0)),
        ]
        .into_iter()
        .collect();
        let json = serde_json::to_string(&limits).unwrap();
        assert_eq!(json, r#"{"cpu":null,"memory":1180591620717411303424,"nvidia.com/gpu":0}"#);
        assert_eq!(serde_json::from_str::<Limits>(&json).unwrap(), limits);
    }

    #[test]
    fn unlimited_is_the_loosest_limit() {
        assert_eq!(Limit::Unlimited.min(Limit::AtMost(Amount::MAX)), Limit::AtMost(Amount::MAX));
    }
}
