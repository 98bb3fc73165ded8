//! Loads a page's data: once for the server's rendering, then again in the browser whenever the URL
//! changes or [`AutoRefresh`] ticks.
//!
//! Invariant: what is on screen is one whole result, together with the URL that it was fetched for.
//! It stays until the next arrives, and is then updated in place, which keeps the focus and the
//! scroll position.
//!
//! A page's data type is erased on the way in and recovered on the way out, so that the client
//! holds one copy of this code and not one for each page.

use std::any::Any;
use std::convert::Infallible;
use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::str::FromStr;
use std::sync::Arc;

use leptos::task::spawn_local;
use leptos_meta::Title;
use serde::de::DeserializeOwned;

use crate::browser_history::BrowserHistory;
use crate::components::local_time::show_local_times;
use crate::components::{empty_states, server_html};
use crate::prelude::*;
use crate::refresh::AutoRefresh;

/// Why a page has no data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum PageError {
    Refused(QueryError),
    /// The page's application, node or queue no longer exists. Holds a page of its events.
    Gone(ServerHtml),
    /// The cluster's source has not been read yet. Holds the cause, if an attempt has failed.
    Unread(Option<String>),
    Unreachable,
}

pub type PageResult<T> = Result<T, PageError>;
/// What a page's server function returns. The outer error is the transport's.
pub type ServerFnResult<T> = Result<PageResult<T>, ServerFnError>;

type ErasedData = Arc<dyn Any + Send + Sync>;
type FetchFn = Arc<
    dyn Fn(String) -> Pin<Box<dyn Future<Output = PageResult<ErasedData>> + Send>> + Send + Sync,
>;

struct LoadedPage {
    page_url: PageUrl,
    result: PageResult<ErasedData>,
}

/// The current data of a page, as a signal.
pub struct PageData<T>(RwSignal<LoadedPage>, PhantomData<T>);

impl<T: 'static> PageData<T> {
    /// A view that renders the data with `draw` whenever it changes, or says why there is none.
    pub fn render(self, draw: fn(&T, &PageUrl) -> AnyView) -> AnyView {
        let draw: RenderFn = Box::new(move |data, url| Some(draw(data.downcast_ref()?, url)));
        render_erased(self.0, draw)
    }
}

type RenderFn = Box<dyn Fn(&ErasedData, &PageUrl) -> Option<AnyView> + Send>;

fn render_erased(shown: RwSignal<LoadedPage>, draw: RenderFn) -> AnyView {
    let draw = move || {
        shown.with(|LoadedPage { page_url, result }| match result {
            Ok(data) => draw(data, page_url),
            Err(error) => Some(empty_states::error_view(error, page_url)),
        })
    };
    draw.into_any()
}

/// A page's first result. The server fetches it and embeds it in the HTML as JSON, which the client
/// decodes.
#[derive(Clone)]
enum InitialData {
    Fetched(PageResult<ErasedData>, fn(&PageResult<ErasedData>) -> String),
    Json(String),
}

impl fmt::Display for InitialData {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fetched(result, encode) => f.write_str(&encode(result)),
            Self::Json(json) => f.write_str(json),
        }
    }
}

impl FromStr for InitialData {
    type Err = Infallible;

    fn from_str(json: &str) -> Result<Self, Infallible> {
        Ok(Self::Json(json.into()))
    }
}

fn encode<T: Serialize + 'static>(result: &PageResult<ErasedData>) -> String {
    if !cfg!(feature = "ssr") {
        return String::new();
    }
    serde_json::to_string(&result.as_ref().map(|data| data.downcast_ref::<T>())).unwrap_or_default()
}

fn decode<T: DeserializeOwned + Send + Sync + 'static>(json: &str) -> PageResult<ErasedData> {
    erase::<T>(serde_json::from_slice(json.as_bytes()).ok())
}

fn erase<T: Send + Sync + 'static>(result: Option<PageResult<T>>) -> PageResult<ErasedData> {
    Ok(Arc::new(result.ok_or(PageError::Unreachable)??))
}

/// How to fetch and render a page, with its data type erased.
struct PageLoader {
    /// Whether the data is fetched again at every tick.
    is_live: bool,
    fetch: FetchFn,
    encode: fn(&PageResult<ErasedData>) -> String,
    decode: fn(&str) -> PageResult<ErasedData>,
    frame: Box<dyn Fn(RwSignal<LoadedPage>) -> AnyView + Send + Sync>,
}

/// A page that refreshes itself. `fetch` gets its data from its URL, and `frame` builds its layout
/// once.
pub fn live_page<T, F>(fetch: fn(String) -> F, frame: fn(PageData<T>) -> AnyView) -> AnyView
where
    T: Serialize + DeserializeOwned + Send + Sync + 'static,
    F: Future<Output = ServerFnResult<T>> + Send + 'static,
{
    load(page_loader(fetch, frame, true))
}

/// Like [`live_page`], but not refreshed at each tick: for a page with a form, whose fields a
/// refresh would reset, or with data that is costly to compute.
pub fn static_page<T, F>(fetch: fn(String) -> F, frame: fn(PageData<T>) -> AnyView) -> AnyView
where
    T: Serialize + DeserializeOwned + Send + Sync + 'static,
    F: Future<Output = ServerFnResult<T>> + Send + 'static,
{
    load(page_loader(fetch, frame, false))
}

