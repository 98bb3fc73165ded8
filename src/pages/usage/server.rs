//! The page of resource-hours: a period, split one way, as a chart and as a table.

use std::sync::Arc;

use allot_model::query::Window;
use allot_model::report::{ResourceHours, UsageHistory, UsagePartKind, UsageReport, UsageRow};
use allot_model::{Params, ResourceName, format};
use allot_server::{HistoryError, Past};
use leptos::prelude::*;

use crate::components::bar::{TONES, share_bar};
use crate::components::figures::{figure, main_resources, note};
use crate::components::history::chart::tone;
use crate::components::history::{
    adding, ask, axes, download, drawing, footnote, part_title, range_switch, with_period,
};
use crate::components::layout::*;
use crate::components::pager::pager;
use crate::components::server_html::Markup;
use crate::links;
use crate::page_data::{Answer, Failure};
use crate::page_url::Address;

const PERIOD: [&str; 3] = ["range", "from", "to"];
const SUBJECT: [&str; 6] = ["by", "queue", "partition", "label", "value", "depth"];
const MOST_ROWS: usize = 500;

struct Usage {
    question: Params,
    window: Window,
    report: UsageReport,
    history: Arc<UsageHistory>,
}

pub async fn page(url: &str) -> Answer<Markup> {
    let address = Address::parse(url);
    let names = [&PERIOD[..], &SUBJECT, &["resource", "cluster"]].concat();
    let question = adding(Params::default(), &address, &names);
    let window = Window::from_params(&address.params).map_err(Failure::Refused)?;
    let window = Window { limit: window.limit.clamp(1, MOST_ROWS), ..window };
    match ask(move |past| read(past, question, window)).await {
        Some(Ok(usage)) => Ok(Markup::of(&address, || usage.draw(&address))),
        Some(Err(HistoryError::Query(error))) => Err(Failure::Refused(error)),
        Some(Err(error)) => Err(Failure::Unread(Some(error.to_string()))),
        None => Err(Failure::Unreachable),
    }
}

fn read(past: &Past, question: Params, window: Window) -> Result<Usage, HistoryError> {
    let mut question = with_period(past, question)?;
    if question.get("by").is_none() {
        let is_by_value = question.get("label").is_some() && question.get("value").is_none();
        question = question.with("by", if is_by_value { "label" } else { "queue" });
    }
    if question.get("by") == Some("label")
        && question.get("resource").is_none()
        && let Some(gpu) = described_gpu(&past.hours(&question, Window::ALL)?)
    {
        question = question.with("resource", gpu);
    }
    let history = past.chart(&question.with("limit", TONES.len()))?;
    Ok(Usage { report: past.hours(&question, window)?, history, question, window })
}

/// A label that only the nodes with GPUs have is about GPUs.
fn described_gpu(report: &UsageReport) -> Option<ResourceName> {
    let gpu = report.period.resources.iter().find(|name| name.is_gpu())?;
    let has_gpus = |row: &UsageRow| {
        row.usage.capacity_hours.as_ref().and_then(|hours| hours.get(gpu)) > Some(&0.0)
    };
    let mut named = report.items.iter().filter(|row| row.part.kind == UsagePartKind::Named);
    named.all(has_gpus).then(|| gpu.clone())
}

fn hours(usage: &ResourceHours, resource: &ResourceName) -> f64 {
    usage.hours.get(resource).copied().unwrap_or(0.0)
}

/// `part` of `whole` as a percentage, where both are hours.
fn share(part: f64, whole: f64) -> String {
    format::percent((part * 1e9) as u128, (whole * 1e9) as u128)
}

fn used_of_capacity(usage: &ResourceHours, resource: &ResourceName) -> Option<String> {
    let capacity = *usage.capacity_hours.as_ref()?.get(resource)?;
    (capacity > 0.0).then(|| format!("{} of capacity", share(hours(usage, resource), capacity)))
}

