//! The root component: the header around every page, and the routes.

use leptos::prelude::*;
use leptos_meta::{Title, provide_meta_context};
use leptos_router::components::{FlatRoutes, Route, Router};
use leptos_router::{SsrMode, path};

use crate::browser_history::BrowserHistory;
use crate::components::bar::BarPatterns;
use crate::components::header::Header;
use crate::components::menus::close_menus_when_left;
use crate::page_url::{SelectedCluster, router_base};
use crate::pages::*;
use crate::refresh::AutoRefresh;

#[component]
pub fn App() -> impl IntoView {
    provide_meta_context();
    let refresh = AutoRefresh::provide();
    // Given `set_is_routing`, the router keeps a page on screen until the next has its data.
    let (routing, set_routing) = signal(false);
    // The style sheet hides the controls that need WebAssembly until this attribute is set.
    Effect::new(|| _ = document().body().map(|body| body.set_attribute("data-hydrated", "")));

    view! {
        <Title formatter=document_title />
        <Router base=router_base() set_is_routing=set_routing>
            <Frame refresh routing />
        </Router>
    }
}

/// Escapes the title on the server only: Leptos writes it there as raw HTML, but as text in the
/// browser.
fn document_title(page: String) -> String {
    let page =
        if cfg!(feature = "ssr") { page.replace('&', "&amp;").replace('<', "&lt;") } else { page };
    format!("{page} · Allot")
}

#[component]
fn Frame(refresh: AutoRefresh, routing: ReadSignal<bool>) -> impl IntoView {
    let selected = SelectedCluster::provide();
    BrowserHistory::provide();
    Effect::new(close_menus_when_left);
    view! {
        <a class="skip" href="#content" rel="external">"Skip to content"</a>
        <Header refresh selected />
        <main id="content" tabindex="-1" class:loading=routing>
            <FlatRoutes fallback=not_found::NotFoundPage>
                <Route path=path!("/") view=overview::OverviewPage ssr=SsrMode::Async />
                <Route path=path!("/clusters") view=clusters::ClustersPage ssr=SsrMode::Async />
                <Route path=path!("/search") view=search::SearchPage ssr=SsrMode::Async />
                <Route path=path!("/nodes") view=nodes::NodesPage ssr=SsrMode::Async />
                <Route path=path!("/nodes/*name") view=node::NodePage ssr=SsrMode::Async />
                <Route path=path!("/labels") view=labels::LabelsPage ssr=SsrMode::Async />
                <Route path=path!("/labels/*key") view=label::LabelPage ssr=SsrMode::Async />
                <Route path=path!("/queues") view=queues::QueuesPage ssr=SsrMode::Async />
                <Route path=path!("/queues/*path") view=queue::QueuePage ssr=SsrMode::Async />
                <Route path=path!("/apps") view=apps::AppsPage ssr=SsrMode::Async />
                <Route path=path!("/apps/*id") view=app::AppPage ssr=SsrMode::Async />
                <Route path=path!("/events") view=events::EventsPage ssr=SsrMode::Async />
                <Route path=path!("/usage") view=usage::UsagePage ssr=SsrMode::Async />
                <Route path=path!("/fit") view=fit::FitPage ssr=SsrMode::Async />
                <Route path=path!("/whatif") view=what_if::WhatIfPage ssr=SsrMode::Async />
                <Route path=path!("/submit") view=submit::SubmitPage ssr=SsrMode::Async />
                <Route path=path!("/admin") view=admin::AdminPage ssr=SsrMode::Async />
                <Route path=path!("/admin/*name") view=admin::AdminPage ssr=SsrMode::Async />
                <Route path=path!("/help") view=help::HelpPage ssr=SsrMode::Async />
                <Route path=path!("/help/*name") view=help::HelpPage ssr=SsrMode::Async />
                <Route path=path!("/sign-in") view=sign_in::SignInPage ssr=SsrMode::Async />
            </FlatRoutes>
        </main>
        <BarPatterns />
    }
}
