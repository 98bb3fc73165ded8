//! What admins set on nodes, over what the nodes report.

use allot_core::{Cluster, query};
use allot_model::NodeState;
use allot_model::admin::Overrides;
use allot_model::query::Paging;
use allot_model::spec::NodeSpec;

use crate::builders::*;

fn open() -> Cluster {
    given().partition("gpu", "kind=gpu").queue(queue("q")).run()
}

/// `zone=a` sets a label, and `zone-` removes it.
fn labels(text: &str) -> Overrides {
    let label = |word: &str| match word.split_once('=') {
        Some((key, value)) => (parse(key), Some(value.into())),
        None => (parse(word.trim_end_matches('-')), None),
    };
    Overrides { labels: text.split_whitespace().map(label).collect(), ..Overrides::default() }
}

fn in_partition(name: &str) -> Overrides {
    Overrides { partition: Some(parse(name)), ..Overrides::default() }
}

fn set(cluster: &mut Cluster, name: &str, overrides: Overrides) {
    cluster.set_overrides([(name.into(), overrides)].into()).unwrap();
}

fn shown(cluster: &Cluster, name: &str) -> String {
    let row = query::node(cluster, name, Paging::first(0)).unwrap().node;
    let labels: String = row.labels.iter().map(|(key, value)| format!(" {key}={value}")).collect();
    format!("{} {}{labels}", row.partition, row.state.as_str())
}

#[test]
fn they_come_before_a_node_outlast_its_reports_and_give_the_last_one_back() {
    let mut cluster = open();
    set(&mut cluster, "n", Overrides { cordoned: Some(true), ..labels("kind=gpu spot-") });
    cluster.register_nodes(vec![node("n", "cpu=1", "zone=a")]).unwrap();
    assert_eq!(shown(&cluster, "n"), "gpu cordoned kind=gpu zone=a");

    let report = node("n", "cpu=2", "kind=own spot=yes zone=b");
    cluster.remove_node("n");
    cluster.register_nodes(vec![report.clone()]).unwrap();
    assert_eq!(shown(&cluster, "n"), "gpu cordoned kind=gpu zone=b");
    assert_eq!(cluster.report_of("n"), Some(report));

    set(&mut cluster, "n", Overrides::default());
    assert_eq!(shown(&cluster, "n"), "default ready kind=own spot=yes zone=b");
    assert_eq!(query::overrides(&cluster, Paging::ALL).total, 0);
}

#[test]
fn a_node_that_is_down_stays_down() {
    let mut cluster = open();
    let down = NodeSpec { state: NodeState::Down, ..node("n", "cpu=1", "") };
    cluster.register_nodes(vec![down]).unwrap();
    set(&mut cluster, "n", Overrides { cordoned: Some(false), ..Overrides::default() });
    assert_eq!(shown(&cluster, "n"), "default down");
}

#[test]
fn a_hosts_cover_its_ports_and_give_way_to_their_own() {
    let mut cluster = open();
    let names = ["h:1", "h:2", "h:x", "hh:1"];
    cluster.register_nodes(names.map(|name| node(name, "cpu=1", "")).into()).unwrap();
    set(&mut cluster, "h:2", Overrides { unassigned: true, ..labels("rack=own") });
    set(&mut cluster, "h", Overrides { partition: Some(parse("gpu")), ..labels("rack=r row=1") });
    assert_eq!(
        names.map(|name| shown(&cluster, name)),
        [
            "gpu ready rack=r row=1",
            "default ready rack=own row=1",
            "default ready",
            "default ready"
        ]
    );
}

#[test]
fn they_are_set_all_or_none_and_usage_moves_with_them() {
    let given = given().partition("gpu", "").nodes("n", 2, "cpu=4", "").queue(queue("q"));
    let mut cluster = given.app(app("x", "q").running("n0", "cpu=3")).run();
    let both = [("n0".into(), in_partition("gpu")), ("n1".into(), in_partition("unknown"))];
    assert!(cluster.set_overrides(both.into()).unwrap_err()[0].message.contains("unknown"));
    assert_eq!((shown(&cluster, "n0"), cluster.overrides_on("n0")), ("default ready".into(), None));

    set(&mut cluster, "n0", in_partition("gpu"));
    assert_eq!(nonzero(&row(&cluster, "q@gpu").used), amounts("cpu=3"));
    assert_eq!(hosts(&cluster, "x"), ["n0"]);
}

#[test]
fn they_outlast_a_new_configuration_and_a_restore() {
    let mut cluster = open();
    let report = node("n", "cpu=1", "kind=own");
    cluster.register_nodes(vec![report.clone()]).unwrap();
    set(&mut cluster, "n", labels("kind=gpu"));
    set(&mut cluster, "later", in_partition("gpu"));
    cluster.set_config(&given().partition("gpu", "kind").queue(queue("other")).0.config).unwrap();

    for mut cluster in [Cluster::restore(cluster.delta_since(None)).unwrap(), cluster] {
        cluster.register_nodes(vec![node("later", "cpu=1", "")]).unwrap();
        assert_eq!(shown(&cluster, "n"), "gpu ready kind=gpu");
        assert_eq!(shown(&cluster, "later"), "gpu ready");
        assert_eq!(cluster.report_of("n").as_ref(), Some(&report));
    }
}
