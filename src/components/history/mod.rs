//! The card with a chart of past usage, and the parts of it that `/usage` shares.
//!
//! Invariant: the history is queried with the REST API's own parameters, so a CSV download has the
//! data that the chart shows.

pub mod axes;
pub mod chart;

use allot_service::{HistoryError, HistoryReader};

use crate::prelude::*;
use crate::ssr::request;

/// Each period as a value of the `range` parameter, and its label.
const RANGES: [(&str, &str); 7] = [
    ("1h", "1 h"),
    ("6h", "6 h"),
    ("24h", "24 h"),
    ("7d", "7 d"),
    ("30d", "30 d"),
    ("90d", "90 d"),
    ("1y", "1 y"),
];

/// The chart of how much `resource` the queue, partition or label in `subject` has used, for the
/// page at `url`. An error is shown in the card, and does not fail the page. Files whose history
/// is not stored get no chart: it would show only how long the server has run.
pub async fn history_card(
    url: &str,
    subject: Params,
    resource: &ResourceName,
) -> Option<ServerHtml> {
    let page_url = PageUrl::parse(url);
    let is_static = request::snapshot(&page_url).is_ok_and(|snapshot| !snapshot.source.live);
    let query =
        with_page_params(subject, &page_url, &["cluster", "range"]).with("resource", resource);
    let answer = query_history(move |reader| {
        let query = with_period(reader, query)?;
        Ok((reader.chart(&query.with("limit", MAX_COLOURED))?, query))
    });
    let answer = answer.await?;
    if is_static && answer.as_ref().is_ok_and(|(history, _)| !history.period.durable) {
        return None;
    }
    Some(ServerHtml::render(&page_url, || match answer {
        Ok((history, query)) => chart_card(&history, &query, &page_url),
        Err(error) => {
            let cause = notice("warn", error.to_string());
            card("History", range_switch(&page_url, &Params::default()), [cause])
        }
    }))
}

fn chart_card(history: &UsageHistory, query: &Params, page_url: &PageUrl) -> AnyView {
    let title =
        format!("{} over time", resource_title_among(&history.resource, &history.period.resources));
    let tools = all([
        link(query.url("/usage"), "Resource-hours"),
        csv_link("history", &query.with("limit", MAX_COLOURED)),
        range_switch(page_url, query),
    ]);
    let mut notes = history.period.notes.clone();
    if ["selector", "state"].iter().any(|name| page_url.params.get(name).is_some()) {
        notes.insert(0, "The filters above do not apply to it.".into());
    }
    card(title, tools, [chart_or_empty(history, query), footnote(&history.period, &notes)])
}

/// Runs `query` on a blocking thread, away from those that serve connections.
pub async fn query_history<T: Send + 'static>(
    query: impl FnOnce(&HistoryReader) -> Result<T, HistoryError> + Send + 'static,
) -> Option<Result<T, HistoryError>> {
    let reader = use_context::<ConsoleState>()?.writers.history();
    tokio::task::spawn_blocking(move || query(&reader)).await.ok()
}

/// `params`, plus the page's own parameters that are called one of `names`.
pub fn with_page_params(params: Params, page_url: &PageUrl, names: &[&str]) -> Params {
    let own = page_url.params.only(names);
    own.iter().fold(params, |params, (name, value)| params.with(name, value))
}

/// Gives a `query` that has no period the shortest range that covers all history, up to a day.
pub fn with_period(reader: &HistoryReader, query: Params) -> Result<Params, HistoryError> {
    if query.get("range").or(query.get("from")).is_some() {
        return Ok(query);
    }
    let (range, _) = match reader.age(&query)? {
        0..=3600 => RANGES[0],
        3601..=21_600 => RANGES[1],
        _ => RANGES[2],
    };
    Ok(query.with("range", range))
}

pub fn range_switch(page_url: &PageUrl, query: &Params) -> AnyView {
    let choice = |(range, title): (&str, &str)| {
        let params = page_url.params.without("from").without("to").with("range", range);
        switch_link(params.url(&page_url.path), query.get("range") == Some(range), title)
    };
    switch("Period", RANGES.map(choice).into())
}

pub fn csv_link(route: &str, query: &Params) -> AnyView {
    let href = links::href(query.with("format", "csv").url(&format!("/api/v1/{route}")));
    let label = format!("CSV of the {route}");
    view! { <a class="button" href=href rel="external" download="" aria-label=label>"CSV"</a> }
        .into_any()
}

pub fn chart_or_empty(history: &UsageHistory, query: &Params) -> AnyView {
    if history.points.is_empty() {
        let advice = match history.period.observed_seconds {
            0 => "History is sampled while the server runs and can read the cluster.",
            _ => "The cluster was observed, but had no figures for this chart.",
        };
        return empty("Nothing was recorded in this period", text(advice));
    }
    chart::chart(history, |part| part_title(part, query))
}

pub fn part_title(part: &UsagePart, query: &Params) -> String {
    let is_by_value = query.get("label").is_some() && query.get("value").is_none();
    match part.kind {
        UsagePartKind::Named if part.title().is_empty() => "(empty)".into(),
        UsagePartKind::Unset if is_by_value => "(not set)".into(),
        UsagePartKind::Unset => format!("(no {})", nouns().queue),
        UsagePartKind::Named
            if query.get("by") == Some("queue")
                && let Ok(queue) = part.title().parse::<QueuePath>() =>
        {
            nouns().queue_name(&queue).into()
        }
        _ => part.title().into(),
    }
}

pub fn footnote(period: &Period, notes: &[String]) -> AnyView {
    let observed = when(period.observed_seconds > 0, || {
        let words = format!("Observed for {}. Times are in ", period.coverage());
        let counted = ". Use includes nodes that are not ready, which capacity and the overview \
                       leave out. ";
        all([text(words), time_as(period.to, TimeFormat::Zone), text(counted)])
    });
    let has_any = period.observed_seconds > 0 || !notes.is_empty();
    when(has_any, || block("footnote", [observed, text(notes.join(" "))]))
}
