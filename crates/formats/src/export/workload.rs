//! Workloads and their named tasks, as the export stores them.

use allot_model::report::ReasonCode;
use allot_model::workload;
use serde::{Deserialize, Serialize};

use super::values::{List, maybe, maybe_shared, mirror};

mirror!(Workload of workload::Workload {;
    kind: String,
    created: Option<u64>,
    aliases: Vec<String>,
    runs_to_completion: bool,
    stalled: List<StalledTask>,
    unready: Vec<String>,
    autoscaler_message: Option<String>,
});
maybe_shared!(Workload => workload::Workload);

mirror!(StalledTask of workload::StalledTask {
    name: String,
    node: String,
    cause: Hold;
});

mirror!(WaitingTask of workload::WaitingTask {
    name: String;
    message: Option<String>,
    nominated: Option<String>,
});

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Hold {
    /// Version 1 has only the sentence.
    Sentence(String),
    Coded {
        code: ReasonCode,
        message: String,
    },
}
maybe!(Hold => workload::Hold);

impl From<workload::Hold> for Hold {
    fn from(workload::Hold { code, message }: workload::Hold) -> Self {
        match code {
            ReasonCode::Held => Self::Sentence(message),
            code => Self::Coded { code, message },
        }
    }
}

impl From<Hold> for workload::Hold {
    fn from(saved: Hold) -> Self {
        match saved {
            Hold::Sentence(message) => Self::new(ReasonCode::Held, message),
            Hold::Coded { code, message } => Self::new(code, message),
        }
    }
}
