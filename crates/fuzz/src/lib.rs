//! What must hold of five parsers for any input. A function panics if it does not.
//!
//! `make fuzz` searches for such input, starting from `cases/`. `make test` runs those cases, so a
//! finding becomes a test by being saved there.

#![forbid(unsafe_code)]

use allot_core::{Cluster, query};
use allot_formats::allot_yaml::entry;
use allot_formats::diagnostic::LoadError;
use allot_model::query::{Paging, QueueFilter};
use allot_model::selector::{Cursor, from_pasted};
use allot_model::spec::{ClusterSpec, Config, NodeSpec};
use allot_model::{Quantity, ResourceName, Selector};
use allot_sources::loader;
use allot_sources::yarn::admin::rmadmin;

/// Panics if a parser mishandles the input.
pub type Check = fn(&[u8]);

/// Each check, by the name of its folder in `cases/`.
pub const TARGETS: [(&str, Check); 5] = [
    ("selector", selector),
    ("quantity", quantity),
    ("capacity", capacity),
    ("rmadmin", rmadmin),
    ("inventory", inventory),
];

/// A selector reads back as itself, however it came in.
fn selector(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    Cursor::at_end_of(&text);
    let parsed = text.parse::<Selector>().map_err(|error| error.to_string());
    for selector in parsed.into_iter().chain(from_pasted(&text)) {
        assert_eq!(selector.to_string().parse(), Ok(selector));
    }
}

/// Cores and bytes round up from the same number, and an amount reads back as itself.
fn quantity(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let (cpu, memory) = (ResourceName::cpu(), ResourceName::memory());
    let Ok(bytes) = Quantity::amount(&text, &memory) else { return };
    let millicores = Quantity::amount(&text, &cpu);
    assert_eq!(millicores.clone().map(|amount| amount.div_ceil(1000)), Ok(bytes));
    assert_eq!(Quantity::amount(&bytes.to_string(), &memory), Ok(bytes));
    assert!(
        millicores.is_ok_and(|amount| Quantity::amount(&format!("{amount}m"), &cpu) == Ok(amount))
    );
    if let Ok(count) = Quantity::amount(&text, &ResourceName::gpu()) {
        assert_eq!(count, bytes);
    }
}

/// Any capacities and maxima, a line each, are refused or give figures.
fn capacity(input: &[u8]) {
    let text = String::from_utf8_lossy(input).replace('&', "&amp;").replace('<', "&lt;");
    let keys = ["a.capacity", "b.capacity", "a.maximum-capacity", "b.maximum-capacity"];
    let settings = [("queues", "a,b")].into_iter().chain(keys.into_iter().zip(text.lines()));
    let properties = settings.map(|(key, value)| {
        let name = format!("<name>yarn.scheduler.capacity.root.{key}</name>");
        format!("<property>{name}<value>{value}</value></property>")
    });
    let file = format!("<configuration>{}</configuration>", properties.collect::<String>());
    let nodes = entry::node(b"{resources: {cpu: 64, memory: 1Ti, nvidia.com/gpu: 8}}", "node");
    assert!(nodes.is_ok());
    let read = loader::configuration("capacity-scheduler.xml", file.as_bytes());
    check_figures(read.map(|(config, _)| (config, nodes.into_iter().collect())));
}

/// Any words, a line each, are understood or refused with a message.
fn rmadmin(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    if let Err(misuse) = rmadmin::parse(&text.lines().collect::<Vec<_>>()) {
        assert!(!misuse.message.is_empty());
    }
}

/// Any table is refused or gives figures.
fn inventory(input: &[u8]) {
    // What is not a table goes to the other readers, and YAML may rightly ask for a million nodes.
    if !input.windows(5).any(|word| word == b"count") {
        check_figures(loader::configuration("nodes.csv", input));
    }
}

fn check_figures(read: Result<(Config, Vec<NodeSpec>), LoadError>) {
    match read {
        Ok((config, nodes)) => {
            let spec = ClusterSpec { config, nodes, ..ClusterSpec::default() };
            if let Ok(cluster) = Cluster::build(spec) {
                assert!(query::queues(&cluster, &QueueFilter::default(), Paging::ALL).is_ok());
            }
        }
        Err(error) => {
            assert!(!error.diagnostics.is_empty());
            assert!(!error.to_string().contains(|c: char| c.is_control() && c != '\n'));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn every_saved_case_holds() {
        for (name, check) in TARGETS {
            let folder = format!("{}/cases/{name}", env!("CARGO_MANIFEST_DIR"));
            let cases: Vec<_> =
                fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
            assert!(!cases.is_empty(), "{name}");
            for case in cases {
                println!("{}", case.display());
                check(&fs::read(case).unwrap());
            }
        }
    }
}