impl Usage {
    fn draw(&self, address: &Address) -> AnyView {
        let (period, resource) = (&self.report.period, &self.history.resource);
        let when_and_how = [
            self.split_switch(address),
            block("tools", [range_switch(address, &self.question), dates(address)]),
        ];
        let tools = all([
            resource_switch(address, &period.resources, resource),
            download("history", &self.question.with("limit", TONES.len())),
        ]);
        let title = format!("{} over time", format::resource_title(resource));
        let drawn =
            [drawing(&self.history, &self.question), footnote(period, &self.history.period.notes)];
        let is_observed = period.observed_seconds > 0;
        all([
            block("page-head", when_and_how),
            self.narrowing(address),
            when(is_observed, || self.totals()),
            card(title, tools, drawn),
            when(is_observed, || self.table_card(address)),
        ])
    }

    /// This period, for another subject.
    fn elsewhere(&self, address: &Address) -> Params {
        address.params.only(&[&PERIOD[..], &["resource"]].concat())
    }

    fn split_switch(&self, address: &Address) -> AnyView {
        let (by, label) = (self.question.get("by"), self.question.get("label"));
        let plain = [("queue", "Queue"), ("partition", "Partition"), ("user", "User")];
        let plain = plain.map(|(name, title)| {
            let href = self.elsewhere(address).with("by", name).url("/usage");
            control("", href, by == Some(name) && label.is_none(), text(title))
        });
        let labels = self.report.period.labels.iter().map(|key| {
            let href = address.params.only(&PERIOD).with("label", key).url("/usage");
            control("check", href, label == Some(key.as_str()), text(key.as_str()))
        });
        let title = label.map_or("Label".into(), |key| format!("Label: {key}"));
        let menu = when(!self.report.period.labels.is_empty(), || {
            view! {
                <details class="menu">
                    <summary class="button">{title}</summary>
                    {block("menu-list", labels)}
                </details>
            }
            .into_any()
        });
        block("about split", [muted("By"), switch("Split by", plain.into()), menu])
    }

    /// What the page is narrowed to, if anything, and the way back.
    fn narrowing(&self, address: &Address) -> AnyView {
        let given = |name| self.question.get(name);
        let value = given("label").zip(given("value"));
        let parts = [
            given("queue").map(|queue| format!("queue {queue}")),
            given("partition").map(|partition| format!("partition {partition}")),
            value.map(|(key, value)| format!("the nodes with {key}={value}")),
        ];
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        let whole = self.elsewhere(address).with("label", given("label").unwrap_or_default());
        when(!parts.is_empty(), || {
            let words = text(format!("Only {}. ", parts.join(", on ")));
            callout("info", all([words, link(whole.url("/usage"), "Show the whole cluster")]))
        })
    }

    /// The resources worth a column, and the chosen one.
    fn columns(&self) -> Vec<ResourceName> {
        let (recorded, chosen) = (&self.report.period.resources, &self.history.resource);
        let mut columns = main_resources(&recorded.iter().map(|name| (name.clone(), 1)).collect());
        if recorded.contains(chosen) && !columns.contains(chosen) {
            columns.push(chosen.clone());
        }
        columns
    }

    fn totals(&self) -> AnyView {
        let UsageReport { period, sum, .. } = &self.report;
        let tile = |title: String, value: String, about: Option<String>| {
            let head = [block("tile-title", [text(title)]), block("tile-value", [text(value)])];
            block("tile", head.into_iter().chain(about.map(note)))
        };
        let each = self.columns().into_iter().map(|resource| {
            let value = ResourceHours::text(hours(sum, &resource));
            tile(ResourceHours::title(&resource), value, used_of_capacity(sum, &resource))
        });
        let length = period.to.saturating_sub(period.from);
        let observed = tile(
            "Observed".into(),
            format::percent(period.observed_seconds.into(), length.into()),
            Some(axes::interval(period.from, period.to)),
        );
        block("tiles", each.chain([observed]))
    }

