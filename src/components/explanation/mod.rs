//! Renders an [`Explanation`] of why work waits: the verdict, the evidence, then suggestions.

mod funnel;
mod reasons;
mod suggestions;

pub use self::suggestions::fit_params;
use super::verdict::{estimate_badge, tone, truncation_note, verdict_badge};
use crate::prelude::*;

const MAX_PLACEMENTS: usize = 10;

/// Whether an explanation is of a submitted application, or of work that `/fit` only tries.
#[derive(Clone, Copy, PartialEq)]
pub enum ExplanationSubject {
    Application,
    NewWork,
}

/// `form` describes the work in the parameters of `/fit`. The suggestions' links alter it.
pub fn explanation(
    answer: &Explanation,
    cluster: &Cluster,
    subject: ExplanationSubject,
    form: &Params,
) -> AnyView {
    // The sentence of an application's page already is its one reason, if that has no figures.
    let is_said = subject == ExplanationSubject::Application
        && matches!(&answer.reasons[..], [only] if *only == Reason { partition: only.partition.clone(), ..Reason::new(only.code, &only.message) });
    let page_url = use_context::<PageUrl>();
    let sort = |parameter: &'static str| {
        page_url.as_ref().map(|page_url| TableSort::new(page_url, parameter, "").paged_by(""))
    };
    let evidence = [
        when(!is_said, || reasons::reasons_card(&answer.reasons, cluster)),
        placements(&answer.starts, answer.task_noun(), sort("startSort")),
        answer.preemption.as_ref().map_or_else(nothing, |found| victims(found, sort("victimSort"))),
    ];
    all([
        verdict(answer),
        block(
            "evidence",
            [stack(evidence), funnel::funnel_card(&answer.funnel, answer.task_noun())],
        ),
        suggestions::suggestions_card(&answer.suggestions, subject, form),
        limits(answer, sort("limitSort")),
    ])
}

fn verdict(answer: &Explanation) -> AnyView {
    let owner = answer.owner.title();
    let sentence = view! { <p class="sentence">{prose(&answer.summary)}</p> }.into_any();
    let badges = block("chips", [verdict_badge(answer.verdict), estimate_badge(answer.estimate)]);
    let mut list = Vec::new();
    list.extend(answer.task.as_ref().zip(answer.app.as_ref()).map(|(task, app)| {
        (
            "Asked about".into(),
            all([text(format!("{} {task} of ", answer.task_noun())), app_link(app)]),
        )
    }));
    list.extend(
        answer.request.as_ref().map(|asked| ("About".into(), request(asked, answer.task_noun()))),
    );
    list.extend(answer.line.as_ref().map(|line| {
        let [position, of] = [line.position, line.of].map(integer);
        let ahead = when(line.tasks_ahead > 0, || {
            let tasks = nouns().task.count(line.tasks_ahead);
            muted(format!(", behind {tasks} ({})", brief_resources(&line.demand_ahead)))
        });
        (
            "Place in line".into(),
            all([text(format!("{position} of {of} in its {}", nouns().queue)), ahead]),
        )
    }));
    list.extend(answer.owner_message.as_ref().map(|said| (format!("{owner} says"), text(said))));
    let autoscaler = answer.autoscaler_message.as_ref();
    list.extend(autoscaler.map(|said| ("The autoscaler says".into(), text(said))));
    list.extend(answer.notes.iter().map(|note| ("Note".into(), muted(note))));
    let help = help_link("explain#the-verdict");
    view! {
        <section class="card verdict" data-tone=tone(answer.verdict) aria-label="Answer">
            {block("verdict-head", [badges, sentence, help])}
            {when(!list.is_empty(), || facts(list))}
        </section>
    }
    .into_any()
}

fn request(request: &PendingRequest, noun: &str) -> AnyView {
    let (tasks, selector) = (format::count(request.tasks, noun), &request.selector);
    let tasks = if request.gang { format!("A gang with {tasks}") } else { tasks };
    all([
        text(format!("{tasks} of {} in ", brief_resources(&request.resources))),
        queue_link(&request.queue),
        when(!selector.is_empty(), || all([text(" on "), selector_chip(selector)])),
    ])
}

