//! The keys that tell Allot's scheduler how to work. What is not written stays unset, so that it
//! comes from the cluster, the parent queue or the defaults.

use allot_model::access::Acl;
use allot_model::format::excerpt;
use allot_model::owner::QueueState;
use allot_model::policy::{Delay, Ordering, Packing, PartitionPolicy, Sharing};
use allot_model::{Factor, QuotaError};

use super::field::{Field, Reader, Record};
use super::queues::is_limit;
use crate::files::parse_duration;

/// The keys of `scheduling`, which a partition has too.
pub(super) const PARTITION_KEYS: [&str; 4] =
    ["packing", "spareAccelerators", "reserveAfter", "preemptAfter"];

/// Reads the top-level `scheduling`.
pub(super) fn scheduling(reader: &mut Reader, field: Option<Field>) -> Option<()> {
    let record = reader.record(field?, &PARTITION_KEYS)?;
    let policy = partition(reader, &record);
    reader.draft.set_scheduling(policy, reader.place(field?));
    Some(())
}

pub(super) fn partition(reader: &mut Reader, record: &Record) -> PartitionPolicy {
    let packings = [("spread", Packing::Spread), ("pack", Packing::Pack)];
    PartitionPolicy {
        packing: reader.choice(record.get("packing"), &packings),
        spare_accelerators: reader.flag(record.get("spareAccelerators")),
        reserve_after: reader.scalar(record.get("reserveAfter"), delay),
        preempt_after: reader.scalar(record.get("preemptAfter"), delay),
    }
}

fn delay(text: &str) -> Result<Delay, String> {
    match text {
        "never" => Ok(Delay::Never),
        _ => parse_duration(text).map(Delay::After).map_err(|why| why + "; `never` turns it off"),
    }
}

pub(super) fn ordering(reader: &mut Reader, field: Option<Field>) -> Option<Ordering> {
    reader.choice(field, &[("fifo", Ordering::Fifo), ("fair", Ordering::Fair)])
}

pub(super) fn state(reader: &mut Reader, field: Option<Field>) -> Option<QueueState> {
    let states = [QueueState::Open, QueueState::Draining, QueueState::Stopped];
    reader.choice(field, &states.map(|state| (state.as_str(), state)))
}

/// Who may submit to a queue. An empty map is a setting too: it admits only admins.
pub(super) fn acl(reader: &mut Reader, field: Option<Field>) -> Option<Acl> {
    let keys = ["users", "groups", "namespaces"];
    let record = reader.record(field?, &keys)?;
    let [users, groups, namespaces] =
        keys.map(|key| reader.one_or_more(record.get(key), |reader, it| reader.name_pattern(it)));
    Some(Acl { users, groups, namespaces })
}

/// The `userLimit` and `driverShare` of a queue, or of its entry for one partition.
pub(super) fn sharing(reader: &mut Reader, record: &Record) -> Sharing {
    let driver_share = reader.scalar(record.get("driverShare").filter(is_limit), driver_share);
    let limit = record.get("userLimit").filter(is_limit);
    let keys = ["max", "minimumPercent", "factor"];
    let Some(limit) = limit.and_then(|field| reader.record(field, &keys)) else {
        return Sharing { driver_share, ..Sharing::default() };
    };
    Sharing {
        user_max: reader.resources(limit.get("max").filter(is_limit)),
        minimum_user_percent: reader.scalar(limit.get("minimumPercent"), percent),
        user_factor: reader.scalar(limit.get("factor").filter(is_limit), factor),
        driver_share,
    }
}

/// YARN writes a tenth as `0.1`, so a number without its sign could mean either of two things.
fn driver_share(text: &str) -> Result<Factor, String> {
    if text.ends_with('%') {
        percent(text)
    } else {
        Err(format!("`{}` is not a percentage such as 10%", excerpt(text)))
    }
}

fn percent(text: &str) -> Result<Factor, String> {
    let percent = number(text.strip_suffix('%').unwrap_or(text).trim_end())?;
    if percent > Factor::whole(100) {
        return Err(QuotaError::OverWhole(percent).to_string());
    }
    Ok(percent)
}

fn factor(text: &str) -> Result<Factor, String> {
    let factor = number(text).ok().filter(|factor| factor.millionths() > 0);
    factor.ok_or_else(|| format!("`{}` is not a number above 0, or `unlimited`", excerpt(text)))
}

fn number(text: &str) -> Result<Factor, String> {
    text.parse().map_err(|error: QuotaError| error.to_string())
}
