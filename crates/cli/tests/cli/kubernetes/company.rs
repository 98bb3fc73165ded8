//! Every entry of the company capture's `truth.json`. Each test reports all its wrong entries.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;

use allot_model::report::{Explanation, ReasonCode, Verdict, WhatIf};
use flate2::read::GzDecoder;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::run_in;
use crate::support::captures::captures;
use crate::support::{RunOutput, Server, allot, assert_contains};

#[derive(Deserialize)]
struct Truth {
    why: Vec<Stuck>,
    fit: Vec<Fit>,
    quota: Vec<QuotaChange>,
    drain: Drain,
}

#[derive(Deserialize)]
struct Stuck {
    namespace: String,
    workload: String,
    pod: Option<String>,
    kind: String,
    mentions: Vec<String>,
}

#[derive(Deserialize)]
struct Fit {
    manifest: String,
    replicas: u64,
    started: u64,
    kind: String,
}

#[derive(Deserialize)]
struct QuotaChange {
    file: String,
    namespace: String,
    /// The one that the change unblocks. With none, the change leaves the namespace over `term`.
    workload: Option<String>,
    term: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Drain {
    selector: String,
    stay_pending: BTreeMap<String, u64>,
    come_back: Vec<String>,
    blocked_by_budget: BTreeSet<String>,
}

/// A server that has read the capture, so that each question does not read it again.
pub(super) struct Company {
    server: Server,
    truth: Truth,
}

impl Company {
    pub fn start() -> Self {
        let path = |name| captures(&format!("kubernetes/company/{name}"));
        let mut cluster = tempfile::Builder::new().suffix(".json").tempfile().unwrap();
        let packed = File::open(path("cluster.json.gz")).unwrap();
        io::copy(&mut GzDecoder::new(packed), &mut cluster).unwrap();
        let mut serve = allot("serve --listen 127.0.0.1:0 --rate-limit 0 --file");
        serve.arg(cluster.path());
        let truth = serde_json::from_slice(&fs::read(path("truth.json")).unwrap()).unwrap();
        Self { server: Server::of(serve), truth }
    }

    pub fn url(&self) -> String {
        self.server.url().to_string()
    }

    pub fn run(&self, line: &str) -> RunOutput {
        run_in("company", &format!("{line} --server {}", self.server.url()))
    }

