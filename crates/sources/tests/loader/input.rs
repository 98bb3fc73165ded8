//! Encodings, folders, several files together, and input that is no cluster at all.

use std::fs;

use allot_sources::loader::load;

use crate::support::{assert_lines, check, describe, loaded, save};

const YAML: &str = "nodes:\n  - {name: n1, labels: {site: Köln}, resources: {cpu: 4}}\n";
const CSV: &str = "name,cpu,site\nn1,4,Köln\n";
const JSON: &str = r#"{
  "kind": "Node",
  "metadata": {"name": "n1", "labels": {"site": "Köln"}},
  "status": {"capacity": {"cpu": "4"}}
}"#;
const NODE: &str = "node n1: 4 CPU; site=Köln";

#[test]
fn every_kind_reads_the_same_as_windows_saves_it() {
    for text in [YAML, CSV, JSON] {
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let little: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<_> = windows.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [text.as_bytes(), windows.as_bytes(), &little, &big] {
            check(&[bytes], NODE);
        }
    }
}

#[test]
fn a_node_may_be_given_again_only_as_it_was() {
    check(&[YAML, CSV, JSON], NODE);
    check(
        &[YAML, "name,cpu\nn0,1\nn1,8\n"],
        "b:3: node `n1` is also defined at a:2, with different contents",
    );
}

#[test]
fn each_file_that_cannot_be_read_says_why() {
    let files: [&[u8]; 7] = [
        b" \n",
        b"Dear reader,\nthis is a letter.\n",
        b"\x1f\x8b\x08\x00",
        b"name,cpu,site\nn1,4,K\xf6ln\n",
        &JSON.as_bytes()[..40],
        b"queus: []\n",
        b"nodes:\n  - {name: n1, resources: {cpu",
    ];
    check(
        &files,
        "a: the file is empty
         b: not FORMATS
         c: not text: it is binary, compressed, or UTF-16 with no byte-order mark
         d:2: not valid UTF-8: it is cut off, or in another encoding such as Windows-1252; save it as UTF-8
         e:3: the file is cut off: it ends in the middle of its JSON
         f: not FORMATS; it has the key `queus`; did you mean `queues`?
         g:2: not valid YAML: unclosed bracket '{'; the file may be cut off",
    );
}

#[test]
fn no_prefix_of_a_file_causes_a_panic() {
    for text in [YAML, CSV, JSON] {
        for end in 0..text.len() {
            let outcome = load(&save(&[&text.as_bytes()[..end]]).1, None);
            assert!(text != JSON || outcome.is_err(), "cut at {end}");
        }
    }
}

#[test]
fn a_folder_is_read_without_what_is_hidden_or_foreign() {
    let (folder, _) = save(&[
        CSV,
        "It lists\nname, cpu, memory\nof each node:\nin all, 1,523\nof them,2\nor so,3\n",
    ]);
    let root = folder.path();
    fs::create_dir(root.join("more")).unwrap();
    fs::write(root.join("more/nodes"), "name,cpu\nn2,2\n").unwrap();
    fs::write(root.join("more/.old"), "name,cpu\nn3,2\n").unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink(root, root.join("more/loop")).unwrap();
    assert_lines(
        &describe(load(&[root.into()], None), root),
        "node n1: 4 CPU; site=Köln
         node n2: 2 CPU
         note Skipped b: not FORMATS.",
    );
}

#[test]
fn many_skipped_files_share_one_note() {
    let (folder, _) = save(&[CSV, "To do", "Done", "Not done"]);
    assert_lines(
        &describe(load(&[folder.path().into()], None), folder.path()),
        "node n1: 4 CPU; site=Köln
         note Skipped 3 files: b, c, d. `allot check FILE` says why.",
    );
}

