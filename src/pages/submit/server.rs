//! `POST /submit`. It leads to the new application's page, or shows the form again as it was sent.

use std::sync::atomic::{AtomicU64, Ordering};

use allot_core::{Cluster, query};
use allot_model::access::Role;
use allot_model::owner::QueueState;
use allot_model::query::Window;
use allot_model::report::{AppRow, AppState};
use allot_model::spec::AppSpec;
use allot_model::{Params, format};
use allot_server::{Act, Caller, Denied, Refusal, WriteError, claim};
use axum::Extension;
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};

use crate::components::form::Fault;
use crate::components::work_form::server::read_app_spec;
use crate::links;
use crate::ssr::Console;
use crate::ssr::form_reader::{self, fault};
use crate::ssr::post::Attempt;

/// Room for the longest selector, percent-encoded.
const LONGEST_FORM: usize = 128 * 1024;

pub async fn submit(State(console): State<Console>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let Ok(form) = to_bytes(body, LONGEST_FORM).await else {
        return (StatusCode::PAYLOAD_TOO_LARGE, "This form is too long.\n").into_response();
    };
    let values = Params::parse(&String::from_utf8_lossy(&form));
    let address = Params::parse(head.uri.query().unwrap_or_default());
    let cluster = address.get("cluster");
    let caller = head.extensions.get::<Caller>().cloned().unwrap_or_default();
    let outcome = match caller.act(Role::Submitter, "console", "POST /submit") {
        Ok(act) => hand_in(&console, &act, cluster, &values).await,
        Err(denied) => {
            let cause = if denied == Denied::Unknown {
                "sign in".into()
            } else {
                denied.to_string() + "; sign in"
            };
            Err(Setback::forbidden(fault("", cause + ", and the form comes back as you left it")))
        }
    };
    let Setback(status, faults) = match outcome {
        Ok(app) => {
            let page = links::on_cluster(links::app(&app.id), cluster.map(Into::into));
            return Redirect::to(&page).into_response();
        }
        Err(setback) => setback,
    };
    let causes: Vec<_> = faults.iter().map(|fault| fault.cause.as_str()).collect();
    let refusal = Extension(Refusal(causes.join(" ")));
    let request = Request::from_parts(head, Body::empty());
    (status, refusal, console.render(request, Some(Attempt { values, faults })).await)
        .into_response()
}

/// Why a form was refused, with the status of the page that says so.
struct Setback(StatusCode, Vec<Fault>);

impl Setback {
    fn forbidden(fault: Fault) -> Self {
        Self(StatusCode::FORBIDDEN, vec![fault])
    }

    fn faulty(faults: impl IntoIterator<Item = Fault>) -> Self {
        Self(StatusCode::UNPROCESSABLE_ENTITY, faults.into_iter().collect())
    }
}

impl From<WriteError> for Setback {
    fn from(error: WriteError) -> Self {
        match error {
            WriteError::Forbidden(cause) => Self::forbidden(fault("queue", cause)),
            WriteError::Unsaved(_) => {
                Self(StatusCode::INSUFFICIENT_STORAGE, vec![fault("", error)])
            }
            _ => Self::faulty([fault("", error)]),
        }
    }
}

async fn hand_in(
    console: &Console,
    act: &Act,
    cluster: Option<&str>,
    values: &Params,
) -> Result<AppRow, Setback> {
    let writer = &console.writer;
    let (Some(desk), Ok(snapshot)) = (writer.desk(cluster), writer.hub().find(cluster)) else {
        return Err(Setback::faulty([fault("", "Allot does not schedule this cluster")]));
    };
    let cluster = &snapshot.cluster;
    let app = match (read_app_spec(values, cluster), id(values, cluster)) {
        (Ok(app), Ok(id)) => AppSpec { id, ..app },
        (app, id) => return Err(Setback::faulty(app.err().into_iter().flatten().chain(id.err()))),
    };
    let app = claim(cluster, &act.who, app)?;
    rehearse(cluster.clone(), &app).map_err(|fault| Setback::faulty([fault]))?;
    Ok(desk.submit(act, app).await?)
}

fn id(values: &Params, cluster: &Cluster) -> Result<String, Fault> {
    static MADE: AtomicU64 = AtomicU64::new(1);
    let is_taken = |id: &str| cluster.has_app(id);
    match values.get("id").map(str::trim).filter(|id| !id.is_empty()) {
        Some(id) if is_taken(id) => {
            Err(fault("id", format!("there is already an application `{}`", format::excerpt(id))))
        }
        // A browser reads these as steps in a path, so no link could lead to the application.
        Some("." | "..") => Err(fault("id", "it needs more than dots")),
        Some(id) => form_reader::name(id).map_err(|cause| fault("id", cause)),
        None => loop {
            let id = format!("console-{}", MADE.fetch_add(1, Ordering::Relaxed));
            if !is_taken(&id) {
                break Ok(id);
            }
        },
    }
}

/// Submits to a copy first. A real refusal would leave a rejected application behind, whose id
/// the corrected form could then not use.
fn rehearse(mut cluster: Cluster, app: &AppSpec) -> Result<(), Fault> {
    cluster.submit(app.clone()).map_err(|finding| match app.queue.depth() {
        0 => fault("queue", "name a leaf queue, since no placement rule gives one"),
        _ => fault("queue", finding.message),
    })?;
    let outcome = query::app(&cluster, &app.id, Window::first(0)).map(|detail| detail.app);
    let Some(rejected) = outcome.ok().filter(|app| app.state == AppState::Rejected) else {
        return Ok(());
    };
    let field = match query::queue(&cluster, &rejected.queue, app.partitions.first()) {
        Ok(queue) if !queue.row.leaf || queue.row.state != QueueState::Open => "queue",
        Ok(queue) if !queue.row.access => "partition",
        Ok(_) if app.gang => "gang",
        _ => "",
    };
    Err(fault(field, rejected.message))
}
