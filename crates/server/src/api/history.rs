//! The routes that read the usage history.

use allot_model::Params;
use allot_service::{GroupBy, HistoryError, HistoryReader};

use super::parameter::{Parameter, count, one_of, text};
use super::parameter_sets::FORMAT;
use super::reply::{Reply, ReplyResult};
use super::snapshot_request::{is_csv, paging};
use crate::{Csv, Problem};

pub(super) const QUERY: &[Parameter] = &[
    text("range", "The length of the period, such as `1h` or `30d`; `24h` if unset."),
    text("from", "Its start, in place of `range`: a date, RFC 3339 in UTC, or seconds."),
    text("to", "Its end, in the same forms; now if unset."),
    one_of(
        "by",
        || GroupBy::NAMES.into(),
        "What to split by. `label` alone implies `label`; else usage is by queue, history unsplit.",
    ),
    text("queue", "Only this queue and those below it."),
    text("partition", "Only this partition."),
    text("label", "The key of a label whose values are recorded."),
    text("value", "Only the nodes with this value of `label`."),
    count("depth", "By queue: sum at this many levels below the root."),
    text("resource", "The one to chart, or to sort usage by; `cpu` if unset."),
];

pub(super) const CHART: &[Parameter] =
    &[count("limit", "The most named parts: 10 if unset, and 100 at most."), FORMAT];

pub(super) fn history(history: &HistoryReader, params: &Params) -> ReplyResult {
    let (is_csv, chart) = (is_csv(params)?, history.chart(params)?);
    if is_csv { Ok(Reply::Csv(Csv::history(&chart)?)) } else { Reply::json(&*chart) }
}

pub(super) fn usage(history: &HistoryReader, params: &Params) -> ReplyResult {
    let report = history.hours(params, paging(params)?)?;
    if is_csv(params)? { Ok(Reply::Csv(Csv::usage(report)?)) } else { Reply::json(&report) }
}

impl From<HistoryError> for Problem {
    fn from(error: HistoryError) -> Self {
        match error {
            HistoryError::Query(error) => error.into(),
            HistoryError::Store(_) => Self::internal(error),
        }
    }
}
