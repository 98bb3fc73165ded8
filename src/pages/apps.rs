//! `/apps`: the applications, waiting ones first.

use crate::components::app_table::app_table;
use crate::components::search_box::SearchBox;
use crate::components::work_form::submit_button;
use crate::prelude::*;

#[derive(Clone, Serialize, Deserialize)]
pub struct AppsData {
    list: AppList,
    window: Paging,
    takes_work: bool,
}

#[server(prefix = "/fn", endpoint = "apps", input = GetUrl)]
async fn read_apps(url: String) -> ServerFnResult<AppsData> {
    crate::ssr::query_cluster(&url, |request| {
        let filter = AppFilter::from_params(&request.params)?;
        let window = request.window()?;
        let list = query::apps(request.cluster, &filter, window)?;
        Ok(AppsData { list, window, takes_work: request.takes_work() })
    })
}

#[component]
pub fn AppsPage() -> impl IntoView {
    live_page(read_apps, |data| {
        let search = view! { <SearchBox label="Search by id or user, or by pod" /> }.into_any();
        all([heading("Applications"), search, data.render(body)])
    })
}

fn body(AppsData { list, window, takes_work }: &AppsData, page_url: &PageUrl) -> AnyView {
    let no_source = "This source lists none. As files, Allot reads the output of kubectl get pods, or an allot.yaml.";
    let content = match (list.total, page_url.params.without("cluster").iter().next()) {
        (0, None) if *takes_work => empty("No applications", text("None has been submitted yet.")),
        (0, None) => empty("No applications", text(no_source)),
        (0, Some(_)) => empty("No application matches", link("/apps".into(), "Clear the filters")),
        _ => all([app_table(&list.items), pager(page_url, *window, list.total)]),
    };
    let submit =
        when(*takes_work, || submit_button(&page_url.params.only(&["queue", "partition"])));
    let tools = all([state_switch(list, page_url), submit]);
    let filters = active_filters(page_url, &["queue", "partition", "pending"]);
    let unknown = all(list.unknown_causes().into_iter().map(|cause| notice("warn", cause)));
    stack([filters, unknown, card(format::count(list.total, "application"), tools, [content])])
}

fn state_switch(list: &AppList, page_url: &PageUrl) -> AnyView {
    let current = page_url.params.get("state").unwrap_or_default();
    let choice = |value: &str, title: &str, count: u64| {
        let content = all([text(title), count_suffix(count)]);
        in_page_link("", page_url.with("state", value), value == current, content)
    };
    let every = choice("", "all", list.states.total());
    let states = AppState::ALL.into_iter().filter(|&state| {
        list.states.of(state) > 0 || state <= AppState::Running || state.as_str() == current
    });
    let states = states.map(|state| choice(state.as_str(), state.as_str(), list.states.of(state)));
    switch("State", [every].into_iter().chain(states).collect())
}
