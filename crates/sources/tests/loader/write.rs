//! What is written reads back as the same settings.

use std::fs;
use std::time::Duration;

use allot_formats::allot_yaml::{entry, write};
use allot_model::access::Acl;
use allot_model::policy::{Delay, PlacementRule, UserLimitPolicy};
use allot_model::selector::Requirement;
use allot_model::spec::{Config, PartitionSpec, Preference, QueueSpec};
use allot_model::{
    Factor, Guarantee, Max, PartitionName, PerResource, QueuePath, Quota, ResourceName, Selector,
    Toleration,
};
use allot_sources::loader;

/// Texts that YAML would take for something else, or that would break a line or a list.
const AWKWARD: &[&str] = &[
    "null",
    "~",
    "No",
    "007",
    "1e3",
    "0x1f",
    "-",
    "- a",
    "a: b",
    "a #b",
    "#a",
    "[a]",
    "{a}",
    "a,b",
    "*",
    "*a",
    "&a",
    "!a",
    "|",
    ">",
    "%a",
    "@a",
    "`a",
    "'",
    "\"",
    "\\",
    "\\n",
    "<<",
    "?",
    "---",
    "...",
    " a ",
    "a\nb: c",
    "a\r",
    "\t",
    "\0",
    "\u{1b}[2J",
    "\u{85}",
    "\u{2028}",
    "\u{feff}",
    "\u{ffff}",
    "é",
    "队列",
    "🙂",
    "root",
    "queues.yaml:",
    "unlimited",
];

fn read(text: &str) -> Config {
    loader::configuration("allot.yaml", text.as_bytes())
        .unwrap_or_else(|it| panic!("{it}\n{text}"))
        .0
}

#[track_caller]
fn assert_reads_back(config: &Config) {
    let written = write::config(config);
    assert_eq!(written.lost, [""; 0]);
    assert_eq!(&read(&written.text), config, "{}", written.text);
    assert!(!written.text.contains(|c: char| c.is_control() && c != '\n'), "{:?}", written.text);
    for queue in &config.queues {
        assert_eq!(entry::queue(write::queue(queue).as_bytes(), &queue.path).as_ref(), Ok(queue));
    }
}

fn queue(path: &str) -> QueueSpec {
    QueueSpec::new(path.parse().unwrap())
}

fn partition(name: PartitionName, selector: Option<Selector>) -> PartitionSpec {
    PartitionSpec { name, selector, exclusive: true, policy: Default::default() }
}

#[test]
fn every_key_is_written_a_line_each_in_one_order() {
    let text = include_str!("every-key.yaml");
    assert_eq!(write::config(&read(text)).text, text);
}

#[test]
fn the_examples_read_back() {
    for file in ["../../examples/allot.yaml", "tests/loader/every-policy.yaml"] {
        assert_reads_back(&read(&fs::read_to_string(file).unwrap()));
    }
    assert_reads_back(&Config::default());
}

#[test]
fn awkward_text_reads_back_wherever_it_may_stand() {
    let long = "é ".repeat(600);
    for &text in AWKWARD.iter().chain([&long.as_str()]) {
        let selector: Selector =
            [Requirement::exactly("k".parse().unwrap(), Some(text))].into_iter().collect();
        let path = QueuePath::root().child(text).unwrap_or_else(|_| queue("root.a").path);
        let mut spec = QueueSpec::new(path);
        let name: PartitionName = text.parse().unwrap();
        let resource = text.parse().unwrap_or_else(|_| ResourceName::gpu());
        let max = PerResource::ByResource([(resource, Max::Amount(3))].into());
        spec.partitions.insert(name.clone(), Quota { max, ..Quota::default() });
        spec.access = Some(vec![name.clone()]).filter(|_| text != "*");
        spec.default_partitions = vec![name.clone(), PartitionName::default()];
        let names = vec![format!("u{}*", text.replace('*', ""))];
        spec.policy.acl =
            Some(Acl { users: names.clone(), groups: names.clone(), namespaces: names.clone() });
        spec.policy.defaults.selector = selector.clone();
        spec.policy.defaults.preferred = vec![Preference { selector: selector.clone(), weight: 7 }];
        spec.policy.defaults.tolerations =
            vec![Toleration { key: Some(text.into()), value: Some(text.into()), effect: None }];

        let tags = [(text.to_owned(), text.to_owned())].into();
        let rule = PlacementRule { users: names, tags, queue: "root.z".into(), overrides: true };
        assert_reads_back(&Config {
            partitions: vec![partition(name, Some(selector))],
            queues: vec![queue("root"), spec, queue("root.z")],
            placement: vec![rule],
            ..Config::default()
        });
    }
}

