//! The label index and all that is read from it, checked against a plain scan of the same nodes.
//!
//! `zone` always has few values. `rack` has about as many as the 64 past which the core stops
//! keeping sums by a key, and `host` has one for each node; so cases fall on both sides, and cross.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use allot_core::{Cluster, query};
use allot_model::query::{NodeFilter, Paging, QueueFilter};
use allot_model::spec::NodeSpec;
use allot_model::{Amount, NodeState, natural_order};
use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;

use crate::builders::*;

const KEYS: [&str; 3] = ["zone", "rack", "host"];

#[derive(Clone, Debug)]
enum Change {
    /// Adds or replaces a node, and starts a task of this many millicores on it.
    Put(NodeSpec, Amount),
    Remove(String),
}

fn change() -> impl Strategy<Value = Change> {
    let labels = (weighted(0.9, 0..3_u32), weighted(0.9, 0..90_u32));
    let put = (0..160_u32, labels, 0..3, 0..10, 0..900_u128).prop_map(
        |(number, (zone, rack), cores, state, load)| {
            let values = KEYS.into_iter().zip([zone, rack, Some(number)]);
            let labels: Vec<_> =
                values.filter_map(|(k, v)| v.map(|v| format!("{k}={v}"))).collect();
            let node = node(&format!("n{number}"), &format!("cpu={cores}"), &labels.join(" "));
            Change::Put(if state == 0 { cordoned(node) } else { node }, load)
        },
    );
    prop_oneof![6 => put, 1 => (0..160).prop_map(|number| Change::Remove(format!("n{number}")))]
}

fn selector() -> impl Strategy<Value = String> {
    let key = prop::sample::select(&["zone", "rack", "host", "unknown"][..]);
    let value = || prop_oneof![0..3, 0..100];
    let requirement = (key, 0..8, value(), value()).prop_map(|(key, form, a, b)| match form {
        0 => key.to_string(),
        1 => format!("!{key}"),
        2 => format!("{key}={a}"),
        3 => format!("{key}!={a}"),
        4 => format!("{key} in ({a},{b})"),
        5 => format!("{key} notin ({a},{b})"),
        6 => format!("{key}>{a}"),
        _ => format!("{key}<{a}"),
    });
    vec(requirement, 0..3).prop_map(|requirements| requirements.join(","))
}

/// A node as the scan knows it.
#[derive(Default)]
struct NodeScan {
    spec: NodeSpec,
    used: Amount,
}

impl NodeScan {
    fn label(&self, key: &str) -> Option<u32> {
        self.spec.labels.get(key).map(|value| parse(value))
    }

    fn capacity(&self) -> Amount {
        self.spec.resources.get(&resource("cpu"))
    }

    fn is_ready(&self) -> bool {
        self.spec.state == NodeState::Ready
    }
}

fn apply(cluster: &mut Cluster, plain: &mut BTreeMap<String, NodeScan>, change: Change) {
    match change {
        Change::Put(spec, load) => {
            cluster.put_nodes(vec![spec.clone()]).unwrap();
            let id = format!("a{}", cluster.version());
            cluster
                .submit(app(&id, "root").running(&spec.name, &format!("cpu={load}m")).0)
                .unwrap();
            let node = plain.entry(spec.name.clone()).or_default();
            (node.spec, node.used) = (spec, node.used + load);
        }
        Change::Remove(name) => {
            assert_eq!(cluster.remove_node(&name), plain.remove(&name).is_some())
        }
    }
}

/// The capacity and the use of those of `nodes` that are ready.
fn ready_sums(nodes: &[&NodeScan]) -> (Amount, Amount) {
    let ready = || nodes.iter().filter(|node| node.is_ready());
    (ready().map(|node| node.capacity()).sum(), ready().map(|node| node.used).sum())
}

