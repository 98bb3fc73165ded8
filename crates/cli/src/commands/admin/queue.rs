//! `allot admin queue`.

use allot_model::QueuePath;
use allot_model::admin::Edit;
use clap::{Args, Subcommand};

use super::Target;
use super::change::Change;
use crate::error::Failure;

#[derive(Subcommand)]
pub enum Queue {
    /// Start nothing more in a queue, and keep its settings and its running work
    Close(OnQueue),
    /// Let a closed queue start work again
    Open(OnQueue),
    /// Remove a queue and those below it; one that has work drains first
    Remove(OnQueue),
}

#[derive(Args)]
pub struct OnQueue {
    /// The queue
    #[arg(value_parser = QueuePath::lenient)]
    path: QueuePath,
    #[command(flatten)]
    change: Change,
}

impl Queue {
    pub fn run(self, target: &Target) -> Result<(), Failure> {
        let (edit, change) = match self {
            Self::Close(OnQueue { path, change }) => (Edit::CloseQueue { path }, change),
            Self::Open(OnQueue { path, change }) => (Edit::OpenQueue { path }, change),
            Self::Remove(OnQueue { path, change }) => (Edit::RemoveQueue { path }, change),
        };
        change.make(edit, target)
    }
}
