//! `allot admin queue`: closes, opens and removes queues.

use allot_model::admin::Edit;
use clap::Subcommand;

use super::{ChangeFlags, ServerFlags};
use crate::prelude::*;

#[derive(Subcommand)]
pub enum QueueCommand {
    /// Start nothing more in a queue, and keep its settings and its running work
    Close(QueueArgs),
    /// Let a closed queue start work again
    Open(QueueArgs),
    /// Remove a queue and those below it; one that has work drains first
    Remove(QueueArgs),
}

#[derive(Args)]
pub struct QueueArgs {
    /// The queue
    #[arg(value_parser = QueuePath::lenient)]
    path: QueuePath,
    #[command(flatten)]
    change: ChangeFlags,
}

impl QueueCommand {
    pub fn run(self, server: &ServerFlags) -> Result<()> {
        let (edit, change) = match self {
            Self::Close(QueueArgs { path, change }) => (Edit::CloseQueue { path }, change),
            Self::Open(QueueArgs { path, change }) => (Edit::OpenQueue { path }, change),
            Self::Remove(QueueArgs { path, change }) => (Edit::RemoveQueue { path }, change),
        };
        change.apply(edit, server)
    }
}
