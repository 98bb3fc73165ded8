//! Other schedulers' configurations as an `allot.yaml`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use allot_core::{Cluster, query};
use allot_model::access::{Identity, Role};
use allot_model::query::{Paging, QueueFilter};
use allot_model::report::QueueRow;
use allot_model::spec::{ClusterSpec, Config, NodeSpec};
use allot_sources::loader::{self, ConvertedConfig, convert, load};

use crate::data::published;
use crate::support::{assert_lines, save};

/// A `capacity-scheduler.xml` with a `key=value` from each line. `_` at a value's start is a space.
fn xml(lines: &str) -> String {
    let properties = lines.lines().filter_map(|line| line.trim().split_once('=')).map(|(key, it)| {
        let value = it.strip_prefix('_').map_or_else(|| it.into(), |rest| format!(" {rest}"));
        format!("<property><name>yarn.scheduler.capacity.{key}</name><value>{value}</value></property>\n")
    });
    format!("<configuration>\n{}</configuration>", properties.collect::<String>())
}

fn converted(files: &[&str]) -> ConvertedConfig {
    convert(&save(files).1).unwrap_or_else(|error| panic!("{error}"))
}

fn config_of(converted: &ConvertedConfig) -> Config {
    loader::configuration("allot.yaml", converted.text.as_bytes()).unwrap().0
}

/// Each queue's rows with a node in each partition, large enough for every amount in the samples.
fn rows(config: Config) -> Vec<QueueRow> {
    let named = config.partitions.iter().map(|partition| Some(partition.name.clone()));
    let nodes = named.chain([None]).enumerate().map(|(index, partition)| NodeSpec {
        name: format!("n{index}"),
        resources: "cpu=1G,memory=1Pi,gpu=1000,yarn.io/gpu=1000".parse().unwrap(),
        partition,
        ..NodeSpec::default()
    });
    let spec = ClusterSpec { nodes: nodes.collect(), config, ..ClusterSpec::default() };
    let cluster = Cluster::build(spec).unwrap();
    let mut rows = query::queues(&cluster, &QueueFilter::default(), Paging::ALL).unwrap().items;
    rows.sort_by_key(|row| (row.path.clone(), row.partition.clone()));
    rows
}

/// Asserts that `file` converts to one that loads and has the same figures, where not reported.
fn assert_same_quotas(file: &Path) {
    let paths = [file.to_owned()];
    let Ok(original) = load(&paths, None) else {
        assert!(convert(&paths).is_err(), "{file:?} is refused, but converts");
        return;
    };
    let converted = convert(&paths).unwrap_or_else(|error| panic!("{file:?}: {error}"));
    let (_folder, saved) = save(&[&converted.text]);
    let checked = load(&saved, None).unwrap_or_else(|error| panic!("{file:?}: {error}"));

    let original = original.cluster.describe().config;
    let has_labels = original.queues.iter().any(|queue| !queue.partitions.is_empty());
    let (before, after) = (rows(original), rows(checked.cluster.describe().config));
    let places = |rows: &[QueueRow]| BTreeSet::from_iter(rows.iter().map(|it| it.path.clone()));
    assert_eq!(places(&before), places(&after), "{file:?}");
    for old in &before {
        let place = format!("{file:?}: {} on {:?}", old.path, old.partition);
        let is_same = |new: &&QueueRow| new.path == old.path && new.partition == old.partition;
        let new = after.iter().find(is_same).unwrap_or_else(|| panic!("{place} is missing"));
        let is_told = |what: &str| {
            let start = format!("{}: {what}", old.path);
            converted.report.differs.iter().any(|line| line.starts_with(&start))
        };
        // A label on which YARN gives a queue nothing is closed at the leaves alone.
        let is_below = |it: &QueueRow| it.path != old.path && old.path.contains(&it.path);
        if !after.iter().any(|it| is_below(it) && it.closed_by.is_some()) {
            assert_eq!(old.headroom, new.headroom, "{place}");
        }
        if !(new.closed_by.is_some() && is_told("`max: 0`")) {
            assert_eq!(old.resolved_max, new.resolved_max, "{place}");
        }
        // Across the cluster, YARN's figure is only the sum of those on partitions.
        if !(is_told("it is guaranteed") || has_labels && old.partition.is_none()) {
            assert_eq!(old.guaranteed, new.guaranteed, "{place}");
        }
    }
}

