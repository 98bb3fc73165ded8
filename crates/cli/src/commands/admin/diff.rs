//! Prints how two configuration versions differ, for a preview or for the history.

use std::collections::BTreeMap;

use allot_model::admin::Overrides;

use crate::output::text::list;
use crate::prelude::*;

/// The most names printed for nodes with the same change. The JSON output has the rest.
const MAX_NODE_NAMES: usize = 40;

pub fn write(diff: &VersionDiff, output: &OutputFlags, out: &mut dyn Write) -> io::Result<()> {
    let VersionDiff { config, node_count, nodes } = diff;
    if !config.is_empty() {
        heading("Configuration", out)?;
        config.lines().try_for_each(|line| writeln!(out, "  {}", printable(line)))?;
    }
    if *node_count > 0 {
        heading("What admins set on nodes", out)?;
    }
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    for node in nodes {
        alike
            .entry((describe(&node.before), describe(&node.after)))
            .or_default()
            .push(node.name.clone());
    }
    for ((before, after), mut names) in alike {
        if names.len() > MAX_NODE_NAMES {
            let more = names.split_off(MAX_NODE_NAMES).len();
            names.push(format!("and {} more", integer(more as u128)));
        }
        list("  ", &names, out)?;
        paragraph("    ", &format!("{before} → {after}"), out)?;
    }
    output.write_shown(nodes.len(), *node_count, out)
}

fn describe(overrides: &Overrides) -> String {
    if overrides.is_empty() { "nothing".into() } else { overrides.phrases().join(", ") }
}
