//! How a page gets its data: once for the server's rendering, then again whenever its address
//! changes or the beat fires.
//!
//! Invariant: what is on screen is a whole answer together with the address that it answers. It
//! stays there until the next one arrives, and is then updated in place, so that the focus and the
//! scroll position hold.

use allot_model::query::QueryError;
use leptos::prelude::*;
use leptos::task::spawn_local;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::address::{Address, use_address};
use crate::components::states;
use crate::live::Live;

/// Why a page has nothing to show.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Failure {
    Refused(QueryError),
    NotReady,
    Unreachable,
}

pub type Answer<T> = Result<T, Failure>;
/// What a page's server function returns. The outer error is the transport's.
pub type Reply<T> = Result<Answer<T>, ServerFnError>;

pub struct Shown<T> {
    pub address: Address,
    pub answer: Answer<T>,
}

/// The data of a page, as it changes.
pub struct Feed<T>(RwSignal<Shown<T>>);

impl<T: Send + Sync + 'static> Feed<T> {
    /// A region that draws the data with `draw`, or says why there is none.
    pub fn region(self, draw: fn(&T, &Address) -> AnyView) -> AnyView {
        let draw = move || {
            self.0.with(|Shown { address, answer }| match answer {
                Ok(data) => draw(data, address),
                Err(failure) => states::failure(failure, address),
            })
        };
        // Boxed, so that all pages share one compiled effect.
        (Box::new(draw) as Box<dyn FnMut() -> AnyView + Send>).into_any()
    }
}

/// A page whose data comes from `fetch`, given its URL, and which `frame` lays out once.
pub fn page<T, F>(fetch: fn(String) -> F, frame: fn(Feed<T>) -> AnyView) -> AnyView
where
    T: Clone + Serialize + DeserializeOwned + Send + Sync + 'static,
    F: Future<Output = Reply<T>> + Send + 'static,
{
    let address = use_address();
    let first_address = address.get_untracked();
    let url = first_address.url();
    let first =
        OnceResource::new_blocking(
            async move { fetch(url).await.unwrap_or(Err(Failure::Unreachable)) },
        );
    let body = move || {
        let first_address = first_address.clone();
        Suspend::new(async move {
            let answer = first.await;
            #[cfg(feature = "ssr")]
            crate::console::set_status(answer.as_ref().err());
            let shown = RwSignal::new(Shown { address: first_address, answer });
            follow(address, shown, fetch);
            frame(Feed(shown))
        })
    };
    view! { <Suspense>{body}</Suspense> }.into_any()
}

/// Keeps `shown` up to date, in the browser.
fn follow<T, F>(address: Memo<Address>, shown: RwSignal<Shown<T>>, fetch: fn(String) -> F)
where
    T: Send + Sync + 'static,
    F: Future<Output = Reply<T>> + 'static,
{
    let Some(live) = use_context::<Live>() else { return };
    // The address last asked for, while its answer is awaited. A slow server is asked once.
    let awaited = StoredValue::new(None::<Address>);
    Effect::new(move |ran: Option<()>| {
        live.beat.track();
        let wanted = address.get();
        let (is_shown, is_lost) = shown.with_untracked(|shown| {
            (shown.address == wanted, matches!(shown.answer, Err(Failure::Unreachable)))
        });
        if (ran.is_none() && is_shown && !is_lost)
            || awaited.with_value(|awaited| awaited.as_ref() == Some(&wanted))
        {
            return;
        }
        awaited.set_value(Some(wanted.clone()));
        spawn_local(async move {
            let reply = fetch(wanted.url()).await;
            let is_latest = awaited.try_with_value(|awaited| awaited.as_ref() == Some(&wanted));
            if is_latest != Some(true) {
                return;
            }
            awaited.set_value(None);
            live.note_answer(reply.is_ok());
            // A lost connection leaves the last figures up, under a notice of their age.
            if reply.is_ok() || !is_shown {
                shown.set(Shown {
                    address: wanted,
                    answer: reply.unwrap_or(Err(Failure::Unreachable)),
                });
            }
        });
    });
}

/// A page about one named thing, whose name is also the document's title.
pub fn subject_page<T, F>(fetch: fn(String) -> F, frame: fn(Feed<T>) -> AnyView) -> AnyView
where
    T: Clone + Serialize + DeserializeOwned + Send + Sync + 'static,
    F: Future<Output = Reply<T>> + Send + 'static,
{
    let address = use_address();
    view! { <leptos_meta::Title text=move || address.with(Address::name) /> {page(fetch, frame)} }
        .into_any()
}