#[test]
fn a_broken_file_in_a_folder_is_not_skipped() {
    let (folder, _) = save(&[CSV, r#"{"apiVersion": "v1", "items": [{"#]);
    assert_lines(
        &describe(load(&[folder.path().into()], None), folder.path()),
        "b:1: the file is cut off: it ends in the middle of its JSON",
    );
}

#[test]
fn a_broken_file_of_other_kinds_is_skipped_only_in_a_folder() {
    let redacted = |kind| format!("- apiVersion: v1\n  kind: {kind}\n  nodes: ***HIDDEN***\n");
    let after_a_whole_one = "kind: Service\n---\nkind: Secret\ndata: [";
    let cut_off = r#"{"apiVersion": "v1", "kind": "SecretList", "items": [{"#;
    for text in [&*redacted("Endpoints"), after_a_whole_one, cut_off] {
        let (folder, paths) = save(&[CSV, text]);
        let notes = load(&[folder.path().into()], None).unwrap().source.notes;
        assert!(notes[0].starts_with("Skipped ") && notes[0].contains("b: "), "{notes:?}");
        assert!(load(&paths, None).is_err(), "{text}");
    }
    for text in [&*redacted("Pod"), "kind: Service\n---\nqueues: ["] {
        let (folder, _) = save(&[CSV, text]);
        assert!(load(&[folder.path().into()], None).is_err(), "{text}");
    }
}

#[test]
fn a_missing_file_and_an_empty_folder_are_errors() {
    let (folder, _) = save(&[""; 0]);
    let error = |path| load(&[path], None).err().unwrap().to_string();
    assert!(error(folder.path().join("none")).contains("none: cannot be read: "));
    assert!(error(folder.path().into()).ends_with("found no nodes, pods, queues or applications."));
}

#[test]
fn the_source_says_what_was_read_and_why_figures_are_zero() {
    let source = loaded(&[CSV]).source;
    assert_eq!((&*source.name, &*source.description, source.live), ("files", "a", false));
    assert_eq!(source.notes, ["The input lists no work, so usage is 0."]);
    assert_eq!(loaded(&[CSV, YAML]).source.description, "2 files");
}

#[test]
fn a_long_list_of_errors_ends_with_a_count() {
    let rows: String = (0..150).map(|index| format!("n{index},\x1b[2J\n")).collect();
    let error = load(&save(&[format!("name,cpu\n{rows}")]).1, None).err().unwrap();
    assert_eq!(error.diagnostics.len(), 101);
    assert_eq!(error.diagnostics[100].message, "and 50 more problems");
    assert!(!error.to_string().contains('\x1b'));
}

#[test]
fn small_files_that_stand_for_huge_ones_are_refused() {
    let doubling = |level| format!("  - &v{} [*v{level}, *v{level}]\n", level + 1);
    let aliases = format!("nodes:\n  - &v0 x\n{}", (0..40).map(doubling).collect::<String>());
    let wrapping = |level| format!("  - &v{} [*v{level}]\n", level + 1);
    let chain = format!("nodes:\n  - &v0 x\n{}", (0..5000).map(wrapping).collect::<String>());
    let long = "x".repeat(5000);
    let many = |item: &str, count| item.repeat(count);
    let too_long = "a:1: over the limit of 200,000 entries in a list";
    let names: Vec<_> = (0..=50_000).map(|at| format!("q{at}")).collect();
    let xml = "<configuration><property><name>yarn.scheduler.capacity.root.queues</name>";
    for (text, expected) in [
        (format!("nodes: [{}]", many("1,", 200_001)), too_long),
        (format!(r#"{{"nodes": {{"node": [{}1]}}}}"#, many("1,", 200_000)), too_long),
        (many("- 1\n", 200_001), "a:200001: over the limit of 200,000 entries in a list"),
        (
            format!("name,cpu\n{}", many("n,1\n", 200_001)),
            "a:200002: over the limit of 200,000 entries in a list",
        ),
        (
            format!("{xml}<value>{}</value></property></configuration>", names.join(",")),
            "a:1: over the limit of 50,000 queues",
        ),
        (
            format!("partitions:\n- name: default\n  queues: [{}]", many("{name: q},", 50_001)),
            "a:1: over the limit of 50,000 queues",
        ),
        (aliases, "a:22: over the limit of 33,554,432 bytes repeated by aliases"),
        (chain, "a:101: over the limit of 100 levels of nesting"),
        (format!("nodes: {}", "[".repeat(100_000)), "a:1: over the limit of 100 levels of nesting"),
        (
            format!(r#"{{"nodes": {}{}}}"#, "[".repeat(100_000), "]".repeat(100_000)),
            "a:1: over the limit of 100 levels of nesting",
        ),
        (
            "nodes: [{name: a, count: 150000}, {name: b, count: 150000}]".into(),
            "a:1: node `b` is over the limit of 200,000 nodes",
        ),
        (
            format!("nodes: [{{name: a, count: 190000, labels: {{k: {long}}}}}]"),
            "a:1: nodes: over the limit of 536,870,912 bytes repeated by `count`",
        ),
        (
            "{queues: [{name: q}], applications: [{id: a, queue: q, tasks: [{count: 6000000, node: n}]}]}"
                .into(),
            "a:1: node: over the limit of 5,000,000 running tasks",
        ),
    ] {
        check(&[text], expected);
    }
}

#[test]
fn a_mistake_that_is_hard_to_see_is_named() {
    check(
        &[
            "queues:\n  - name:\u{a0}a\n    max: 10%\n",
            r#"{"kind": "Pod", "metadata": {"name": "p"}, "spec": {"priority": "0"}}"#,
        ],
        r#"a:3: not valid YAML: mapping values are not allowed in this context; line 2 has a no-break space
           b:1: invalid type: string "0", expected a whole number"#,
    );
}

#[test]
fn a_table_names_its_nodes_in_any_column() {
    for header in ["Name", "Node name", "hostname", "sn"] {
        check(&[format!("site,cpu,{header}\nKöln,4,n1\n")], NODE);
    }
}
