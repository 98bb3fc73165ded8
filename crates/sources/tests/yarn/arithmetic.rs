//! Cases whose inputs and figures are those of Hadoop 3.4.1's own tests and manual, named in each.

use allot_model::ResourceName;
use serde_json::json;

use crate::support::{errors, files, gib, row, shown, xml};

/// One node of so many GiB, with as many cores, for each partition named.
fn nodes(sizes: &[(&str, u32)]) -> String {
    let node = |(index, (partition, size)): (usize, &(&str, u32))| {
        format!(
            "- {{name: n{index}, partition: {partition}, resources: {{cpu: {size}, memory: {size}Gi}}}}\n"
        )
    };
    format!("nodes:\n{}", sizes.iter().enumerate().map(node).collect::<String>())
}

/// `testContainerReservationWithLabels`: YARN's used is 9 GB with 4 reserved, and then 5 with none.
#[test]
fn a_reservation_is_a_part_of_yarns_used() {
    for (used, reserved) in [(9, 4), (5, 0)] {
        let usage = json!({"partitionName": "x", "used": {"memory": used << 10}, "reserved": {"memory": reserved << 10}});
        let leaf = json!({"queueName": "a1", "nodeLabels": ["x"], "resources": {"resourceUsagesByPartition": [usage]}});
        let scheduler = json!({"scheduler": {"schedulerInfo": {"type": "capacityScheduler", "queues": {"queue": [leaf]}}}});
        let root =
            row(&files(&[&scheduler.to_string(), &nodes(&[("x", 8), ("x", 8)])]), "root", "x");
        assert_eq!([&root.used, &root.reserved].map(gib), [5.0, reserved.into()]);
    }
}

/// `testQueueUsedCapacitiesUpdate`
#[test]
fn used_capacity_follows_work_nodes_and_configuration() {
    const PLACES: [(&str, &str); 6] = [
        ("root.a.a1", "default"),
        ("root.a.a1", "x"),
        ("root.a.a2", "default"),
        ("root.a.a2", "x"),
        ("root.a", "default"),
        ("root.a", "x"),
    ];
    let step = |share_of_a: u32, size: u32, held: [u32; 4]| {
        let shares = [("a", share_of_a), ("b", 100 - share_of_a), ("a.a1", 50), ("a.a2", 50)];
        let shares = shares.map(|(queue, share)| {
            format!("root.{queue}.capacity={share}\nroot.{queue}.L.x.capacity={share}\n")
        });
        let queues = xml(&format!("root.queues=a,b\nroot.a.queues=a1,a2\n{}", shares.concat()));
        let apps = PLACES.iter().zip(held).enumerate().filter(|(_, (_, count))| *count > 0).map(|(id, ((queue, _), count))| {
            format!("- {{id: app{id}, queue: {queue}, tasks: [{{count: {count}, node: n{}, resources: {{memory: 1Gi}}}}]}}\n", id % 2)
        });
        let apps = format!("applications:\n{}", apps.collect::<String>());
        let cluster = files(&[&queues, &nodes(&[("default", size), ("x", size)]), &apps]);
        PLACES.map(|(queue, partition)| {
            let row = row(&cluster, queue, partition);
            [row.used_of_guarantee, row.used_of_capacity]
                .map(|it| it[&ResourceName::memory()].unwrap().round() as u32)
        })
    };
    assert_eq!(step(50, 10, [2, 0, 0, 0]), [[80, 20], [0, 0], [0, 0], [0, 0], [40, 20], [0, 0]]);
    assert_eq!(
        step(50, 10, [2, 2, 0, 0]),
        [[80, 20], [80, 20], [0, 0], [0, 0], [40, 20], [40, 20]]
    );
    assert_eq!(
        step(50, 10, [2, 2, 1, 1]),
        [[80, 20], [80, 20], [40, 10], [40, 10], [60, 30], [60, 30]]
    );
    assert_eq!(
        step(50, 20, [2, 2, 1, 1]),
        [[40, 10], [40, 10], [20, 5], [20, 5], [30, 15], [30, 15]]
    );
    assert_eq!(
        step(100, 20, [2, 2, 1, 1]),
        [[20, 10], [20, 10], [10, 5], [10, 5], [15, 15], [15, 15]]
    );
    assert_eq!(step(100, 20, [1, 0, 1, 1]), [[10, 5], [0, 0], [10, 5], [10, 5], [10, 10], [5, 5]]);
}

