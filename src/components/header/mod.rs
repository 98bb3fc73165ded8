//! The header of every page: the selected cluster and how fresh its data is, the search box, and
//! the sections.

mod search;

use leptos::html::Details;
use leptos::task::spawn_local;

use crate::nouns::Schedulers;
use crate::page_url::{SelectedCluster, use_current_url};
use crate::prelude::*;
use crate::refresh::AutoRefresh;

/// The first segment of each tab's path. Only admins get the last.
const SECTIONS: [&str; 10] =
    ["", "nodes", "labels", "queues", "apps", "events", "usage", "fit", "whatif", "admin"];

fn section_title(section: &str) -> String {
    match section {
        "" => "Overview".into(),
        "queues" => nouns().queue.titles(),
        "apps" => nouns().app.titles(),
        "whatif" => "What if".into(),
        _ => capitalised(section),
    }
}

/// Each cluster's source (`None` if the caller may not read), their schedulers, the label of
/// the link to the sign-in page, and whether the caller is an admin.
type HeaderData = (Option<Vec<SourceStatus>>, String, String, bool);

#[server(prefix = "/fn", endpoint = "sources", input = GetUrl)]
async fn read_sources() -> Result<HeaderData, ServerFnError> {
    let caller = crate::ssr::caller();
    let sources = crate::ssr::clusters().items.into_iter().map(|cluster| cluster.source);
    let may_read = caller.check(allot_server::RequiredAccess::Read).is_ok();
    let (account_label, is_admin) = (crate::ssr::account_label(&caller), caller.has(Role::Admin));
    Ok((
        may_read.then(|| sources.collect()),
        crate::nouns::scheduler_list(),
        account_label,
        is_admin,
    ))
}

#[component]
pub fn Header(refresh: AutoRefresh, selected: SelectedCluster) -> impl IntoView {
    let first = OnceResource::new_blocking(async { read_sources().await.unwrap_or_default() });
    let body = move || {
        Suspend::new(async move {
            let (Some(sources), _, account_label, is_admin) = first.await else {
                let bar = block("top-bar", [span("brand", text("Allot"))]);
                return view! { <header class="top">{bar}</header> }.into_any();
            };
            let sources = RwSignal::new(sources);
            keep_updated(sources, refresh);
            header_bar(sources, account_label, is_admin, refresh, selected)
        })
    };
    view! { <Suspense>{body}</Suspense> }
}

/// Fetches the sources again at every tick, and keeps the ticks going while any source is live.
fn keep_updated(sources: RwSignal<Vec<SourceStatus>>, refresh: AutoRefresh) {
    Effect::new(move || {
        let is_live = sources.with(|all| all.is_empty() || all.iter().any(|source| source.live));
        refresh.has_live_source.set(is_live);
    });
    let schedulers = use_context::<Schedulers>();
    let (in_flight, was_answered) = (StoredValue::new(false), StoredValue::new(true));
    Effect::new(move |has_run: Option<()>| {
        refresh.source_tick.track();
        if has_run.is_none() || in_flight.get_value() {
            return;
        }
        in_flight.set_value(true);
        spawn_local(async move {
            let reply = read_sources().await;
            // Only a change is recorded: a page's own request may fail while this one succeeds.
            if was_answered.get_value() != reply.is_ok() {
                was_answered.set_value(reply.is_ok());
                refresh.record_reply(reply.is_ok());
            }
            match reply {
                Ok((Some(now), list, ..)) => {
                    sources.set(now);
                    schedulers.inspect(|schedulers| schedulers.list.set(list));
                }
                // The session has ended. On a reload the server redirects to the sign-in page.
                Ok((None, ..)) => _ = window().location().reload(),
                Err(_) => {}
            }
            in_flight.set_value(false);
        });
    });
}

fn header_bar(
    sources: RwSignal<Vec<SourceStatus>>,
    account_label: String,
    is_admin: bool,
    refresh: AutoRefresh,
    selected: SelectedCluster,
) -> AnyView {
    let page_url = use_current_url();
    let is_in = move |section: &str| page_url.with(|page_url| page_url.section() == section);
    let on_cluster =
        move |path: String| links::with_base_path(&links::with_cluster(path, selected.name()));
    let tab = move |section: &'static str| {
        let (href, current) =
            (move || on_cluster(format!("/{section}")), move || is_in(section).then_some("page"));
        view! { <a href=href aria-current=current>{move || section_title(section)}</a> }.into_any()
    };
    let tabs = all(SECTIONS.into_iter().filter(|&section| is_admin || section != "admin").map(tab));
    let shown = Memo::new(move |_| {
        let name = selected.name();
        let is_selected =
            |source: &&SourceStatus| name.as_ref().is_none_or(|name| *name == source.name);
        sources.with(|all| all.iter().find(is_selected).cloned())
    });
    let is_one_of_many = Memo::new(move |_| sources.with(|all| all.len() > 1));
    let switcher = move || when(is_one_of_many.get(), || switcher(sources, shown, page_url));
    let pause = move || {
        when(shown.with(|shown| shown.as_ref().is_some_and(|source| source.live)), || {
            let toggle = move |_| refresh.paused.update(|paused| *paused = !*paused);
            let words = if refresh.paused.get() { "Resume" } else { "Pause" };
            view! { <button class="button needs-client" on:click=toggle>{words}</button> }
                .into_any()
        })
    };
    let source_summary =
        move || shown.get().map_or_else(nothing, |source| source_summary(&source, refresh));
    let account = when(!account_label.is_empty(), || {
        styled_link("account", "/sign-in".into(), text(account_label))
    });
    let stale_notice = move || {
        when(!is_in("clusters"), || {
            shown.get().map_or_else(nothing, |source| stale_notice(&source))
        })
    };
    view! {
        <header class="top">
            <div class="top-bar">
                <a class="brand" href=move || on_cluster("/".into())>"Allot"</a>
                <div class="source">{switcher} {source_summary} {pause}</div>
                {search::search_box(page_url, selected)}
                <div class="top-links">{tab("help")} {account}</div>
            </div>
            <nav aria-label="Sections">{tabs}</nav>
        </header>
        <div class="notices">
            <ConnectionNotice refresh />
            {stale_notice}
        </div>
    }
    .into_any()
}

