//! Lays out an application's page.

use allot_model::owner::Figure;

use super::tasks::TaskPages;
use super::{groups, why};
use crate::components::app_table::state_badge;
use crate::components::event_table::run_table;
use crate::components::event_table::server::fold;
use crate::components::owner_facts::{fact_card, fact_lines};
use crate::prelude::*;
use crate::ssr::PageRequest;

pub fn page(
    request: PageRequest<'_>,
) -> Result<impl Future<Output = ServerHtml> + use<>, QueryError> {
    let detail = query::app(request.cluster, &request.name, Paging::first(0))?;
    let tasks = TaskPages::read(&request, &detail)?;
    let timeline = request.timeline()?;
    let task = asked_task(&request, &detail);
    let (snapshot, page_url) = (request.snapshot.clone(), request.page_url.clone());
    Ok(async move {
        let answer = why::ask(snapshot.clone(), &detail.app, task).await;
        ServerHtml::render(&page_url, || {
            let app = &detail.app;
            let filter = links::event_filter(&page_url);
            let main = stack([
                tasks.waiting_card(&app.id, &page_url),
                reservation_card(&detail.reservations, None, &page_url),
                preemptions(&detail, &filter),
                tasks.running_card(app.running, &page_url),
                timeline_card(&timeline, &filter),
            ]);
            let reported = format!("As {} reports it", snapshot.cluster.scheduler().title());
            let reported = fact_card(reported, fact_lines(&detail.owner_facts).collect());
            all([
                head(&detail),
                why::view(&answer, app, &snapshot.cluster),
                groups::card_of(&detail, &page_url),
                block("with-side", [main, stack([summary(&detail), reported])]),
            ])
        })
    })
}

/// The name of the task that the page is about: the one in its path, or in the parameter `pod`.
fn asked_task(request: &PageRequest<'_>, detail: &AppDetail) -> Option<String> {
    let id = &detail.app.id;
    let Some(pod) = request.params.get("pod") else {
        return detail.named_task.as_ref().map(|_| request.name.clone());
    };
    // A pod's name is unique only in its namespace.
    let qualified = id.split_once('/').map(|(namespace, _)| format!("{namespace}/{pod}"));
    let mut names = qualified.into_iter().chain([pod.to_owned()]);
    names.find(|name| request.cluster.app_id(name).is_ok_and(|owner| owner == *id))
}

fn head(AppDetail { app, group_count, .. }: &AppDetail) -> AnyView {
    let name = app.name.as_ref().map_or_else(nothing, muted);
    let kind = app.kind.as_ref().map_or_else(nothing, |kind| badge("plain", kind));
    let trials = when(*group_count > 0, || {
        let fit = button_link(links::fit_like(&app.id), "Would a copy fit?");
        block("tools", [fit, button_link(links::what_if_for(&app.id), "What if…")])
    });
    let gang = when(app.gang, || badge("plain", "gang"));
    let trail = vec![link("/apps".into(), nouns().app.titles())];
    subject_heading(trail, app.id.clone(), all([name, kind, state_badge(app), gang, trials]))
}

fn preemptions(AppDetail { app, preemptions, .. }: &AppDetail, filter: &Params) -> AnyView {
    when(!preemptions.is_empty(), || {
        let runs = fold(preemptions);
        let listed: u64 = runs.iter().map(|run| run.count).sum();
        let cut = when(listed < app.preempted, || {
            muted(format!("The last {listed} of {}", integer(app.preempted)))
        });
        card("Preemptions", cut, [run_table("Preemption list", &runs, filter)])
    })
}

fn summary(AppDetail { app, within, lease_seconds, .. }: &AppDetail) -> AnyView {
    let noun = nouns().task;
    let tasks = |figure, count: u64, amounts: &Resources| {
        if app.lacks(figure) {
            let total = when(!amounts.is_zero(), || note(format::resources(amounts)));
            return all([muted(Figure::UNKNOWN), total]);
        }
        // The count already says how many pod slots they take.
        let mut amounts = amounts.clone();
        amounts.remove(&ResourceName::pods());
        let total = when(count > 0, || note(format::resources(&amounts)));
        all([text(noun.count(count)), total])
    };
    let queue_title = nouns().queue.title();
    let queue = link(links::queue(&app.queue, None, None), nouns().queue_name(&app.queue));
    let mut list = vec![(queue_title.as_str(), queue)];
    list.extend((!app.user.is_empty()).then(|| ("User", text(&app.user))));
    list.extend([
        ("Priority", text(app.priority.to_string())),
        ("Running", tasks(Figure::RunningTasks, app.running, &app.used)),
        ("Waiting", tasks(Figure::PendingTasks, app.pending, &app.wanted)),
    ]);
    list.extend(app.unknown_cause.as_ref().map(|cause| ("Unknown", text(cause))));
    if app.stalled > 0 {
        let stalled = text(noun.count(app.stalled));
        list.push(("Stalled", all([stalled, note("on a node, but not started")])));
    }
    if !app.reserved.is_zero() {
        list.push(("Reserved", text(format::resources(&app.reserved))));
    }
    if app.preempted > 0 {
        list.push(("Preempted", text(noun.count(app.preempted))));
    }
    let within = within.as_ref().map(|key| link(links::label(key), key.as_str()));
    list.extend(within.map(|key| ("Kept on one value of", key)));
    let age = app.age_seconds.map(format::duration);
    let began = if app.kind.is_some() && noun.one == "pod" { "Created" } else { "Submitted" };
    list.extend(age.map(|age| (began, text(format!("{age} ago")))));
    list.extend(lease_seconds.map(|left| {
        let ends = text(format!("ends in {}", format::duration(left)));
        ("Lease", all([ends, note("unless its client renews it")]))
    }));
    card("Summary", nothing(), [facts(list)])
}
