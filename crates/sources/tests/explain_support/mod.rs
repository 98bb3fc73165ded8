//! Ways to ask why, whether and what if, and to look at the answers.

#![allow(dead_code, reason = "each test program uses a part")]

use allot_core::{Cluster, explain};
use allot_model::QueuePath;
use allot_model::change::WhatIfInput;
use allot_model::format::amount;
use allot_model::query::Paging;
use allot_model::report::{Explanation, ReasonCode, WhatIf};
use allot_model::spec::{AppSpec, GroupSpec};

/// The verdict, then the first reason's code, subject and numbers.
pub fn gist(answer: &Explanation) -> String {
    let mut words = vec![answer.verdict.as_str().to_owned()];
    let Some(reason) = answer.reasons.first() else { return words.concat() };
    words.push(format!("{:?}", reason.code));
    words.extend(reason.queue.as_ref().map(ToString::to_string));
    words.extend(reason.partition.as_ref().map(|name| format!("on {name}")));
    words.extend(reason.user.clone());
    for (name, number) in
        [("limit", reason.limit), ("used", reason.used), ("needed", reason.needed)]
    {
        let spell = |number: u128| {
            reason.resource.as_ref().map_or(number.to_string(), |it| amount(it, number))
        };
        words.extend(number.map(|number| format!("{name} {}", spell(number))));
    }
    words.join(", ")
}

pub fn has(answer: &Explanation, code: ReasonCode) -> bool {
    answer.reasons.iter().any(|reason| reason.code == code)
}

pub fn why(cluster: &Cluster, app: &str) -> Explanation {
    let answer = explain::why(cluster, app).unwrap();
    println!("{app}: {}", answer.summary);
    answer.reasons.iter().skip(1).for_each(|reason| println!("    {}", reason.message));
    answer.suggestions.iter().for_each(|it| println!("    > {}", it.message));
    answer
}

/// `count` tasks of `request`, by `user` in `queue`.
pub fn work(queue: &str, user: &str, count: u32, request: &str) -> AppSpec {
    let group =
        GroupSpec { resources: request.parse().unwrap(), pending: count, ..GroupSpec::default() };
    let app = AppSpec::new("", QueuePath::lenient(queue).unwrap());
    AppSpec { user: user.into(), groups: vec![group], ..app }
}

pub fn fit(cluster: &Cluster, work: AppSpec) -> Explanation {
    let answer = explain::fit(cluster, work).unwrap();
    println!("fit: {}", answer.summary);
    answer
}

pub fn changes(lines: &[&str]) -> WhatIfInput {
    WhatIfInput {
        changes: lines.iter().map(|it| it.parse().unwrap()).collect(),
        ..WhatIfInput::default()
    }
}

pub fn what_if(cluster: &Cluster, proposal: WhatIfInput) -> WhatIf {
    explain::what_if(cluster, proposal, Paging::ALL).unwrap()
}

/// The queues whose rows differ, as `path@partition`.
pub fn rows(answer: &WhatIf) -> Vec<String> {
    let rows = answer.queues.iter().filter_map(|it| it.after.as_ref().or(it.before.as_ref()));
    rows.map(|row| format!("{}@{}", row.path, row.partition.as_ref().map_or("", |it| it.as_str())))
        .collect()
}

/// The applications whose verdicts differ, as `id verdict`, with YARN's ids cut to their numbers.
pub fn verdicts(answer: &WhatIf) -> Vec<String> {
    let short = |id: &str| id.rsplit('_').next().unwrap().to_owned();
    answer.apps.iter().map(|it| format!("{} {}", short(&it.id), it.after.as_str())).collect()
}
