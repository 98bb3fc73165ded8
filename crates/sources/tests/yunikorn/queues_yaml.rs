//! `queues.yaml` in each of its forms, and YuniKorn's rules for it.

use std::fs;
use std::io::Write;

use base64::Engine;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

use crate::support::*;

fn scenario() -> String {
    fs::read_to_string(capture("scenario/queues.yaml")).unwrap()
}

fn config_map(name: &str, text: &str) -> String {
    let block: String = text.lines().map(|line| format!("    {line}\n")).collect();
    format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\ndata:\n  queues.yaml: |\n{block}"
    )
}

fn gzipped(text: &str) -> String {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    let packed = base64::engine::general_purpose::STANDARD.encode(encoder.finish().unwrap());
    format!("apiVersion: v1\nkind: ConfigMap\nbinaryData:\n  queues.yaml.gz: {packed}\n")
}

#[track_caller]
fn assert_errors(text: &str, expected: &str) {
    let errors = open_texts(&[text]).err().unwrap();
    assert!(errors.lines().eq(expected.trim().lines().map(str::trim)), "they were:\n{errors}\n");
}

#[test]
fn every_form_gives_the_settings_that_the_scheduler_reports() {
    let object =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"queues.yaml": scenario()}});
    let defaults = config_map("yunikorn-defaults", "partitions: [{queues: [{name: root}]}]");
    let forms = [
        scenario(),
        fs::read_to_string(capture("config.yaml")).unwrap(),
        fs::read_to_string(capture("config.json")).unwrap(),
        config_map("yunikorn-configs", &scenario()),
        format!("{defaults}---\n{}", config_map("yunikorn-configs", &scenario())),
        json!({"apiVersion": "v1", "kind": "List", "items": [object]}).to_string(),
        gzipped(&scenario()),
    ];
    for form in forms {
        let loaded = open_texts(&[&form]).unwrap();
        assert_settings_agree(&loaded.cluster, false);
        assert_eq!(queue(&loaded.cluster, "root.adhoc").users[0].max_applications, Some(3));
        assert_eq!(loaded.source.notes, ["The input lists no nodes, so capacity is 0."]);
    }
}

#[test]
fn any_source_gives_it_nodes_and_pods_go_to_its_queues() {
    let loaded = open_texts(&[&scenario(), "name,cpu,pool\nn1,64,a\n"]).unwrap();
    assert_eq!(ours(&[&queue(&loaded.cluster, "root.adhoc").row.headroom])["cpu"], 10_000);
    let loaded = open(&["scenario/queues.yaml", "kubernetes.json"], Some("pool"));
    assert_eq!(
        ours(&[&queue_on(&loaded.cluster, "root.research", "gpu").used])["nvidia.com/gpu"],
        8
    );

    let node = "apiVersion: v1\nkind: Node\nmetadata: {name: n}\nstatus: {capacity: {cpu: 1}}\n";
    let both = format!("{node}---\n{}", config_map("yunikorn-configs", &scenario()));
    assert_eq!(node_count(&open_texts(&[&both]).unwrap().cluster, ""), 1);
}

#[test]
fn a_max_that_limits_nothing_is_a_warning_on_its_line() {
    let text = "partitions:
  - queues:
      - name: a
        resources:
          max: {nvidia.com/gpu: 0}
      - name: b
        resources:
          max: {cpu: 4, nvidia.com/gpu: 0}
";
    for (form, lines) in [(text.into(), [5, 8]), (config_map("any", text), [10, 13])] {
        let loaded = open_texts(&[&form]).unwrap();
        assert_eq!(loaded.warnings.iter().flat_map(|it| it.line).collect::<Vec<_>>(), lines);
        assert!(loaded.warnings[0].message.starts_with("queue `root.a`: its max is all zeros"));
        assert!(loaded.warnings[1].message.contains("max on `cpu` limits nothing"));
        assert_eq!(limited(&queue(&loaded.cluster, "root.a").row.max), AmountMap::new());
        let forbidden = theirs(&json!({"nvidia.com/gpu": 0}));
        assert_eq!(limited(&queue(&loaded.cluster, "root.b").row.max), forbidden);
    }
}

