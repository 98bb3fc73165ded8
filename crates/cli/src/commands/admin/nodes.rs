//! The admin commands that edit nodes, chosen by name or by selector, and `allot admin overrides`.

use allot_model::admin::{Batch, Edit, NodeSelection};
use allot_model::{Labels, NameError};

use super::{ChangeFlags, ServerFlags};
use crate::prelude::*;

const HOW_TO_LABEL: &str = "after the nodes, write KEY=VALUE to set one or KEY- to remove it";

#[derive(Debug, thiserror::Error)]
pub enum NodeArgsError {
    #[error("name some nodes, or choose them with -l SELECTOR")]
    NoNodes,
    #[error("give the names of nodes or -l, not both")]
    NamesAndSelector,
    #[error("the selector is empty, so it would match every node")]
    EmptySelector,
    #[error("give a label; {HOW_TO_LABEL}")]
    NoLabel,
    #[error("`{0}`: {HOW_TO_LABEL}")]
    NotLabel(String),
    #[error("`{0}`: {1}")]
    LabelKey(String, NameError),
    #[error("`{0}`: its key is given twice")]
    KeyTwice(String),
}

#[derive(Args)]
pub struct NodeArgs {
    /// The nodes, which need not have registered yet
    #[arg(value_name = "NODE")]
    names: Vec<String>,
    #[command(flatten)]
    flags: NodeEditFlags,
}

/// What stands in for the names of nodes, or qualifies them.
#[derive(Args)]
struct NodeEditFlags {
    /// In place of names, the nodes that match this label selector now
    #[arg(short = 'l', long, value_parser = selector::parse)]
    selector: Option<Selector>,
    /// Refuse the name of a node that has not registered
    #[arg(long)]
    known: bool,
    #[command(flatten)]
    change: ChangeFlags,
}

impl NodeArgs {
    pub fn apply(
        self,
        edit: impl FnOnce(NodeSelection) -> Edit,
        server: &ServerFlags,
    ) -> Result<()> {
        let Self { names, flags: NodeEditFlags { selector, known, change } } = self;
        let nodes = match (selector, names.is_empty()) {
            (None, false) => NodeSelection::Names(names),
            (None, true) => return Err(NodeArgsError::NoNodes.into()),
            (Some(_), false) => return Err(NodeArgsError::NamesAndSelector.into()),
            // A script's unset variable must not mean the whole cluster.
            (Some(selector), true) if selector == Selector::default() => {
                return Err(NodeArgsError::EmptySelector.into());
            }
            (Some(selector), true) => NodeSelection::Selector(selector),
        };
        change.apply(Batch { known_nodes_only: known, ..edit(nodes).into() }, server)
    }
}

#[derive(Args)]
#[command(override_usage = "allot admin label [OPTIONS] <NODE...|-l SELECTOR> <KEY=VALUE|KEY->...")]
pub struct LabelCommand {
    /// The nodes, and then KEY=VALUE to set a label or KEY- to remove it
    #[arg(value_name = "WORD", required = true)]
    words: Vec<String>,
    #[command(flatten)]
    flags: NodeEditFlags,
}

impl LabelCommand {
    pub fn run(self, server: &ServerFlags) -> Result<()> {
        let Self { words: mut names, flags } = self;
        let (set, remove) = take_labels(&mut names)?;
        NodeArgs { names, flags }.apply(|nodes| Edit::Label { nodes, set, remove }, server)
    }
}

/// Takes the labels to set and the keys to remove from the end of `words`, leaving the node names.
fn take_labels(words: &mut Vec<String>) -> Result<(Labels, Vec<LabelKey>), NodeArgsError> {
    let first = words.iter().position(|word| split_label(word).is_some());
    let (mut set, mut remove) = (Labels::default(), Vec::new());
    for word in words.split_off(first.ok_or(NodeArgsError::NoLabel)?) {
        let (key, value) = split_label(&word).ok_or(NodeArgsError::NotLabel(excerpt(&word)))?;
        let invalid = |cause| NodeArgsError::LabelKey(excerpt(&word), cause);
        let key: LabelKey = key.parse().map_err(invalid)?;
        if set.contains_key(&key) || remove.contains(&key) {
            return Err(NodeArgsError::KeyTwice(excerpt(&word)));
        }
        match value {
            Some(value) => _ = set.insert(key, value.into()),
            None => remove.push(key),
        }
    }
    Ok((set, remove))
}

/// Splits `KEY=VALUE` into a key and a value, and `KEY-` into a key to remove.
fn split_label(word: &str) -> Option<(&str, Option<&str>)> {
    let set = word.split_once('=').map(|(key, value)| (key, Some(value)));
    set.or_else(|| Some((word.strip_suffix('-')?, None)))
}

#[derive(Args)]
pub struct OverridesCommand {
    #[command(flatten)]
    output: OutputFlags,
}

impl OverridesCommand {
    pub fn run(self, server: &ServerFlags) -> Result<()> {
        let (client, output) = (server.connect()?, &self.output);
        output.list(
            |paging| Ok(client.overrides(paging)?),
            |paging| Ok(download(&client, client.overrides_csv(paging)?)),
            |list, out| {
                let total = format!("Admins have set something on {}.", count(list.total, "node"));
                output.table(columns::overrides(), (&list.items, list.total), &total, out)
            },
        )
    }
}