/// A source's state in a word.
pub fn status(source: &SourceStatus) -> &'static str {
    match (source.live, &source.stale, source.read_at) {
        (_, Some(_), None) => "down",
        (_, Some(_), Some(_)) => "stale",
        (true, None, _) => "live",
        (false, None, _) => "snapshot",
    }
}

pub fn status_indicator(status: &'static str) -> AnyView {
    view! { <span class="status" data-status=status>{status}</span> }.into_any()
}

/// A source's description, with its release if that is known.
pub fn describe(source: &SourceStatus) -> String {
    match &source.version {
        Some(version) => format!("{}, release {version}", source.description),
        None => source.description.clone(),
    }
}

pub fn age(source: &SourceStatus) -> Option<String> {
    source.age_seconds.map(|age| format!("read {} ago", format::duration(age)))
}

fn source_summary(source: &SourceStatus, refresh: AutoRefresh) -> AnyView {
    let status = match (refresh.offline_seconds.get(), status(source)) {
        (Some(_), _) => "offline",
        (None, "live") if refresh.paused.get() => "paused",
        (None, status) => status,
    };
    let title = describe(source);
    let notes = format::count(source.notes.len() as u64, "note");
    let description = source.description.clone();
    // The age is not updated while offline or paused, so it would be wrong.
    let age = if matches!(status, "offline" | "paused") { None } else { age(source) };
    all([
        view! { <span class="source-name" title=title>{description}</span> }.into_any(),
        status_indicator(status),
        age.map_or_else(nothing, |age| span("age", text(age))),
        when(!source.notes.is_empty(), || link("/".into(), notes)),
    ])
}

/// The page like the one at `page_url` on the cluster `name`. A list keeps its filters and its order.
/// A node, a queue or an application belongs to one cluster, so its page leads to their list.
fn on_other_cluster(page_url: &PageUrl, name: &str) -> String {
    let section = page_url.section();
    if matches!(section, "clusters" | "admin" | "submit" | "sign-in") {
        return param("cluster", name).url("/");
    }
    if page_url.name().is_empty() || matches!(section, "labels" | "help") {
        let params = page_url.params.without("offset").without("before");
        return params.with("cluster", name).url(&page_url.path);
    }
    param("cluster", name).url(&format!("/{section}"))
}

fn switcher(
    sources: RwSignal<Vec<SourceStatus>>,
    shown: Memo<Option<SourceStatus>>,
    page_url: Memo<PageUrl>,
) -> AnyView {
    let menu = NodeRef::<Details>::new();
    let close = move |_| _ = menu.get_untracked().map(|menu| menu.remove_attribute("open"));
    let current = move || shown.with(|shown| shown.as_ref().map(|source| source.name.clone()));
    let choices = move || {
        let choice = |source: &SourceStatus| {
            let href = page_url.with(|page_url| on_other_cluster(page_url, &source.name));
            let is_current = (current().as_ref() == Some(&source.name)).then_some("true");
            view! {
                <a class="choice" rel=link_rel(&href) href=links::with_base_path(&href) aria-current=is_current>
                    <span>{source.name.clone()}</span> " " {muted(status(source))}
                </a>
            }
            .into_any()
        };
        sources.with(|sources| all(sources.iter().map(choice)))
    };
    view! {
        <details class="menu" node_ref=menu>
            <summary class="button">
                <span class="unseen">"Cluster "</span>
                {move || current().unwrap_or_else(|| "Clusters".into())}
            </summary>
            <div class="menu-list" on:click=close>
                {choices}
                <a class="choice summary" href=links::with_base_path("/clusters")>"All clusters"</a>
            </div>
        </details>
    }
    .into_any()
}

/// A warning followed by a changing `age`. The age is hidden from screen readers, which would
/// otherwise read the whole warning out at every tick.
fn age_warning(words: String, age: String) -> AnyView {
    view! { <p class="callout bad">{words} <span aria-hidden="true">{age}</span></p> }.into_any()
}

/// Warns that the data is from the last successful read of the source, and says why later reads
/// failed.
fn stale_notice(source: &SourceStatus) -> AnyView {
    let (Some(cause), Some(age)) = (&source.stale, source.age_seconds) else { return nothing() };
    let words =
        format!("These figures are stale: {}. Allot keeps trying.", cause.trim_end_matches('.'));
    let age = format!(" The last good reading is {} old.", format::duration(age));
    view! { <div role="alert">{age_warning(words, age)}</div> }.into_any()
}

/// Warns that the data on screen is old, for as long as Allot's server does not answer.
#[component]
fn ConnectionNotice(refresh: AutoRefresh) -> impl IntoView {
    let words =
        "The server does not answer, so these figures may be out of date. Allot keeps trying.";
    let lost = move |seconds| {
        age_warning(words.into(), format!(" No answer for {}.", format::duration(seconds)))
    };
    view! { <div class="connection" role="status">{move || refresh.offline_seconds.get().map_or_else(nothing, lost)}</div> }
}
