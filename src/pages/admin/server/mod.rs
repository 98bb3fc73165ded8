//! Renders the pages under `/admin`.
//!
//! Invariant: they are rendered for admins only, and rendering changes nothing. Changes are made by
//! [`post()`], which passes its outcome to the page that it replies with.

mod audit;
mod change;
mod changed_bars;
mod config;
pub mod controls;
mod diff;
mod history;
mod nodes;
mod partitions;
mod post;
mod preview;
mod queue;
mod tokens;
mod widgets;

use std::sync::Arc;

use allot_model::spec::Config;
use allot_server::{AccessDenied, RequiredAccess};
use allot_service::{Snapshot, WriteError, WriterHandle};
use axum::http::request::Parts;

use self::change::{AdminAction, FormStep};
pub use self::post::post;
use self::post::{AdminPost, PostOutcome};
use self::widgets::*;
use crate::components::empty_states::error_panel;
use crate::prelude::*;
use crate::ssr::{caller, request, set_page_status};

/// The name in each page's path, and its title.
const PAGES: [(&str, &str); 6] = [
    ("", "Nodes and partitions"),
    ("queue", "Queues"),
    ("config", "Configuration"),
    ("history", "History"),
    ("audit", "Audit log"),
    ("tokens", "Tokens"),
];

/// A page whose data has been read, but whose view is not yet built. Building it must wait for
/// [`ServerHtml::render`], which provides the context that links need.
type DeferredView = Box<dyn FnOnce() -> Result<AnyView, QueryError> + Send>;

/// A request for an admin page about a cluster that Allot schedules.
struct AdminRequest {
    page_url: PageUrl,
    snapshot: Arc<Snapshot>,
    /// The current version of the cluster's settings. `config` is that version's.
    version: u64,
    config: Arc<Config>,
    posted: Option<Arc<AdminPost>>,
}

impl AdminRequest {
    fn cluster(&self) -> &Cluster {
        &self.snapshot.cluster
    }

    /// The values of the posted form, if this request is a POST.
    fn sent(&self) -> Option<&Params> {
        self.posted.as_ref().map(|posted| &posted.values)
    }

    /// The posted form with its errors, or else the page's parameters as the form's values.
    fn form_state(&self) -> FormState<'_> {
        let errors = self.posted.as_ref().map_or(&[][..], |posted| posted.outcome.errors());
        FormState { values: self.sent().unwrap_or(&self.page_url.params), errors }
    }

    fn window(&self) -> Result<Paging, QueryError> {
        request::window(&self.page_url.params, Paging::DEFAULT_LIMIT)
    }
}

pub async fn page(url: &str) -> PageResult<ServerHtml> {
    let page_url = PageUrl::parse(url);
    let console = use_context::<ConsoleState>().ok_or(PageError::Unreachable)?;
    let posted =
        with_context(|head: &Parts| head.extensions.get::<Arc<AdminPost>>().cloned()).flatten();
    if let Err(denied) = caller().check(RequiredAccess::Needs(Role::Admin)) {
        let draw = || access_denied(&denied, &page_url, posted.as_deref());
        return Ok(ServerHtml::render(&page_url, draw));
    }
    let handle = console.writers.handle(page_url.params.get("cluster"));
    let (name, is_durable) = (page_url.name(), console.writers.store().is_durable());
    let has_external_state = handle.as_ref().is_some_and(|handle| handle.has_external_state());
    let draw = match (name.as_str(), handle) {
        ("audit" | "tokens", _) => server_page(&console, page_url.clone(), posted.clone()).await,
        (_, Some(handle)) => {
            let ((version, config), posted) = (handle.settings(), posted.clone());
            let snapshot = request::snapshot(&page_url)?;
            let request =
                AdminRequest { page_url: page_url.clone(), snapshot, version, config, posted };
            cluster_page(&handle, request).await
        }
        (_, None) => {
            request::snapshot(&page_url)?;
            Ok(Box::new(|| Ok(read_only_notice())) as DeferredView)
        }
    };
    Ok(ServerHtml::render(&page_url, || {
        let errors = posted.as_ref().map_or(&[][..], |posted| posted.outcome.errors());
        let content = draw.and_then(|draw| Ok(draw()?)).unwrap_or_else(|error| error_page(&error));
        let warning = when(!is_durable, || no_store_warning(has_external_state));
        let head = block("page-head", [tabs(&name), warning]);
        all([head, error_banner("Nothing was changed.", errors), content])
    }))
}

/// The pages about the server and not about one cluster: the tokens and the audit log.
async fn server_page(
    console: &ConsoleState,
    page_url: PageUrl,
    posted: Option<Arc<AdminPost>>,
) -> Result<DeferredView, WriteError> {
    if page_url.path == tokens::PAGE {
        let list = console.access.tokens();
        return Ok(Box::new(move || Ok(tokens::page(&list, &page_url, posted.as_deref()))));
    }
    let filter = AuditFilter::from_params(&page_url.params)?;
    let window = request::window(&page_url.params, Paging::DEFAULT_LIMIT)?;
    let log = console.access.audit(filter.clone(), window).await?;
    Ok(Box::new(move || Ok(audit::page(&log, &filter, window, &page_url))))
}

