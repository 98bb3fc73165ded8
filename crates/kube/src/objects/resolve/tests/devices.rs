use super::volumes::with;
use super::*;

/// A slice with a device of each of `models`, called `d0`, `d1` and so on.
pub(super) fn slice(node: &str, models: &[&str]) -> Value {
    let devices = models.iter().enumerate().map(|(index, model)| {
        json!({"name": format!("d{index}"), "attributes": {"model": {"string": model}}})
    });
    let devices: Vec<_> = devices.collect();
    let spec = json!({"driver": "x.io", "nodeName": node, "pool": {"name": node, "generation": 2}, "devices": devices});
    object("ResourceSlice", node, json!({"spec": spec}))
}

fn selectors(expression: &str) -> Value {
    json!([{"cel": {"expression": expression}}])
}

pub(super) fn class() -> Value {
    object("DeviceClass", "x", json!({"spec": {"selectors": selectors("device.driver == 'x.io'")}}))
}

pub(super) fn claim(mut request: Value) -> Value {
    request["deviceClassName"] = "x".into();
    object(
        "ResourceClaim",
        "gpus",
        json!({"spec": {"devices": {"requests": [{"exactly": request}]}}}),
    )
}

pub(super) fn allocated(driver: &str) -> Value {
    let results = ["d0", "d1"].map(|name| json!({"driver": driver, "pool": "n1", "device": name}));
    let term =
        json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n1"]}]});
    let allocation =
        json!({"devices": {"results": results}, "nodeSelector": {"nodeSelectorTerms": [term]}});
    with(claim(json!({"count": 2})), &["status", "allocation"], allocation)
}

pub(super) fn user(name: &str, node: &str) -> Value {
    pod(name, node, json!({"resourceClaims": [{"name": "c", "resourceClaimName": "gpus"}]}))
}

#[test]
fn a_request_is_counted_only_where_its_devices_can_be_told() {
    const UNJUDGED: &str = "unknown: which devices its resource claim gpus would get";
    let model = |name| json!({"selectors": selectors(&format!("device.attributes['x.io'].model == '{name}'"))});
    let others = [class(), slice("n1", &["a", "a"]), slice("n2", &["b", "c"])];
    for (request, expected) in [
        (json!({"count": 2}), "x.io/device=2"),
        (model("a"), "DeviceClaim gpus on [n1]; x.io/device=1"),
        (model("b"), r#"DeviceClaim gpus on [n2]; x.io/device=1; room {"n2": 1}"#),
        (model("z"), "DeviceClaim gpus on []"),
        (json!({"selectors": selectors("device.attributes['x.io'].model.matches('z')")}), UNJUDGED),
        (json!({"allocationMode": "All"}), "x.io/device=2"),
        (json!({"adminAccess": true}), UNJUDGED),
    ] {
        assert_eq!(resolved(&user("p", ""), &[&others[..], &[claim(request)]].concat()), expected);
    }
}

#[test]
fn a_missing_claim_or_class_holds_a_pod_unless_its_kind_was_not_read() {
    let (waiting, running) = (user("p", ""), user("p", "n1"));
    assert_eq!(resolved(&waiting, &[]), "DeviceClaim: Its ResourceClaim `gpus` does not exist.");
    assert_eq!(
        resolved(&waiting, &[claim(json!({}))]),
        "DeviceClaim: Its claim `gpus` asks for the DeviceClass `x`, which does not exist."
    );
    assert_eq!(
        summary(&files(&[claim(json!({})), class()]), &read_pod(&waiting)),
        "unknown: its resource claims, since no file has a ResourceSlice"
    );
    assert!(
        files([]).resolve(&read_pod(&running)).note.unwrap().contains("devices in use are unknown")
    );
}

#[test]
fn allocated_devices_count_once_and_tie_those_who_share_them_to_their_node() {
    let all = [class(), slice("n1", &["a", "a"]), allocated("x.io"), user("b", "n1")];
    assert_eq!(resolved(&all[3], &all), "x.io/device=2");
    assert_eq!(resolved(&user("a", ""), &all), "DeviceClaim gpus on [n1]");
    assert_eq!(resolved(&user("a", ""), &all[..3]), "DeviceClaim gpus on [n1]; x.io/device=2");

    let without_slices = files(&[allocated("neuron.aws.com")]);
    assert_eq!(
        without_slices.resolve(&read_pod(&all[3])).request.spell(),
        "aws.amazon.com/neuron=2,pods=1"
    );
}

#[test]
fn a_node_has_the_devices_of_its_pools_latest_slices_under_their_classes_resource() {
    let outdated = with(slice("n1", &["a"; 5]), &["spec", "pool", "generation"], 1.into());
    let outdated = with(outdated, &["metadata", "name"], "old".into());
    let backing = with(class(), &["spec", "extendedResourceName"], "x.io/gpu".into());
    let typed = |kind| json!({"name": kind, "basic": {"attributes": {"type": {"string": kind}}}});
    let beta = with(slice("n1", &[]), &["spec", "devices"], json!([typed("gpu"), typed("mig")]));
    for (others, expected) in [
        (vec![slice("n1", &["a", "b"]), outdated, slice("n2", &["a"])], "x.io/device=2"),
        (vec![slice("n1", &["a"]), backing], "x.io/gpu=1"),
        (
            vec![with(beta, &["spec", "driver"], "gpu.nvidia.com".into())],
            "gpu.nvidia.com/mig=1,nvidia.com/gpu=1",
        ),
    ] {
        assert_eq!(node_resources(&live(&others), "n1"), expected);
    }
}

#[test]
fn a_template_and_a_classes_own_resource_ask_as_a_claim_does() {
    let beta = json!({"devices": {"requests": [{"deviceClassName": "x", "count": 2}]}});
    let others = [
        class(),
        slice("n1", &["a", "a"]),
        object("ResourceClaimTemplate", "t", json!({"spec": {"spec": beta}})),
    ];
    let container = json!({"resources": {"limits": {"deviceclass.resource.kubernetes.io/x": 2}}});
    for spec in [
        json!({"resourceClaims": [{"name": "c", "resourceClaimTemplateName": "t"}]}),
        json!({"containers": [container]}),
    ] {
        assert_eq!(resolved(&pod("p", "", spec), &others), "x.io/device=2");
    }
}

#[test]
fn a_node_has_room_by_its_free_devices() {
    let held = with(allocated("x.io"), &["metadata", "name"], "held".into());
    let others =
        [class(), held, slice("n1", &["a"; 5]), slice("n2", &["a"; 3]), slice("n3", &["a"; 4])];
    for (request, expected) in [
        (json!({"count": 2}), r#"x.io/device=2; room {"n1": 1}"#),
        (json!({"allocationMode": "All"}), r#"x.io/device=3; room {"n1": 0, "n3": 1}"#),
    ] {
        assert_eq!(resolved(&user("p", ""), &[&others[..], &[claim(request)]].concat()), expected);
    }
}

#[test]
fn replicas_that_share_an_unallocated_claim_are_unknown() {
    let objects = live(&[class(), slice("n1", &["a"]), claim(json!({}))]);
    let pod = new_pod(&objects, user("", ""));
    let unknowns = |replicas| objects.resolve_replicas(&pod, replicas).constraints.unmodelled.len();
    assert_eq!((unknowns(1), unknowns(2)), (0, 1));
}
