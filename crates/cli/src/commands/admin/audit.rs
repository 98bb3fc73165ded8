//! `allot admin audit`: lists the audit log.

use std::time::{SystemTime, UNIX_EPOCH};

use super::{ServerFlags, warn_unless_durable};
use crate::prelude::*;

#[derive(Args)]
pub struct AuditCommand {
    /// Only this user's
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Only changes that were done, or refused
    #[arg(long)]
    outcome: Option<AuditOutcome>,
    /// Only those whose action, detail, address or cluster contains this
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
    /// Only those of the last 2h or 7d, or from a time such as 2026-01-31T08:00:00Z
    #[arg(long, value_name = "TIME", value_parser = parse_since)]
    since: Option<u64>,
    #[command(flatten)]
    output: OutputFlags,
}

impl AuditCommand {
    pub fn run(self, server: &ServerFlags) -> Result<()> {
        let Self { user, outcome, search, since, output } = self;
        let client = server.connect()?;
        let filter = AuditFilter { user, outcome, search, since, before: None, sort: None };
        output.list(
            |paging| Ok(client.audit(&filter, paging)?),
            |paging| Ok(download(&client, client.audit_csv(&filter, paging)?)),
            |list, out| {
                warn_unless_durable(list.durable);
                let noun = if list.total == 1 { "entry" } else { "entries" };
                let summary = format!("{} {noun}.", integer(list.total.into()));
                output.table(columns::audit(), (&list.items, list.total), &summary, out)
            },
        )
    }
}

#[derive(Debug, thiserror::Error)]
#[error("write a span such as 2h, or a time such as 2026-01-31T08:00:00Z")]
struct InvalidSince;

/// Gives milliseconds since the Unix epoch.
fn parse_since(text: &str) -> Result<u64, InvalidSince> {
    let ago = humantime::parse_duration(text).map(|span| SystemTime::now().checked_sub(span));
    let start = ago.or_else(|_| humantime::parse_rfc3339_weak(text).map(Some));
    let start = start.map_err(|_| InvalidSince)?;
    let since = start.and_then(|start| start.duration_since(UNIX_EPOCH).ok());
    Ok(since.map_or(0, |since| since.as_millis() as u64))
}
