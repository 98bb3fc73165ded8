//! The work that a what-if is about, before the changes and after them: an application (`app`), or
//! new work as the query string of `/fit` describes it (`work`).

use std::cmp::Reverse;
use std::collections::BTreeMap;

use allot_core::explain::{self, WaitingRequest};
use allot_model::access::Identity;

use crate::components::verdict::tone;
use crate::pages::fit::server::work::try_work;
use crate::prelude::*;

pub const PARAMETERS: [&str; 2] = ["app", "work"];
/// The most tasks among which an application's busiest nodes are looked for.
const MAX_TASKS: usize = 500;
const MAX_NODES: usize = 3;

pub struct Subject {
    /// `None` for new work.
    pub app: Option<AppRow>,
    before: Explanation,
    /// `None` while the plan has no change.
    after: Option<Explanation>,
    /// Changes that bear on the work: each in words, and as its lines.
    offers: Vec<(String, Vec<String>)>,
}

impl Subject {
    /// `changed` is `cluster` after the plan, if that has any change.
    pub fn read(
        values: &Params,
        cluster: &Cluster,
        changed: Option<&Cluster>,
        submitter: Option<&Identity>,
    ) -> Result<Option<Self>, Vec<FieldError>> {
        let (app, before, after, nodes) = match (values.get("app"), values.get("work")) {
            (Some(name), _) => {
                let invalid = |error: QueryError| vec![field_error("app", error)];
                let detail =
                    query::app(cluster, name.trim(), Paging::first(MAX_TASKS)).map_err(invalid)?;
                let before = explain::why(cluster, name.trim()).map_err(invalid)?;
                // A drain can remove the pod that was named, but not its application.
                let after = changed.and_then(|changed| {
                    let why = |name: &str| explain::why(changed, name).ok();
                    let retried =
                        (before.verdict != Verdict::Unknown).then(|| retry(changed, name.trim()));
                    retried.flatten().or_else(|| why(name.trim())).or_else(|| why(&detail.app.id))
                });
                let nodes = busiest_nodes(&detail.tasks.items);
                (Some(detail.app), before, after, nodes)
            }
            (None, Some(work)) => {
                let fit =
                    |cluster: &Cluster| match try_work(cluster, &Params::parse(work), submitter) {
                        Ok(tried) => Ok(tried.answer),
                        Err(errors) => {
                            let general = |error| FieldError { field: String::new(), ..error };
                            Err(errors.into_iter().map(general).collect::<Vec<_>>())
                        }
                    };
                (None, fit(cluster)?, changed.map(fit).transpose()?, Vec::new())
            }
            (None, None) => return Ok(None),
        };
        let suggestions = after.as_ref().unwrap_or(&before).suggestions.iter();
        let suggestions = suggestions.filter(|suggestion| !suggestion.changes.is_empty());
        // Under an answer, they would push its harm down the page.
        let drains = nodes.into_iter().filter(|_| changed.is_none()).map(|(node, tasks)| {
            let words = format!("Drain {node}, which runs {}", cluster.nouns().task.count(tasks));
            (words, vec![format!("drain node {node}")])
        });
        let offers = suggestions.map(|each| (each.message.clone(), each.changes.clone()));
        let offers = offers.chain(drains).collect();
        Ok(Some(Self { app, before, after, offers }))
    }

    /// What becomes of the work. `plan` is the page's parameters, without those of its lists.
    pub fn card(&self, answer: Option<&WhatIf>, plan: &Params) -> AnyView {
        let state = |verdict: Verdict, words: &str| {
            all([
                when(verdict != Verdict::None, || verdict_badge(verdict)),
                text(format!(" {words}")),
            ])
        };
        let mut list = vec![("Now", state(self.before.verdict, &self.before.summary))];
        let mut outcome = self.before.verdict;
        if let Some((after, answer)) = self.after.as_ref().zip(answer) {
            let (verdict, words) =
                self.losses(answer).unwrap_or((after.verdict, after.summary.clone()));
            outcome = verdict;
            list.push(("After", all([state(verdict, &words), self.limit_warning(answer)])));
        }
        let (title, details) = match &self.app {
            Some(app) => (app.id.clone(), link(links::app(&app.id), "Its page")),
            // `/fit` takes changes, but no file.
            None if plan.get("paste").is_some() => ("The new work".into(), nothing()),
            None => {
                let work = Params::parse(plan.get("work").unwrap_or_default());
                let work = plan.all("change").fold(work, |work, line| work.plus("change", line));
                ("The new work".into(), link(work.url("/fit"), "The whole answer"))
            }
        };
        let forget = link(plan.without("app").without("work").url("/whatif"), "Leave it out");
        view! {
            <section class="card verdict subject-work" data-tone=tone(outcome) aria-label="The work">
                <div class="card-head"><h2>{title}</h2><div class="tools">{details} {forget}</div></div>
                {facts(list)}
                {self.offer_list(plan)}
            </section>
        }
        .into_any()
    }

