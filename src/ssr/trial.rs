//! Why work waits, whether it would fit and what a change would do, as [`Markup`].
//!
//! Invariant: nothing here changes a cluster, so nothing needs the token. Every trial runs in the
//! server's pool for them, and a full pool costs a page only its answer.
//!
//! [`Markup`]: crate::components::server_html::Markup

use allot_server::trials;

use axum::http::StatusCode;

use leptos::prelude::*;

use super::post::Attempt;
use crate::components::form::{Fault, refusal};

/// Why a question has no answer.
pub enum Setback {
    Busy,
    Faulty(Vec<Fault>),
}

impl From<Fault> for Setback {
    fn from(fault: Fault) -> Self {
        Self::Faulty(vec![fault])
    }
}

impl Setback {
    pub fn faults(&self) -> &[Fault] {
        match self {
            Self::Busy => &[],
            Self::Faulty(faults) => faults,
        }
    }

    pub fn set_status(&self) {
        super::set_page_status(match self {
            Self::Busy => StatusCode::SERVICE_UNAVAILABLE,
            Self::Faulty(_) if use_context::<Attempt>().is_some() => {
                StatusCode::UNPROCESSABLE_ENTITY
            }
            Self::Faulty(_) => StatusCode::BAD_REQUEST,
        });
    }

    pub fn notice(&self) -> AnyView {
        let words = "Allot is busy with other questions. Send the form again in a moment.";
        match self {
            Self::Busy => view! { <p class="callout warn" role="alert">{words}</p> }.into_any(),
            Self::Faulty(faults) => refusal("This cannot be tried.", faults),
        }
    }
}

pub async fn trial<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Fault> + Send + 'static,
) -> Result<T, Setback> {
    Ok(trials::run(work).await.map_err(|_| Setback::Busy)??)
}
