//! Each layer of the crate uses only the layers before it. This reads the source to check that.

use std::fs;
use std::path::{Path, PathBuf};

const LAYERS: [&str; 5] = ["state", "quota", "scheduler", "query", "explain"];

/// Every file under `folder`, with its code but not its comments.
fn sources(folder: &Path) -> Vec<(PathBuf, String)> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| {
        if path.is_dir() {
            return sources(&path);
        }
        let text = fs::read_to_string(&path).unwrap();
        let code: Vec<_> = text.lines().filter(|line| !line.trim().starts_with("//")).collect();
        vec![(path, code.join("\n"))]
    };
    paths.flat_map(read).collect()
}

fn source_root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The methods that `code` adds to `Cluster`, which other layers could call without an import.
fn cluster_methods(code: &str) -> impl Iterator<Item = &str> {
    let blocks = code.split("\nimpl Cluster {").skip(1).filter_map(|rest| rest.split("\n}").next());
    blocks.flat_map(|block| block.split(" fn ").skip(1)).filter_map(|rest| words(rest).next())
}

/// Whether `code` calls `method` on a cluster, going by the name of the receiver.
fn calls(code: &str, method: &str) -> bool {
    let on_self = code.split("\nimpl ").filter(|block| block.starts_with("Cluster {"));
    let squeezed = |code: &str| code.split_whitespace().collect::<String>();
    ["cluster", "next"].iter().any(|name| squeezed(code).contains(&format!("{name}.{method}(")))
        || on_self.map(squeezed).any(|block| block.contains(&format!("self.{method}(")))
}

#[test]
fn no_layer_uses_a_later_one() {
    let layers = LAYERS.map(|layer| sources(&source_root().join(layer)));
    let root = fs::read_to_string(source_root().join("lib.rs")).unwrap();
    for (index, (layer, files)) in LAYERS.iter().zip(&layers).enumerate() {
        let prefix = format!("pub use {layer}::");
        let exports = root.split(&prefix).skip(1).filter_map(|rest| rest.split(';').next());
        let names: Vec<_> = exports.flat_map(words).chain([*layer]).collect();
        let methods: Vec<_> = files.iter().flat_map(|(_, code)| cluster_methods(code)).collect();
        for (path, code) in layers[..index].iter().flatten() {
            for path_from_root in code.split("crate::").skip(1) {
                let end = if path_from_root.starts_with('{') { '}' } else { ':' };
                let first = path_from_root.split([end, ';', '\n']).next().unwrap();
                let name = words(first).find(|word| names.contains(word));
                assert_eq!(name, None, "{} imports from {layer}", path.display());
            }
            let method = methods.iter().find(|method| calls(code, method));
            assert_eq!(method, None, "{} calls into {layer}", path.display());
        }
    }
}

#[test]
fn no_code_names_a_particular_owner() {
    for (path, code) in sources(&source_root()) {
        assert!(!code.contains("SchedulerKind::"), "{} should ask `Semantics`", path.display());
    }
}
