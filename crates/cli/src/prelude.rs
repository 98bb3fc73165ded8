//! What most commands import: their common flags, the reports, the error type, and printing.

pub use std::io::{self, Write};

pub use allot_client::ListQuery;
pub use allot_model::format::{self, count, excerpt, integer, printable};
pub use allot_model::query::Paging;
pub use allot_model::report::wording::*;
pub use allot_model::report::*;
pub use allot_model::{
    LabelKey, Nouns, PartitionName, QueuePath, ResourceName, Resources, Selector,
};
pub use allot_server::columns::{self, Csv};
pub use clap::{Args, ValueHint};

pub use crate::error::{CliError, Result, UsageError};
pub use crate::output::text::{heading, paragraph};
pub use crate::output::{OutputFlags, Table, csv_chunks, download};
pub use crate::source::SourceArgs;
pub(crate) use crate::{connection, selector, terminal};
