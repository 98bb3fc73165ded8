//! One application: why it waits, what it asks for, which nodes suit it, and where its tasks run.

#[cfg(feature = "ssr")]
mod why;

use allot_model::owner::Figure;

use crate::components::app_table::state_badge;
use crate::components::event_table::{EventRun, run_table};
use crate::components::owner_facts::{fact_card, fact_lines};
use crate::components::task_table::{TaskParent, task_card, waiting_card};
use crate::prelude::*;

/// The most partitions named for one group of tasks.
const MAX_PARTITIONS: usize = 6;

#[cfg(feature = "ssr")]
const WAITING_ROWS: usize = 10;

/// A column of task counts: its title, and its figure for a group.
type TaskCountColumn = (&'static str, fn(&GroupRow) -> u64);
const COUNT_COLUMNS: [TaskCountColumn; 3] = [
    ("Running", |group| group.running),
    ("Waiting", |group| group.pending),
    ("Ended", |group| group.ended),
];

#[derive(Clone, Serialize, Deserialize)]
pub struct AppData {
    detail: AppDetail,
    /// The explanation of why the application waits, if it does.
    why: Option<ServerHtml>,
    window: Paging,
    waiting_window: Paging,
    /// The source's word for a task.
    noun: String,
    /// `detail.preemptions`, folded into runs.
    preemptions: Vec<EventRun>,
    timeline: EventPage,
}

#[server(prefix = "/fn", endpoint = "app", input = GetUrl)]
async fn read_app(url: String) -> ServerFnResult<AppData> {
    use crate::components::event_table::server::fold;
    use crate::components::task_table::WAITING_OFFSET;
    crate::ssr::query_cluster_async(&url, |request| {
        let window = request.window()?;
        let mut detail = query::app(request.cluster, &request.name, window)?;
        let offset = request.params.read(WAITING_OFFSET)?.unwrap_or(0);
        let waiting_window = Paging { offset, limit: WAITING_ROWS };
        if detail.waiting.total > 0 {
            detail.waiting = query::app(request.cluster, &detail.app.id, waiting_window)?.waiting;
        }
        let noun = request.cluster.task_noun().into();
        let preemptions = fold(&std::mem::take(&mut detail.preemptions));
        let timeline = request.timeline()?;
        let (snapshot, mut page_url) = (request.snapshot.clone(), request.page_url.clone());
        if detail.named_task.is_some() {
            page_url.params = page_url.params.with("pod", &request.name);
        }
        Ok(async move {
            let why = why::render(snapshot, &detail.app, &page_url).await;
            AppData { detail, why, window, waiting_window, noun, preemptions, timeline }
        })
    })
    .await
}

#[component]
pub fn AppPage() -> impl IntoView {
    titled_by_name(live_page(read_app, |data| data.render(body)))
}

fn body(data: &AppData, page_url: &PageUrl) -> AnyView {
    let AppData { detail, why, window, waiting_window, noun, preemptions, timeline } = data;
    let app = &detail.app;
    let name = app.name.as_ref().map_or_else(nothing, muted);
    let kind = app.kind.as_ref().map_or_else(nothing, |kind| badge("plain", kind));
    let badges = all([name, kind, state_badge(app), when(app.gang, || badge("plain", "gang"))]);
    let title = subject_heading(vec![link("/apps".into(), "Applications")], app.id.clone(), badges);
    let tone = if app.state == AppState::Rejected { "bad" } else { "warn" };
    let message = || when(!app.message.is_empty(), || notice(tone, &app.message));
    let top = why.as_ref().map_or_else(message, ServerHtml::view);
    // An explanation says itself which task was asked about.
    let unexplained = if why.is_none() { detail.named_task.as_ref() } else { None };
    let named = unexplained.map_or_else(nothing, |task| {
        callout(
            "info",
            all([text(format!("{task} is a {noun} of ")), app_link(&app.id), text(".")]),
        )
    });
    let reported =
        fact_card("As its scheduler reports it".into(), fact_lines(&detail.owner_facts).collect());
    let filter = links::event_filter(page_url);
    let preempted = when(!preemptions.is_empty(), || {
        let listed: u64 = preemptions.iter().map(|run| run.count).sum();
        let cut = when(listed < app.preempted, || {
            muted(format!("The last {listed} of {}", integer(app.preempted)))
        });
        card("Preemptions", cut, [run_table("Preemption list", preemptions, &filter)])
    });
    let main = stack([
        groups(detail),
        waiting_card(&detail.waiting, (&app.id, noun), *waiting_window, page_url),
        reservation_card(&detail.reservations, true),
        preempted,
        timeline_card(timeline, &filter),
        task_card(&detail.tasks, app.running, (TaskParent::App, noun), *window, page_url),
    ]);
    let side = stack([summary(detail, noun), reported]);
    all([title, stack([named, top, block("with-side", [main, side])])])
}

fn summary(AppDetail { app, within, lease_seconds, .. }: &AppDetail, noun: &str) -> AnyView {
    let tasks = |figure, count: u64, amounts: &Resources| {
        if app.lacks(figure) {
            let total = when(!amounts.is_zero(), || note(format::resources(amounts)));
            return all([muted(Figure::UNKNOWN), total]);
        }
        // The count already says how many pod slots they take.
        let mut amounts = amounts.clone();
        amounts.remove(&ResourceName::pods());
        let total = when(count > 0, || note(format::resources(&amounts)));
        all([text(format::count(count, noun)), total])
    };
    let mut list = vec![
        ("Queue", link(links::queue(&app.queue, None, None), app.queue.as_str())),
        ("User", if app.user.is_empty() { muted("unknown") } else { text(&app.user) }),
        ("Priority", text(app.priority.to_string())),
        ("Running", tasks(Figure::RunningTasks, app.running, &app.used)),
        ("Waiting", tasks(Figure::PendingTasks, app.pending, &app.wanted)),
    ];
    list.extend(app.unknown_cause.as_ref().map(|cause| ("Unknown", text(cause))));
    if app.stalled > 0 {
        let stalled = text(format::count(app.stalled, noun));
        list.push(("Stalled", all([stalled, note("on a node, but not started")])));
    }
    if !app.reserved.is_zero() {
        list.push(("Reserved", text(format::resources(&app.reserved))));
    }
    if app.preempted > 0 {
        list.push(("Preempted", text(format::count(app.preempted, noun))));
    }
    let within = within.as_ref().map(|key| link(links::label(key), key.as_str()));
    list.extend(within.map(|key| ("Kept on one value of", key)));
    let age = app.age_seconds.map(format::duration);
    let began = if app.kind.is_some() { "Created" } else { "Submitted" };
    list.extend(age.map(|age| (began, text(format!("{age} ago")))));
    list.extend(lease_seconds.map(|left| {
        let ends = text(format!("ends in {}", format::duration(left)));
        ("Lease", all([ends, note("unless its client renews it")]))
    }));
    card("Summary", nothing(), [facts(list)])
}

fn groups(detail: &AppDetail) -> AnyView {
    let mut head = columns(&["Tasks", "Nodes that match", "Partitions"], &[]);
    // A source that lists no running tasks has groups only for the waiting ones.
    let is_listed = detail.tasks.total == detail.app.running;
    let counts: &[TaskCountColumn] = if is_listed { &COUNT_COLUMNS } else { &COUNT_COLUMNS[1..2] };
    head.extend(counts.iter().map(|&(title, _)| column("num", title)));
    let rows = detail.groups.iter().map(|group| group_row(group, &detail.app, counts));
    let cut = when(detail.group_count > detail.groups.len() as u64, || {
        muted(format!("The first {} of {} groups", detail.groups.len(), detail.group_count))
    });
    when(detail.group_count > 0, || {
        card("What it asks for", cut, [table("Task groups", head, rows)])
    })
}

fn group_row(group: &GroupRow, app: &AppRow, counts: &[TaskCountColumn]) -> AnyView {
    let name = all([
        text(&group.name),
        when(group.driver, || badge("plain", "driver")),
        note(format!("{} each", brief_resources(&group.resources))),
    ]);
    let tolerates = when(!group.tolerations.is_empty(), || {
        note(format!("tolerates {}", group.tolerations.join(", ")))
    });
    let requires = when(group.requirement_count > 0, || {
        let more = match group.requirement_count.saturating_sub(group.requirements.len() as u64) {
            0 => String::new(),
            more => format!(" and {} more", integer(more)),
        };
        note(format!("limited by {}{more}", group.requirements.join(", ")))
    });
    let eligible = integer(group.eligible_nodes);
    let usable = note(format!("{eligible} of them ready, tolerated and in its partitions"));
    let term =
        |(index, found)| block("chips", [when(index > 0, || muted("or")), node_match(found)]);
    let matches = group.matches.iter().enumerate().map(term);
    // Nearly every partition is open to a pod, and its selectors and taints do the choosing.
    let partitions =
        if app.kind.is_some() { &group.eligible_partitions } else { &group.partitions };
    let named = partitions.iter().take(MAX_PARTITIONS);
    let named = named.map(|name| link(links::queue(&app.queue, Some(name), None), name.as_str()));
    let others = match partitions.len() {
        0 => Some(muted("none")),
        1..=MAX_PARTITIONS => None,
        count => Some(muted(format!("{} more", count - MAX_PARTITIONS))),
    };
    let mut cells = vec![
        cell(
            "wrap",
            all(matches.chain([requires, usable, preferences(&group.preferred), tolerates])),
        ),
        cell("wrap", span("list", all(named.chain(others)))),
    ];
    cells.extend(counts.iter().map(|(_, count)| figure(number(count(group)), None)));
    row("", name, cells)
}

fn node_match(found: &NodeMatch) -> AnyView {
    let nodes = format::count(found.nodes, "node");
    let names = found.named.iter().map(|name| all([muted("named "), node_link(name)]));
    let exceptions = found.not_named.iter().map(|name| muted(format!("except {name}")));
    let is_any = found.selector.is_empty() && found.not_named.is_empty() && found.nodes > 0;
    let count = match (found.named.is_empty(), is_any) {
        _ if found.each_named => muted(format!("each on its own node, of {nodes}")),
        (true, true) => link("/nodes".into(), format!("any of {nodes}")),
        (true, false) => link(links::nodes_matching(&found.selector), nodes),
        (false, _) => muted(nodes),
    };
    all([selector_chip(&found.selector)].into_iter().chain(names).chain(exceptions).chain([count]))
}