#[test]
fn amounts_shares_and_times_are_exact() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let mut number = || random.u64(..1 << 62) >> random.u32(..62) << random.u32(..2);
        let percent = Factor::from_millionths(number() % (100 * Factor::ONE + 1));
        let weight = Factor::from_millionths(number() + 1);
        let mut spec = queue("root.a");
        let resources = [ResourceName::cpu(), ResourceName::memory(), ResourceName::gpu()];
        let amounts = resources.map(|name| (name, u128::from(number())));
        let maxima = amounts.clone().map(|(name, amount)| (name, Max::Amount(amount)));
        spec.quota.max = PerResource::ByResource(maxima.into());
        spec.quota.guaranteed = PerResource::All(Guarantee::Weight(weight));
        spec.policy.sharing = UserLimitPolicy {
            user_max: amounts.into_iter().collect(),
            minimum_user_percent: Some(percent),
            user_factor: Some(weight),
            driver_share: Some(percent),
        };
        let mut config = Config { queues: vec![spec], ..Config::default() };
        config.policy.reserve_after = Some(Delay::After(Duration::from_nanos(number() / 4)));
        assert_reads_back(&config);
    }
}

#[test]
fn a_child_called_root_is_not_taken_for_the_root() {
    let config = Config { queues: vec![queue("root.root")], ..Config::default() };
    assert_eq!(read(&write::config(&config).text).queues, [queue("root"), queue("root.root")]);
}

#[test]
fn what_no_key_can_say_is_listed_with_its_queue() {
    let mut spec = queue("root.a");
    spec.rules.max_submitted = Some(5);
    let config =
        Config { queues: vec![spec], partition_by: "zone".parse().ok(), ..Config::default() };
    let lost = [
        "the partitions made by `--partition-by zone`",
        "root.a: its limit on waiting applications",
    ];
    assert_eq!(write::config(&config).lost, lost);
}

#[test]
fn a_queue_on_its_own_may_be_empty_and_has_no_name_or_children() {
    let path = "root.a".parse().unwrap();
    for text in ["", " \n", "# nothing\n", "{}"] {
        assert_eq!(entry::queue(text.as_bytes(), &path), Ok(queue("root.a")), "{text:?}");
    }
    for (text, expected) in [
        ("queues: []", "body:1: unknown key `queues`"),
        ("closed: soon", "body:1: closed: expected true or false"),
        ("acl:\n  user: [u1]", "body:2: unknown key `user`; did you mean `users`?"),
        ("acl: {groups: [a*b]}", "body:1: groups: `a*b` may have `*` only at its end"),
    ] {
        let message = entry::queue(text.as_bytes(), &path).unwrap_err().to_string();
        assert!(message.starts_with(expected), "{message}");
    }
}

#[test]
fn a_whole_file_gives_its_nodes_and_its_faults_under_its_name() {
    let text = "nodes: [{name: n, count: 2}]\napplications: [{id: a, tasks: [{}]}]";
    let (config, nodes) = loader::configuration("f", text.as_bytes()).unwrap();
    assert_eq!((config, nodes.len()), (Config::default(), 2));
    for (text, expected) in [
        ("", "f: the file is empty"),
        ("hello", "f: not an allot.yaml"),
        ("queues: [{name: a}]\nplacement: [{queue: b}]", "f:2: placement: no queue `root.b`"),
    ] {
        let message = loader::configuration("f", text.as_bytes()).unwrap_err().to_string();
        assert!(message.starts_with(expected), "{message}");
    }
}
