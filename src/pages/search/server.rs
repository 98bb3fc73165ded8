//! A search's results, as a page and as the suggestions under the header's box.

use crate::prelude::*;
use crate::ssr::PageRequest;

const MAX_SUGGESTIONS: usize = 8;

pub fn page(request: &PageRequest) -> Result<ServerHtml, QueryError> {
    let (filter, window) = (SearchFilter::from_params(&request.params)?, request.window()?);
    let found = query::search(request.cluster, &filter, window)?;
    Ok(request.html(|| {
        let Some(searched) = Some(filter.text.trim()).filter(|text| !text.is_empty()) else {
            return empty_card("Type part of a name in the box above", what_is_searched());
        };
        if found.kinds.is_empty() {
            return empty_card(nothing_found(searched), what_is_searched());
        }
        let page_url = request.page_url;
        let results =
            [result_table(found.items, searched, page_url), pager(page_url, window, found.total)];
        let title =
            format!("{} for “{}”", format::count(found.total, "result"), format::excerpt(searched));
        card(title, kind_switch(&found.kinds, filter.kind, page_url), results)
    }))
}

fn nothing_found(searched: &str) -> String {
    format!("Nothing has “{}” in its name", format::excerpt(searched))
}

fn what_is_searched() -> AnyView {
    let kinds = SearchKind::ALL.map(|kind| kind.noun(nouns()).many).join(", ");
    text(format!("Allot looks in the names of this cluster's {kinds}, in any letter case."))
}

fn kind_switch(
    kinds: &[SearchKindCount],
    current: Option<SearchKind>,
    page_url: &PageUrl,
) -> AnyView {
    let choice = |kind: Option<SearchKind>, count| {
        let title = kind.map_or_else(|| "All".into(), |kind| kind.noun(nouns()).titles());
        let href = page_url.with("kind", kind.map_or("", SearchKind::as_str));
        in_page_link("", href, kind == current, all([text(title), count_suffix(count)]))
    };
    let every = choice(None, kinds.iter().map(|row| row.count).sum());
    let each = kinds.iter().map(|row| choice(Some(row.kind), row.count));
    switch("Kind", [every].into_iter().chain(each).collect())
}

/// One page of results. The best matches choose the page's rows, and a header only reorders them.
fn result_table(mut items: Vec<SearchItem>, searched: &str, page_url: &PageUrl) -> AnyView {
    let sort = TableSort::new(page_url, "sort", "").paged_by("");
    let kind = |item: &SearchItem| item.kind.noun(nouns()).title();
    sort.apply(&mut items, |item, key| match key {
        "name" => item.name.as_str().into(),
        "kind" => kind(item).into(),
        "detail" => item.detail.as_str().into(),
        _ => SortValue::Missing,
    });
    let head = [("Name", "name"), ("Kind", "kind"), ("Detail", "detail")];
    let head = head.map(|(title, key)| sort.column_with_tooltip("", title, key, "Sort this page"));
    let rows = items.iter().map(|item| {
        let name = styled_link("", item.url.clone(), marked(&item.name, searched));
        row("", name, vec![cell("", muted(kind(item))), cell("name", muted(&item.detail))])
    });
    block("stacked", [table("Results", head.into(), rows)])
}

/// `name` with the last occurrence of `searched` marked: a pod's name follows its namespace.
fn marked(name: &str, searched: &str) -> AnyView {
    // Only ASCII is folded, which keeps every position in the name.
    let Some(start) = name.to_ascii_lowercase().rfind(&searched.to_ascii_lowercase()) else {
        return text(name);
    };
    let (before, rest) = name.split_at(start);
    let (found, after) = rest.split_at(searched.len());
    let part = |part: &str| when(!part.is_empty(), || text(part));
    all([part(before), view! { <mark>{text(found)}</mark> }.into_any(), part(after)])
}

/// The best few results as options, and a last one that leads to them all. Gives their number too.
pub fn suggestions(request: &PageRequest) -> Result<(usize, ServerHtml), QueryError> {
    let filter = SearchFilter::from_params(&request.params)?;
    let found = query::search(request.cluster, &filter, Paging::first(MAX_SUGGESTIONS))?;
    let searched = filter.text.trim();
    let html = request.html(|| {
        let results = found.items.iter().map(|item| {
            let parts = [
                span("found-kind", text(item.kind.noun(nouns()).title())),
                span("found-name", marked(&item.name, searched)),
                span("found-detail", text(&item.detail)),
            ];
            (item.url.clone(), all(parts))
        });
        let rest = match found.total {
            0 => nothing_found(searched),
            total if total == found.items.len() as u64 => "Show as a page".into(),
            total => format!("The best {} of {}. Show all", found.items.len(), integer(total)),
        };
        let rest = (filter.to_params().url("/search"), span("found-rest", text(rest)));
        all(results.chain([rest]).enumerate().map(|(index, (url, content))| {
            view! {
                <a id=format!("found-{index}") role="option" aria-selected="false" tabindex="-1" rel=link_rel(&url) href=links::href(url)>
                    {content}
                </a>
            }
            .into_any()
        }))
    });
    Ok((found.items.len() + 1, html))
}
