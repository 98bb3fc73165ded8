//! Parses a history query. A combination of filters that is not recorded is refused, not ignored.

use std::str::FromStr;
use std::time::UNIX_EPOCH;

use allot_model::format::excerpt;
use allot_model::query::QueryError;
use allot_model::{LabelKey, Params, PartitionName, QueuePath, ResourceName};

use super::archive::DAY;
use crate::time::MAX_UNIX_SECONDS;

/// The dimension by which usage is split.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GroupBy {
    Queue,
    Partition,
    User,
    Label,
}

impl GroupBy {
    pub const NAMES: [&'static str; 4] = ["queue", "partition", "user", "label"];
}

#[derive(Debug, thiserror::Error)]
#[error("`{}` is not one of {}", excerpt(.0), GroupBy::NAMES.join(", "))]
pub struct UnknownGroupBy(String);

impl FromStr for GroupBy {
    type Err = UnknownGroupBy;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let all = [Self::Queue, Self::Partition, Self::User, Self::Label];
        let found = Self::NAMES.iter().position(|name| *name == text).map(|index| all[index]);
        found.ok_or_else(|| UnknownGroupBy(text.into()))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct HistoryQuery {
    pub by: Option<GroupBy>,
    pub queue: Option<QueuePath>,
    pub partition: Option<PartitionName>,
    pub label: Option<LabelKey>,
    pub value: Option<String>,
    /// The level below the root at which queues are summed.
    pub depth: Option<usize>,
    pub resource: ResourceName,
    from: Option<u64>,
    to: Option<u64>,
    range: u64,
}

impl HistoryQuery {
    /// `default_by` is the grouping if `params` imply none.
    pub fn read(params: &Params, default_by: Option<GroupBy>) -> Result<Self, QueryError> {
        let (label, value) = (params.read("label")?, params.get("value").map(String::from));
        let implied =
            if label.is_some() && value.is_none() { Some(GroupBy::Label) } else { default_by };
        let resource = params.get("resource").map(ResourceName::lenient).transpose();
        let resource = resource.map_err(|error| QueryError::bad("resource", error))?;
        let (from, mut to) = (parse_time(params, "from")?, parse_time(params, "to")?);
        // The end is not part of the period, but from a date until the same date is that day.
        let is_date =
            |name| params.get(name).is_some_and(|text| text.contains('-') && !text.contains(':'));
        if from == to && is_date("from") && is_date("to") {
            to = to.map(|start| start + DAY);
        }
        let query = Self {
            by: params.read("by")?.or(implied),
            queue: params.read_queue("queue")?,
            partition: params.read("partition")?,
            label,
            value,
            depth: params.read("depth")?,
            resource: resource.unwrap_or_else(ResourceName::cpu),
            from,
            to,
            range: range(params)?.unwrap_or(DAY),
        };
        query.check(params)?;
        Ok(query)
    }

    fn check(&self, params: &Params) -> Result<(), QueryError> {
        let has = |name: &str| params.get(name).is_some();
        let (subject, needs, refuses): (_, &[&str], &[&str]) = match self.by {
            Some(GroupBy::Label) => {
                ("by a label's values", &["label"], &["queue", "partition", "value"])
            }
            Some(GroupBy::User) => ("by user", &[], &["queue", "partition", "label", "value"]),
            Some(GroupBy::Partition) => {
                ("by partition", &[], &["queue", "partition", "label", "value"])
            }
            _ if has("label") || has("value") => {
                ("on one value of a label", &["label", "value"], &["queue", "partition"])
            }
            _ => ("", &[], &[]),
        };
        if let Some(name) = needs.iter().find(|name| !has(name)) {
            return Err(QueryError::bad(name, format!("it is required for use {subject}")));
        }
        if let Some(name) = refuses.iter().find(|name| has(name)) {
            return Err(QueryError::bad(name, format!("use {subject} is not recorded for each")));
        }
        if self.depth.is_some() && self.by != Some(GroupBy::Queue) {
            return Err(QueryError::bad("depth", "it is only for use by queue"));
        }
        if has("from") && has("range") {
            return Err(QueryError::bad("range", "give either it or `from`"));
        }
        Ok(())
    }

    /// The period's start and end, in seconds since 1970. The end defaults to `present`.
    pub fn period(&self, present: u64) -> Result<(u64, u64), QueryError> {
        let to = self.to.unwrap_or(present);
        match self.from.unwrap_or(to.saturating_sub(self.range)) {
            from if from < to => Ok((from, to)),
            _ => Err(QueryError::bad("from", "it must be before the end of the period")),
        }
    }
}

fn range(params: &Params) -> Result<Option<u64>, QueryError> {
    let Some(text) = params.get("range") else { return Ok(None) };
    if let Ok(seconds @ 1..) = humantime::parse_duration(text).map(|range| range.as_secs()) {
        return Ok(Some(seconds));
    }
    let cause = format!("`{}` is not a length of time, such as 1h or 30d", excerpt(text));
    Err(QueryError::bad("range", cause))
}

fn parse_time(params: &Params, name: &str) -> Result<Option<u64>, QueryError> {
    let Some(text) = params.get(name) else { return Ok(None) };
    let dated = |text: &str| {
        let time = humantime::parse_rfc3339_weak(text).ok()?;
        Some(time.duration_since(UNIX_EPOCH).ok()?.as_secs())
    };
    let seconds = text.parse().ok().filter(|&seconds| seconds <= MAX_UNIX_SECONDS);
    let seconds = seconds.or_else(|| dated(text)).or_else(|| dated(&format!("{text}T00:00:00Z")));
    seconds.map(Some).ok_or_else(|| {
        let forms = "2026-03-01, 2026-03-01T12:00:00Z or seconds since 1970";
        QueryError::bad(name, format!("`{}` is not a time in UTC: write {forms}", excerpt(text)))
    })
}
