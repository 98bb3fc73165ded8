//! Handles `POST /submit`: redirects to the new application's page, or shows the form again with
//! its errors.

use std::sync::atomic::{AtomicU64, Ordering};

use allot_model::format::excerpt;
use allot_model::owner::QueueState;
use allot_model::spec::AppSpec;
use allot_server::{AccessDenied, AuditedRefusal, Caller};
use allot_service::{AuthorizedAction, WriteError, authorize_submission};
use axum::Extension;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Redirect};

use crate::components::work_form::server::{QUEUE_NEEDED, read_app_spec};
use crate::prelude::*;
use crate::ssr::form_reader;
use crate::ssr::post::{BodyLimit, FormReply, PostedForm, joined_causes, read_form};

/// Room for the longest selector, percent-encoded.
const BODY_LIMIT: BodyLimit = BodyLimit::bytes(128 * 1024);

pub async fn submit(State(console): State<ConsoleState>, request: Request) -> FormReply {
    let (values, request) = read_form(request, BODY_LIMIT).await?;
    let params = Params::parse(request.uri().query().unwrap_or_default());
    let cluster = params.get("cluster");
    let caller = request.extensions().get::<Caller>().cloned().unwrap_or_default();
    let outcome = match caller.authorize(Role::Submitter, "console", "POST /submit") {
        Ok(authorized) => submit_app(&console, &authorized, cluster, &values).await,
        Err(denied) => {
            let cause = match denied {
                AccessDenied::Unknown => String::new(),
                denied => format!("{denied}; "),
            };
            let advice = "sign in, and the form comes back as you left it";
            Err(SubmitError::forbidden(field_error("", cause + advice)))
        }
    };
    let SubmitError(status, errors) = match outcome {
        Ok(app) => {
            let page = links::with_cluster(links::app(&app.id), cluster.map(Into::into));
            return Ok(Redirect::to(&page).into_response());
        }
        Err(error) => error,
    };
    let refusal = Extension(AuditedRefusal(joined_causes(&errors)));
    let page = console.render(request, Some(PostedForm { values, errors })).await;
    Ok((status, refusal, page).into_response())
}

/// Why a form was refused, with the status of the page that says so.
struct SubmitError(StatusCode, Vec<FieldError>);

impl SubmitError {
    fn forbidden(error: FieldError) -> Self {
        Self(StatusCode::FORBIDDEN, vec![error])
    }

    fn invalid(errors: impl IntoIterator<Item = FieldError>) -> Self {
        Self(StatusCode::UNPROCESSABLE_ENTITY, errors.into_iter().collect())
    }
}

impl From<WriteError> for SubmitError {
    fn from(error: WriteError) -> Self {
        match error {
            WriteError::Forbidden(cause) => Self::forbidden(field_error("queue", cause)),
            WriteError::Unsaved(_) => {
                Self(StatusCode::INSUFFICIENT_STORAGE, vec![field_error("", error)])
            }
            _ => Self::invalid([field_error("", error)]),
        }
    }
}

async fn submit_app(
    console: &ConsoleState,
    authorized: &AuthorizedAction,
    cluster: Option<&str>,
    values: &Params,
) -> Result<AppRow, SubmitError> {
    let writers = &console.writers;
    let (Some(handle), Ok(snapshot)) = (writers.handle(cluster), writers.snapshots().find(cluster))
    else {
        let error = field_error("", "Allot does not schedule this cluster");
        return Err(SubmitError::invalid([error]));
    };
    let cluster = &snapshot.cluster;
    let app = match (read_app_spec(values, cluster), app_id(values, cluster)) {
        (Ok(app), Ok(id)) => AppSpec { id, ..app },
        (app, id) => {
            return Err(SubmitError::invalid(app.err().into_iter().flatten().chain(id.err())));
        }
    };
    let app = authorize_submission(cluster, &authorized.who, app)?;
    dry_run(cluster.clone(), &app).map_err(|error| SubmitError::invalid([error]))?;
    Ok(handle.submit(authorized, app).await?)
}

fn app_id(values: &Params, cluster: &Cluster) -> Result<String, FieldError> {
    static NEXT_ID: AtomicU64 = AtomicU64::new(1);
    let is_taken = |id: &str| cluster.has_app(id);
    match values.get("id").map(str::trim).filter(|id| !id.is_empty()) {
        Some(id) if is_taken(id) => {
            Err(field_error("id", format!("there is already an application `{}`", excerpt(id))))
        }
        // Browsers resolve these in a path, so no link could lead to the application.
        Some("." | "..") => Err(field_error("id", "it needs more than dots")),
        Some(id) => form_reader::short_text(id).map_err(|cause| field_error("id", cause)),
        None => loop {
            let id = format!("console-{}", NEXT_ID.fetch_add(1, Ordering::Relaxed));
            if !is_taken(&id) {
                break Ok(id);
            }
        },
    }
}

/// Submits `app` to a copy of the cluster. A real refusal would leave a rejected application
/// behind, whose id the corrected form could then not use.
fn dry_run(mut cluster: Cluster, app: &AppSpec) -> Result<(), FieldError> {
    cluster.submit(app.clone()).map_err(|finding| match app.queue.depth() {
        0 => field_error("queue", QUEUE_NEEDED),
        _ => field_error("queue", finding.message),
    })?;
    let outcome = query::app(&cluster, &app.id, Paging::first(0)).map(|detail| detail.app);
    let Some(rejected) = outcome.ok().filter(|app| app.state == AppState::Rejected) else {
        return Ok(());
    };
    let field = match query::queue(&cluster, &rejected.queue, app.partitions.first()) {
        Ok(queue) if !queue.row.leaf || queue.row.state != QueueState::Open => "queue",
        Ok(queue) if !queue.row.access => "partition",
        Ok(_) if app.gang => "gang",
        _ => "",
    };
    Err(field_error(field, rejected.message))
}