async fn cluster_page(
    handle: &WriterHandle,
    request: AdminRequest,
) -> Result<DeferredView, WriteError> {
    let is_form = |posted: &Arc<AdminPost>| {
        matches!(posted.outcome, PostOutcome::Reopened | PostOutcome::Refused(..))
    };
    if let Some(posted) = request.posted.clone().filter(|posted| !is_form(posted)) {
        return Ok(Box::new(move || Ok(post_result(&request, &posted))));
    }
    let (name, window) = (request.page_url.name(), request.window()?);
    Ok(match (name.as_str(), request.page_url.params.read("version")?) {
        ("", _) => Box::new(move || nodes_and_partitions(&request)),
        ("queue", _) => Box::new(move || queue::page(&request)),
        ("config", _) => {
            let now = handle.configuration(None).await?;
            Box::new(move || Ok(config::page(&request, &now)))
        }
        ("history", None) => {
            let versions = handle.versions(history::rows_needed(&request.page_url, window)).await?;
            Box::new(move || Ok(history::list(&request, versions, window)))
        }
        ("history", Some(version)) => {
            let detail =
                handle.version(version, history::rows_needed(&request.page_url, window)).await?;
            Box::new(move || history::detail(&request, detail))
        }
        (name, _) => return Err(QueryError::unknown("page", name).into()),
    })
}

/// What replaces a form that was accepted: its preview, a conflict or a confirmation.
fn post_result(request: &AdminRequest, AdminPost { values, outcome }: &AdminPost) -> AnyView {
    match outcome {
        PostOutcome::Previewed(preview) => preview::preview(request, values, preview),
        PostOutcome::Outdated { cause, later } => preview::outdated(request, values, cause, later),
        PostOutcome::AppliedWithNotes(done) => preview::applied_with_notes(request, values, done),
        _ => nothing(),
    }
}

fn nodes_and_partitions(request: &AdminRequest) -> Result<AnyView, QueryError> {
    let lists = stack([partitions::list_card(request)?, nodes::override_card(request)?]);
    let form = nodes::form_card(request)?;
    Ok(all([form, block("with-side", [lists, partitions::add_form_card(request)])]))
}

fn tabs(current: &str) -> AnyView {
    let tab = |(name, title): (&str, &str)| {
        let href =
            if name.is_empty() { "/admin".into() } else { links::detail_page("admin", name) };
        switch_link(href, name == current, title)
    };
    switch("Admin pages", PAGES.map(tab).into())
}

fn no_store_warning(has_external_state: bool) -> AnyView {
    let words = if has_external_state {
        "Kubernetes keeps the Nodes and the ConfigMap. With no --data folder, all else ends with \
         this replica."
    } else {
        "Nothing is kept: this server has no --data folder, so a restart loses every change."
    };
    span("callout warn forgetful", text(words))
}

fn read_only_notice() -> AnyView {
    let advice = "Its labels, partitions and queues are changed in its own scheduler, or in its \
                  files. Allot administers the clusters that it schedules, with allot serve \
                  --schedule or --demo. Changes to this one can be tried under ";
    let advice = all([text(advice), link("/whatif".into(), "What if"), text(".")]);
    error_panel(false, "Allot only reads this cluster".into(), advice)
}

fn error_page(error: &WriteError) -> AnyView {
    set_page_status(match error {
        WriteError::Unknown(QueryError::NotFound { .. }) => StatusCode::NOT_FOUND,
        WriteError::Unknown(QueryError::BadParameter { .. }) => StatusCode::BAD_REQUEST,
        error => post::status(error),
    });
    error_panel(false, "This cannot be shown".into(), text(field_error("", error).cause))
}

/// The page for a caller who is no admin. It keeps a posted form, to be sent again after signing
/// in.
fn access_denied(denied: &AccessDenied, page_url: &PageUrl, posted: Option<&AdminPost>) -> AnyView {
    set_page_status(denied.status());
    let (cause, words) = match denied {
        AccessDenied::Unknown => ("They change labels, partitions and queues.".into(), "Sign in"),
        denied => (field_error("", denied).cause, "Sign in with another token"),
    };
    let sign_in = param("next", page_url.url()).url("/sign-in");
    let advice = match posted {
        None => all([text(format!("{cause} ")), link(sign_in, words)]),
        Some(AdminPost { values, .. }) => {
            let href = links::with_base_path("/sign-in");
            let again = all([hidden_fields(values), button("Send it again", "")]);
            all([
                text(format!("{cause} Nothing was changed, and your form is kept here. ")),
                view! { <a href=href target="_blank">{words} " in another tab"</a> }.into_any(),
                post_form("pad", page_url.url(), again),
            ])
        }
    };
    error_panel(false, "These pages are for admins".into(), advice)
}