    pub fn ask<T: DeserializeOwned>(&self, line: &str) -> T {
        serde_json::from_str(&self.run(&format!("{line} -o json")).done()).unwrap()
    }
}

/// The codes that may lead the answer for one of `truth.json`'s kinds of cause, and its verdict.
fn expected(kind: &str) -> (&'static [ReasonCode], Verdict) {
    use ReasonCode::*;
    use Verdict::{Never, Waits};
    match kind {
        "taint" => (&[UntoleratedTaint], Never),
        "selector" => (&[NoMatchingNode], Never),
        "tooLarge" => (&[TooLarge], Never),
        "volumeZone" => (&[VolumeNodes], Never),
        "limitRange" => (&[LimitRange], Never),
        // Its own pods are in every zone, and a DaemonSet holds the port: neither will end.
        "antiAffinity" => (&[TaskAntiAffinity], Never),
        "hostPort" => (&[PortTaken], Never),
        "fragmentation" => (&[Fragmentation], Waits),
        "room" => (&[NoRoom, Fragmentation], Waits),
        "affinity" => (&[TaskAffinity], Waits),
        "spread" => (&[Spread], Waits),
        "claim" => (&[VolumeClaim], Waits),
        "gate" => (&[SchedulingGate], Waits),
        "otherScheduler" => (&[OtherScheduler], Waits),
        "nominated" => (&[Nominated], Waits),
        "imagePull" => (&[ImagePull], Waits),
        "suspended" => (&[Suspended], Waits),
        "quota" => (&[QuotaTerm, QueueMax], Waits),
        _ => panic!("truth.json has a new kind of cause, `{kind}`"),
    }
}

fn leads_with(answer: &Explanation, codes: &[ReasonCode]) -> bool {
    answer.reasons.first().is_some_and(|reason| codes.contains(&reason.code))
}

fn gist(answer: &Explanation) -> String {
    let codes: Vec<_> = answer.reasons.iter().map(|reason| reason.code).collect();
    let (tasks, of) = (answer.starts.tasks, answer.starts.of);
    format!("{:?} {codes:?}, {tasks} of {of} start: {}", answer.verdict, answer.summary)
}

#[track_caller]
fn assert_none_wrong(wrong: &[String]) {
    assert!(wrong.is_empty(), "{} wrong:\n{}", wrong.len(), wrong.join("\n"));
}

#[apply(cli_test!)]
fn why_gives_each_stuck_workload_s_cause_by_its_name_and_by_its_pod_s() {
    let company = Company::start();
    assert_eq!(company.truth.why.len(), 22);
    let mut wrong = Vec::new();
    for Stuck { namespace, workload, pod, kind, mentions } in &company.truth.why {
        let (codes, verdict) = expected(kind);
        for name in [workload].into_iter().chain(pod) {
            let answer: Explanation = company.ask(&format!("why {namespace}/{name}"));
            let summary = answer.summary.to_lowercase();
            let names_the_cause = mentions.iter().all(|word| summary.contains(word));
            if answer.verdict != verdict || !leads_with(&answer, codes) || !names_the_cause {
                wrong.push(format!("{name} ({kind}, {mentions:?}): {}", gist(&answer)));
            }
        }
    }
    assert_none_wrong(&wrong);
}

#[apply(cli_test!)]
fn the_waiting_list_has_just_the_stuck_workloads() {
    let company = Company::start();
    let list = company.run("apps --state waiting -o json").json();
    let listed = list["items"].as_array().unwrap().iter().map(|app| app["id"].as_str().unwrap());
    let stuck =
        company.truth.why.iter().map(|case| format!("{}/{}", case.namespace, case.workload));
    assert_eq!(listed.map(String::from).collect::<BTreeSet<_>>(), stuck.collect());
}

#[apply(cli_test!)]
fn fit_gives_the_number_of_each_manifest_s_pods_that_started() {
    let company = Company::start();
    assert_eq!(company.truth.fit.len(), 27);
    let mut wrong = Vec::new();
    for Fit { manifest, replicas, started, kind } in &company.truth.fit {
        let answer: Explanation = company.ask(&format!("fit --manifest {manifest}"));
        let is_explained = match *started {
            0 => answer.verdict != Verdict::Starts && leads_with(&answer, expected(kind).0),
            _ if started == replicas => answer.verdict == Verdict::Starts,
            _ => true,
        };
        let is_counted = (answer.starts.tasks, answer.starts.of) == (*started, *replicas);
        if answer.verdict == Verdict::Unknown || !is_counted || !is_explained {
            wrong.push(format!("{manifest} ({kind}, {started} of {replicas}): {}", gist(&answer)));
        }
    }
    assert_none_wrong(&wrong);
}

#[apply(cli_test!)]
fn a_quota_change_says_who_is_unblocked_and_who_is_over_the_limit() {
    let company = Company::start();
    assert_eq!(company.truth.quota.len(), 4);
    let mut wrong = Vec::new();
    for QuotaChange { file, namespace, workload, term } in &company.truth.quota {
        let answer: WhatIf = company.ask(&format!("whatif --with {file}"));
        let unblocked = answer.unblocked.iter().map(|row| format!("{} unblocked", row.app));
        let over = answer.over_limit.iter().filter(|row| row.used > row.limit);
        let over = over.map(|row| format!("{} over {:?}", row.queue, row.term));
        let effects: Vec<_> = unblocked.chain(over).collect();
        let effect = match workload {
            Some(workload) => format!("{namespace}/{workload} unblocked"),
            None => format!("root.{namespace} over {:?}", Some(term)),
        };
        if effects != [effect.as_str()] {
            wrong.push(format!("{file} ({effect}): {effects:?}"));
        }
    }
    assert_none_wrong(&wrong);
}

#[apply(cli_test!)]
fn a_zone_s_drain_names_what_stays_pending_what_comes_back_and_what_blocks_it() {
    let company = Company::start();
    let Drain { selector, stay_pending, come_back, blocked_by_budget } = &company.truth.drain;
    assert_eq!([stay_pending.len(), come_back.len(), blocked_by_budget.len()], [23, 27, 15]);
    let answer: WhatIf = company.ask(&format!("whatif --change 'drain {selector}'"));
    let mut wrong = Vec::new();
    for (app, &stranded) in stay_pending.iter().chain(come_back.iter().map(|app| (app, &0))) {
        let row = answer.displaced.iter().find(|row| &row.app == app);
        let said = row.map(|row| (row.stranded, row.unknown, row.reason.is_some()));
        if said != Some((stranded, 0, stranded > 0)) {
            wrong.push(format!("{app} ({stranded} stay pending): {row:?}"));
        }
    }
    let blocking: BTreeSet<_> = answer.blocked_by.iter().map(|row| row.budget.clone()).collect();
    let differing = blocking.symmetric_difference(blocked_by_budget);
    wrong.extend(differing.map(|name| format!("budget {name}: said {}", blocking.contains(name))));
    assert_none_wrong(&wrong);
}

#[apply(cli_test!)]
fn fail_on_fails_for_just_the_outcomes_that_it_names() {
    let company = Company::start();
    let drain = format!("--change 'drain {}'", company.truth.drain.selector);
    for (change, outcomes, status) in [
        ("--with quotas/billing-compute.yaml", "over-limit", 1),
        ("--with quotas/billing-compute.yaml", "stranded", 0),
        ("--with quotas/ml-nlp-compute.yaml", "never,over-limit,stranded", 1),
        ("--with quotas/ml-fraud-compute.yaml", "never,over-limit,stranded", 0),
        ("--with quotas/search-compute.yaml", "never,over-limit,stranded", 0),
        (&drain, "stranded", 1),
        (&drain, "over-limit", 0),
    ] {
        let run = company.run(&format!("whatif {change} --fail-on {outcomes}"));
        assert_eq!(run.status, status, "{change} on {outcomes}: {}", run.err);
        assert!(!run.out.is_empty(), "{change}: the answer is printed either way");
    }
}

#[apply(cli_test!)]
fn markdown_has_tables_and_leads_a_drain_with_what_blocks_it() {
    let company = Company::start();
    let cut = company.run("whatif --with quotas/billing-compute.yaml -o markdown").done();
    let is_row = |line: &str| line.starts_with('|') && line.contains("billing");
    assert!(cut.lines().any(|line| is_row(line) && line.contains("limits.cpu")), "{cut}");

    let change = format!("drain {}", company.truth.drain.selector);
    let drain = company.run(&format!("whatif --change '{change}' -o markdown")).done();
    let mut headings = drain.lines().filter(|line| line.starts_with("###"));
    assert_contains(headings.next().unwrap(), "Would block the drain");
    assert_contains(&drain, "coredns");
}
