//! The applications, waiting ones first.

use allot_model::format;
use allot_model::query::Window;
use allot_model::report::{AppList, AppState};
use leptos::prelude::*;
use leptos::server_fn::codec::GetUrl;
use serde::{Deserialize, Serialize};

use crate::components::app_table::app_table;
use crate::components::chips::active_filters;
use crate::components::empty_states::empty;
use crate::components::figures::tally;
use crate::components::layout::*;
use crate::components::pager::pager;
use crate::components::search_box::SearchBox;
use crate::components::work_form::submit_button;
use crate::page_data::{Reply, page};
use crate::page_url::Address;

#[derive(Clone, Serialize, Deserialize)]
pub struct AppsData {
    list: AppList,
    window: Window,
    takes_work: bool,
}

#[server(prefix = "/fn", endpoint = "apps", input = GetUrl)]
async fn read_apps(url: String) -> Reply<AppsData> {
    crate::ssr::answer(&url, |request| {
        let (filter, window) =
            (allot_model::query::AppFilter::from_params(&request.params)?, request.window()?);
        let list = allot_core::query::apps(request.cluster, &filter, window)?;
        Ok(AppsData { list, window, takes_work: request.takes_work() })
    })
}

#[component]
pub fn AppsPage() -> impl IntoView {
    page(read_apps, |feed| {
        all([
            heading("Applications"),
            view! { <SearchBox label="Search by id or user" /> }.into_any(),
            feed.region(body),
        ])
    })
}

fn body(AppsData { list, window, takes_work }: &AppsData, address: &Address) -> AnyView {
    let content = match (list.total, address.params.without("cluster").iter().next()) {
        (0, None) if *takes_work => empty("No applications", text("None has been submitted yet.")),
        (0, None) => empty(
            "No applications",
            text(
                "This source lists none. As files, Allot reads the output of kubectl get pods, or an allot.yaml.",
            ),
        ),
        (0, Some(_)) => empty("No application matches", link("/apps".into(), "Clear the filters")),
        _ => all([app_table(&list.items), pager(address, *window, list.total)]),
    };
    let submit = when(*takes_work, || submit_button(&address.params.only(&["queue", "partition"])));
    let tools = all([state_switch(list, address), submit]);
    let filters = active_filters(address, &["queue", "partition", "pending"]);
    block("stack", [filters, card(format::count(list.total, "application"), tools, [content])])
}

fn state_switch(list: &AppList, address: &Address) -> AnyView {
    let current = address.params.get("state").unwrap_or_default();
    let choice = |value: &str, title: &str, count: u64| {
        control(
            "",
            address.with("state", value),
            value == current,
            all([text(title), tally(count)]),
        )
    };
    let every =
        choice("", "all", AppState::ALL.into_iter().map(|state| list.states.of(state)).sum());
    let states = AppState::ALL.into_iter().filter(|&state| {
        list.states.of(state) > 0 || state <= AppState::Running || state.as_str() == current
    });
    switch(
        "State",
        [every]
            .into_iter()
            .chain(
                states.map(|state| choice(state.as_str(), state.as_str(), list.states.of(state))),
            )
            .collect(),
    )
}
