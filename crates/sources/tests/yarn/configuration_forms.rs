//! The scheduler's properties as the ResourceManager, Ambari and EMR hold them, and `yarn-site`.

use std::fs;

use allot_model::submission::AclEnforcement;
use allot_sources::loader::scenario;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::configuration_rules::{case, queue};
use crate::support::{errors, files, gib, row, shown, xml};

fn properties(a: &str) -> Value {
    json!({
        "yarn.scheduler.capacity.root.a.capacity": a,
        "yarn.scheduler.capacity.root.b.capacity": 40,
        "yarn.scheduler.capacity.root.queues": "a,b",
    })
}

fn json_forms(a: &str) -> [String; 5] {
    let properties = properties(a);
    let entries = properties.as_object().unwrap().iter();
    let listed = Vec::from_iter(entries.map(|(key, value)| json!({"key": key, "value": value})));
    let is_final = json!({"final": {"yarn.scheduler.capacity.root.queues": "true"}});
    [
        json!({"properties": listed}),
        json!([{"Classification": "capacity-scheduler", "Properties": properties}]),
        json!({"items": [{"type": "capacity-scheduler", "properties": properties, "properties_attributes": is_final}]}),
        json!({"Blueprints": {}, "configurations": [{"capacity-scheduler": {"properties": properties}}]}),
        properties,
    ]
    .map(|form| format!("{form:#}"))
}

#[test]
fn every_form_gives_the_same_queues() {
    let saved = ["other-forms/ambari.txt", "other-forms/scheduler-conf.json"].map(case);
    let commented =
        format!("# From Ambari\r\ncapacity-scheduler=null\r\n{}", saved[0].replace('=', " = "));
    for form in saved.into_iter().chain([commented]).chain(json_forms("60")) {
        let cluster = files(&[&form]);
        let capacity = |path| shown(&row(&cluster, path, "default"), "configuredCapacity");
        assert_eq!(["root.a", "root.b"].map(capacity), ["60%", "40%"], "{form}");
    }
}

#[test]
fn an_error_in_any_form_has_its_line() {
    let text = case("other-forms/ambari.txt");
    for form in json_forms("lots").into_iter().chain([text.replace("60", "lots")]) {
        let line = 1 + form.lines().position(|line| line.contains("root.a.capacity")).unwrap();
        let expected = format!("a:{line}: `root.a.capacity` has `lots`");
        assert!(errors(&[&form])[0].starts_with(&expected), "{:?}", errors(&[&form]));
    }
    assert_eq!(errors(&[&format!("{text}oops")]), ["a:4: `oops` is not `key=value`"]);
    let versions = json!({"items": [properties("60"), properties("50")]}).to_string();
    assert!(errors(&[&versions])[0].contains("keep one version"));
    assert!(errors(&[&versions[..80]])[0].contains("cut off"));
}

#[test]
fn settings_of_yarn_site_go_to_the_root() {
    let site = json!({"yarn.acl.enable": "true", "yarn.scheduler.minimum-allocation-mb": "2048"});
    let emr = json!([
        {"Classification": "yarn-site", "Properties": site},
        {"Classification": "capacity-scheduler", "Properties": properties("60")},
    ]);
    let rules = queue(&emr.to_string(), "root").rules;
    assert_eq!((rules.acl_enforcement, gib(&rules.min_allocation)), (AclEnforcement::On, 2.0));

    let site = r#"<configuration><property name="yarn.scheduler.maximum-allocation-mb" value="3072"/></configuration>"#;
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("a"), xml("root.queues=a\nroot.a.capacity=100")).unwrap();
    fs::write(folder.path().join("b"), site).unwrap();
    let (spec, _) = scenario(&[folder.path().into()], None, &|_| {}).unwrap();
    let rules = &spec.config.queues[0].rules;
    assert_eq!((&rules.acl_enforcement, gib(&rules.max_allocation)), (&AclEnforcement::Off, 3.0));

    assert_eq!(
        errors(&[&case("maximum-allocation/capacity-scheduler.xml"), site]),
        ["a:5: queue `root.small` has a maximum allocation of 4 GiB, over the cluster's 3 GiB"]
    );
}

#[test]
fn a_file_of_no_known_form_gets_the_list_of_those_that_are() {
    for text in ["hello", r#"{"weather": "fine"}"#, "<html/>", "a=b", "Note: this: is prose"] {
        let message = &errors(&[text])[0];
        let names = ["allot.yaml", "Kubernetes", "`scheduler-conf`, Ambari or EMR", "CSV"];
        assert!(names.iter().all(|name| message.contains(name)), "{message}");
    }
}