fn placements(starts: &PlannedStarts, noun: &str, sort: Option<TableSort<'_>>) -> AnyView {
    let mut nodes: Vec<&NodeStarts> = starts.nodes.iter().collect();
    if let Some(sort) = sort {
        sort.apply(&mut nodes, |row, key| match key {
            "node" => row.node.as_str().into(),
            "partition" => row.partition.as_str().into(),
            "tasks" => row.tasks.into(),
            _ => SortValue::Missing,
        });
    }
    let table_row = |NodeStarts { node, partition, tasks, borrowed, .. }: &NodeStarts| {
        let node = styled_link("", links::node(node), middle_ellipsis_to(node, 28));
        let name = all([node, when(*borrowed, || badge("plain", "borrowed"))]);
        row("", name, vec![cell("", partition_link(partition)), figure(number(*tasks), None)])
    };
    when(starts.tasks > 0, || {
        let head = vec![
            TableSort::column_or_plain(sort, "", "Node", "node"),
            TableSort::column_or_plain(sort, "", nouns().partition.title(), "partition"),
            TableSort::column_or_plain(sort, "num", nouns().task.titles(), "tasks"),
        ];
        let rows: Vec<_> = nodes.into_iter().take(MAX_PLACEMENTS).map(table_row).collect();
        let (tasks, of) = (integer(starts.tasks), format::count(starts.of, noun));
        let cut = truncation_note(rows.len(), starts.node_count);
        card(format!("{tasks} of {of} would start now"), cut, [table("Landings", head, rows)])
    })
}

fn victims(preemption: &Preemption, sort: Option<TableSort<'_>>) -> AnyView {
    let mut losses: Vec<&LostTasks> = preemption.victims.iter().collect();
    if let Some(sort) = sort {
        sort.apply(&mut losses, |loss, key| match key {
            "name" => loss.app.as_str().into(),
            "tasks" => loss.tasks.into(),
            "cpu" => loss.resources.get(&ResourceName::cpu()).into(),
            _ => SortValue::Missing,
        });
    }
    let head = vec![
        TableSort::column_or_plain(sort, "", nouns().app.title(), "name"),
        TableSort::column_or_plain(sort, "num", nouns().task.titles(), "tasks"),
        TableSort::column_or_plain(sort, "num", "They hold", "cpu"),
    ];
    let table_row = |loss: &LostTasks| {
        let name = all([app_link(&loss.app), span("note", queue_link(&loss.queue))]);
        let holds = cell("num requests", text(brief_resources(&loss.resources)));
        row("", name, vec![figure(number(loss.tasks), None), holds])
    };
    let delay = match preemption.in_seconds {
        0 => "At once".into(),
        seconds => format!("In {}", format::duration(seconds)),
    };
    let terms = muted(format!("{delay}, to start {}", nouns().task.count(preemption.starts)));
    let title = format!("It would preempt {}", nouns().task.count(preemption.tasks));
    card(title, terms, [table("Victims", head, losses.into_iter().map(table_row))])
}

/// The quota and usage of the work's queue, for the resources that the work asks for.
fn limits(answer: &Explanation, sort: Option<TableSort<'_>>) -> AnyView {
    let (Some(queue), Some(request)) = (&answer.queue, &answer.request) else { return nothing() };
    let mut resources = main_resources(&request.resources);
    for resource in answer.reasons.iter().filter_map(|reason| reason.resource.as_ref()) {
        if !resources.contains(resource) {
            resources.push(resource.clone());
        }
    }
    let is_limited = |resource: &ResourceName| {
        Option::<Amount>::from(queue.resolved_max.get(resource)).is_some()
            || queue.guaranteed.get(resource) > 0
    };
    if !resources.iter().any(is_limited) {
        return nothing();
    }
    if let Some(sort) = sort {
        sort.apply(&mut resources, |name, key| match key {
            "name" => format::resource_title(name).into(),
            _ => queue_sort_value(queue, name, key),
        });
    }
    let columns = QueueColumns::of(&Vec::from_iter(resources.iter().map(|name| (queue, name))));
    let table_row = |resource: &ResourceName| {
        let href = links::queue(&queue.path, queue.partition.as_ref(), Some(resource));
        row("", link(href, format::resource_title(resource)), columns.cells(queue, resource))
    };
    let head =
        columns.head("Resource".into(), scope_scale(queue.partition.as_ref()), sort.as_ref());
    let rows = resources.iter().map(table_row);
    let title = format!(
        "Limits of {} {}",
        nouns().queue_name(&queue.path),
        scope_phrase(queue.partition.as_ref())
    );
    let gauges: Vec<_> = resources.iter().map(|resource| columns.gauge(queue, resource)).collect();
    card(
        title,
        nothing(),
        [table("Its queue's limits", head, rows), scaled_legend(&gauges, columns.scale)],
    )
}
