//! Past usage, as [`Markup`]: the card on other pages, and the page of resource-hours.
//!
//! Invariant: each asks the history in the API's own parameters, so its download has what it shows.

pub mod axes;
pub mod chart;

use allot_model::report::{Period, UsageHistory, UsagePart, UsagePartKind};
use allot_model::{Params, ResourceName, format};
use allot_server::{HistoryError, Past};
use leptos::prelude::*;

use super::bar::TONES;
use super::empty_states::empty;
use super::layout::*;
use super::server_html::Markup;
use crate::links;
use crate::page_url::Address;
use crate::ssr::Console;

/// Each as `range` takes it, and as it reads.
const RANGES: [(&str, &str); 7] = [
    ("1h", "1 h"),
    ("6h", "6 h"),
    ("24h", "24 h"),
    ("7d", "7 d"),
    ("30d", "30 d"),
    ("90d", "90 d"),
    ("1y", "1 y"),
];

/// The card of `subject`'s use of `resource`, on the page at `url`. A fault costs only the card.
pub async fn card_of(url: &str, subject: Params, resource: &ResourceName) -> Option<Markup> {
    let address = Address::parse(url);
    let question = adding(subject, &address, &["cluster", "range"]).with("resource", resource);
    let answer = ask(move |past| {
        let question = with_period(past, question)?;
        Ok((past.chart(&question.with("limit", TONES.len()))?, question))
    });
    let answer = answer.await?;
    Some(Markup::of(&address, || match answer {
        Ok((history, question)) => history_card(&history, &question, &address),
        Err(error) => {
            let cause = callout("warn", text(error.to_string()));
            card("History", range_switch(&address, &Params::default()), [cause])
        }
    }))
}

fn history_card(history: &UsageHistory, question: &Params, address: &Address) -> AnyView {
    let title = format!("{} over time", format::resource_title(&history.resource));
    let tools = all([
        link(question.url("/usage"), "Resource-hours"),
        download("history", &question.with("limit", TONES.len())),
        range_switch(address, question),
    ]);
    let mut notes = history.period.notes.clone();
    if ["selector", "state"].iter().any(|name| address.params.get(name).is_some()) {
        notes.insert(0, "The filters above do not apply to it.".into());
    }
    card(title, tools, [drawing(history, question), footnote(&history.period, &notes)])
}

/// Runs `question` away from the threads that serve connections.
pub async fn ask<T: Send + 'static>(
    question: impl FnOnce(&Past) -> Result<T, HistoryError> + Send + 'static,
) -> Option<Result<T, HistoryError>> {
    let past = use_context::<Console>()?.writer.past();
    tokio::task::spawn_blocking(move || question(&past)).await.ok()
}

/// `params`, and those of the page's own that are called one of `names`.
pub fn adding(params: Params, address: &Address, names: &[&str]) -> Params {
    address.params.only(names).iter().fold(params, |params, (name, value)| params.with(name, value))
}

/// Unless `question` has a period, it gets the shortest that holds all there is, up to a day.
pub fn with_period(past: &Past, question: Params) -> Result<Params, HistoryError> {
    if question.get("range").or(question.get("from")).is_some() {
        return Ok(question);
    }
    let (range, _) = match past.age(&question)? {
        0..=3600 => RANGES[0],
        3601..=21_600 => RANGES[1],
        _ => RANGES[2],
    };
    Ok(question.with("range", range))
}

pub fn range_switch(address: &Address, question: &Params) -> AnyView {
    let choice = |(range, title): (&str, &str)| {
        let params = address.params.without("from").without("to").with("range", range);
        control("", params.url(&address.path), question.get("range") == Some(range), text(title))
    };
    switch("Period", RANGES.map(choice).into())
}

pub fn download(route: &str, question: &Params) -> AnyView {
    let href = links::here(question.with("format", "csv").url(&format!("/api/v1/{route}")));
    let label = format!("CSV of the {route}");
    view! { <a class="button" href=href rel="external" download="" aria-label=label>"CSV"</a> }
        .into_any()
}

pub fn drawing(history: &UsageHistory, question: &Params) -> AnyView {
    if history.points.is_empty() {
        let advice = match history.period.observed_seconds {
            0 => "History is sampled while the server runs and can read the cluster.",
            _ => "The cluster was observed, but had no figures for this chart.",
        };
        return empty("Nothing was recorded in this period", text(advice));
    }
    chart::chart(history, |part| part_title(part, question))
}

pub fn part_title(part: &UsagePart, question: &Params) -> String {
    let is_by_value = question.get("label").is_some() && question.get("value").is_none();
    match part.kind {
        UsagePartKind::Named if part.title().is_empty() => "(empty)".into(),
        UsagePartKind::Unset if is_by_value => "(not set)".into(),
        UsagePartKind::Unset => "(no queue)".into(),
        _ => part.title().into(),
    }
}

pub fn footnote(period: &Period, notes: &[String]) -> AnyView {
    let observed = format!("Observed for {}. Times are in UTC.", period.coverage());
    let observed = (period.observed_seconds > 0).then_some(observed);
    let words: Vec<_> = observed.into_iter().chain(notes.iter().cloned()).collect();
    when(!words.is_empty(), || block("footnote", [text(words.join(" "))]))
}
