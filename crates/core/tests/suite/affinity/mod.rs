//! Ports, affinity, anti-affinity and spread, among Allot's tasks and those of other schedulers.

mod cases;
mod oracle;

use std::sync::Arc;

use allot_model::affinity::*;

use crate::builders::*;

#[derive(Clone)]
pub struct AffinityBuilder(pub InterTaskRules);

pub fn labelled(labels: &str) -> AffinityBuilder {
    AffinityBuilder(InterTaskRules {
        labels: node("", "", labels).labels,
        ..InterTaskRules::default()
    })
}

fn nearby(tasks: &str, domain: &str) -> AffinityTerm {
    AffinityTerm { tasks: parse(tasks), domain: parse(domain) }
}

impl AffinityBuilder {
    /// An empty `address` is all of them.
    pub fn port(mut self, address: &str, protocol: &str, number: u16) -> Self {
        let address = (!address.is_empty()).then(|| address.into());
        self.0.ports.push(HostPort { address, protocol: protocol.into(), number });
        self
    }

    pub fn with(mut self, tasks: &str, domain: &str) -> Self {
        self.0.affinity.push(nearby(tasks, domain));
        self
    }

    pub fn without(mut self, tasks: &str, domain: &str) -> Self {
        self.0.anti_affinity.push(nearby(tasks, domain));
        self
    }

    pub fn spread(mut self, tasks: &str, domain: &str, change: impl FnOnce(&mut Spread)) -> Self {
        let mut spread = Spread {
            of: nearby(tasks, domain),
            max_skew: 1,
            min_domains: 1,
            honours_selector: true,
            among: Vec::new(),
            honours_taints: false,
        };
        change(&mut spread);
        self.0.spread.push(spread);
        self
    }

    /// As another scheduler's task.
    pub fn foreign(self, resources: &str) -> ForeignTask {
        ForeignTask { resources: amounts(resources), affinity: Some(Arc::new(self.0)) }
    }
}

impl App {
    pub fn among(self, around: AffinityBuilder) -> Self {
        self.with(|group| group.affinity = Some(Arc::new(around.0)))
    }
}
