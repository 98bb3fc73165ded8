//! The flags that say where clusters come from. They are the same on every command.
//!
//! URLs stay strings here: clap quotes any value that it rejects, and a URL may hold a password.

use std::path::PathBuf;

use allot_formats::source::Partitioning;
use allot_model::LabelKey;
use allot_sources::demo::MAX_NODES;
use clap::builder::RangedU64ValueParser;
use clap::{Args, ValueHint, value_parser};

/// The ids of the flags that apply only to a cluster which this process reads itself.
const LOCAL_FLAGS: [&str; 8] =
    ["yunikorn", "yarn", "kube", "files", "demo", "partition_by", "user_label", "max_reply"];

#[derive(Args)]
#[command(next_help_heading = "Source")]
pub struct SourceFlags {
    /// A running YuniKorn; may be repeated
    #[arg(long, value_name = "[NAME=]URL", value_hint = ValueHint::Url)]
    pub yunikorn: Vec<String>,
    /// A running YARN ResourceManager, or an HA pair; may be repeated
    #[arg(long, value_name = "[NAME=]URL[,URL]", value_hint = ValueHint::Url)]
    pub yarn: Vec<String>,
    /// A running Kubernetes cluster; beside --yunikorn, the one that has its nodes' labels
    #[arg(long)]
    pub kube: bool,
    /// The kubeconfig for --kube [default: kubectl's, else the pod's own account]
    #[arg(long, value_name = "PATH", requires = "kube", value_hint = ValueHint::FilePath)]
    pub kubeconfig: Option<PathBuf>,
    /// A context of the kubeconfig; may be repeated [default: the current one]
    #[arg(long, value_name = "[NAME=]CONTEXT", requires = "kube")]
    pub context: Vec<String>,
    /// Files, folders or `-`, read as one cluster: allot.yaml, an export, saved replies, or CSV
    #[arg(long = "file", value_name = "PATH", num_args = 1.., value_hint = ValueHint::AnyPath)]
    pub files: Vec<PathBuf>,
    /// A made-up cluster with work that comes and goes
    #[arg(long)]
    pub demo: bool,
    /// How many nodes the demo has
    #[arg(long, value_name = "N", requires = "demo")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_NODES as u64))]
    pub demo_nodes: Option<usize>,
    /// A running Allot, in place of any other source [default with none: ALLOT_SERVER]
    #[arg(long, value_name = "URL", value_hint = ValueHint::Url, conflicts_with_all = LOCAL_FLAGS)]
    pub server: Option<String>,
    /// Of several clusters, read only this one
    #[arg(long, value_name = "NAME")]
    pub cluster: Option<String>,
    /// Make a partition of each value of this label; `none` makes none [default: the node-pool label]
    #[arg(long, value_name = "KEY")]
    pub partition_by: Option<Partitioning>,
    /// On Kubernetes, take each workload's user from this label
    #[arg(long, value_name = "KEY")]
    pub user_label: Option<LabelKey>,
    /// How long one reply from YuniKorn, YARN or --server may take [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..=86_400))]
    pub timeout: Option<u32>,
    /// How large one from YuniKorn or YARN may be, once decompressed [default: 512]
    #[arg(long, value_name = "MIB", value_parser = value_parser!(u32).range(1..))]
    pub max_reply: Option<u32>,
}