/// `testAMResourceLimitWithLabels`
#[test]
fn the_am_limit_is_rounded_up_to_a_whole_allocation() {
    let queues = xml("root.queues=a,c
        root.a.capacity=30
        root.a.L.x.capacity=100
        root.a.queues=a1
        root.a.a1.capacity=100
        root.a.a1.L.x.capacity=100
        root.a.a1.L.x.maximum-am-resource-percent=0.2
        root.c.capacity=70
        root.c.maximum-capacity=70
        root.c.queues=c1
        root.c.c1.capacity=100
        root.c.c1.maximum-am-resource-percent=0.2");
    let cluster = files(&[&queues, &nodes(&[("default", 10), ("x", 10)])]);
    for (queue, partition) in [("root.a.a1", "x"), ("root.c.c1", "default")] {
        assert_eq!(shown(&row(&cluster, queue, partition), "amLimit"), "2 GiB");
    }
}

/// `testQueueParsingWithLabels` and its two neighbours.
#[test]
fn absolute_capacities_multiply_down_the_tree_on_each_label() {
    let table = [
        ("a", ["10/15", "50/50", "50"]),
        ("a.a1", ["30/45", "50", "100"]),
        ("a.a2", ["70/85", "50/60", ""]),
        ("b", ["90", "50", "50"]),
        ("b.b1", ["50/85", "50", "50"]),
        ("b.b2", ["30/35", "25", "25"]),
        ("b.b3", ["20/35", "25", "25"]),
    ];
    let mut settings = "root.queues=a,b\nroot.a.queues=a1,a2\nroot.b.queues=b1,b2,b3\n\
        root.a.access=red,blue\nroot.b.access=red,blue\nroot.a.a2.access=red\n"
        .to_owned();
    for (queue, cells) in table {
        for (label, cell) in ["", "L.red.", "L.blue."].into_iter().zip(cells) {
            for (key, value) in ["capacity", "maximum-capacity"].into_iter().zip(cell.split('/')) {
                settings += &format!("root.{queue}.{label}{key}={value}\n");
            }
        }
    }
    let cluster = files(&[&xml(&settings), &nodes(&[("default", 100), ("red", 100)])]);
    let absolute = |queue, partition| {
        ["absoluteCapacity", "absoluteMaxCapacity"]
            .map(|key| shown(&row(&cluster, queue, partition), key))
    };
    assert_eq!(absolute("root.a.a2", "default"), ["7%", "12.75%"]);
    assert_eq!(absolute("root.a.a2", "red"), ["25%", "30%"]);
    assert_eq!(absolute("root.b.b3", "default"), ["18%", "35%"]);
    assert_eq!(absolute("root.b.b3", "red"), ["12.5%", "100%"]);
    assert!(!row(&files(&[&xml(&settings)]), "root.a.a2", "blue").access);
    assert_eq!(
        errors(&[&xml(&(settings + "root.b.b3.L.red.capacity=24"))]),
        ["a:3: queue `root.b` has children whose capacities on `red` add up to 99%, not 100%"]
    );
}

/// `testSchedulerAbsoluteAndPercentageAndWeight`
#[test]
fn amounts_come_first_then_percentages_then_weights() {
    let queues = xml("legacy-queue-mode.enabled=false
        root.queues=default,test_1,test_2
        root.default.capacity=1w
        root.test_1.capacity=[memory=16384,vcores=16]
        root.test_2.capacity=75
        root.test_1.queues=a,b,c
        root.test_1.a.capacity=[memory=12288,vcores=12]
        root.test_1.b.capacity=50
        root.test_1.c.capacity=1w");
    let cluster = files(&[&queues, &nodes(&[("default", 32)])]);
    for (queue, share) in [
        ("test_1", 16),
        ("test_2", 12),
        ("default", 4),
        ("test_1.a", 12),
        ("test_1.b", 2),
        ("test_1.c", 2),
    ] {
        let guaranteed = row(&cluster, &format!("root.{queue}"), "default").guaranteed;
        assert_eq!(
            (gib(&guaranteed), guaranteed.get(&ResourceName::cpu())),
            (share as f64, share * 1000)
        );
    }
}

/// The example in `NodeLabel.md`.
#[test]
fn two_departments_halve_the_gpu_node() {
    let queues = xml("root.queues=engineering,marketing,sales
        root.engineering.capacity=33
        root.marketing.capacity=34
        root.sales.capacity=33
        root.engineering.access=GPU
        root.marketing.access=GPU
        root.engineering.L.GPU.capacity=50
        root.marketing.L.GPU.capacity=50
        root.engineering.default-node-label-expression=GPU");
    let cluster = files(&[&queues, &nodes(&[("default", 96), ("GPU", 24)])]);
    let cores = |partition| {
        ["engineering", "marketing", "sales"].map(|queue| {
            row(&cluster, &format!("root.{queue}"), partition).guaranteed.get(&ResourceName::cpu())
        })
    };
    assert_eq!(cores("GPU"), [12_000, 12_000, 0]);
    assert_eq!(cores("default"), [31_680, 32_640, 31_680]);
    assert_eq!(cores("*"), [43_680, 44_640, 31_680]);
    assert_eq!(gib(&row(&cluster, "root.marketing", "GPU").guaranteed), 12.0);
}
