//! Amounts by resource id, and the catalog that gives those ids their names.

use smallvec::SmallVec;

use crate::prelude::*;

/// Whether usage is charged or released. One function does both, so the two cannot drift apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sign {
    Add,
    Remove,
}

impl Sign {
    pub fn apply(self, count: &mut u64, by: u64) {
        *count = match self {
            Self::Add => count.saturating_add(by),
            Self::Remove => count.saturating_sub(by),
        };
    }

    pub fn apply_to_each(self, amounts: &mut [Amount], by: &[Amount]) {
        for (amount, by) in amounts.iter_mut().zip(by) {
            *amount = match self {
                Self::Add => amount.saturating_add(*by),
                Self::Remove => amount.saturating_sub(*by),
            };
        }
    }

    pub fn apply_to_set(self, set: &mut RoaringBitmap, id: u32) {
        match self {
            Self::Add => set.insert(id),
            Self::Remove => set.remove(id),
        };
    }

    pub fn opposite(self) -> Self {
        match self {
            Self::Add => Self::Remove,
            Self::Remove => Self::Add,
        }
    }
}

/// A mebibyte of memory, a core of CPU, and one of anything else.
pub(crate) fn whole_unit(resource: &ResourceName) -> Amount {
    match resource.as_str() {
        "memory" => 1 << 20,
        "cpu" => 1000,
        _ => 1,
    }
}

/// An amount for each resource. Those past its end are 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Amounts(SmallVec<[Amount; 4]>);

impl Amounts {
    pub const ZERO: Self = Self(SmallVec::new_const());

    pub fn from_slice(amounts: &[Amount]) -> Self {
        Self(SmallVec::from_slice(amounts))
    }

    pub fn as_slice(&self) -> &[Amount] {
        &self.0
    }

    pub fn get(&self, resource: ResourceId) -> Amount {
        self.0.get(resource.index()).copied().unwrap_or(0)
    }

    pub fn set(&mut self, resource: ResourceId, amount: Amount) {
        if amount > 0 && self.0.len() <= resource.index() {
            self.0.resize(resource.index() + 1, 0);
        }
        if let Some(slot) = self.0.get_mut(resource.index()) {
            *slot = amount;
        }
    }

    /// The amounts above 0.
    pub fn iter(&self) -> impl Iterator<Item = (ResourceId, Amount)> {
        let all = self.0.iter().enumerate().map(|(index, &amount)| (ResourceId::at(index), amount));
        all.filter(|&(_, amount)| amount > 0)
    }

    pub fn is_zero(&self) -> bool {
        self.iter().next().is_none()
    }

    pub fn apply(&mut self, sign: Sign, other: &Self) {
        if sign == Sign::Add && self.0.len() < other.0.len() {
            self.0.resize(other.0.len(), 0);
        }
        sign.apply_to_each(&mut self.0, &other.0);
    }

    pub fn add(&mut self, other: &Self) {
        self.apply(Sign::Add, other);
    }

    /// Whether it has at least `other` of everything.
    pub fn covers(&self, other: &Self) -> bool {
        other.iter().all(|(resource, amount)| amount <= self.get(resource))
    }

    pub fn times(&self, count: u64) -> Self {
        Self(self.0.iter().map(|amount| amount.saturating_mul(count.into())).collect())
    }
}

/// The resources that the cluster has met, on nodes, tasks or queues. It only grows.
#[derive(Clone, Debug, Default)]
pub(crate) struct ResourceCatalog {
    names: Vec<ResourceName>,
    ids: HashMap<ResourceName, ResourceId>,
}

impl ResourceCatalog {
    /// Vectors are dense, so each resource costs room in all of them.
    pub const MAX_LEN: usize = 256;

    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn id(&self, name: &ResourceName) -> Option<ResourceId> {
        self.ids.get(name).copied()
    }

    pub fn name(&self, resource: ResourceId) -> &ResourceName {
        &self.names[resource.index()]
    }

    pub fn iter(&self) -> impl Iterator<Item = (ResourceId, &ResourceName)> {
        self.names.iter().enumerate().map(|(index, name)| (ResourceId::at(index), name))
    }

    pub fn learn(&mut self, name: &ResourceName) {
        if self.id(name).is_none() {
            self.ids.insert(name.clone(), ResourceId::at(self.names.len()));
            self.names.push(name.clone());
        }
    }

    /// `resources` by id. Names that are not in the catalog are skipped.
    pub fn vector(&self, resources: &Resources) -> Amounts {
        let mut vector = Amounts::default();
        for (name, amount) in resources.iter() {
            if let Some(resource) = self.id(name) {
                vector.set(resource, amount);
            }
        }
        vector
    }

    /// `vector` by name, listing every resource of the cluster.
    pub fn dense(&self, vector: &Amounts) -> Resources {
        self.iter().map(|(resource, name)| (name.clone(), vector.get(resource))).collect()
    }

    /// `vector` by name, listing only what is above 0.
    pub fn sparse(&self, vector: &Amounts) -> Resources {
        vector.iter().map(|(resource, amount)| (self.name(resource).clone(), amount)).collect()
    }
}
