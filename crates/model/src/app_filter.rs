//! The filter and the order of a list of applications.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;
use serde::de::value::StrDeserializer;

use crate::format::excerpt;
use crate::query::{NodeOrderError, QueryError};
use crate::report::{AppState, ReasonCode};
use crate::{Params, PartitionName, QueuePath, ResourceName, UnknownChoice};

/// Selects applications, and orders them. Every part that is given must hold.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AppFilter {
    /// Includes the queue's descendants.
    pub queue: Option<QueuePath>,
    /// The application runs on this partition, or waits for it.
    pub partition: Option<PartitionName>,
    pub state: Option<AppState>,
    /// The application has waiting tasks, on `partition` if that is given, whether or not others run.
    pub pending: bool,
    /// The id or the user contains this, in any letter case.
    pub search: Option<String>,
    /// Such as `Deployment`, in any letter case.
    pub kind: Option<String>,
    pub cause: Option<CauseFilter>,
    /// Without one, waiting applications come first, each state in order of submission.
    pub sort: Option<AppOrder>,
}

impl AppFilter {
    pub fn from_params(params: &Params) -> Result<Self, QueryError> {
        Ok(Self {
            queue: params.read_queue("queue")?,
            partition: params.read("partition")?,
            state: params.read("state")?,
            pending: params.read("pending")?.unwrap_or(false),
            search: params.get("search").map(Into::into),
            kind: params.get("kind").map(Into::into),
            cause: params.read("cause")?,
            sort: params.read("sort")?,
        })
    }

    /// The inverse of [`Self::from_params`].
    pub fn to_params(&self) -> Params {
        use crate::report::wording::or_empty;
        Params::default()
            .plus("queue", or_empty(self.queue.as_ref()))
            .plus("partition", or_empty(self.partition.as_ref()))
            .plus("state", or_empty(self.state.map(AppState::as_str)))
            .plus("pending", or_empty(self.pending.then_some(true)))
            .plus("search", or_empty(self.search.as_ref()))
            .plus("kind", or_empty(self.kind.as_ref()))
            .plus("cause", or_empty(self.cause.as_ref()))
            .plus("sort", or_empty(self.sort.as_ref()))
    }
}

/// Selects waiting applications by the bottleneck in which they count.
#[derive(Clone, Debug, PartialEq)]
pub enum CauseFilter {
    /// `starts`: in none, since all their waiting tasks can start now.
    Starts,
    /// In any with this code, such as `noRoom`.
    Code(ReasonCode),
    /// In the one with this id, which is its code, a dash and a checksum.
    Id(String),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a reason code such as `noRoom`, the id of a bottleneck, or `starts`")]
pub struct CauseFilterError(String);

impl FromStr for CauseFilter {
    type Err = CauseFilterError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text == "starts" {
            return Ok(Self::Starts);
        }
        let name = text.split_once('-').map_or(text, |(name, _)| name);
        let code = ReasonCode::deserialize(StrDeserializer::<serde::de::value::Error>::new(name));
        let code = code.map_err(|_| CauseFilterError(excerpt(text)))?;
        Ok(if name == text { Self::Code(code) } else { Self::Id(text.into()) })
    }
}

impl fmt::Display for CauseFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Starts => f.write_str("starts"),
            Self::Code(code) => f.write_str(&code.name()),
            Self::Id(id) => f.write_str(id),
        }
    }
}

/// As text it is the key, after `-` if descending: `-used:cpu`. Applications that lack the value
/// come last in both directions, and ties keep the default order.
#[derive(Clone, Debug, PartialEq)]
pub struct AppOrder {
    pub key: AppSortKey,
    pub descending: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum AppSortKey {
    Id,
    Kind,
    State,
    Queue,
    User,
    /// The number of running tasks.
    Running,
    /// The number of waiting tasks.
    Pending,
    Age,
    /// The place of its bottleneck, among which the one with the most tasks is first.
    Cause,
    /// `used:RESOURCE`: what its running tasks request.
    Used(ResourceName),
    /// `wanted:RESOURCE`: what its waiting tasks ask for.
    Wanted(ResourceName),
}

const PLAIN_KEYS: [(&str, AppSortKey); 9] = [
    ("id", AppSortKey::Id),
    ("kind", AppSortKey::Kind),
    ("state", AppSortKey::State),
    ("queue", AppSortKey::Queue),
    ("user", AppSortKey::User),
    ("running", AppSortKey::Running),
    ("pending", AppSortKey::Pending),
    ("age", AppSortKey::Age),
    ("cause", AppSortKey::Cause),
];

impl FromStr for AppOrder {
    type Err = NodeOrderError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let word = text.strip_prefix('-').unwrap_or(text);
        let key = match word.split_once(':') {
            Some(("used", resource)) => AppSortKey::Used(resource.parse()?),
            Some(("wanted", resource)) => AppSortKey::Wanted(resource.parse()?),
            _ => {
                let found = PLAIN_KEYS.into_iter().find(|(name, _)| *name == word);
                let names = PLAIN_KEYS.map(|(name, _)| name).into_iter();
                let names = names.chain(["used:RESOURCE", "wanted:RESOURCE"]);
                found.ok_or_else(|| UnknownChoice::new(text, names))?.1
            }
        };
        Ok(Self { key, descending: word.len() < text.len() })
    }
}

impl fmt::Display for AppOrder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.descending { "-" } else { "" })?;
        match &self.key {
            AppSortKey::Used(resource) => write!(f, "used:{resource}"),
            AppSortKey::Wanted(resource) => write!(f, "wanted:{resource}"),
            key => {
                let found = PLAIN_KEYS.into_iter().find(|(_, plain)| plain == key);
                f.write_str(found.map_or("", |(name, _)| name))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_survives_its_parameters() {
        for query in [
            "queue=a&state=waiting&pending=true&kind=Job&cause=noRoom&sort=-used:cpu",
            "cause=queueMax-0123abcd&sort=age",
            "cause=starts",
        ] {
            let filter = AppFilter::from_params(&Params::parse(query)).unwrap();
            assert!(filter.cause.is_some());
            assert_eq!(AppFilter::from_params(&filter.to_params()), Ok(filter));
        }
    }

    #[test]
    fn an_unknown_cause_or_sort_key_is_refused() {
        for query in ["cause=room", "cause=-1", "sort=size", "sort=used", "sort=--age"] {
            assert!(AppFilter::from_params(&Params::parse(query)).is_err(), "{query}");
        }
    }
}
