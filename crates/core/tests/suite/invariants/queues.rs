//! The queues of every run, as tables that both the cluster and its checks are made from.

use crate::builders::*;

pub const LEAVES: [&str; 6] = ["a.x", "a.y", "b", "c", "fixed", "spare"];

/// Each max: its queue, its partition if it has one, its resource, and an amount or a percentage.
/// No percentage lies below another max of its scope and resource, so each is of the capacity.
pub const MAXIMA: [(&str, Option<&str>, &str, &str); 7] = [
    ("a", None, "cpu", "24"),
    ("a", Some("gpu"), "gpu", "50%"),
    ("a.x", Some("default"), "cpu", "6"),
    ("a.y", None, "gpu", "3"),
    ("b", None, "cpu", "50%"),
    ("b", Some("big"), "cpu", "9"),
    ("fixed", None, "cpu", "8"),
];

/// Each guarantee: its queue, its partition if it has one, and its part of the parent's.
pub const GUARANTEES: [(&str, Option<&str>, &str); 10] = [
    ("a", None, "35%"),
    ("a", Some("gpu"), "50%"),
    ("a.x", None, "50%"),
    ("a.x", Some("gpu"), "100%"),
    ("a.y", None, "50%"),
    ("b", None, "30%"),
    ("b", Some("big"), "50%"),
    ("c", None, "25%"),
    ("fixed", None, "10%"),
    ("spare", Some("default"), "20%"),
];

/// Each cap on a user: its queue, its partition if it has one, and the amount.
pub const USER_CAPS: [(&str, Option<&str>, &str); 2] =
    [("a", None, "cpu=14"), ("b", Some("big"), "cpu=6")];

/// A queue, and the percentage of its guarantee that one user may hold.
pub const USER_FACTOR: (&str, u32) = ("c", 150);
/// A queue, and the percentage of its guarantee that drivers may hold.
pub const DRIVER_SHARE: (&str, u32) = ("b", 20);
/// A queue, and the most applications that may run in it.
pub const MAX_APPLICATIONS: (&str, u32) = ("a", 4);
/// A queue, and the most applications of one user that may run in it.
pub const MAX_APPLICATIONS_PER_USER: (&str, u32) = ("b", 2);

/// The partition that lends.
pub const SHARED: &str = "big";
pub const PREEMPT_AFTER_SECONDS: u64 = 8;

pub fn queues() -> [Queue; 7] {
    let mut factor = user_factor(&(f64::from(USER_FACTOR.1) / 100.0).to_string());
    factor.minimum_user_percent = Some(parse("40"));
    let queues = [
        queue("a").applications(MAX_APPLICATIONS.1),
        queue("a.x").access("gpu"),
        queue("a.y").fair(),
        queue("b")
            .home("big default")
            .applications_per_user(MAX_APPLICATIONS_PER_USER.1)
            .sharing(driver_share(&DRIVER_SHARE.1.to_string())),
        queue("c").sharing(factor),
        queue("fixed").unpreemptible(),
        queue("spare").fair(),
    ];
    queues.map(with_terms)
}

fn with_terms(mut queue: Queue) -> Queue {
    let own = queue.0.path.clone();
    for (_, partition, resource, max) in MAXIMA.into_iter().filter(|row| path(row.0) == own) {
        queue = match partition {
            Some(partition) => queue.max_on(partition, &format!("{resource}={max}")),
            None => queue.max(&format!("{resource}={max}")),
        };
    }
    for (_, partition, part) in GUARANTEES.into_iter().filter(|row| path(row.0) == own) {
        queue = match partition {
            Some(partition) => queue.guaranteed_on(partition, part),
            None => queue.guaranteed(part),
        };
    }
    for (_, partition, cap) in USER_CAPS.into_iter().filter(|row| path(row.0) == own) {
        queue = match partition {
            Some(partition) => queue.sharing_on(partition, user_max(cap)),
            None => queue.sharing(user_max(cap)),
        };
    }
    queue
}