fn compare_lists(cluster: &Cluster, filter: &NodeFilter, scan: &[&NodeScan]) {
    let cpu = resource("cpu");
    let page = Paging { offset: 2, limit: 30 };
    let compare = |order: &str, key: &dyn Fn(&NodeScan) -> Option<i128>| {
        let list = query::nodes(cluster, filter, &parse(order), page).unwrap();
        let mut sorted = scan.to_vec();
        sorted.sort_by_key(|node| (key(node).is_none(), key(node)));
        let expected: Vec<_> = page.cut(sorted).map(|node| &node.spec.name).collect();
        assert_eq!(names(&list), expected, "by {order}");
        assert_eq!(list.total, scan.len() as u64);
        assert_eq!((list.capacity.get(&cpu), list.used.get(&cpu)), ready_sums(scan));
    };
    compare("name", &|_| None);
    compare("-state", &|node| Some(node.is_ready().into()));
    compare("free:cpu", &|node| {
        (node.capacity() > 0).then(|| node.capacity().saturating_sub(node.used) as i128)
    });
    compare("-used:cpu", &|node| Some(-((node.used * 2000).checked_div(node.capacity())? as i128)));
    compare("-label:rack", &|node| Some(-i128::from(node.label("rack")?)));

    let filter = QueueFilter { selector: filter.selector.clone(), ..Default::default() };
    let root = query::queues(cluster, &filter, Paging::first(1)).unwrap().items.remove(0);
    assert_eq!((root.capacity.get(&cpu), root.used.get(&cpu)), ready_sums(scan));
}

fn compare_groups(cluster: &Cluster, filter: &NodeFilter, scan: &[&NodeScan], key: &str) {
    let mut parts: BTreeMap<_, Vec<&NodeScan>> = BTreeMap::new();
    for &node in scan {
        parts.entry((Reverse(node.label(key).is_some()), node.label(key))).or_default().push(node);
    }
    let cpu = resource("cpu");
    let list = query::label_groups(cluster, &parse(key), filter, Paging::ALL).unwrap();
    let heat = query::heat_map(cluster, &list, filter, &cpu).unwrap();
    assert_eq!([list.total as usize, list.groups.len(), heat.rows.len()], [parts.len(); 3]);
    for (((_, value), nodes), (group, cells)) in
        parts.iter().zip(list.groups.iter().zip(&heat.rows))
    {
        assert_eq!((group.value.as_deref().map(parse), group.nodes), (*value, nodes.len() as u64));
        assert_eq!((group.capacity.get(&cpu), group.used.get(&cpu)), ready_sums(nodes));
        let by_queue: Amount = group.queues.iter().flatten().map(|one| one.used.get(&cpu)).sum();
        assert_eq!(by_queue, ready_sums(nodes).1);
        assert_eq!(cells.len(), nodes.iter().filter(|n| n.is_ready() && n.capacity() > 0).count());
    }
    let rows = query::labels(cluster, filter, Paging::ALL).unwrap().items;
    let values = rows.iter().find(|row| row.key.as_str() == key).map_or(0, |row| row.values);
    assert_eq!(values as usize, parts.keys().filter(|(_, value)| value.is_some()).count());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_index_agrees_with_a_scan(
        rounds in vec((vec(change(), 0..150), vec(selector(), 1..6)), 1..4),
    ) {
        let (mut cluster, mut plain) = (given().build(), BTreeMap::new());
        // A node that stays, so that every key and the resource exist.
        let anchor = Change::Put(node("anchor", "cpu=1", "zone=0 rack=0 host=0"), 0);
        apply(&mut cluster, &mut plain, anchor);
        for (changes, selectors) in rounds {
            changes.into_iter().for_each(|change| apply(&mut cluster, &mut plain, change));
            for filter in selectors.iter().map(|text| matching(text)) {
                let matches = |node: &&NodeScan| {
                    filter.selector.matches(|key| node.spec.labels.get(key).map(String::as_str))
                };
                let mut scan: Vec<_> = plain.values().filter(matches).collect();
                scan.sort_by(|a, b| natural_order(&a.spec.name, &b.spec.name));
                compare_lists(&cluster, &filter, &scan);
                KEYS.iter().for_each(|key| compare_groups(&cluster, &filter, &scan, key));
            }
        }
    }
}
