//! `capacity-scheduler.xml`: its syntax, its rules, and how its labels meet any nodes.

use allot_core::query;
use allot_model::owner::QueueState;

use crate::support::{errors, files, gib, max, row, shown, try_files, xml};

const ONE_NODE: &str = "nodes: [{name: n, resources: {cpu: 100, memory: 100Gi}}]";

#[test]
fn labels_are_matched_by_name_to_partitions_of_any_origin() {
    let queues = xml("root.queues=a
        root.a.capacity=100
        root.a.L.t4.capacity=100
        root.a.L.t4.maximum-capacity=50");
    let csv = "name,memory,model\nn,64Gi,t4\n";
    let assigned = "nodes: [{name: n, partition: t4, resources: {memory: 64Gi}}]";
    let selected = "partitions: [{name: t4, selector: model=t4}]";
    for (others, by) in [(&[csv][..], Some("model")), (&[assigned], None), (&[csv, selected], None)]
    {
        let cluster = try_files(&[&[&*queues], others].concat(), by).unwrap().cluster;
        assert_eq!(max(&row(&cluster, "root.a", "t4"), "memory"), "32 GiB from a");
    }
    let unmatched = try_files(&[&queues, csv], None).unwrap().source.notes;
    assert!(unmatched.iter().any(|note| note.contains("no node is in a partition")));
}

#[test]
fn a_max_of_100_is_none_and_of_0_is_closed() {
    let queues = xml("root.queues=whole,off,zero,half
        root.whole.capacity=100
        root.whole.maximum-capacity=100
        root.off.maximum-capacity=-1
        root.zero.maximum-capacity=0
        root.half.maximum-capacity=50");
    let cluster = files(&[&queues, ONE_NODE]);
    let maxima = |resource| {
        ["whole", "off", "zero", "half"]
            .map(|it| max(&row(&cluster, &format!("root.{it}"), "default"), resource))
    };
    assert_eq!(maxima("memory"), ["N/A", "N/A", "Closed from zero", "50 GiB from half"]);
    assert_eq!(maxima("cpu"), ["N/A", "N/A", "Closed from zero", "N/A"]);
}

#[test]
fn weights_share_a_partition_and_amounts_shrink_to_fit_it() {
    let shares = |capacities: [&str; 2]| {
        let queues = format!(
            "root.queues=a,b\nroot.a.capacity={}\nroot.b.capacity={}",
            capacities[0], capacities[1]
        );
        let cluster = files(&[&xml(&queues), ONE_NODE]);
        ["root.a", "root.b"].map(|path| gib(&row(&cluster, path, "*").guaranteed))
    };
    assert_eq!(shares(["1w", "3w"]), [25.0, 75.0]);
    assert_eq!(shares(["[memory=150Gi,vcores=1]", "[memory=51200,vcores=1]"]), [75.0, 25.0]);
}

#[test]
fn access_default_label_and_state_are_inherited() {
    let cluster = files(&[&xml("root.queues=p
        root.p.capacity=100
        root.p.access=x,y
        root.p.default-node-label-expression=x
        root.p.state=STOPPED
        root.p.queues=same,fewer,none
        root.p.same.capacity=100
        root.p.fewer.access=x
        root.p.none.access=&#32;")]);
    let settings = ["same", "fewer", "none"].map(|name| {
        let queue =
            query::queue(&cluster, &format!("root.p.{name}").parse().unwrap(), None).unwrap();
        assert_eq!(queue.row.state, QueueState::Stopped);
        (queue.settings.access.unwrap().len(), queue.settings.default_partitions[0].to_string())
    });
    assert_eq!(settings, [(3, "x".into()), (2, "default".into()), (1, "default".into())]);
}

#[test]
fn capacity_on_a_label_without_access_is_a_warning() {
    let queues = xml("root.queues=a
        root.a.capacity=100
        root.a.access=cpu
        root.a.L.gpu.capacity=100");
    assert_eq!(
        try_files(&[&queues], None).unwrap().warnings[0].to_string().rsplit('/').next().unwrap(),
        "a:4: `root.a.accessible-node-labels.gpu.capacity` gives capacity on `gpu` to a queue with \
          no access to it; add it to `root.a.accessible-node-labels`"
    );
}

#[test]
fn every_fault_is_reported_at_once_with_its_line() {
    let found = errors(&[&xml("root.queues=a,b,c,d,e f
        root.a.capacity=lots
        root.a.L.x.maximum-capacity=-1
        root.a.state=PAUSED
        root.b.access=x
        root.b.queues=wide,mixed
        root.b.wide.access=x,y
        root.b.wide.capacity=1w
        root.b.mixed.capacity=50
        root.b.mixed.default-node-label-expression=z
        root.c.queues=kid
        root.c.kid.capacity=[memory=1Gi]
        root.d.capacity=${missing}
        root.d.user-limit-factor=${yarn.scheduler.capacity.root.d.user-limit-factor}")]);
    let expected = [
        "a:1: `root.queues` is wrong: `e f` is not a valid queue name",
        "a:2: `root.a.capacity` has `lots`, which is not a percentage",
        "a:3: `root.a.accessible-node-labels.x.maximum-capacity` is -1, which YARN refuses",
        "a:4: `root.a.state` must be RUNNING or STOPPED",
        "a:6: queue `root.b` has children that mix percentages and weights",
        "a:7: `root.b.wide.accessible-node-labels` has `y`, which the queue's parent may not use",
        "a:10: `root.b.mixed.default-node-label-expression` is `z`, which is not in",
        "a:11: queue `root.c` has children with amounts as their capacity, so its own must be",
        "a:13: `root.d.capacity` uses `${missing}`, which this file does not define",
        "a:14: `root.d.user-limit-factor` has variables that refer to each other",
    ];
    let matches = found.iter().zip(expected).all(|(found, expected)| found.starts_with(expected));
    assert!(matches && found.len() == expected.len(), "{found:#?}");
}

#[test]
fn values_are_read_as_hadoop_reads_them() {
    let file = r#"<?xml version="1.0"?><configuration>
        <property name="half" value="50"><final>true</final></property>
        <property name="half" value="1"/>
        <property><name> yarn.scheduler.capacity.root.queues </name><value>old</value></property>
        <property><name>yarn.scheduler.capacity.root.queues</name><value><![CDATA[a]]>, b&amp;c</value></property>
        <property><name>yarn.scheduler.capacity.root.a.capacity</name><value>${half}</value>
          <entries><value>9</value></entries></property>
        <property><name>yarn.scheduler.capacity.root.b&amp;c.capacity</name><value>${env.PATH:-50}</value></property>
    </configuration>"#;
    let cluster = files(&[file]);
    assert_eq!(
        ["root.a", "root.b&c"].map(|it| shown(&row(&cluster, it, "default"), "configuredCapacity")),
        ["50%"; 2]
    );
}

#[test]
fn nothing_outside_the_file_is_read_and_broken_xml_has_its_line() {
    let queues = xml("root.queues=a\nroot.a.capacity=&share;");
    assert_eq!(
        errors(&[&format!(r#"<!DOCTYPE configuration [<!ENTITY share "100">]>{queues}"#)]),
        ["a:2: the entity `&share;` is not expanded; write its text in its place"]
    );
    let included =
        queues.replace("<configuration>", r#"<configuration><xi:include href="more.xml"/>"#);
    assert!(errors(&[&included])[0].starts_with("a:1: an included file is not read"));
    let whole = xml("root.queues=a\nroot.a.capacity=100");
    assert!(
        errors(&[&whole.replace("</configuration>", "")])[0]
            .starts_with("a:3: the file is cut off")
    );
    assert!(
        errors(&[&whole.replace("100</value>", "100</name>")])[0].starts_with("a:2: not valid XML")
    );
    assert!(errors(&["<allocations/>"])[0].contains("FairScheduler"));
    assert!(errors(&["<configuration/>"])[0].contains("a Hadoop configuration with no"));
}
