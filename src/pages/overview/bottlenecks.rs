//! The overview's "Why work waits" card: all waiting work, grouped by what holds it back.

use super::server::{list_toggle, rows_shown};
use crate::prelude::*;

const MAX_EXAMPLES: usize = 2;

pub fn card_of(found: &Bottlenecks, page_url: &PageUrl) -> AnyView {
    if found.total == 0 {
        return nothing();
    }
    let (nouns, sort) = (nouns(), TableSort::new(page_url, "causeSort", "-tasks").paged_by(""));
    let mut items: Vec<_> = found.items.iter().collect();
    sort.apply(&mut items, |item, key| match key {
        "title" => item.title.as_str().into(),
        "tasks" => item.tasks.into(),
        "apps" => item.apps.into(),
        "cpu" => item.demand.get(&ResourceName::cpu()).into(),
        _ => SortValue::Missing,
    });
    let ready = when(found.about_to_start > 0, || {
        let words = format!("{} can start now", nouns.app.count(found.about_to_start));
        link(links::apps_by_cause("starts"), words)
    });
    let head = vec![
        sort.column("", "Held back by", "title"),
        column("minor", "Such as"),
        sort.column("num", nouns.app.titles(), "apps"),
        sort.column("num", nouns.task.titles(), "tasks"),
        sort.column_with_tooltip("num minor", "They ask for", "cpu", "Sorts by CPU"),
    ];
    let rows = items.into_iter().take(rows_shown(page_url, "waiting")).map(table_row);
    let toggle = list_toggle(page_url, "waiting", found.total);
    let tools = all([ready, estimate_badge(found.estimate), toggle, help_link("explain#reasons")]);
    card("Why work waits", tools, [block("causes", [table("Bottlenecks", head, rows)])])
}

fn table_row(item: &Bottleneck) -> AnyView {
    let list = links::apps_by_cause(&item.id);
    let examples = item.examples.iter().take(MAX_EXAMPLES);
    let others = item.apps.saturating_sub(examples.len() as u64);
    let others = when(others > 0, || link(list.clone(), format!("{} more", integer(others))));
    let examples = examples.map(|id| styled_link("", links::app(id), middle_ellipsis(id)));
    // A row has no count only where the source does not list the requests or the applications.
    let (title, apps) = match item.apps {
        0 => (text(&item.title), muted("unknown")),
        apps => (quiet_link(list.clone(), &item.title), link(list, integer(apps))),
    };
    let queue = item.queue.as_ref().map_or_else(nothing, |queue| {
        let href = links::queue(queue, item.partition.as_ref(), item.resource.as_ref());
        all([text(" "), styled_link("more", href, text(format!("See the {}", nouns().queue)))])
    });
    let verdict = when(item.verdict != Verdict::Waits, || verdict_badge(item.verdict));
    let demand = when(!item.demand.is_zero(), || text(brief_resources(&item.demand)));
    let cells = vec![
        cell("wrap minor", span("list", all(examples.chain([others])))),
        figure(apps, None),
        figure(if item.tasks == 0 { muted("unknown") } else { number(item.tasks) }, None),
        cell("num minor requests", demand),
    ];
    row("", all([title, verdict, queue]), cells)
}
