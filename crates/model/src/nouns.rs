//! What each scheduler's users call Allot's concepts. Pages and tables use these words; URLs and
//! JSON keep Allot's own.

use std::fmt;

use crate::format;
use crate::owner::SchedulerKind;
use crate::report::wording::capitalised;

/// A noun in lower case. It is displayed in the singular.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Noun {
    pub one: &'static str,
    pub many: &'static str,
}

impl Noun {
    const fn new(one: &'static str, many: &'static str) -> Self {
        Self { one, many }
    }

    /// `Node pool`
    pub fn title(self) -> String {
        capitalised(self.one)
    }

    /// `Node pools`
    pub fn titles(self) -> String {
        capitalised(self.many)
    }

    /// `3 node pools`
    pub fn count(self, number: u64) -> String {
        let noun = if number == 1 { self.one } else { self.many };
        format!("{} {noun}", format::integer(number.into()))
    }

    /// `an application`
    pub fn with_article(self) -> String {
        let article = if self.one.starts_with(['a', 'e', 'i', 'o']) { "an" } else { "a" };
        format!("{article} {}", self.one)
    }
}

impl fmt::Display for Noun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.one)
    }
}

/// One scheduler's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Nouns {
    pub queue: Noun,
    pub app: Noun,
    pub task: Noun,
    pub partition: Noun,
    pub max: Noun,
    pub guarantee: Noun,
}

const ALLOT: Nouns = Nouns {
    queue: Noun::new("queue", "queues"),
    app: Noun::new("application", "applications"),
    task: Noun::new("task", "tasks"),
    partition: Noun::new("partition", "partitions"),
    max: Noun::new("max", "maxima"),
    guarantee: Noun::new("guarantee", "guarantees"),
};

const YUNIKORN: Nouns = Nouns {
    task: Noun::new("pod", "pods"),
    partition: Noun::new("node pool", "node pools"),
    ..ALLOT
};

const KUBERNETES: Nouns = Nouns {
    queue: Noun::new("namespace", "namespaces"),
    app: Noun::new("workload", "workloads"),
    max: Noun::new("quota", "quotas"),
    ..YUNIKORN
};

const YARN: Nouns = Nouns {
    task: Noun::new("container", "containers"),
    partition: Noun::new("node label", "node labels"),
    ..ALLOT
};

impl Nouns {
    /// A queue as its users know it: a namespace has no `root.` before it.
    pub fn queue_name<'a>(&self, queue: &'a crate::QueuePath) -> &'a str {
        let namespace = queue.as_str().strip_prefix("root.");
        namespace.filter(|_| self.queue == KUBERNETES.queue).unwrap_or(queue.as_str())
    }

    pub fn of(scheduler: SchedulerKind) -> &'static Self {
        match scheduler {
            SchedulerKind::Allot => &ALLOT,
            SchedulerKind::Kubernetes => &KUBERNETES,
            SchedulerKind::YuniKorn => &YUNIKORN,
            SchedulerKind::Yarn => &YARN,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_noun_agrees_with_its_number_and_its_article() {
        let (kubernetes, yarn) =
            (Nouns::of(SchedulerKind::Kubernetes), Nouns::of(SchedulerKind::Yarn));
        assert_eq!(kubernetes.partition.count(1), "1 node pool");
        assert_eq!(yarn.task.count(1200), "1,200 containers");
        assert_eq!(kubernetes.app.with_article(), "a workload");
        assert_eq!(yarn.app.with_article(), "an application");
        assert_eq!(kubernetes.queue.titles(), "Namespaces");
    }
}
