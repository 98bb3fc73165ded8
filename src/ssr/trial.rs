//! Runs the trials of `/fit` and `/whatif`: questions that are answered on a copy of the cluster.
//!
//! Invariant: a trial changes no cluster, so it needs no role beyond reading. It runs in the
//! server's bounded pool; when that is full, the page is still rendered, without its result.

use allot_service::trials;
use axum::http::StatusCode;
use leptos::prelude::*;

use super::post::PostedForm;
use crate::components::form::{FieldError, error_banner};

/// Why a trial has no result.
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
