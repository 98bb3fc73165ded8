//! How a page gets its data: once for the server's rendering, then again whenever its address
//! changes or the beat fires.
//!
//! Invariant: what is on screen is a whole answer together with the address that it answers. It
//! stays there until the next one arrives, and is then updated in place, so that the focus and the
//! scroll position hold.
//!
//! A page's data type is erased on the way in and recovered on the way out, so that the client
//! holds one copy of this machinery and not one for each page.

use std::any::Any;
use std::convert::Infallible;
use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::str::FromStr;
use std::sync::Arc;

use allot_model::query::QueryError;
use leptos::prelude::*;
use leptos::task::spawn_local;
use leptos_meta::Title;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::components::timeline::Timeline;
use crate::components::{empty_states, server_html};
use crate::page_url::{Address, use_address};
use crate::refresh::Live;

/// Why a page has nothing to show.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Failure {
    Refused(QueryError),
    /// What the page is about is no more, but the log still has these events of it.
    Gone(Timeline),
    /// There has been no good reading yet; with the cause, if an attempt has failed.
    Unread(Option<String>),
    Unreachable,
}

pub type Answer<T> = Result<T, Failure>;
/// What a page's server function returns. The outer error is the transport's.
pub type Reply<T> = Result<Answer<T>, ServerFnError>;

type Data = Arc<dyn Any + Send + Sync>;
type Fetch =
    Arc<dyn Fn(String) -> Pin<Box<dyn Future<Output = Answer<Data>> + Send>> + Send + Sync>;

struct Shown {
    address: Address,
    answer: Answer<Data>,
}

/// The data of a page, as it changes.
pub struct Feed<T>(RwSignal<Shown>, PhantomData<T>);

impl<T: 'static> Feed<T> {
    /// A region that draws the data with `draw`, or says why there is none.
    pub fn region(self, draw: fn(&T, &Address) -> AnyView) -> AnyView {
        region(self.0, Box::new(move |data, address| Some(draw(data.downcast_ref()?, address))))
    }
}

type Draw = Box<dyn Fn(&Data, &Address) -> Option<AnyView> + Send>;

fn region(shown: RwSignal<Shown>, draw: Draw) -> AnyView {
    let draw = move || {
        shown.with(|Shown { address, answer }| match answer {
            Ok(data) => draw(data, address),
            Err(failure) => Some(empty_states::failure(failure, address)),
        })
    };
    draw.into_any()
}

/// The first answer, on its way from the server's rendering to the client inside the page.
#[derive(Clone)]
enum First {
    Fetched(Answer<Data>, fn(&Answer<Data>) -> String),
    Json(String),
}

impl fmt::Display for First {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fetched(answer, encode) => f.write_str(&encode(answer)),
            Self::Json(json) => f.write_str(json),
        }
    }
}

impl FromStr for First {
    type Err = Infallible;

    fn from_str(json: &str) -> Result<Self, Infallible> {
        Ok(Self::Json(json.into()))
    }
}

fn encode<T: Serialize + 'static>(answer: &Answer<Data>) -> String {
    if !cfg!(feature = "ssr") {
        return String::new();
    }
    serde_json::to_string(&answer.as_ref().map(|data| data.downcast_ref::<T>())).unwrap_or_default()
}

fn decode<T: DeserializeOwned + Send + Sync + 'static>(json: &str) -> Answer<Data> {
    erase::<T>(serde_json::from_slice(json.as_bytes()).ok())
}

fn erase<T: Send + Sync + 'static>(answer: Option<Answer<T>>) -> Answer<Data> {
    Ok(Arc::new(answer.ok_or(Failure::Unreachable)??))
}

/// A page with its data type erased.
struct Page {
    /// Whether it asks again at every beat.
    is_live: bool,
    fetch: Fetch,
    encode: fn(&Answer<Data>) -> String,
    decode: fn(&str) -> Answer<Data>,
    frame: Box<dyn Fn(RwSignal<Shown>) -> AnyView + Send + Sync>,
}

