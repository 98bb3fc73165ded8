//! Why work waits, whether it would fit and what a change would do, as [`Markup`].
//!
//! Invariant: nothing here changes a cluster, so nothing needs the token. Every trial runs in the
//! server's pool for them, and a full pool costs a page only its answer.
//!
//! [`Markup`]: crate::components::markup::Markup

pub mod bottlenecks;
mod explanation;
pub mod fit;
pub(super) mod parts;
pub(super) mod text_area;
pub mod what_if;
pub mod why;

use allot_model::Params;
use allot_server::trials;
use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use leptos::prelude::*;

use super::Attempt;
use crate::address::Address;
use crate::components::form::{Fault, refusal};

/// Room for a pasted file of 1 MiB, percent-encoded.
const LONGEST_FORM: usize = 3 * 1024 * 1024;

/// Why a question has no answer.
enum Setback {
    Busy,
    Faulty(Vec<Fault>),
}

impl From<Fault> for Setback {
    fn from(fault: Fault) -> Self {
        Self::Faulty(vec![fault])
    }
}

impl Setback {
    fn faults(&self) -> &[Fault] {
        match self {
            Self::Busy => &[],
            Self::Faulty(faults) => faults,
        }
    }

    fn set_status(&self) {
        super::set_page_status(match self {
            Self::Busy => StatusCode::SERVICE_UNAVAILABLE,
            Self::Faulty(_) if use_context::<Attempt>().is_some() => {
                StatusCode::UNPROCESSABLE_ENTITY
            }
            Self::Faulty(_) => StatusCode::BAD_REQUEST,
        });
    }

    fn notice(&self) -> AnyView {
        let words = "Allot is busy with other questions. Send the form again in a moment.";
        match self {
            Self::Busy => view! { <p class="callout warn" role="alert">{words}</p> }.into_any(),
            Self::Faulty(faults) => refusal("This cannot be tried.", faults),
        }
    }
}

async fn trial<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Fault> + Send + 'static,
) -> Result<T, Setback> {
    Ok(trials::run(work).await.map_err(|_| Setback::Busy)??)
}

/// The form that was posted to the page at `address`, else its parameters as one.
fn asked(address: &Address) -> Attempt {
    use_context().unwrap_or_else(|| Attempt { values: address.params.clone(), faults: Vec::new() })
}

/// A posted form's values, and the request without them.
pub(super) async fn posted(request: Request) -> Result<(Params, Request), Response> {
    let (head, body) = request.into_parts();
    let form = to_bytes(body, LONGEST_FORM).await.map_err(|_| {
        let cause = "This form is too long. A pasted file may be up to 1 MiB.\n";
        (StatusCode::PAYLOAD_TOO_LARGE, cause).into_response()
    })?;
    Ok((Params::parse(&String::from_utf8_lossy(&form)), Request::from_parts(head, Body::empty())))
}
