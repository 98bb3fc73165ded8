//! The admin handlers. A change becomes one batch of edits, which the writer previews or applies.

mod backup;
mod edits;
mod reads;

use super::parameter::{Parameter, ParameterType};

pub(super) use self::backup::{BACKUP_TYPE, backup};
pub(super) use self::edits::{EditOutcome, edit, put_config};
pub(super) use self::reads::{config, overrides, version, versions};

/// Room for a file of 50,000 nodes, or for as many of the longest names.
pub(super) const MAX_MEBIBYTES: usize = 16;

pub(super) const DRY_RUN: &[Parameter] = &[
    Parameter::new(
        "dryRun",
        ParameterType::Flag,
        "If true, it changes nothing and gives a `Preview`.",
    ),
    Parameter::new(
        "limit",
        ParameterType::Count,
        "The most rows in each list of a preview; 50 if unset.",
    ),
    Parameter::new("offset", ParameterType::Count, "The rows to skip in each list of a preview."),
];

pub(super) const FILE: &[Parameter] = &[
    Parameter::new(
        "base",
        ParameterType::Count,
        "The version that was edited; if unset, that in `If-Match`, else in the file's first line.",
    ),
    Parameter::text("comment", "Why it is applied, for the history."),
];

pub(super) const CONFIG: &[Parameter] = &[
    Parameter::new("version", ParameterType::Count, "Which version; the one in force if unset."),
    Parameter::new(
        "format",
        ParameterType::OneOf(|| vec!["json", "yaml"]),
        "`yaml` gives the file itself.",
    ),
];

pub(super) const NODES: &[Parameter] = &[
    Parameter::new(
        "limit",
        ParameterType::Count,
        "The most nodes: 50 if unset, and 10,000 at most.",
    ),
    Parameter::new("offset", ParameterType::Count, "The nodes to skip."),
];
