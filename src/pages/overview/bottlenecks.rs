//! The overview's "Why work waits" card: all waiting work, grouped by what holds it back.

use std::sync::Arc;

use allot_service::{Snapshot, trials};

use crate::prelude::*;

const DEFAULT_ROWS: usize = 6;
const MAX_ROWS: usize = 200;
const MAX_EXAMPLES: usize = 3;

/// Runs a trial to find the bottlenecks. `None` if no work is held back.
pub async fn render(snapshot: Arc<Snapshot>, page_url: &PageUrl) -> Option<ServerHtml> {
    let Ok(found) = trials::run(move || snapshot.bottlenecks().clone()).await else {
        let busy = "Allot is too busy to work out why work waits. Reload the page in a moment.";
        return Some(ServerHtml::render(page_url, || notice("info", busy)));
    };
    (found.total > 0).then(|| ServerHtml::render(page_url, || list(&found, page_url)))
}

fn list(found: &Bottlenecks, page_url: &PageUrl) -> AnyView {
    let is_open = page_url.params.get("waiting") == Some("all");
    let shown =
        &found.items[..found.items.len().min(if is_open { MAX_ROWS } else { DEFAULT_ROWS })];
    let toggle = |value, words: String| toggle_link(page_url.with("waiting", value), words);
    let toggle = match (is_open, found.total > shown.len() as u64) {
        (true, _) => {
            all([truncation_note(shown.len(), found.total), toggle("", "Show fewer".into())])
        }
        (false, true) => toggle("all", format!("Show all {}", found.total)),
        (false, false) => nothing(),
    };
    let ready = when(found.about_to_start > 0, || {
        muted(format!("{} can start now", format::count(found.about_to_start, "other application")))
    });
    let mut head = vec![column("", "Held back by"), column("wide", "Share of the tasks held back")];
    head.extend(columns(&[], &["Tasks", "Applications", "They ask for"]));
    let tasks = found.items.iter().map(|item| item.tasks).sum();
    let rows = shown.iter().map(|item| table_row(item, tasks));
    let tools = all([ready, estimate_badge(found.estimate), toggle]);
    card("Why work waits", tools, [table("Bottlenecks", head, rows)])
}

fn table_row(item: &Bottleneck, all_tasks: u64) -> AnyView {
    let examples = item.examples.iter().take(MAX_EXAMPLES);
    let others = item.apps.saturating_sub(examples.len() as u64);
    let others = when(others > 0, || {
        let queue = item.queue.clone().unwrap_or_else(QueuePath::root);
        let words = format!("{} more among those waiting", integer(others));
        link(links::pending_apps(&queue, item.partition.as_ref()), words)
    });
    let examples = examples.map(|id| app_link(id));
    let title = all([
        styled_link("quiet strong", subject_url(item), text(&item.title)),
        when(item.verdict != Verdict::Waits, || verdict_badge(item.verdict)),
        span("note list", all(examples.chain([others]))),
    ]);
    let share =
        format!("{} of the tasks held back", format::percent(item.tasks.into(), all_tasks.into()));
    // A row has no count only where the source does not list the requests or the applications.
    let counted = |count| if count == 0 { muted("unknown") } else { number(count) };
    let cells = vec![
        cell("wide", share_bar(share, all_tasks.into(), &[("used", item.tasks.into())])),
        figure(counted(item.tasks), None),
        figure(counted(item.apps), None),
        figure(text(brief_resources(&item.demand)), None),
    ];
    row("", title, cells)
}

/// The URL of the queue, partition or list that a bottleneck is about.
fn subject_url(item: &Bottleneck) -> String {
    let (partition, resource) = (item.partition.as_ref(), item.resource.as_ref());
    match (&item.queue, item.code) {
        (Some(queue), _) => links::queue(queue, partition, resource),
        (None, ReasonCode::NoMatchingNode) => "/labels".into(),
        (None, ReasonCode::EmptyPartition) => "/queues?view=matrix".into(),
        (None, ReasonCode::NodesNotReady | ReasonCode::UntoleratedTaint) => "/nodes".into(),
        (None, _) if partition.is_some() => links::partition_params(partition).url("/nodes"),
        (None, _) => links::pending_apps(&QueuePath::root(), None),
    }
}