    fn table_card(&self, address: &Address) -> AnyView {
        let (resource, columns) = (&self.history.resource, self.columns());
        let by = self.question.get("by").unwrap_or_default();
        let noun = if by == "label" { self.question.get("label").unwrap_or_default() } else { by };
        let mut head = vec![
            column("", if by == "label" { "Value".into() } else { capitalised(by) }),
            column("wide", format!("Share of all {}", ResourceHours::title(resource))),
        ];
        head.extend(columns.iter().map(|name| column("num", ResourceHours::title(name))));
        head.push(column("num", format!("Peak {}", format::resource_noun(resource))));
        let rows = self.report.items.iter().map(|item| self.line(item, &columns, address));
        let level = |(depth, title): (&str, &str)| {
            let is_current = self.question.get("depth").unwrap_or_default() == depth;
            control("", address.with("depth", depth), is_current, text(title))
        };
        let levels = [("", "Leaf queues"), ("1", "Top level")];
        let levels = when(by == "queue", || switch("Level", levels.map(level).into()));
        let body = match self.report.total {
            0 => block("pad muted", [text("Nothing was requested while it was observed.")]),
            _ => table("Resource-hours", head, rows.collect()),
        };
        card(
            format!("Resource-hours by {noun}"),
            all([levels, download("usage", &self.question)]),
            [body, pager(address, self.window, self.report.total)],
        )
    }

    fn line(&self, item: &UsageRow, columns: &[ResourceName], address: &Address) -> AnyView {
        let (UsageRow { part, usage }, resource) = (item, &self.history.resource);
        let title = part_title(part, &self.question);
        let name = match part.name.as_deref().and_then(|name| self.closer_look(name, address)) {
            Some(href) => link(href, title),
            None if part.name.is_some() => text(title),
            None => muted(title),
        };
        let sum = &self.report.sum;
        let share = share(hours(usage, resource), hours(sum, resource));
        let fill = [(tone(&self.history, part), usage.amount_seconds.get(resource))];
        let bar = share_bar(format!("{share} of all"), sum.amount_seconds.get(resource), &fill);
        let mut cells = vec![cell("wide", block("portion", [bar, span("count", text(share))]))];
        cells.extend(columns.iter().map(|name| {
            let number = ResourceHours::text(hours(usage, name));
            let number = if hours(usage, name) > 0.0 { text(number) } else { muted(number) };
            figure(number, used_of_capacity(usage, name))
        }));
        let peak = usage.peak.as_ref().map(|peak| format::amount(resource, peak.get(resource)));
        cells.push(figure(peak.map_or_else(|| muted("unknown"), text), None));
        row("", name, cells)
    }

    /// Where the part called `name` is split further, if it can be.
    fn closer_look(&self, name: &str, address: &Address) -> Option<String> {
        let (question, period) = (&self.question, self.elsewhere(address));
        let with_scope = |params: Params| {
            params.with("partition", question.get("partition").unwrap_or_default())
        };
        Some(match question.get("by")? {
            "partition" => period.with("partition", name).url("/usage"),
            "label" if !name.is_empty() => {
                let value = period.with("label", question.get("label")?).with("value", name);
                value.with("resource", &self.history.resource).url("/usage")
            }
            "queue" if question.get("depth").is_some() && question.get("value").is_none() => {
                with_scope(period).with("queue", name).url("/usage")
            }
            "queue" => {
                with_scope(period.only(&["range", "resource"])).url(&links::named("queues", name))
            }
            _ => return None,
        })
    }
}

fn capitalised(word: &str) -> String {
    let (first, rest) = word.split_at_checked(1).unwrap_or_default();
    first.to_uppercase() + rest
}

/// A period between two days, such as a month that is to be billed.
fn dates(address: &Address) -> AnyView {
    let kept = address.params.only(&[&SUBJECT[..], &["resource", "cluster"]].concat());
    let hidden = kept.iter().map(|(name, value)| {
        view! { <input type="hidden" name=name.to_owned() value=value.to_owned() /> }.into_any()
    });
    let day = |name: &'static str, label: &'static str| {
        let value = address.params.get(name).map(String::from);
        let is_required = name == "from";
        view! { <label>{label} <input type="date" name=name value=value required=is_required /></label> }
    };
    view! {
        <form class="dates" method="get" action=links::mounted("/usage")>
            {all(hidden)}
            {day("from", "From")}
            {day("to", "until")}
            <button class="button">"Show"</button>
        </form>
    }
    .into_any()
}
