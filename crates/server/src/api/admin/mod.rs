//! The admin handlers. A change becomes one batch of edits, which the writer previews or applies.

mod backup;
mod edits;
mod reads;

use super::parameter::{Parameter, count, flag, one_of, text};

pub(super) use self::backup::{BACKUP_TYPE, backup};
pub(super) use self::edits::{EditOutcome, edit, put_config};
pub(super) use self::reads::{config, overrides, version, versions};

/// Room for a file of 50,000 nodes, or for as many of the longest names.
pub(super) const MAX_MEBIBYTES: usize = 16;

pub(super) const DRY_RUN: &[Parameter] = &[
    flag("dryRun", "If true, it changes nothing and gives a `Preview`."),
    count("limit", "The most rows in each list of a preview; 50 if unset."),
    count("offset", "The rows to skip in each list of a preview."),
];

pub(super) const FILE: &[Parameter] = &[
    count(
        "base",
        "The version that was edited; if unset, that in `If-Match`, else in the file's first line.",
    ),
    text("comment", "Why it is applied, for the history."),
];

pub(super) const CONFIG: &[Parameter] = &[
    count("version", "Which version; the one in force if unset."),
    one_of("format", || vec!["json", "yaml"], "`yaml` gives the file itself."),
];

pub(super) const NODES: &[Parameter] = &[
    count("limit", "The most nodes: 50 if unset, and 10,000 at most."),
    count("offset", "The nodes to skip."),
];
