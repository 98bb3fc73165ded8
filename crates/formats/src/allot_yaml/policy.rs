//! The keys that tell Allot's scheduler how to work. What is not written stays unset, so that it
//! comes from the cluster, the parent queue or the defaults.

use allot_model::access::Acl;
use allot_model::policy::{Delay, NodeScoring, PartitionPolicy, UserLimitPolicy};
use allot_model::{Factor, QuotaError};

use super::error::ValueError;
use super::field::{Field, FieldReader, Mapping};
use super::queues::is_limit;
use crate::duration::parse_duration;

/// The keys of `scheduling`, which a partition has too.
pub(super) const PARTITION_KEYS: [&str; 4] =
    ["packing", "spareAccelerators", "reserveAfter", "preemptAfter"];

pub(super) fn scheduling(reader: &mut FieldReader, field: Option<Field>) -> Option<()> {
    let mapping = reader.mapping(field?, &PARTITION_KEYS)?;
    let policy = partition(reader, &mapping);
    reader.defs.set_scheduling(policy, reader.location(field?));
    Some(())
}

pub(super) fn partition(reader: &mut FieldReader, mapping: &Mapping) -> PartitionPolicy {
    PartitionPolicy {
        packing: reader.choice(mapping.get("packing"), NodeScoring::ALL, NodeScoring::as_str),
        spare_accelerators: reader.flag(mapping.get("spareAccelerators")),
        reserve_after: reader.scalar(mapping.get("reserveAfter"), delay),
        preempt_after: reader.scalar(mapping.get("preemptAfter"), delay),
    }
}

fn delay(text: &str) -> Result<Delay, ValueError> {
    match text {
        "never" => Ok(Delay::Never),
        _ => parse_duration(text).map(Delay::After).map_err(ValueError::Delay),
    }
}

/// Who may submit to a queue. An empty map is a setting too: it admits only admins.
pub(super) fn acl(reader: &mut FieldReader, field: Option<Field>) -> Option<Acl> {
    let keys = ["users", "groups", "namespaces"];
    let mapping = reader.mapping(field?, &keys)?;
    let [users, groups, namespaces] = keys
        .map(|key| reader.one_or_more(mapping.get(key), |reader, name| reader.name_pattern(name)));
    Some(Acl { users, groups, namespaces })
}

/// The `userLimit` and `driverShare` of a queue, or of its entry for one partition.
pub(super) fn sharing(reader: &mut FieldReader, mapping: &Mapping) -> UserLimitPolicy {
    let driver_share = reader.scalar(mapping.get("driverShare").filter(is_limit), driver_share);
    let limit = mapping.get("userLimit").filter(is_limit);
    let keys = ["max", "minimumPercent", "factor"];
    let Some(limit) = limit.and_then(|field| reader.mapping(field, &keys)) else {
        return UserLimitPolicy { driver_share, ..UserLimitPolicy::default() };
    };
    UserLimitPolicy {
        user_max: reader.resources(limit.get("max").filter(is_limit)),
        minimum_user_percent: reader.scalar(limit.get("minimumPercent"), percent),
        user_factor: reader.scalar(limit.get("factor").filter(is_limit), factor),
        driver_share,
    }
}

/// The `%` is required: YARN writes a tenth as `0.1`, so a bare number would be ambiguous.
fn driver_share(text: &str) -> Result<Factor, ValueError> {
    if text.ends_with('%') { percent(text) } else { Err(ValueError::NotPercentage(text.into())) }
}

fn percent(text: &str) -> Result<Factor, ValueError> {
    let percent: Factor = text.strip_suffix('%').unwrap_or(text).trim_end().parse()?;
    if percent > Factor::whole(100) {
        return Err(QuotaError::OverWhole(percent).into());
    }
    Ok(percent)
}

fn factor(text: &str) -> Result<Factor, ValueError> {
    let factor = text.parse::<Factor>().ok().filter(|factor| factor.millionths() > 0);
    factor.ok_or_else(|| ValueError::NotPositive(text.into()))
}
