//! Lays out the overview, under its tiles.

use allot_service::trials;

use super::{attention, bottlenecks, partitions};
use crate::prelude::*;
use crate::ssr::PageRequest;

/// The rows of a list before "Show all", and after it.
const DEFAULT_ROWS: usize = 8;
const MAX_ROWS: usize = 200;

pub fn page(
    request: PageRequest<'_>,
) -> Result<impl Future<Output = ServerHtml> + use<>, QueryError> {
    let window = request.window()?;
    let overview = query::overview(request.cluster, rows_shown(request.page_url, "attention"));
    let partitions = query::partitions(request.cluster, Paging::ALL);
    let (snapshot, page_url) = (request.snapshot.clone(), request.page_url.clone());
    Ok(async move {
        let tried = snapshot.clone();
        let is_known = trials::run(move || _ = tried.bottlenecks()).await.is_ok();
        ServerHtml::render(&page_url, || {
            let resources = headline_resources(&partitions.cluster.capacity);
            let busy = "Allot is too busy to work out why work waits. Reload the page in a moment.";
            all([
                tiles(&partitions.cluster, &overview, &resources),
                attention::card_of(&overview, &page_url),
                match is_known {
                    true => bottlenecks::card_of(snapshot.bottlenecks(), &page_url),
                    false => notice("info", busy),
                },
                partitions::card_of(&partitions, &resources, window, &page_url),
                notes(&snapshot.source.notes),
            ])
        })
    })
}

/// How many rows the list that `parameter` opens has room for.
pub fn rows_shown(page_url: &PageUrl, parameter: &str) -> usize {
    if page_url.params.get(parameter) == Some("all") { MAX_ROWS } else { DEFAULT_ROWS }
}

/// Says that the list which `parameter` opens is cut, if it is, and opens or closes it.
pub fn list_toggle(page_url: &PageUrl, parameter: &str, total: u64) -> AnyView {
    let shown = rows_shown(page_url, parameter);
    let toggle = match shown {
        MAX_ROWS => toggle_link(page_url.with(parameter, ""), "Show fewer"),
        _ if total > MAX_ROWS as u64 => toggle_link(page_url.with(parameter, "all"), "Show more"),
        _ => when(total > shown as u64, || {
            toggle_link(page_url.with(parameter, "all"), format!("Show all {total}"))
        }),
    };
    all([truncation_note(shown, total), toggle])
}

/// CPU, memory and each kind of GPU. Other devices are left to the rows of their partitions, unless
/// there is only one kind.
fn headline_resources(capacity: &Resources) -> Vec<ResourceName> {
    let is_plain = |name: &ResourceName| {
        name.is_gpu() || [ResourceName::cpu(), ResourceName::memory()].contains(name)
    };
    let (plain, devices): (Vec<_>, Vec<_>) =
        capacity.present().into_iter().filter(is_main).partition(is_plain);
    if plain.is_empty() || devices.len() == 1 && plain.len() < 4 {
        main_resources(capacity)
    } else {
        plain
    }
}

fn tiles(cluster: &PartitionRow, overview: &Overview, resources: &[ResourceName]) -> AnyView {
    let apps = overview.apps;
    let ready = note(format!("{} ready", integer(cluster.nodes - cluster.not_ready.nodes())));
    let body = [ready, not_ready_links(&cluster.not_ready, &Params::default())];
    let nodes = tile("Nodes".into(), linked_count(cluster.nodes, "/nodes".into()), body);
    let resource = |resource: &ResourceName| {
        let fullest = param("state", "ready").with("sort", format!("-used:{resource}"));
        let title = resource_title_among(resource, resources);
        usage_tile(
            title,
            &cluster.gauge(resource),
            cluster.free.get(resource),
            Some(fullest.url("/nodes")),
        )
    };
    let waiting = format!("{} waiting", integer(apps.waiting));
    let waiting = match apps.waiting {
        0 => text(waiting),
        _ => link(links::apps_in(AppState::Waiting), waiting),
    };
    let in_part = when(apps.partly_running > 0, || {
        text(format!(", {} of them partly running", integer(apps.partly_running)))
    });
    let running = linked_count(apps.running, links::apps_in(AppState::Running));
    let body = [span("note", all([waiting, in_part]))];
    let apps = tile(nouns().app.titles(), all([running, muted(" running")]), body);
    block("tiles", [nodes].into_iter().chain(resources.iter().map(resource)).chain([apps]))
}

fn notes(notes: &[String]) -> AnyView {
    when(!notes.is_empty(), || {
        let items = notes.iter().map(|note| view! { <li>{note.clone()}</li> }).collect_view();
        view! { <ul id="notes" class="callout info notes" aria-label="About this input">{items}</ul> }.into_any()
    })
}