#[test]
fn every_fault_in_the_queues_is_reported_at_once() {
    assert_errors(
        "partitions:
  - name: default
    nodesortpolicy: {type: random, resourceweights: {vcore: -1}}
    queues:
      - name: root
        resources: {max: {pods: 1}}
        queues:
          - {name: a.b}
          - {name: twin, maxApplications: 1}
          - {name: Twin}
          - {name: units, resources: {max: {memory: 1.5Gi, vcore: 10E}}}
          - {name: acl, submitacl: a b c, parent: maybe}
          - name: capped
            maxapplications: 2
            resources: {guaranteed: {vcore: 2}, max: {vcore: 4}}
            queues:
              - {name: x, maxapplications: 3, resources: {max: {vcore: 5}}}
              - {name: y, maxapplications: 1, resources: {guaranteed: {vcore: 3}, max: {vcore: 1}}}
  - name: DEFAULT
",
        "a:3: `random` is no order of nodes; use fair or binpacking
        a:3: the weight of `vcore` must be a number, 0 or more
        a:6: the root queue takes no `resources`: it has the whole cluster
        a:8: `a.b` is not a valid queue name: use 1 to 64 letters, digits or any of `_:#/@-`
        a:9: YuniKorn has no key `maxApplications` in a queue; write `maxapplications`
        a:10: queue `root.twin` is defined twice
        a:11: `memory`: `1.5Gi` is not a quantity to YuniKorn, which takes a whole number and one of k M G T P E Ki Mi Gi Ti Pi Ei, or m for `vcore` alone
        a:11: `vcore`: `10E` is more than YuniKorn can count
        a:12: `parent`: expected true or false, found `maybe`
        a:12: `submitacl` has too many spaces: it is users, one space, then groups, with commas between names
        a:15: the children of `root.capped` are guaranteed 3 CPU, above its guarantee of 2 CPU
        a:17: queue `root.capped.x` has a max of 5 CPU, above an ancestor's 4 CPU
        a:17: queue `root.capped.x` needs a `maxapplications` of at most its parent's 2
        a:18: queue `root.capped.y` is guaranteed 3 CPU, above its max of 1 CPU
        a:19: partition `default` is defined twice
        a:19: a partition needs `queues`",
    );
}

#[test]
fn limits_and_placement_rules_are_checked() {
    assert_errors(
        "partitions:
  - placementrules:
      - {name: lucky}
      - {name: fixed, value: root.gone}
      - {name: user, parent: {name: fixed, value: a}}
      - {name: fixed, value: root.a, parent: {name: fixed, value: root}}
    limits:
      - {users: ['*'], maxapplications: 5}
    queues:
      - name: a
        resources: {max: {vcore: 1}}
        limits:
          - {maxapplications: 1}
          - {users: [ann]}
          - {users: [bob], maxapplications: 6}
          - {users: [cy], maxresources: {vcore: 2}}
          - {users: [ann, 9lives], groups: ['*', late], maxapplications: 1}
",
        "a:3: `lucky` is no placement rule; use provided, user, fixed or tag
        a:4: the rule names `root.gone`, which does not exist; add it, or `create: true`
        a:5: the rule places work below `root.a`, which needs `parent: true`
        a:6: only the outermost rule may name a queue from `root`
        a:13: a limit needs `users` or `groups`
        a:14: a limit needs `maxapplications`, or `maxresources` above 0
        a:14: user `ann` needs a `maxapplications` in `root.a`, of at most the 5 that an ancestor allows
        a:15: user `bob` may have 6 applications in `root.a`, above the 5 that an ancestor allows
        a:16: a limit of 2 CPU is above the 1 CPU of `root.a` itself
        a:16: user `cy` needs a `maxapplications` in `root.a`, of at most the 5 that an ancestor allows
        a:17: user `ann` has two limits in this queue
        a:17: user `9lives` is not a name that YuniKorn accepts
        a:17: group `*` needs a limit for a named group before it
        a:17: group `late` comes after `*`, which must be last",
    );
}

