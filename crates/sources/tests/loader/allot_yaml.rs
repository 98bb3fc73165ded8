//! `allot.yaml`.

use allot_model::{Limit, ResourceName};

use crate::support::{check, loaded, queue};

#[test]
fn the_example_loads_with_nothing_to_warn_of() {
    let example = loaded(&[include_str!("../../../../examples/allot.yaml")]);
    assert_eq!((&example.warnings[..], &example.source.notes[..]), (&[][..], &[][..]));
    let vision = queue(&example, "root.research.vision", Some("gpu"));
    let gpus =
        [vision.used, vision.pending, vision.guaranteed].map(|it| it.get(&ResourceName::gpu()));
    assert_eq!(gpus, [16, 24, 18]);
    assert!(queue(&example, "root.legacy", None).closed_by.is_some());
}

#[test]
fn the_examples_in_the_manual_load() {
    let manual = include_str!("../../../../docs/files.md");
    for fence in ["```yaml", "```csv"] {
        let example = manual.split(fence).nth(1).unwrap().split("```").next().unwrap();
        assert_eq!(loaded(&[example]).warnings, []);
    }
}

#[test]
fn scalars_keep_their_written_text() {
    let expected = "node 1.0: 0.1 CPU, 9,007,199,254,740,993 x, 1,000 y; spot=true; version=1.10";
    for text in [
        "nodes: [{name: 1.0, labels: {spot: true, version: 1.10}, resources: {cpu: 0.1, x: 9007199254740993, y: 1e3}}]",
        "{\n\t\"nodes\":[{\"name\":1.0,\"labels\":{\"spot\":true,\"version\":1.10},\n\t\"resources\":{\"cpu\":0.1,\"x\":9007199254740993,\"y\":1e3}}]\n}",
    ] {
        check(&[text], expected);
    }
    check(
        &["nodes: [{name: n, labels: {rack: 007, country: no, empty: }, resources: {cpu: 1}}]"],
        "node n: 1 CPU; country=no; empty=; rack=007",
    );
}

#[test]
fn files_merge_into_one_cluster() {
    let work = "
applications:
  - id: job
    queue: team
    tasks: [{count: 2, resources: {cpu: 1}, node: n-1}, {count: 3, tolerations: [gpu=yes, '*']}]
";
    let nodes = "
partitions: [{name: held}]
queues: [{name: team, access: '*'}]
nodes:
  - &base {name: n, count: 2, resources: {cpu: 4}}
  - <<: *base
    name: m
    count: 1
    state: cordoned
    partition: held
    taints: ['gpu=yes:NoSchedule', {key: old, effect: NoExecute}]
";
    check(
        &[work, nodes, nodes],
        "node m-0: 4 CPU; cordoned; in held; taint gpu=yes:NoSchedule; taint old:NoExecute
         node n-0: 4 CPU
         node n-1: 4 CPU; uses 2 CPU
         app job in root.team: 2 run, 3 wait",
    );
}

#[test]
fn unlimited_is_not_zero_and_a_sole_root_is_the_root() {
    let cluster = loaded(&["
nodes: [{name: n, resources: {cpu: 100, memory: 1Gi}}]
queues:
  - name: root
    max: {cpu: 40, memory: unlimited}
    queues: [{name: a, max: null}, {name: b, max: unlimited}, {name: c, max: {cpu: 0, memory: ~}}]
"]);
    for (path, cpu) in [("root.a", 40_000), ("root.b", 40_000), ("root.c", 0)] {
        let max = queue(&cluster, path, None).resolved_max;
        assert_eq!(max.get(&ResourceName::cpu()), Limit::AtMost(cpu), "{path}");
        assert_eq!(max.get(&ResourceName::memory()), Limit::Unlimited, "{path}");
    }
}

#[test]
fn every_mistake_is_reported_once_on_its_line() {
    check(
        &["queues:
  - name: a
    max: 40
    queus: [{name: b}]
  - {name: c, preemptible: perhaps}
  - {name: c}
nodes:
  - name: node-1
    resources: {memory: 1GB}
    taints: [gpu]
applications:
  - {id: x, queue: a.b, at: 60, within: zone, tasks: [{node: node-l, colour: red}]}
  - {id: y, queue: a.d, tasks: [{selector: 'k in ('}]}
  - {queue: c, tasks: []}
"],
        "a:3: max: `40` does not say of which resource; write a percentage, or a map such as {cpu: 40}
         a:4: unknown key `queus`; did you mean `queues`?
         a:5: preemptible: expected true or false, found `perhaps`
         a:6: queue `root.c` is already defined at a:5
         a:9: memory: `1GB` has an unknown suffix; use Ki, Mi, Gi, Ti, Pi, Ei, m, k, M, G, T, P or E, with no space
         a:10: taints: expected `key=value:Effect` or `key:Effect`, found `gpu`
         a:12: unknown key `colour`; the keys here are name, count, resources, selector, preferred, tolerations, partition, driver, duration, node
         a:12: at: `60` is not a time such as 90s, 15m or 1h30m
         a:12: within: it applies only with `gang: true`
         a:12: there is no node `node-l`; did you mean `node-1`?
         a:13: selector: expected `)` to close the list, but the selector ends (at character 7)
         a:13: application `y` names queue `root.a.d`, which does not exist; did you mean `root.a.b`?
         a:14: applications: an entry has no `id`
         a:14: tasks: an application needs at least one task",
    );
}

#[test]
fn a_repeated_key_is_an_error() {
    check(
        &["queues: [{name: a}]\nqueues: [{name: b}]\n"],
        "a:2: `queues` is already given on line 1",
    );
}

#[test]
fn what_a_broken_file_may_define_is_not_called_unknown() {
    check(
        &["queues: [{name: q", "applications: [{id: x, queue: q, tasks: [{node: n}]}]"],
        "a:1: not valid YAML: unclosed bracket '{'; the file may be cut off",
    );
}

#[test]
fn a_selector_that_yaml_takes_for_a_tag_is_refused() {
    check(
        &["partitions:\n  - name: steady\n    selector: !spot\nqueues: []\n"],
        "a:3: `!spot` is read as a YAML tag; put the value in quotes",
    );
}

#[test]
fn a_warning_has_the_place_of_its_subject() {
    let cluster = loaded(&["
nodes: [{name: n, resources: {cpu: 100}}]
queues:
  - name: a
    max: {cpu: 10}
    queues:
      - {name: b, max: {cpu: 20}}
"]);
    let [warning] = &cluster.warnings[..] else { panic!("{:?}", cluster.warnings) };
    assert!(warning.line == Some(7) && warning.message.contains("root.a.b"), "{warning}");
}
