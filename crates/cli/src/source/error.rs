//! Mistakes in the flags that name sources.

use allot_formats::source::SourceError;
use allot_model::format::excerpt;
use allot_sources::yarn::YARN_PARTITION_BY_REFUSAL;

use super::spec::MAX_NAME_LENGTH;

#[derive(Debug, thiserror::Error)]
pub enum SourceFlagError {
    #[error(
        "no cluster to read; give --yunikorn, --yarn, --kube, --file, --demo or --server\n\n\
         For example:\n  allot {command} --demo\n  \
         allot {command} --yarn http://localhost:8088\n  \
         allot {command} --file nodes.json pods.json"
    )]
    NoSource { command: &'static str },
    #[error(
        "`{command}` needs a cluster of its own; `allot export --server URL` saves one for --file"
    )]
    ServerNotAllowed { command: &'static str },
    #[error("--{flag}: {cause}")]
    Url { flag: &'static str, cause: SourceError },
    #[error(
        "--{flag}: `{}` cannot name a cluster; use up to {MAX_NAME_LENGTH} letters, digits, `-` and `_`",
        excerpt(.name)
    )]
    ClusterName { flag: &'static str, name: String },
    #[error("two clusters are called `{0}`; neither letter case nor `-` for `_` tells names apart")]
    DuplicateName(String),
    #[error(
        "it is not clear which context goes with which YuniKorn; give each pair one name, as in \
         --yunikorn prod=URL --kube --context prod=CONTEXT"
    )]
    AmbiguousContext,
    #[error("{YARN_PARTITION_BY_REFUSAL}")]
    PartitionByOnYarn,
    #[error("--schedule takes one --context; run a server for each")]
    ScheduleSeveralContexts,
    #[error(
        "--schedule is for --file, --kube and --demo; cluster `{0}` has a scheduler of its own, \
         and Allot only reads it"
    )]
    ScheduleLiveSource(String),
}