/// A page whose body, under the heading `title`, is rendered only on the server.
pub fn server_html_page<F>(title: &'static str, fetch: fn(String) -> F) -> AnyView
where
    F: Future<Output = ServerFnResult<ServerHtml>> + Send + 'static,
{
    let frame =
        move |data: PageData<ServerHtml>| all([heading(title), data.render(|html, _| html.view())]);
    load(page_loader(fetch, frame, false))
}

/// A page that refreshes itself, and whose body is rendered only on the server. `head` draws what
/// stands above the body and is hydrated: the heading, and any input.
pub fn live_html_page<F>(head: fn() -> AnyView, fetch: fn(String) -> F) -> AnyView
where
    F: Future<Output = ServerFnResult<ServerHtml>> + Send + 'static,
{
    let frame = move |data: PageData<ServerHtml>| {
        all([head.into_any(), data.render(|html, _| html.view())])
    };
    load(page_loader(fetch, frame, true))
}

fn page_loader<T, F>(
    fetch: fn(String) -> F,
    frame: impl Fn(PageData<T>) -> AnyView + Send + Sync + 'static,
    is_live: bool,
) -> Arc<PageLoader>
where
    T: Serialize + DeserializeOwned + Send + Sync + 'static,
    F: Future<Output = ServerFnResult<T>> + Send + 'static,
{
    Arc::new(PageLoader {
        is_live,
        fetch: Arc::new(move |url| Box::pin(async move { erase(fetch(url).await.ok()) })),
        encode: encode::<T>,
        decode: decode::<T>,
        frame: Box::new(move |shown| frame(PageData(shown, PhantomData))),
    })
}

/// Sets the document's title to the name in the page's path.
pub fn titled_by_name(page: AnyView) -> AnyView {
    let page_url = use_page_url();
    // After a navigation, leptos_meta can call this closure once the page's signals are disposed.
    let name = move || page_url.try_with(PageUrl::name).unwrap_or_default();
    view! { <Title text=name /> {page} }.into_any()
}

fn load(page: Arc<PageLoader>) -> AnyView {
    let page_url = use_page_url();
    let first_url = page_url.get_untracked();
    let (result, encode) = ((page.fetch)(first_url.url()), page.encode);
    let initial =
        OnceResource::new_str_blocking(async move { InitialData::Fetched(result.await, encode) });
    let body = move || {
        let (first_url, page) = (first_url.clone(), page.clone());
        Suspend::new(async move {
            let result = match initial.await {
                InitialData::Fetched(result, _) => result,
                InitialData::Json(json) => (page.decode)(&json),
            };
            #[cfg(feature = "ssr")]
            if let Err(error) = &result {
                crate::ssr::set_error_status(error);
            }
            let shown = RwSignal::new(LoadedPage { page_url: first_url, result });
            keep_updated(page_url, shown, page.fetch.clone(), page.is_live);
            (page.frame)(shown)
        })
    };
    view! { <Suspense>{body}</Suspense> }.into_any()
}

/// In the browser, fetches the data again when the URL changes or the refresh ticks.
fn keep_updated(
    page_url: Memo<PageUrl>,
    shown: RwSignal<LoadedPage>,
    fetch: FetchFn,
    is_live: bool,
) {
    let Some(refresh) = use_context::<AutoRefresh>() else { return };
    let history = use_context::<BrowserHistory>();
    // Runs after the view has been updated, and before it is painted.
    let after_drawing = move |new_address: Option<PageUrl>| {
        request_animation_frame(move || {
            show_local_times();
            if let (Some(history), Some(page_url)) = (history, new_address) {
                history.page_shown(&page_url);
            }
        });
    };
    let is_unreachable =
        |result: &PageResult<ErasedData>| matches!(result, Err(PageError::Unreachable));
    // The URL whose fetch is in flight, so that ticks do not pile requests on a slow server.
    let in_flight = StoredValue::new(None::<PageUrl>);
    Effect::new(move |has_run: Option<()>| {
        refresh.tick.track();
        let wanted = page_url.get();
        let is_shown = shown.with_untracked(|shown| shown.page_url == wanted);
        if has_run.is_none() {
            refresh.record_reply(!shown.with_untracked(|shown| is_unreachable(&shown.result)));
            after_drawing(is_shown.then(|| wanted.clone()));
        }
        let is_in_flight = in_flight.with_value(|in_flight| in_flight.as_ref() == Some(&wanted));
        let is_final = !is_live && shown.with_untracked(|shown| shown.result.is_ok());
        if (is_shown && (has_run.is_none() || is_final)) || is_in_flight {
            return;
        }
        in_flight.set_value(Some(wanted.clone()));
        let result = fetch(wanted.url());
        spawn_local(async move {
            let result = result.await;
            if in_flight.try_with_value(|url| url.as_ref() == Some(&wanted)) != Some(true) {
                return;
            }
            in_flight.set_value(None);
            refresh.record_reply(!is_unreachable(&result));
            // When the server is unreachable, the last data stays; the header warns of its age.
            if !is_unreachable(&result) || !is_shown {
                server_html::keep_focus();
                after_drawing((!is_shown).then(|| wanted.clone()));
                shown.set(LoadedPage { page_url: wanted, result });
            }
        });
    });
}
