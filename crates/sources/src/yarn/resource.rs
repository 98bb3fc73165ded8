//! YARN's amounts in Allot's units: MiB become bytes, vcores millicores, and every other type
//! keeps its name.

use allot_model::{Amount, ResourceName, Resources};
use serde::Deserialize;

use super::rest::lenient::{Blankable, JerseyNumber, objects, wrapped_list};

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
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "Blankable<RawResource>")]
pub(crate) struct Resource {
    pub amounts: Resources,
    /// Whether the cluster defines types beyond memory and vcores.
    pub has_other_types: bool,
    /// False if the reply has no such object, when `amounts` are not known to be 0.
    pub is_given: bool,
    /// The cluster's minimum allocation, which only some of YARN's objects carry.
    pub min_allocation: Resources,
}

objects! {
    struct RawResource {
        memory: JerseyNumber,
        v_cores: JerseyNumber,
        /// In a request of 2.7 or 2.8.
        virtual_cores: JerseyNumber,
        resource_informations: ResourceTypes,
    }

    pub(crate) struct ResourceType {
        name: String,
        units: Option<String>,
        value: JerseyNumber,
        minimum_allocation: JerseyNumber,
    }
}

wrapped_list!(ResourceTypes, "resourceInformation", ResourceType);

impl Resource {
    pub fn of(amounts: Resources) -> Self {
        Self { amounts, is_given: true, ..Self::default() }
    }

    pub fn given(&self) -> Option<&Resources> {
        self.is_given.then_some(&self.amounts)
    }
}

impl From<Blankable<RawResource>> for Resource {
    fn from(Blankable(written): Blankable<RawResource>) -> Self {
        let RawResource { memory, v_cores, virtual_cores, resource_informations } =
            written.unwrap_or_default();
        let amounts = memory_and_cpu(memory, v_cores.or(virtual_cores));
        let mut resource = Self { amounts, is_given: memory.known().is_some(), ..Self::default() };
        for ResourceType { name, units, value, minimum_allocation } in resource_informations.0 {
            let is_other = !matches!(name.as_str(), "memory-mb" | "vcores" | "memory" | "cpu");
            resource.has_other_types |= is_other;
            let (value, least) =
                (if is_other { value.count() } else { 0 }, minimum_allocation.count());
            if value == 0 && least == 0 {
                continue;
            }
            let (name, unit) = match name.as_str() {
                "memory-mb" | "memory" => (Ok(ResourceName::memory()), MIB),
                "vcores" | "cpu" => (Ok(ResourceName::cpu()), VCORE),
                other => (other.parse(), units.as_deref().and_then(unit_multiplier).unwrap_or(1)),
            };
            let Ok(name) = name else { continue };
            if least > 0 {
                resource.min_allocation.set(name.clone(), Amount::from(least).saturating_mul(unit));
            }
            // Java's largest number stands for no limit.
            if value > 0 && value < i64::MAX.unsigned_abs() {
                resource.amounts.set(name, Amount::from(value).saturating_mul(unit));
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
