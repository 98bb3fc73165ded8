//! The header of every page: the sections, the selected cluster, and how fresh its data is.

use leptos::html::Details;
use leptos::task::spawn_local;

use crate::page_url::{SelectedCluster, use_path};
use crate::prelude::*;
use crate::refresh::AutoRefresh;

const SECTIONS: [(&str, &str); 9] = [
    ("/", "Overview"),
    ("/nodes", "Nodes"),
    ("/labels", "Labels"),
    ("/queues", "Queues"),
    ("/apps", "Applications"),
    ("/events", "Events"),
    ("/usage", "Usage"),
    ("/fit", "Fit"),
    ("/whatif", "What if"),
];

/// Each cluster's source (`None` if the caller may not read), the label of the link to the sign-in
/// page, and whether the caller is an admin.
type HeaderData = (Option<Vec<SourceStatus>>, String, bool);

#[server(prefix = "/fn", endpoint = "sources", input = GetUrl)]
async fn read_sources() -> Result<HeaderData, ServerFnError> {
    let caller = crate::ssr::caller();
    let sources = crate::ssr::clusters().items.into_iter().map(|cluster| cluster.source);
    let may_read = caller.check(allot_server::RequiredAccess::Read).is_ok();
    let is_admin = caller.has(Role::Admin);
    Ok((may_read.then(|| sources.collect()), crate::ssr::account_label(&caller), is_admin))
}

#[component]
pub fn Header(refresh: AutoRefresh, selected: SelectedCluster) -> impl IntoView {
    let first = OnceResource::new_blocking(async { read_sources().await.unwrap_or_default() });
    let body = move || {
        Suspend::new(async move {
            let (Some(sources), account_label, is_admin) = first.await else {
                let brand = span("brand", text("Allot"));
                return view! { <header class="top">{brand}</header> }.into_any();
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
    let in_flight = StoredValue::new(false);
    Effect::new(move |has_run: Option<()>| {
        refresh.tick.track();
        if has_run.is_some() && !in_flight.get_value() {
            in_flight.set_value(true);
            spawn_local(async move {
                match read_sources().await {
                    Ok((Some(now), ..)) => sources.set(now),
                    // The session has ended. On a reload the server redirects to the sign-in page.
                    Ok((None, ..)) => _ = window().location().reload(),
                    Err(_) => {}
                }
                in_flight.set_value(false);
            });
        }
    });
}

fn header_bar(
    sources: RwSignal<Vec<SourceStatus>>,
    account_label: String,
    is_admin: bool,
    refresh: AutoRefresh,
    selected: SelectedCluster,
) -> AnyView {
    let path = use_path();
    let section = Memo::new(move |_| {
        path.with(|path| format!("/{}", path.split('/').nth(1).unwrap_or_default()))
    });
    let tab = move |(href, title): (&'static str, &'static str)| {
        let current = move || (section.get() == href).then_some("page");
        let there =
            move || links::with_base_path(&links::with_cluster(href.into(), selected.name()));
        view! { <a href=there aria-current=current>{title}</a> }
    };
    let tabs = SECTIONS.into_iter().chain(is_admin.then_some(("/admin", "Admin")));
    let shown = Memo::new(move |_| {
        let name = selected.name();
        let is_selected =
            |source: &&SourceStatus| name.as_ref().is_none_or(|name| *name == source.name);
        sources.with(|all| all.iter().find(is_selected).cloned())
    });
    let is_one_of_many = Memo::new(move |_| sources.with(|all| all.len() > 1));
    let switcher = move || when(is_one_of_many.get(), || switcher(sources, shown, section));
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
    let is_summary = move || section.get() == "/clusters";
    view! {
        <header class="top">
            <a class="brand" href=links::with_base_path("/")>"Allot"</a>
            <nav aria-label="Sections">{tabs.map(tab).collect_view()}</nav>
            <div class="source">{source_summary} {switcher} {pause} {account}</div>
        </header>
        <div class="notices">
            <ConnectionNotice refresh />
            {move || when(!is_summary(), || shown.get().map_or_else(nothing, |source| stale_notice(&source)))}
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
        when(!source.notes.is_empty(), || link("/".into(), notes)),
        status_indicator(status),
        age.map_or_else(nothing, |age| span("age", text(age))),
    ])
}

/// The menu of clusters. Each entry links to the current section of that cluster.
fn switcher(
    sources: RwSignal<Vec<SourceStatus>>,
    shown: Memo<Option<SourceStatus>>,
    section: Memo<String>,
) -> AnyView {
    let menu = NodeRef::<Details>::new();
    let close = move |_| _ = menu.get_untracked().map(|menu| menu.remove_attribute("open"));
    let current = move || shown.with(|shown| shown.as_ref().map(|source| source.name.clone()));
    let choices = move || {
        let here = Some(section.get()).filter(|here| SECTIONS.iter().any(|(href, _)| href == here));
        let choice = |source: &SourceStatus| {
            let href = param("cluster", &source.name).url(here.as_deref().unwrap_or("/"));
            let is_current = (current().as_ref() == Some(&source.name)).then_some("true");
            view! {
                <a class="choice" href=links::with_base_path(&href) aria-current=is_current>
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
