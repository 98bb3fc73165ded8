//! Runs the trials of `/fit` and `/whatif`: questions that are answered on a copy of the cluster.
//!
//! Invariant: a trial changes no cluster, so it needs no role beyond reading. It runs in the
//! server's bounded pool; when that is full, the page is still rendered, without its result.

use allot_service::trials;

use super::pastes;
use super::post::PostedForm;
use crate::prelude::*;

/// Why a trial has no result.
pub enum TrialError {
    Busy,
    Invalid(Vec<FieldError>),
}

impl TrialError {
    pub fn notice(&self) -> AnyView {
        let words = "Allot is busy with other questions. Send the form again in a moment.";
        match self {
            Self::Busy => view! { <p class="callout warn" role="alert">{words}</p> }.into_any(),
            Self::Invalid(errors) => error_banner("This cannot be tried.", errors),
        }
    }
}

/// The state of the form that asked for a trial. If the trial failed, sets the page's status too.
pub fn form_after_trial<'a>(values: &'a Params, error: Option<&'a TrialError>) -> FormState<'a> {
    let (status, errors) = match error {
        None => return FormState { values, errors: &[] },
        Some(TrialError::Busy) => (StatusCode::SERVICE_UNAVAILABLE, &[][..]),
        Some(TrialError::Invalid(errors))
            if use_context::<PostedForm>().is_some() || values.get(pastes::PARAMETER).is_some() =>
        {
            (StatusCode::UNPROCESSABLE_ENTITY, &errors[..])
        }
        Some(TrialError::Invalid(errors)) => (StatusCode::BAD_REQUEST, &errors[..]),
    };
    super::set_page_status(status);
    FormState { values, errors }
}

pub async fn run_trial<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Vec<FieldError>> + Send + 'static,
) -> Result<T, TrialError> {
    trials::run(work).await.map_err(|_| TrialError::Busy)?.map_err(TrialError::Invalid)
}