fn files_in(folder: &Path, ending: &str) -> Vec<PathBuf> {
    let all = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = all.filter(|path| path.to_string_lossy().ends_with(ending)).collect();
    assert!(!files.is_empty(), "{folder:?}");
    files
}

#[test]
fn the_samples_keep_their_guarantees_and_maxima() {
    for name in ["labelled", "mixed", "memory-only"] {
        let file = format!("../../end2end/peers/yarn/scenarios/{name}/capacity-scheduler.xml");
        // One has capacity on a label without access on purpose, which the reader refuses.
        let text = fs::read_to_string(file).unwrap();
        let text = text.replace("blend.accessible-node-labels.gpu.", "blend.unknown.");
        let (_folder, paths) = save(&[text]);
        convert(&paths).unwrap();
        assert_same_quotas(&paths[0]);
    }
    for name in ["config.yaml", "config.json", "scenario/queues.yaml"] {
        let file = Path::new("tests/captures/yunikorn").join(name);
        convert(std::slice::from_ref(&file)).unwrap();
        assert_same_quotas(&file);
    }
}

#[test]
#[ignore = "needs the published files in ALLOT_TEST_DATA"]
fn published_files_keep_their_guarantees_and_maxima() {
    for (folder, ending) in [("yarn", ".xml"), ("yunikorn/config", ".yaml")] {
        let folder = published(folder);
        files_in(&folder, ending).iter().for_each(|file| assert_same_quotas(file));
    }
}

