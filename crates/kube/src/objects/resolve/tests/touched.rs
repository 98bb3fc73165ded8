use std::collections::BTreeMap;

use super::volumes::{BY_HAND, bound, class, limit, local, unbound, with, zonal};
use super::*;

/// Objects that replace one another, and that the pods among them depend on.
fn candidates() -> Vec<Value> {
    let term = json!({"topologyKey": "zone", "labelSelector": {}, "namespaceSelector": {"matchLabels": {"a": "b"}}});
    let affinity =
        json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}});
    let ephemeral =
        json!([{"name": "v", "ephemeral": {"volumeClaimTemplate": unbound(Some("c"))}}]);
    let mut all = vec![
        bound("ReadWriteMany"),
        bound("ReadWriteOncePod"),
        unbound(Some("c")),
        zonal(),
        with(
            with(zonal(), &["spec", "storageClassName"], "c".into()),
            &["spec", "nodeAffinity"],
            Value::Null,
        ),
        local("n1", "10Gi"),
        local("n2", "10Gi"),
        class("ebs", true),
        class("ebs", false),
        class(BY_HAND, true),
        limit("n1", 1),
        limit("n2", 2),
        devices::class(),
        devices::slice("n1", &["a", "a"]),
        devices::slice("n2", &["b"]),
        devices::claim(json!({})),
        devices::allocated("x.io"),
        with(devices::allocated("x.io"), &["metadata", "name"], "held".into()),
        object("Namespace", "x", json!({"metadata": {"labels": {"a": "b"}}})),
        object("PodGroup", "g", json!({})),
        pod("selects", "n1", json!({"affinity": affinity})),
        pod("member", "", json!({"schedulingGroup": {"podGroupName": "g"}})),
        pod("scratch", "", json!({"volumes": ephemeral})),
    ];
    for node in ["", "n1", "n2"] {
        all.extend(["a", "b", "c"].map(|name| volumes::user(name, node)));
        all.extend(["d", "e"].map(|name| devices::user(name, node)));
    }
    all
}

#[test]
fn whatever_a_change_does_not_touch_resolves_as_before() {
    let candidates = candidates();
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut objects, mut pods) = (live([]), BTreeMap::new());
        for step in 0..150 {
            let before = objects.clone();
            let Converted { id, object, .. } = converted(random.choice(&candidates).unwrap());
            let is_put = random.u8(..4) > 0;
            let touched = match object {
                ConvertedObject::Pod(pod) => {
                    let old = pods.remove(&pod.name);
                    let touched = objects.update_pod(old.as_ref(), is_put.then_some(&pod));
                    pods.extend(is_put.then(|| (pod.name.clone(), pod)));
                    touched
                }
                ConvertedObject::Stored(stored) if is_put => objects.put(id.clone(), stored),
                _ => objects.remove(&id),
            };
            let is_touched = |pod: &Pod| touched.all_pods || touched.pods.contains(&pod.key());
            for pod in pods.values().filter(|pod| !is_touched(pod) && pod.name != id.name) {
                assert_eq!(
                    objects.resolve(pod),
                    before.resolve(pod),
                    "seed {seed}, step {step}: {id:?}"
                );
            }
            for node in ["n1", "n2"] {
                let is_same = node_resources(&objects, node) == node_resources(&before, node);
                assert!(
                    is_same || touched.all_nodes || touched.nodes.contains(&node.into()),
                    "{id:?}"
                );
            }
        }
    }
}
