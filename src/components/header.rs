//! The bar above every page: the sections, and where the figures come from.

use allot_model::format;
use allot_model::report::Source;
use leptos::prelude::*;
use leptos::server_fn::codec::GetUrl;
use leptos_router::hooks::use_location;

use super::layout::{callout, text};
use crate::live::Live;
use crate::loader::Reply;

const SECTIONS: [(&str, &str); 5] = [
    ("/", "Overview"),
    ("/nodes", "Nodes"),
    ("/labels", "Labels"),
    ("/queues", "Queues"),
    ("/apps", "Applications"),
];

#[server(prefix = "/fn", endpoint = "source", input = GetUrl)]
async fn read_source() -> Reply<Source> {
    crate::console::answer("/", |request| Ok(request.source.clone()))
}

#[component]
pub fn Header(live: Live) -> impl IntoView {
    let path = use_location().pathname;
    let section = move |(href, title): (&'static str, &'static str)| {
        let is_current = move || path.with(|path| path.split('/').nth(1) == Some(&href[1..]));
        view! { <a href=href aria-current=move || is_current().then_some("page")>{title}</a> }
    };
    let source =
        OnceResource::new_blocking(async { read_source().await.ok().and_then(Result::ok) });
    view! {
        <header class="top">
            <a class="brand" href="/">"Allot"</a>
            <nav aria-label="Sections">{SECTIONS.map(section)}</nav>
            <Suspense>{move || Suspend::new(async move { source.await.map(|source| provenance(source, live)) })}</Suspense>
        </header>
    }
}

fn provenance(source: Source, live: Live) -> AnyView {
    Effect::new(move || live.changing.set(source.live));
    let notes = (!source.notes.is_empty()).then(
        || view! { <a href="/#notes">{format::count(source.notes.len() as u64, "note")}</a> },
    );
    let status = move || match (live.silent_for.get(), source.live, live.paused.get()) {
        (Some(_), ..) => "offline",
        (None, false, _) => "snapshot",
        (None, true, true) => "paused",
        (None, true, false) => "live",
    };
    let pause = source.live.then(|| {
        view! {
            <button class="button needs-client" on:click=move |_| live.paused.update(|paused| *paused = !*paused)>
                {move || if live.paused.get() { "Resume" } else { "Pause" }}
            </button>
        }
    });
    view! {
        <div class="source">
            <span class="source-name" title=source.description.clone()>{source.description.clone()}</span>
            {notes}
            <span class="status" data-status=status>{status}</span>
            {pause}
        </div>
    }
    .into_any()
}

/// Says that the figures on screen are old, for as long as the server does not answer.
#[component]
pub fn ConnectionNotice(live: Live) -> impl IntoView {
    let is_lost = Memo::new(move |_| live.silent_for.get().is_some());
    let age = move || format::duration(live.silent_for.get().unwrap_or(0));
    let notice = move || {
        // The count is outside the live region's reading, or it would be read out at every beat.
        let age = view! { <span aria-hidden="true">" No answer for " {age} "."</span> };
        let words = text(
            "The server does not answer, so these figures may be out of date. Allot keeps trying.",
        );
        is_lost.get().then(|| callout("bad", view! { {words} {age} }.into_any()))
    };
    view! { <div class="connection" role="status">{notice}</div> }
}
