//! Reports on past usage. Time that was not observed is left out, and never counts as 0.

use std::collections::BTreeMap;

use crate::{LabelKey, ResourceName, Resources};

reports! {
    /// The time range of a report, and how much of it was observed.
    pub struct Period {
        /// The start, in seconds since 1970. It is earlier than requested if a stored interval
        /// straddles the requested start.
        pub from: u64,
        /// The end, which may likewise be later than requested.
        pub to: u64,
        /// For how many of its seconds the subject was observed.
        pub observed_seconds: u64,
        /// Whether the history survives a restart of the server.
        pub durable: bool,
        /// The resources that were recorded in it.
        pub resources: Vec<ResourceName>,
        /// The label keys whose values were recorded in it.
        pub labels: Vec<LabelKey>,
        /// What a reader should know about the figures, a sentence each.
        pub notes: Vec<String>,
    }

    /// One part of a whole that is split by queue, partition, user or a label's value.
    #[derive(Eq, PartialOrd, Ord)]
    pub struct UsagePart {
        /// What it stands for.
        pub kind: UsagePartKind,
        /// Its name, if its kind is `named`.
        pub name: Option<String>,
    }

    /// What a part stands for.
    #[derive(Copy, Eq, PartialOrd, Ord)]
    pub enum UsagePartKind {
        /// One queue, partition, user or value.
        Named,
        /// The nodes without the label, or other schedulers' work, which is in no queue.
        Unset,
        /// Usage that the source does not attribute.
        Unknown,
        /// All that is too small to be kept or listed by name.
        Other,
    }

    /// The use of one resource over time.
    pub struct UsageHistory {
        /// The time range.
        pub period: Period,
        /// The resource.
        pub resource: ResourceName,
        /// The parts into which each point is split, greatest first; none without `by`.
        pub parts: Vec<UsagePart>,
        /// In order of time. Where one does not start at the end of the last, there is a gap.
        pub points: Vec<HistoryPoint>,
    }

    /// The use of one resource in one interval. Means are weighted by time.
    pub struct HistoryPoint {
        /// Its start, in seconds since 1970.
        pub from: u64,
        /// Its end.
        pub to: u64,
        /// For how many of its seconds the subject was observed.
        pub observed_seconds: u64,
        /// The mean of what was requested, on nodes in any state.
        pub used: f64,
        /// The most that any sample had.
        pub peak: u128,
        /// The mean ready capacity; `null` for a queue.
        pub capacity: Option<f64>,
        /// A queue's mean guarantee; `null` if its limits were not recorded, or for no queue.
        pub guaranteed: Option<f64>,
        /// A queue's highest resolved max in the interval. If `guaranteed` is set, `null` means
        /// unlimited.
        pub max: Option<u128>,
        /// The mean use of each of the history's `parts`. They add up to `used`.
        pub parts: Vec<f64>,
    }

    /// Resource-hours over a period.
    pub struct UsageReport {
        /// The time range.
        pub period: Period,
        /// How many parts there are.
        pub total: u64,
        /// The sum of all parts.
        pub sum: ResourceHours,
        /// The requested page: the named parts, largest first, and then the others.
        pub items: Vec<UsageRow>,
    }

    /// What one part used.
    pub struct UsageRow {
        /// The part.
        #[serde(rename = "of")]
        pub part: UsagePart,
        /// Its use.
        pub usage: ResourceHours,
    }

    /// Use, summed over the observed time.
    pub struct ResourceHours {
        /// In core-hours for CPU, GiB-hours for bytes, and unit-hours for counted resources.
        pub hours: BTreeMap<ResourceName, f64>,
        /// The exact usage: each amount in its own unit, times seconds.
        pub amount_seconds: Resources,
        /// The ready capacity in the unit of `hours`; `null` for a queue or a user.
        pub capacity_hours: Option<BTreeMap<ResourceName, f64>>,
        /// The highest sample; `null` for a sum of parts whose peaks were at different times.
        pub peak: Option<Resources>,
    }
}

impl UsagePart {
    /// Its name, or in brackets what it stands for.
    pub fn title(&self) -> &str {
        match self.kind {
            UsagePartKind::Named => self.name.as_deref().unwrap_or_default(),
            UsagePartKind::Unset => "(none)",
            UsagePartKind::Unknown => "(unknown)",
            UsagePartKind::Other => "(other)",
        }
    }
}

impl Period {
    /// How much of it was observed, in words: `14 min of 60 min (23.3%)`.
    pub fn coverage(&self) -> String {
        use crate::format::{duration, percent};
        let (seen, whole) = (self.observed_seconds, self.to.saturating_sub(self.from));
        let share = percent(seen.into(), whole.into());
        format!("{} of {} ({share})", duration(seen), duration(whole))
    }
}

impl ResourceHours {
    /// The hours of one resource; 0 if it was not recorded.
    pub fn of(&self, resource: &ResourceName) -> f64 {
        self.hours.get(resource).copied().unwrap_or(0.0)
    }

    /// The divisor from a resource's own unit to that of its hours: a core, a GiB or 1.
    pub fn unit(resource: &ResourceName) -> f64 {
        match resource.unit() {
            crate::Unit::Millicores => 1000.0,
            crate::Unit::Bytes => f64::from(1_u32 << 30),
            crate::Unit::Count => 1.0,
        }
    }

    /// What the hours of a resource are called: `CPU-hours`, `Memory GiB-hours`.
    pub fn title(resource: &ResourceName) -> String {
        let unit = if resource.unit() == crate::Unit::Bytes { " GiB" } else { "" };
        format!("{}{unit}-hours", crate::format::resource_title(resource))
    }

    /// A number of hours for display. Rounding never gives `0`.
    pub fn text(hours: f64) -> String {
        let scale = match hours {
            _ if hours >= 1000.0 => 1.0,
            _ if hours >= 10.0 => 10.0,
            _ if hours > 0.0 && hours < 0.005 => return "<0.01".into(),
            _ => 100.0,
        };
        crate::format::number((hours * scale).round() / scale)
    }
}
