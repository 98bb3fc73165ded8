//! Reports on the quotas and size bounds that are checked when a pod is created.

use crate::{ResourceName, format};

reports! {
    /// One term of a Kubernetes quota, and its use.
    pub struct QuotaTermUse {
        /// The quota's name.
        pub quota: String,
        /// Whether the quota and `used` span several namespaces, as OpenShift's cluster quotas do.
        pub shared: bool,
        /// The quota's scopes, such as `PriorityClass in (high)`; `null` if it covers every pod.
        pub scope: Option<String>,
        /// The term, such as `limits.cpu`.
        pub term: String,
        /// Whether the term is part of the queue's `max`: it is on requests, and has no scope.
        pub in_max: bool,
        /// The resource in whose unit the amounts are.
        pub unit: ResourceName,
        /// What counts against it, waiting pods included; `null` if nothing has counted that.
        pub used: Option<u128>,
        /// The most that it allows.
        pub hard: u128,
    }

    /// What a LimitRange says of one resource. What it leaves unset is `null`.
    pub struct LimitRangeRow {
        /// The LimitRange's name.
        pub name: String,
        /// What it bounds: `container`, `pod` or `volume claim`.
        pub subject: String,
        /// The resource.
        pub resource: ResourceName,
        /// The least that one may request.
        pub min: Option<u128>,
        /// The most that one may request, or have as its limit.
        pub max: Option<u128>,
        /// The request of a container that states none.
        pub default_request: Option<u128>,
        /// The limit of a container that states none.
        pub default_limit: Option<u128>,
        /// The most that the limit may be, as a multiple of the request.
        pub max_ratio: Option<f64>,
    }
}

impl QuotaTermUse {
    /// `compute`, or `team (cluster quota)`.
    pub fn quota_text(&self) -> String {
        if self.shared { format!("{} (cluster quota)", self.quota) } else { self.quota.clone() }
    }

    /// `300 GiB of 500 GiB`.
    pub fn use_text(&self) -> String {
        let used =
            self.used.map_or_else(|| "unknown".into(), |used| format::amount(&self.unit, used));
        format!("{used} of {}", format::amount(&self.unit, self.hard))
    }

    /// Whether more is used than it allows.
    pub fn is_exceeded(&self) -> bool {
        self.used.is_some_and(|used| used > self.hard)
    }
}

impl LimitRangeRow {
    /// The titles of [`Self::cells`].
    pub const COLUMNS: [&str; 5] =
        ["Min", "Max", "Default request", "Default limit", "Max limit/request"];

    /// Its bounds and defaults as people read them.
    pub fn cells(&self) -> [Option<String>; 5] {
        let [min, max, request, limit] =
            [self.min, self.max, self.default_request, self.default_limit]
                .map(|amount| Some(format::amount(&self.resource, amount?)));
        [min, max, request, limit, self.max_ratio.map(format::number)]
    }
}
