//! The pages under `/admin`, as [`Markup`].
//!
//! Invariant: they are drawn for admins only, and drawing one changes nothing. Changes come by
//! [`post`], which hands their outcome to the page that answers.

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

use allot_core::Cluster;
use allot_model::Params;
use allot_model::access::Role;
use allot_model::query::{QueryError, Window};
use allot_model::report::AuditFilter;
use allot_model::spec::Config;
use allot_server::{Denied, Desk, Rule, Snapshot, WriteError};
use axum::http::StatusCode;
use axum::http::request::Parts;
use leptos::prelude::*;

pub use self::post::post;
use self::post::{Outcome, Posted};
use self::widgets::{button, post_form};
use crate::components::empty_states::trouble;
use crate::components::form::{Filled, hidden_fields, refusal};
use crate::components::layout::*;
use crate::components::server_html::Markup;
use crate::links;
use crate::page_data::{Answer, Failure};
use crate::page_url::Address;
use crate::ssr::form_reader::fault;
use crate::ssr::{Console, caller, request, set_page_status};

/// The name in each page's path, and its title.
const PAGES: [(&str, &str); 6] = [
    ("", "Nodes and partitions"),
    ("queue", "Queues"),
    ("config", "Configuration"),
    ("history", "History"),
    ("audit", "Audit log"),
    ("tokens", "Tokens"),
];

/// Draws a page from what has been read for it. Links need the context that [`Markup::of`] gives.
type Draw = Box<dyn FnOnce() -> Result<AnyView, QueryError> + Send>;

/// A request for one of the pages about a cluster that Allot schedules.
struct Visit {
    address: Address,
    snapshot: Arc<Snapshot>,
    /// The version in force, whose configuration `config` is.
    version: u64,
    config: Arc<Config>,
    posted: Option<Arc<Posted>>,
}

impl Visit {
    fn cluster(&self) -> &Cluster {
        &self.snapshot.cluster
    }

    /// The form that was posted.
    fn sent(&self) -> Option<&Params> {
        self.posted.as_ref().map(|posted| &posted.values)
    }

    /// That form with its faults, else the page's parameters as one.
    fn filled(&self) -> Filled<'_> {
        let faults = self.posted.as_ref().map_or(&[][..], |posted| posted.outcome.faults());
        Filled { values: self.sent().unwrap_or(&self.address.params), faults }
    }

    fn window(&self) -> Result<Window, QueryError> {
        request::window(&self.address.params, Window::DEFAULT_LIMIT)
    }
}

pub async fn page(url: &str) -> Answer<Markup> {
    let address = Address::parse(url);
    let console = use_context::<Console>().ok_or(Failure::Unreachable)?;
    let posted = with_context(|it: &Parts| it.extensions.get::<Arc<Posted>>().cloned()).flatten();
    if let Err(denied) = caller().check(Rule::Needs(Role::Admin)) {
        return Ok(Markup::of(&address, || turned_away(&denied, &address, posted.as_deref())));
    }
    let desk = console.writer.desk(address.params.get("cluster"));
    let (name, is_durable) = (address.name(), console.writer.store().is_durable());
    let is_hosted = desk.as_ref().is_some_and(|desk| desk.is_hosted());
    let draw = match (name.as_str(), desk) {
        ("audit" | "tokens", _) => of_server(&console, address.clone(), posted.clone()).await,
        (_, Some(desk)) => {
            let ((version, config), posted) = (desk.settings(), posted.clone());
            let snapshot = request::snapshot(&address)?;
            of_cluster(&desk, Visit { address: address.clone(), snapshot, version, config, posted })
                .await
        }
        (_, None) => {
            request::snapshot(&address)?;
            Ok(Box::new(|| Ok(only_read())) as Draw)
        }
    };
    Ok(Markup::of(&address, || {
        let faults = posted.as_ref().map_or(&[][..], |posted| posted.outcome.faults());
        let content = draw.and_then(|draw| Ok(draw()?)).unwrap_or_else(|error| failed(&error));
        all([
            block("page-head", [tabs(&name), when(!is_durable, || forgetful(is_hosted))]),
            refusal("Nothing was changed.", faults),
            content,
        ])
    }))
}

/// The pages that are the same whichever cluster is shown.
async fn of_server(
    console: &Console,
    address: Address,
    posted: Option<Arc<Posted>>,
) -> Result<Draw, WriteError> {
    if address.path == tokens::PAGE {
        let list = console.access.tokens();
        return Ok(Box::new(move || Ok(tokens::page(&list, &address, posted.as_deref()))));
    }
    let filter = AuditFilter::from_params(&address.params)?;
    let window = request::window(&address.params, Window::DEFAULT_LIMIT)?;
    let log = console.access.audit(filter.clone(), window).await?;
    Ok(Box::new(move || Ok(audit::page(&log, &filter, window, &address))))
}

