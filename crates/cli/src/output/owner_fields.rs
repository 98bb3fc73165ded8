//! Prints what a cluster's owner (the scheduler that Allot reads) reports of a queue and its users.

use allot_model::Amount;
use allot_model::format::NOT_APPLICABLE;
use allot_model::owner::{ReportedField, UserUsage};

use crate::prelude::*;

/// Writes the owner's figures and users for `queue`, on its partition or across the cluster.
pub fn write(queue: &QueueDetail, flags: &OutputFlags, out: &mut dyn Write) -> io::Result<()> {
    let QueueDetail { row, owner, users, user_count, .. } = queue;
    if row.owner_facts.is_empty() && users.is_empty() {
        return Ok(());
    }
    let scope = row.partition_suffix();
    let title = format!("What {} says of {}{scope}:", owner.title(), row.path);
    writeln!(out, "\n{}", printable(&title))?;
    Table::new(&row.owner_facts)
        .text("Figure", |field| &field.title)
        .prose("Value", |field| field.value.describe())
        .write(out)?;
    if !row.owner_facts.is_empty() && !users.is_empty() {
        writeln!(out)?;
    }
    let in_words = |field: &ReportedField| format!("{}: {}", field.title, field.value.describe());
    let number = |count: Option<u64>| count.map(|count| integer(count.into()));
    Table::new(users)
        .name("Name", |user| &user.name)
        .text("Kind", |user| if user.group { "group" } else { "user" })
        .prose("Used", used)
        .prose("Max", max)
        .number("Running apps", |user| number(user.running_applications).unwrap_or_default())
        .number("Max apps", |user| number(user.max_applications).unwrap_or(NOT_APPLICABLE.into()))
        .prose("Also", |user| user.facts.iter().map(in_words).collect::<Vec<_>>().join("; "))
        .if_any()
        .fitted(flags)
        .write(out)?;
    if *user_count > users.len() as u64 {
        writeln!(out, "Shown: the first {} of {}.", users.len(), integer((*user_count).into()))?;
    }
    Ok(())
}

fn used(user: &UserUsage) -> String {
    let Some(used) = &user.used else { return String::new() };
    if used.is_zero() { "0".into() } else { format::resources(used) }
}

fn max(user: &UserUsage) -> String {
    let limits = user.max.iter().filter_map(|(name, limit)| {
        Option::<Amount>::from(limit).map(|amount| format::named_amount(name, amount))
    });
    let limits = limits.collect::<Vec<_>>().join(", ");
    if limits.is_empty() { NOT_APPLICABLE.into() } else { limits }
}