    /// What the application would lose to a drain or to preemption, which `why` does not tell.
    fn losses(&self, answer: &WhatIf) -> Option<(Verdict, String)> {
        let (id, task) = (&self.app.as_ref()?.id, nouns().task);
        let preempted: u64 =
            answer.preempted.iter().filter(|row| row.app == *id).map(|row| row.tasks).sum();
        let Some(row) = answer.displaced.iter().find(|row| row.app == *id) else {
            return (preempted > 0).then(|| {
                (Verdict::Waits, format!("{} would be preempted.", task.count(preempted)))
            });
        };
        let (stopped, reason) = (task.count(row.tasks), row.reason.as_deref().map(sentence));
        let (verdict, fate) = match (row.stranded, row.unknown) {
            (0, 0) => (Verdict::Starts, "and start again elsewhere".to_owned()),
            (0, _) => (Verdict::Unknown, "and may not start again".to_owned()),
            (stranded, _) => {
                let change = answer.apps.iter().find(|change| change.id == *id);
                let is_never =
                    row.lost > 0 || change.is_some_and(|change| change.after == Verdict::Never);
                let verdict = if is_never { Verdict::Never } else { Verdict::Waits };
                (verdict, format!("and {} would not start again", integer(stranded)))
            }
        };
        let budget = answer.blocked_by.iter().find(|block| block.app == *id);
        let budget =
            budget.map(|block| format!(" The budget {} would block the drain.", block.budget));
        let reason = reason.map(|reason| format!(" {reason}"));
        Some((
            verdict,
            format!("{stopped} would stop, {fate}.{}{}", or_empty(reason), or_empty(budget)),
        ))
    }

    /// Work runs on in a queue that is over a limit, so its own verdict does not tell of that.
    fn limit_warning(&self, answer: &WhatIf) -> AnyView {
        let mut lineage = self.app.iter().flat_map(|app| app.queue.lineage());
        let limit =
            lineage.find_map(|path| answer.over_limit.iter().find(|limit| limit.queue == path));
        let Some(limit) = limit else { return nothing() };
        let (queue, task) = (nouns().queue_name(&limit.queue), nouns().task);
        let words = format!(
            " {queue} would be over {}, so no new {task} that counts against it could start.",
            limit.title()
        );
        span("closed", text(words))
    }

    fn offer_list(&self, plan: &Params) -> AnyView {
        let is_new = |lines: &[String]| {
            !lines.iter().all(|line| plan.all("change").any(|made| made == line))
        };
        let item = |(words, lines): &(String, Vec<String>)| {
            let with_it = lines.iter().fold(plan.clone(), |plan, line| plan.plus("change", line));
            let button = button_link(with_it.url("/whatif"), "Add this change");
            view! { <li class="with-action"><p>{words.clone()}</p> {button}</li> }.into_any()
        };
        let items: Vec<_> =
            self.offers.iter().filter(|(_, lines)| is_new(lines)).map(item).collect();
        when(!items.is_empty(), || view! { <ul class="entries">{all(items)}</ul> }.into_any())
    }
}

/// The answer for the waiting tasks of `name`, if it has any. Unlike `why`, this does not defer to
/// what their scheduler last said, which was about the cluster before the changes. So it is only
/// for work of which Allot had found the cause itself.
fn retry(changed: &Cluster, name: &str) -> Option<Explanation> {
    let request = WaitingRequest::of(changed, name).ok()?;
    let groups = request.spec().groups.clone();
    request.fit(&groups).ok()
}

/// The nodes with the most of `tasks`, and how many each has.
fn busiest_nodes(tasks: &[TaskRow]) -> Vec<(String, u64)> {
    let mut counts = BTreeMap::<&str, u64>::new();
    for task in tasks.iter().filter(|task| !task.node.is_empty()) {
        *counts.entry(&task.node).or_default() += 1;
    }
    let mut nodes = Vec::from_iter(counts);
    nodes.sort_by_key(|&(_, tasks)| Reverse(tasks));
    nodes.into_iter().take(MAX_NODES).map(|(node, tasks)| (node.into(), tasks)).collect()
}
