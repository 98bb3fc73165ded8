//! The list of applications, under its filters.

use allot_core::query::AppFacets;
use allot_model::query::CauseFilter;
use allot_service::{Snapshot, trials};

use super::filters;
use crate::components::app_table::{AppTableOptions, app_table_of};
use crate::components::work_form::submit_button;
use crate::prelude::*;
use crate::ssr::PageRequest;

const FILTERS: [&str; 7] = ["queue", "partition", "state", "pending", "search", "kind", "cause"];

struct Listing {
    list: AppList,
    facets: AppFacets,
    /// The title of the bottleneck that the filter names, if there is still such a one.
    cause: Option<String>,
}

pub fn page(
    request: PageRequest<'_>,
) -> Result<impl Future<Output = ServerHtml> + use<>, QueryError> {
    let (filter, window) = (AppFilter::from_params(&request.params)?, request.window()?);
    let resource = request.params.read::<ResourceName>("resource")?;
    // Refuses an unknown queue or partition, which the trial below could not.
    let (queue, partition) = (filter.queue.clone(), filter.partition.clone());
    query::apps(
        request.cluster,
        &AppFilter { queue, partition, ..Default::default() },
        Paging::first(0),
    )?;
    let takes_work = request.takes_work();
    let (snapshot, page_url) = (request.snapshot.clone(), request.page_url.clone());
    Ok(async move {
        let (tried, asked) = (snapshot.clone(), filter.clone());
        let listing = trials::run(move || listing(&tried, &asked, window)).await.ok().flatten();
        let is_busy = listing.is_none();
        let listing = listing.or_else(|| {
            let list = query::apps(&snapshot.cluster, &filter, window).ok()?;
            Some(Listing { list, facets: AppFacets::default(), cause: None })
        });
        ServerHtml::render(&page_url, || {
            let busy = "Allot is too busy to work out why work waits. Reload the page in a moment.";
            let body = listing.as_ref().map_or_else(nothing, |listing| {
                body(listing, resource.as_ref(), window, takes_work, &page_url)
            });
            all([when(is_busy, || notice("info", busy)), body])
        })
    })
}

fn listing(snapshot: &Snapshot, filter: &AppFilter, window: Paging) -> Option<Listing> {
    let is_named =
        |row: &&Bottleneck| matches!(&filter.cause, Some(CauseFilter::Id(id)) if *id == row.id);
    Some(Listing {
        list: snapshot.apps(filter, window).ok()?,
        facets: snapshot.waiting.facets(&snapshot.cluster, filter).ok()?,
        cause: snapshot.bottlenecks().items.iter().find(is_named).map(|row| row.title.clone()),
    })
}

fn body(
    Listing { list, facets, cause }: &Listing,
    resource: Option<&ResourceName>,
    window: Paging,
    takes_work: bool,
    page_url: &PageUrl,
) -> AnyView {
    let noun = nouns().app;
    let none = |advice| empty(format!("No {}", noun.many), text(advice));
    let content = match (list.total, page_url.params.only(&FILTERS).iter().next().is_some()) {
        (0, false) if takes_work => none("None has been submitted yet."),
        (0, false) => none(
            "This source lists none. As files, Allot reads the output of kubectl get pods, or an allot.yaml.",
        ),
        (0, true) => empty(format!("No {noun} matches"), link("/apps".into(), "Clear the filters")),
        _ => {
            let sort = TableSort::new(page_url, "sort", "");
            let rows = app_table_of(
                resource,
                &list.items,
                &sort,
                AppTableOptions { label: "Application list", queue: true },
            );
            all([rows, pager(page_url, window, list.total)])
        }
    };
    let submit = when(takes_work, || submit_button(&page_url.params.only(&["queue", "partition"])));
    let tools =
        all([filters::state_switch(list, page_url), filters::menus(facets, page_url), submit]);
    let unknown = all(list.unknown_causes().into_iter().map(|cause| notice("warn", cause)));
    let chips = filters::chips(page_url, cause.as_deref());
    all([chips, unknown, block("app-list", [card(noun.count(list.total), tools, [content])])])
}
