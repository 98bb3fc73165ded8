//! What a ResourceManager refuses in a configuration, release by release, and the rules that a
//! configuration gives `fit`.

use std::fs;

use allot_model::spec::QueueSpec;
use allot_model::submission::AclEnforcement;
use allot_model::{Factor, Guarantee, PerResource};
use allot_sources::loader::configuration;

use crate::support::{capture, errors, gib, try_files, xml};

pub fn case(path: &str) -> String {
    fs::read_to_string(capture(&format!("../yarn-configurations/{path}"))).unwrap()
}

fn warnings(files: &[&str]) -> Vec<String> {
    let warnings = try_files(files, None).unwrap().warnings.into_iter();
    warnings.map(|warning| format!("{}: {}", warning.line.unwrap(), warning.message)).collect()
}

pub fn queue(file: &str, path: &str) -> QueueSpec {
    let (config, _) = configuration("a", file.as_bytes()).unwrap();
    config.queues.into_iter().find(|queue| queue.path.as_str() == path).unwrap()
}

/// `both`, `3.3`, `3.4` or `none`, with all that Allot says. Tabs separate the `settings`.
fn refused_by(settings: &str) -> (&'static str, String) {
    match try_files(&[&xml(&settings.replace('\t', "\n"))], None) {
        Err(errors) => ("both", errors.join("\n")),
        Ok(loaded) => {
            let said: String = loaded.warnings.iter().map(|it| format!("{it}\n")).collect();
            let refuses = |release: &&str| said.contains(&format!("Hadoop {release} refuses"));
            (["3.3", "3.4"].into_iter().find(refuses).unwrap_or("none"), said)
        }
    }
}

fn assert_verdicts(table: &str) {
    let rows = table.lines().map(str::trim_start).filter(|line| !line.starts_with('#'));
    let wrong = rows.filter_map(|row| {
        let (verdict, said) = refused_by(row.rsplit(" | ").next().unwrap());
        (!row.starts_with(verdict)).then(|| format!("{row}\n  is {verdict}: {said}"))
    });
    assert_eq!(Vec::from_iter(wrong).join("\n"), "");
}

#[test]
fn allot_refuses_what_real_resource_managers_refused() {
    let table = case("verdicts.txt");
    assert!(table.lines().count() > 230);
    assert_verdicts(&table);
}

#[test]
fn amounts_over_a_max_are_errors() {
    assert_eq!(
        errors(&[&case("min-over-max.xml")]),
        ["a:3: `root.a.capacity` is 8 GiB, over the queue's max, 4 GiB"]
    );
    assert_eq!(
        errors(&[&case("max-over-parent.xml")]),
        ["a:7: `root.a.b.maximum-capacity` is 8 GiB, over the max of the queue's parent, \
          4 GiB"]
    );
}

#[test]
fn the_roots_setting_for_a_label_gets_a_warning_that_names_the_releases() {
    let negative = warnings(&[&case("root-label/minus-one.xml")]);
    assert!(
        negative.len() == 2 && negative.iter().all(|it| it.contains("is -1, which Hadoop 3.3.0"))
    );
    let unset = &warnings(&[&case("root-label/no-root-capacity.xml")])[0];
    assert!(
        unset.starts_with("6: ") && unset.contains("3.3 and earlier then give root 0% of `gpu`")
    );
}

#[test]
fn queues_are_not_created_beside_percentages() {
    let file = xml("root.queues=a\nroot.a.capacity=100\nroot.auto-queue-creation-v2.enabled=true");
    assert!(
        warnings(&[&file])[0].contains("creates no queue until the queue's children have weights")
    );
    assert_eq!(queue(&file, "root").policy.template.unwrap().rules.unmodelled.len(), 1);
}

#[test]
fn a_known_release_silences_warnings_about_the_other() {
    let weights = xml("root.queues=a,b\nroot.a.capacity=1w\nroot.b.capacity=2w");
    let expected = "2: `root.a.capacity` has a weight, or a share of one resource. Hadoop 3.3 \
                    refuses this; Hadoop 3.4 accepts it";
    let info = |release| fs::read_to_string(capture(&format!("{release}/info.json"))).unwrap();
    assert_eq!(warnings(&[&weights]), [expected]);
    assert_eq!(warnings(&[&weights, &info("3.3.6")]), [expected]);
    assert_eq!(warnings(&[&weights, &info("3.4.1")]), [""; 0]);
}

#[test]
fn a_configuration_gives_the_rules_for_accepting_work() {
    let small = queue(&case("maximum-allocation/capacity-scheduler.xml"), "root.small");
    assert_eq!(gib(&small.rules.max_allocation), 4.0);

    let file = xml("root.queues=a,users
        root.acl_submit_applications=&#32;
        root.acl_administer_queue=&#32;ops
        root.a.capacity=1w
        root.a.maximum-allocation=memory-mb=2G,vcores=2
        root.a.maximum-allocation-mb=1024
        root.a.acl_submit_applications=ann,bob etl
        root.a.maximum-applications=10
        root.a.minimum-user-limit-percent=25
        root.a.user-limit-factor=2
        root.user-settings.ann.weight=0.5
        root.users.capacity=1w
        root.users.auto-queue-creation-v2.enabled=true
        root.*.auto-queue-creation-v2.leaf-template.maximum-allocation-mb=3072
        root.users.auto-queue-creation-v2.parent-template.capacity=5w
        root.users.*.auto-queue-creation-v2.template.maximum-applications=7
        user.max-parallel-apps=3
        user.ann.max-parallel-apps=5
        queue-mappings=g:etl:a");
    let (root, a, users) =
        (queue(&file, "root"), queue(&file, "root.a"), queue(&file, "root.users"));
    assert!(matches!(root.rules.acl_enforcement, AclEnforcement::Unknown(_)));
    assert_eq!((root.rules.acl.everyone, &root.rules.acl.groups[..]), (false, &["ops".into()][..]));
    assert_eq!(root.policy.max_applications_per_user, Some(3));
    assert_eq!(root.rules.user_limits[0].max_applications, Some(5));
    assert_eq!(root.rules.unapplied_placement[0].queue, "g:etl:a");

    assert_eq!((gib(&a.rules.max_allocation), a.rules.acl.users.len()), (2.0, 2));
    assert_eq!((a.rules.max_submitted, a.rules.max_submitted_per_user), (Some(10), Some(5)));
    assert_eq!(a.rules.user_weights["ann"], "0.5".parse().unwrap());

    let (leaf, between) = (users.policy.template.unwrap(), users.rules.parent_template.unwrap());
    assert!(users.rules.is_parent);
    assert_eq!((gib(&leaf.rules.max_allocation), leaf.policy.sharing.user_factor), (3.0, None));
    let weight = PerResource::All(Guarantee::Weight(Factor::whole(5)));
    assert_eq!(between.partitions.values().next().unwrap().guaranteed, weight);
    assert_eq!(between.policy.template.unwrap().rules.max_submitted, Some(7));
}