#[test]
fn a_fault_in_packed_text_names_the_line_inside_it() {
    assert_errors(
        &gzipped("partitions:\n  - queues:\n      - {name: a, parent: 7}\n"),
        "a:4: `parent`: expected true or false, found `7` (line 3 of queues.yaml)",
    );
    let error =
        open_texts(&["kind: ConfigMap\nbinaryData: {queues.yaml.gz: AAAA}\n"]).err().unwrap();
    assert!(error.starts_with("a:2: `queues.yaml.gz`: not gzipped text"), "{error}");
}

#[test]
fn two_configurations_must_agree() {
    let error = open_texts(&[&scenario(), "partitions: [{queues: [{name: a}]}]"]).err().unwrap();
    assert_eq!(error, "b:1: YuniKorn's queues are also configured at a:1, with different contents");
}

#[test]
fn an_allot_yaml_is_never_taken_for_one() {
    for text in [
        "partitions:\n  - {name: gpu, selector: a=b}\nqueues:\n  - name: a\n    queues: [{name: b}]\n",
        "partitions:\n- name: gpu # queues: later\n",
        r#"{"partitions": [{"name": "gpu"}]}"#,
    ] {
        let owner = queue(&open_texts(&[text]).unwrap().cluster, "root").owner;
        assert_eq!(owner.title(), "Allot");
    }
}

#[test]
fn what_yunikorn_refuses_is_refused_and_what_it_accepts_is_accepted() {
    let verdicts = case("verdicts.tsv");
    let rows = verdicts.lines().map(|line| line.split_once('\t').unwrap());
    let wrong = rows.filter_map(|(verdict, text)| {
        let error = open_texts(&[text]).err();
        (error.is_some() != (verdict == "refused"))
            .then(|| format!("{verdict} {text}\n{error:?}\n"))
    });
    assert_eq!(wrong.collect::<String>(), "");
    assert!(verdicts.lines().count() > 100);
}

#[test]
fn a_refusal_says_what_to_change() {
    assert_errors(
        &case("refused-parent-without-flag.yaml"),
        "a:4: the rule places work below `root.teams`, which needs `parent: true`",
    );
    assert_errors(
        &case("refused-limit-without-apps.yaml"),
        "a:8: user `ann` needs a `maxapplications` in `root.a`, of at most the 5 that an ancestor allows",
    );
    assert_errors(
        "partitions:
  - placementrules: [{name: fixed, value: root.Batch}]
    queues:
      - name: Batch
        maxapplications: '3'
        limits: [{users: [ann], maxapplications: 1, maxresources: {vcore: 0}}]
",
        "a:2: the rule names `root.batch`, which does not exist; write the name of the queue `Batch` in lower case
        a:5: `maxapplications`: expected a whole number with no quotes, found `3`
        a:6: `maxresources` needs an amount above 0",
    );
    assert!(open_texts(&[&case("accepted-limit-over-ancestor.yaml")]).is_ok());
}

#[test]
fn helm_values_hold_the_defaults() {
    let values = case("helm-values.yaml");
    let older =
        values.replace("yunikornDefaults:\n  queues.yaml:", "replicaCount: 1\nconfiguration:");
    let nested: String = values.lines().map(|line| format!("  {line}\n")).collect();
    for form in [&values, &older, &format!("scheduler:\n{nested}")] {
        let cluster = open_texts(&[form]).unwrap().cluster;
        assert_eq!(limited(&queue(&cluster, "root.etl").row.max)["cpu"], 8000);
    }
    let error = open_texts(&[&older.replace("32G", "32GB")]).err().unwrap();
    assert!(error.starts_with("a:10: `memory`"), "{error}");
    assert_settings_agree(&open_texts(&[&values, &scenario()]).unwrap().cluster, false);
}
