//! Why work waits, whether it would fit and what a change would do, as [`ServerHtml`].
//!
//! Invariant: nothing here changes a cluster, so nothing needs the token. Every trial runs in the
//! server's pool for them, and a full pool costs a page only its answer.
//!
//! [`ServerHtml`]: crate::components::server_html::Markup

use allot_server::trials;
use axum::http::StatusCode;
use leptos::prelude::*;

use super::post::PostedForm;
use crate::components::form::{FieldError, error_banner};

/// Why a question has no answer.
pub enum TrialError {
    Busy,
    Invalid(Vec<FieldError>),
}

impl From<FieldError> for TrialError {
    fn from(error: FieldError) -> Self {
        Self::Invalid(vec![error])
    }
}

impl TrialError {
    pub fn errors(&self) -> &[FieldError] {
        match self {
            Self::Busy => &[],
            Self::Invalid(errors) => errors,
        }
    }

    pub fn set_status(&self) {
        super::set_page_status(match self {
            Self::Busy => StatusCode::SERVICE_UNAVAILABLE,
            Self::Invalid(_) if use_context::<PostedForm>().is_some() => {
                StatusCode::UNPROCESSABLE_ENTITY
            }
            Self::Invalid(_) => StatusCode::BAD_REQUEST,
        });
    }

    pub fn notice(&self) -> AnyView {
        let words = "Allot is busy with other questions. Send the form again in a moment.";
        match self {
            Self::Busy => view! { <p class="callout warn" role="alert">{words}</p> }.into_any(),
            Self::Invalid(errors) => error_banner("This cannot be tried.", errors),
        }
    }
}

pub async fn run_trial<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, FieldError> + Send + 'static,
) -> Result<T, TrialError> {
    Ok(trials::run(work).await.map_err(|_| TrialError::Busy)??)
}