/// A page whose data comes from `fetch`, given its URL, and which `frame` lays out once.
pub fn page<T, F>(fetch: fn(String) -> F, frame: fn(Feed<T>) -> AnyView) -> AnyView
where
    T: Serialize + DeserializeOwned + Send + Sync + 'static,
    F: Future<Output = Reply<T>> + Send + 'static,
{
    load(erased(fetch, frame, true))
}

/// The same for a page that a beat leaves alone: it holds a form, whose fields a refresh would
/// reset, or an answer that is dear to work out.
pub fn still_page<T, F>(fetch: fn(String) -> F, frame: fn(Feed<T>) -> AnyView) -> AnyView
where
    T: Serialize + DeserializeOwned + Send + Sync + 'static,
    F: Future<Output = Reply<T>> + Send + 'static,
{
    load(erased(fetch, frame, false))
}

fn erased<T, F>(fetch: fn(String) -> F, frame: fn(Feed<T>) -> AnyView, is_live: bool) -> Arc<Page>
where
    T: Serialize + DeserializeOwned + Send + Sync + 'static,
    F: Future<Output = Reply<T>> + Send + 'static,
{
    Arc::new(Page {
        is_live,
        fetch: Arc::new(move |url| Box::pin(async move { erase(fetch(url).await.ok()) })),
        encode: encode::<T>,
        decode: decode::<T>,
        frame: Box::new(move |shown| frame(Feed(shown, PhantomData))),
    })
}

/// A page about one named thing, whose name is also the document's title.
pub fn titled_by_name(page: AnyView) -> AnyView {
    let address = use_address();
    // A title that has taken the place of another outlives its page, and may still be read.
    let name = move || address.try_with(Address::name).unwrap_or_default();
    view! { <Title text=name /> {page} }.into_any()
}

fn load(page: Arc<Page>) -> AnyView {
    let address = use_address();
    let first_address = address.get_untracked();
    let (answer, encode) = ((page.fetch)(first_address.url()), page.encode);
    let first = OnceResource::new_str_blocking(async move { First::Fetched(answer.await, encode) });
    let body = move || {
        let (first_address, page) = (first_address.clone(), page.clone());
        Suspend::new(async move {
            let answer = match first.await {
                First::Fetched(answer, _) => answer,
                First::Json(json) => (page.decode)(&json),
            };
            #[cfg(feature = "ssr")]
            crate::ssr::set_status(answer.as_ref().err());
            let shown = RwSignal::new(Shown { address: first_address, answer });
            follow(address, shown, page.fetch.clone(), page.is_live);
            (page.frame)(shown)
        })
    };
    view! { <Suspense>{body}</Suspense> }.into_any()
}

/// Keeps `shown` up to date, in the browser.
fn follow(address: Memo<Address>, shown: RwSignal<Shown>, fetch: Fetch, is_live: bool) {
    let Some(live) = use_context::<Live>() else { return };
    let is_lost = |answer: &Answer<Data>| matches!(answer, Err(Failure::Unreachable));
    // The address last asked for, while its answer is awaited. A slow server is asked once.
    let awaited = StoredValue::new(None::<Address>);
    Effect::new(move |ran: Option<()>| {
        live.beat.track();
        let wanted = address.get();
        let is_shown = shown.with_untracked(|shown| shown.address == wanted);
        if ran.is_none() {
            live.note_answer(!shown.with_untracked(|shown| is_lost(&shown.answer)));
        }
        let is_awaited = awaited.with_value(|awaited| awaited.as_ref() == Some(&wanted));
        let is_final = !is_live && shown.with_untracked(|shown| shown.answer.is_ok());
        if (is_shown && (ran.is_none() || is_final)) || is_awaited {
            return;
        }
        awaited.set_value(Some(wanted.clone()));
        let answer = fetch(wanted.url());
        spawn_local(async move {
            let answer = answer.await;
            if awaited.try_with_value(|awaited| awaited.as_ref() == Some(&wanted)) != Some(true) {
                return;
            }
            awaited.set_value(None);
            live.note_answer(!is_lost(&answer));
            // A lost connection leaves the last figures up, under a notice of their age.
            if !is_lost(&answer) || !is_shown {
                server_html::keep_focus();
                shown.set(Shown { address: wanted, answer });
            }
        });
    });
}