async fn of_cluster(desk: &Desk, visit: Visit) -> Result<Draw, WriteError> {
    let is_form =
        |posted: &Arc<Posted>| matches!(posted.outcome, Outcome::Reopened | Outcome::Refused(..));
    if let Some(posted) = visit.posted.clone().filter(|posted| !is_form(posted)) {
        return Ok(Box::new(move || Ok(onward(&visit, &posted))));
    }
    let (name, window) = (visit.address.name(), visit.window()?);
    Ok(match (name.as_str(), visit.address.params.read("version")?) {
        ("", _) => Box::new(move || nodes_and_partitions(&visit)),
        ("queue", _) => Box::new(move || queue::page(&visit)),
        ("config", _) => {
            let now = desk.configuration(None).await?;
            Box::new(move || Ok(config::page(&visit, &now)))
        }
        ("history", None) => {
            let versions = desk.versions(window).await?;
            Box::new(move || Ok(history::list(&visit, &versions, window)))
        }
        ("history", Some(version)) => {
            let detail = desk.version(version, window).await?;
            Box::new(move || history::detail(&visit, &detail))
        }
        (name, _) => return Err(QueryError::unknown("page", name).into()),
    })
}

/// What takes the place of a form that has gone on its way.
fn onward(visit: &Visit, Posted { values, outcome }: &Posted) -> AnyView {
    match outcome {
        Outcome::Previewed(preview) => preview::preview(visit, values, preview),
        Outcome::Outdated { cause, later } => preview::outdated(visit, values, cause, later),
        Outcome::Noted(applied) => preview::noted(visit, values, applied),
        _ => nothing(),
    }
}

fn nodes_and_partitions(visit: &Visit) -> Result<AnyView, QueryError> {
    let lists = block("stack", [partitions::list_card(visit)?, nodes::override_card(visit)?]);
    Ok(all([
        nodes::form_card(visit)?,
        block("with-side", [lists, partitions::addition_card(visit)]),
    ]))
}

fn tabs(current: &str) -> AnyView {
    let tab = |(name, title): (&str, &str)| {
        let href = if name.is_empty() { "/admin".into() } else { links::named("admin", name) };
        control("", href, name == current, text(title))
    };
    switch("Admin pages", PAGES.map(tab).into())
}

fn forgetful(is_hosted: bool) -> AnyView {
    let words = if is_hosted {
        "Kubernetes keeps the Nodes and the ConfigMap. With no --data folder, all else ends with \
         this replica."
    } else {
        "Nothing is kept: this server has no --data folder, so a restart loses every change."
    };
    span("callout warn forgetful", text(words))
}

fn only_read() -> AnyView {
    let advice = "Its labels, partitions and queues are changed in its own scheduler, or in its \
                  files. Allot administers the clusters that it schedules, with allot serve \
                  --schedule or --demo. Changes to this one can be tried under ";
    let advice = all([text(advice), link("/whatif".into(), "What if"), text(".")]);
    trouble(false, "Allot only reads this cluster".into(), advice)
}

fn failed(error: &WriteError) -> AnyView {
    set_page_status(match error {
        WriteError::Unknown(QueryError::NotFound { .. }) => StatusCode::NOT_FOUND,
        WriteError::Unknown(QueryError::BadParameter { .. }) => StatusCode::BAD_REQUEST,
        error => post::status(error),
    });
    trouble(false, "This cannot be shown".into(), text(fault("", error).cause))
}

/// A form that was posted stays on the page, to be sent again from it after signing in.
fn turned_away(denied: &Denied, address: &Address, posted: Option<&Posted>) -> AnyView {
    set_page_status(denied.status());
    let (cause, words) = match denied {
        Denied::Unknown => ("They change labels, partitions and queues.".into(), "Sign in"),
        denied => (fault("", denied).cause, "Sign in with another token"),
    };
    let sign_in = Params::default().with("next", address.url()).url("/sign-in");
    let advice = match posted {
        None => all([text(format!("{cause} ")), link(sign_in, words)]),
        Some(Posted { values, .. }) => {
            let href = links::mounted("/sign-in");
            let again = all([hidden_fields(values), button("Send it again", "")]);
            all([
                text(format!("{cause} Nothing was changed, and your form is kept here. ")),
                view! { <a href=href target="_blank">{words} " in another tab"</a> }.into_any(),
                post_form("pad", address.url(), again),
            ])
        }
    };
    trouble(false, "These pages are for admins".into(), advice)
}
