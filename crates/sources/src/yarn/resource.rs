//! YARN's amounts in Allot's units: MiB become bytes, vcores millicores, and every other type
//! keeps its name.

use allot_model::{Amount, ResourceName, Resources};
use serde::Deserialize;

use super::rest::lenient::{JerseyNumber, wrapped_list};

pub(crate) const MIB: Amount = 1 << 20;
pub(crate) const VCORE: Amount = 1000;

/// What the scheduler compares when it decides whether a container fits a limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ResourceCalculator {
    /// `DefaultResourceCalculator`.
    MemoryOnly,
    /// `DominantResourceCalculator`.
    Dominant,
}

impl ResourceCalculator {
    pub fn limits(self, resource: &ResourceName) -> bool {
        self == Self::Dominant || resource.as_str() == "memory"
    }

    /// The part of `amounts` that limits apply to.
    pub fn counted(self, amounts: &Resources) -> Resources {
        let counted = amounts.iter().filter(|(resource, _)| self.limits(resource));
        counted.map(|(resource, amount)| (resource.clone(), amount)).collect()
    }

    /// A note for the user if limits ignore CPU. `is_known` is false for an inferred calculator.
    pub fn note(self, is_known: bool) -> Option<String> {
        let counts = if is_known { "counts" } else { "appears to count" };
        let rule = "memory only (`DefaultResourceCalculator`), so no max limits CPU";
        (self == Self::MemoryOnly).then(|| format!("YARN {counts} {rule}."))
    }
}

/// One of YARN's resource objects. It lists memory and CPU always, and other types unless 0.
#[derive(Debug, Default, Deserialize)]
#[serde(from = "Option<RawResource>")]
pub(crate) struct Resource {
    pub amounts: Resources,
    /// Whether the cluster defines types beyond memory and vcores.
    pub has_other_types: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawResource {
    memory: JerseyNumber,
    v_cores: JerseyNumber,
    resource_informations: ResourceTypes,
}

wrapped_list!(ResourceTypes, "resourceInformation", ResourceType);

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct ResourceType {
    name: String,
    units: Option<String>,
    value: JerseyNumber,
}

impl From<Option<RawResource>> for Resource {
    fn from(written: Option<RawResource>) -> Self {
        let RawResource { memory, v_cores, resource_informations } = written.unwrap_or_default();
        let mut resource =
            Self { amounts: memory_and_cpu(memory, v_cores), has_other_types: false };
        for ResourceType { name, units, value } in resource_informations.0 {
            if matches!(name.as_str(), "memory-mb" | "vcores" | "memory" | "cpu") {
                continue;
            }
            resource.has_other_types = true;
            if let (1.., Ok(name)) = (value.count(), name.parse()) {
                let unit = units.as_deref().and_then(unit_multiplier).unwrap_or(1);
                resource.amounts.set(name, Amount::from(value.count()).saturating_mul(unit));
            }
        }
        resource
    }
}

/// Memory and CPU alone, as the flat fields of a reply give them.
pub(super) fn memory_and_cpu(mebibytes: JerseyNumber, vcores: JerseyNumber) -> Resources {
    let memory = (ResourceName::memory(), Amount::from(mebibytes.count()) * MIB);
    [memory, (ResourceName::cpu(), Amount::from(vcores.count()) * VCORE)].into_iter().collect()
}

/// The multiplier of one of YARN's units. Units below 1 are left out: Allot has only whole amounts,
/// so a resource type that is defined in one stays counted in it.
pub(crate) fn unit_multiplier(unit: &str) -> Option<Amount> {
    let (prefix, base): (_, Amount) =
        unit.strip_suffix('i').map_or((unit, 1000), |binary| (binary, 1024));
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
pub(super) fn saturating_difference(whole: &Resources, part: &Resources) -> Resources {
    let left = whole.iter().map(|(name, all)| (name.clone(), all.saturating_sub(part.get(name))));
    left.collect()
}