#[test]
fn every_key_of_yarn_that_is_neither_carried_nor_at_its_default_is_named() {
    let file = xml("
        maximum-applications=10000
        node-locality-delay=-1
        user.max-parallel-apps=3
        user.u1.max-parallel-apps=9
        queue-mappings=u:u1:a,g:ops:a,u:u*:a
        root.queues=a,b
        root.capacity=100
        root.a.capacity=60
        root.a.priority=0
        root.a.maximum-applications=50
        root.a.maximum-application-lifetime=3600
        root.a.ordering-policy=fifo-with-partitions
        root.a.user-settings.u1.weight=0.5
        root.a.user-limit-factor=0
        root.a.a-key-of-the-future=1
        root.b.capacity=40
        root.b.user-limit-factor=2
        root.b.ordering-policy=priority-utilization
        root.b.auto-create-child-queue.enabled=true
        root.b.leaf-queue-template.capacity=10
        root.b.leaf-queue-template.maximum-allocation-mb=2048
        root.gone.capacity=5");
    let secret = "<property><name>store.password</name><value>hunter2</value></property>";
    let converted = converted(&[&file.replace("</conf", &format!("{secret}</conf"))]);
    assert_lines(
        &converted.report.lost.join("\n"),
        "scheduler: `node-locality-delay` = `-1`
        scheduler: `g:ops:a` in `queue-mappings`
        root.a: `a-key-of-the-future` = `1`
        root.a: `maximum-application-lifetime` = `3600`
        root.a: `maximum-applications` = `50`
        root.a: `ordering-policy` = `fifo-with-partitions`
        root.a: `user-settings.u1.weight` = `0.5`
        root.b: `leaf-queue-template.maximum-allocation-mb` = `2048`
        root.b: `ordering-policy` = `priority-utilization`
        root.b: `user-limit-factor` = `2`
        root: `gone.capacity` = `5`
        scheduler: `user.u1.max-parallel-apps` = `9`
        scheduler: `store.password`, which is not its key
        scheduler: the default `resource-calculator`: Allot counts every resource, not memory alone. Each max still limits only memory
        placement: the rule for `root.a`: it has a user whose name is empty or has a `*`
        root.a: its user limit factor of 0",
    );
    let comments = converted.report.lost.iter().map(|line| format!("\n# - {line}\n"));
    comments.for_each(|comment| assert!(converted.text.contains(&comment), "{comment}"));
    let config = config_of(&converted);
    assert_eq!(config.queues[0].policy.max_applications_per_user, Some(3));
    assert_eq!(config.placement.len(), 1);
}

/// Which of the users `u1` and `u2` and the groups `ml` and `ops` each queue admits.
fn admitted(converted: &ConvertedConfig) -> String {
    let config = config_of(converted);
    let paths: Vec<_> = config.queues.iter().map(|queue| queue.path.clone()).collect();
    let cluster = Cluster::build(ClusterSpec { config, ..ClusterSpec::default() }).unwrap();
    let lines = paths.iter().map(|path| {
        let people = [("u1", "u1", ""), ("u2", "u2", ""), ("ml", "x", "ml"), ("ops", "x", "ops")];
        let names = people.into_iter().filter(|&(_, user, group)| {
            let who =
                Identity { user: user.into(), role: Role::Submitter, groups: vec![group.into()] };
            cluster.acl_of(path).is_none_or(|(_, acl)| acl.admits(&who))
        });
        format!("{path}:{}", names.map(|(name, ..)| format!(" {name}")).collect::<String>())
    });
    lines.collect::<Vec<_>>().join("\n")
}

#[test]
fn a_yarn_queue_admits_whomever_it_or_a_queue_above_it_does() {
    let queues = "
        root.queues=a,b
        root.acl_submit_applications=_
        root.a.capacity=50
        root.a.queues=x
        root.a.acl_submit_applications=u1
        root.a.x.capacity=100
        root.a.x.acl_submit_applications=u2,u* ml
        root.b.capacity=50
        root.b.acl_submit_applications=*";
    let closed = converted(&[&xml(&format!("{queues}\nroot.acl_administer_queue=_ops"))]);
    let expected = "root: ops\nroot.a: u1 ops\nroot.a.x: u1 u2 ml ops\nroot.b: u1 u2 ml ops";
    assert_lines(&admitted(&closed), expected);
    let lost = closed.report.lost.join("\n");
    assert!(lost.contains("root: `acl_administer_queue` = `ops`: they may submit"), "{lost}");
    assert!(lost.contains("root.a.x: `u*` in an ACL"), "{lost}");

    // Unless it is set, everybody administers the root, and so may submit anywhere.
    let open = converted(&[&xml(queues)]);
    assert!(config_of(&open).queues.iter().all(|queue| queue.policy.acl.is_none()));
    assert!(open.report.differs.iter().any(|line| line.starts_with("root: no `acl` is written")));
}

#[test]
fn a_child_that_turns_preemption_on_again_stays_preemptible() {
    let converted = converted(&[&xml("
        root.queues=a,b
        root.disable_preemption=true
        root.a.capacity=50
        root.b.capacity=50
        root.b.disable_preemption=false")]);
    let flags = config_of(&converted).queues.into_iter().map(|queue| queue.preemptible);
    assert_eq!(Vec::from_iter(flags), [true, false, true]);
}

#[test]
fn other_files_say_which_labels_are_shared_but_do_not_shrink_amounts() {
    let file = xml("
        root.queues=a
        root.a.capacity=[memory=8192,vcores=8]
        root.a.accessible-node-labels=gpu,spot");
    let labels = r#"{"nodeLabelInfo": [{"name": "spot", "exclusivity": false}]}"#;
    let own = "partitions: [{name: gpu, selector: gpu}]\nnodes: [{name: n, resources: {cpu: 1}}]";
    let converted = converted(&[&file, labels, own]);
    let partitions = "  - name: gpu\n    selector: gpu\n  - name: spot\n    exclusive: false\n";
    for part in [partitions, "cpu: 8\n", "spot:\n            max: 0\n", "other files: their nodes"]
    {
        assert!(converted.text.contains(part), "{part} is not in:\n{}", converted.text);
    }
}

const CONFIG_MAP: &str = "
apiVersion: v1
kind: ConfigMap
metadata: {name: yunikorn-configs}
data:
  log.level: DEBUG
  queues.yaml: |
    partitions:
      - name: default
        preemption: {quotapreemptionenabled: true}
        nodesortpolicy: {type: binpacking, resourceweights: {vcore: 4}}
        placementrules:
          - {name: fixed, value: root.b, filter: {groups: [ml]}}
          - {name: provided}
        queues:
          - name: root
            adminacl: ' ops'
            queues:
              - name: a
                submitacl: u1
                childtemplate: {maxapplications: 2}
                properties: {priority.offset: '0', preemption.policy: fence}
                queues:
                  - {name: x, submitacl: 'u2 ml', resources: {guaranteed: {vcore: 2}}}
                  - {name: y, resources: {guaranteed: {vcore: 3}, max: {memory: 0}}}
              - name: b
                submitacl: '*'
                properties: {application.sort.policy: stateaware, preemption.delay: 5m}
                limits:
                  - {users: [u1], groups: [ml], maxresources: {vcore: 1}}
                  - {users: ['*'], maxapplications: 4}
              - {name: c, parent: true}
      - name: second
        queues: [{name: root}]
";

#[test]
fn every_key_of_yunikorn_that_is_neither_carried_nor_at_its_default_is_named() {
    assert_lines(
        &converted(&[CONFIG_MAP]).report.lost.join("\n"),
        "partition second: all of it. It is a cluster of its own, so convert it from a file of its own
        partition default: `preemption.quotapreemptionenabled` = `true`
        partition default: `nodesortpolicy.resourceweights.vcore` = `4`
        ConfigMap yunikorn-configs: `log.level`
        root: `adminacl` = ` ops`: they may submit, but only admins administer
        root.a: `preemption.policy` = `fence`
        root.a: `childtemplate`: no rule that is carried makes a queue from it
        root.b: `application.sort.policy` = `stateaware`
        root.b: `preemption.delay` = `5m`
        root.b: `limits` on users u1: 1 CPU
        root.b: `limits` on groups ml: 1 CPU
        root.c: `parent`: it has no children and no rule makes any
        root.a.y: `resources`, whose max is all zeros, so YuniKorn discards it and it limits nothing; a zero holds only beside an amount above 0
        placement: rule 1, `fixed`: Allot filters by users' names alone, and takes a provided queue as it is",
    );
}

#[test]
fn a_yunikorn_queue_admits_whomever_it_or_a_queue_above_it_does() {
    assert_lines(
        &admitted(&converted(&[CONFIG_MAP])),
        "root: ops
        root.a: u1 ops
        root.a.x: u1 u2 ml ops
        root.a.y: u1 ops
        root.b: u1 u2 ml ops
        root.c: ops",
    );
}

#[test]
fn a_parent_is_guaranteed_what_yunikorn_promises_its_children() {
    let (_folder, paths) = save(&[CONFIG_MAP]);
    assert_same_quotas(&paths[0]);
    let told = String::from("root.a: it is guaranteed 5 CPU, so that its children are");
    assert!(convert(&paths).unwrap().report.differs.contains(&told));
}

#[test]
fn a_key_of_a_newer_yunikorn_is_named_with_its_line() {
    let reply = "partitions:\n  - name: default\n    queues: [{name: root, novel: 1}]\nchecksum: A";
    let lost = converted(&[reply]).report.lost;
    assert!(matches!(&lost[..], [only] if only.ends_with("a:3: `novel` in a queue")), "{lost:?}");
}

#[test]
fn text_from_the_input_cannot_leave_its_comment() {
    let file = xml("root.queues=a\nroot.a.capacity=100\nroot.a.x=1&#10;queues: []\u{ffff}\u{1b}");
    assert_eq!(config_of(&converted(&[&file])).queues.len(), 2);
}

#[test]
fn a_faulty_file_or_none_to_convert_gives_nothing() {
    for (file, expected) in [
        (xml("root.queues=a\nroot.a.capacity=60"), "add up to 60%, not 100%"),
        ("queues: [{name: a}]".into(), "found no capacity-scheduler.xml and no queues.yaml"),
    ] {
        let message = convert(&save(&[file]).1).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
