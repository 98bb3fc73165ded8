//! YARN's amounts in Allot's units: MiB become bytes, vcores millicores, and every other type
//! keeps its name.

use allot_model::{Amount, ResourceName, Resources};
use serde::Deserialize;

use super::lenient::{Scalar, wrapped_list};

pub(crate) const MIB: Amount = 1 << 20;
pub(crate) const VCORE: Amount = 1000;

/// What the scheduler compares when it decides whether a container fits a limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Calculator {
    /// `DefaultResourceCalculator`.
    MemoryOnly,
    /// `DominantResourceCalculator`.
    EveryResource,
}

impl Calculator {
    pub fn limits(self, resource: &ResourceName) -> bool {
        self == Self::EveryResource || resource.as_str() == "memory"
    }

    /// The part of `amounts` that a limit holds to.
    pub fn counted(self, amounts: &Resources) -> Resources {
        let counted = amounts.iter().filter(|(resource, _)| self.limits(resource));
        counted.map(|(resource, amount)| (resource.clone(), amount)).collect()
    }

    /// A note for a reader, if limits leave something out. `is_known` is false if it was inferred.
    pub fn note(self, is_known: bool) -> Option<String> {
        let counts = if is_known { "counts" } else { "appears to count" };
        (self == Self::MemoryOnly).then(|| {
            format!(
                "YARN {counts} memory only (`DefaultResourceCalculator`), so no max limits CPU."
            )
        })
    }
}

/// One of YARN's resource objects. It lists memory and CPU always, and other types unless 0.
#[derive(Debug, Default, Deserialize)]
#[serde(from = "Option<Written>")]
pub(crate) struct Resource {
    pub amounts: Resources,
    /// Whether the cluster defines types beyond memory and vcores.
    pub has_other_types: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Written {
    memory: Scalar,
    v_cores: Scalar,
    resource_informations: Types,
}

wrapped_list!(Types, "resourceInformation", Type);

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Type {
    name: String,
    units: Option<String>,
    value: Scalar,
}

impl From<Option<Written>> for Resource {
    fn from(written: Option<Written>) -> Self {
        let Written { memory, v_cores, resource_informations } = written.unwrap_or_default();
        let mut resource = Self { amounts: basic(memory, v_cores), has_other_types: false };
        for Type { name, units, value } in resource_informations.0 {
            if matches!(name.as_str(), "memory-mb" | "vcores" | "memory" | "cpu") {
                continue;
            }
            resource.has_other_types = true;
            if let (1.., Ok(name)) = (value.count(), name.parse()) {
                let unit = units.as_deref().and_then(multiple).unwrap_or(1);
                resource.amounts.set(name, Amount::from(value.count()).saturating_mul(unit));
            }
        }
        resource
    }
}

/// Memory and CPU alone, as the flat fields of a reply give them.
pub(super) fn basic(mebibytes: Scalar, vcores: Scalar) -> Resources {
    let memory = (ResourceName::memory(), Amount::from(mebibytes.count()) * MIB);
    [memory, (ResourceName::cpu(), Amount::from(vcores.count()) * VCORE)].into_iter().collect()
}

/// The worth of one of YARN's units. Those below 1 are not here: Allot has only whole amounts, so
/// a type that is defined in one stays counted in it.
pub(crate) fn multiple(unit: &str) -> Option<Amount> {
    let (prefix, base): (_, Amount) = unit.strip_suffix('i').map_or((unit, 1000), |it| (it, 1024));
    let power = match prefix {
        "k" | "K" => 1,
        "M" => 2,
        "G" => 3,
        "T" => 4,
        "P" => 5,
        _ => return None,
    };
    Some(base.pow(power))
}

/// What is left of `whole` without `part`.
pub(super) fn less(whole: &Resources, part: &Resources) -> Resources {
    whole
        .iter()
        .map(|(name, amount)| (name.clone(), amount.saturating_sub(part.get(name))))
        .collect()
}
