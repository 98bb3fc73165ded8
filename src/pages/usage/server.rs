//! Renders `/usage`: a period's resource-hours by queue, partition, user or label, as a chart and a
//! table.

use std::sync::Arc;

use allot_model::owner::SchedulerKind;
use allot_service::{HistoryError, HistoryReader};

use crate::components::history::chart::tone;
use crate::components::history::{
    chart_or_empty, csv_link, footnote, part_title, query_history, range_switch, with_page_params,
    with_period,
};
use crate::prelude::*;
use crate::ssr::request;

const PERIOD_PARAMS: [&str; 3] = ["range", "from", "to"];
const SUBJECT_PARAMS: [&str; 6] = ["by", "queue", "partition", "label", "value", "depth"];
const MAX_ROWS: usize = 500;

struct UsageView {
    query: Params,
    window: Paging,
    /// Whether the queues are namespaces, which have no levels.
    has_namespaces: bool,
    report: UsageReport,
    history: Arc<UsageHistory>,
}

pub async fn page(url: &str) -> PageResult<ServerHtml> {
    let page_url = PageUrl::parse(url);
    let names = [&PERIOD_PARAMS[..], &SUBJECT_PARAMS, &["resource", "cluster"]].concat();
    let query = with_page_params(Params::default(), &page_url, &names);
    let window = Paging::from_params(&page_url.params).map_err(PageError::Refused)?;
    let window = Paging { limit: window.limit.clamp(1, MAX_ROWS), ..window };
    let scheduler = request::snapshot(&page_url).map(|snapshot| snapshot.cluster.scheduler());
    let has_namespaces = matches!(scheduler, Ok(SchedulerKind::Kubernetes));
    match query_history(move |reader| read(reader, query, window, has_namespaces)).await {
        Some(Ok(usage)) => Ok(ServerHtml::render(&page_url, || usage.draw(&page_url))),
        Some(Err(HistoryError::Query(error))) => Err(PageError::Refused(error)),
        Some(Err(error)) => Err(PageError::Unread(Some(error.to_string()))),
        None => Err(PageError::Unreachable),
    }
}

fn read(
    reader: &HistoryReader,
    query: Params,
    window: Paging,
    has_namespaces: bool,
) -> Result<UsageView, HistoryError> {
    let mut query = with_period(reader, query)?;
    if query.get("by").is_none() {
        let is_by_value = query.get("label").is_some() && query.get("value").is_none();
        query = query.with("by", if is_by_value { "label" } else { "queue" });
    }
    if query.get("by") == Some("label")
        && query.get("resource").is_none()
        && let Some(gpu) = gpu_if_label_implies(&reader.hours(&query, Paging::ALL)?)
    {
        query = query.with("resource", gpu);
    }
    let history = reader.chart(&query.with("limit", MAX_COLOURED))?;
    // All rows are read, so that any column can sort them.
    Ok(UsageView {
        report: reader.hours(&query, Paging::ALL)?,
        history,
        query,
        window,
        has_namespaces,
    })
}

/// The GPU resource, if every value of the label has GPU capacity. Such a label is about GPUs, so
/// the page shows them by default.
fn gpu_if_label_implies(report: &UsageReport) -> Option<ResourceName> {
    let gpu = report.period.resources.iter().find(|name| name.is_gpu())?;
    let has_gpus = |row: &UsageRow| {
        row.usage.capacity_hours.as_ref().and_then(|hours| hours.get(gpu)) > Some(&0.0)
    };
    let mut named = report.items.iter().filter(|row| row.part.kind == UsagePartKind::Named);
    named.all(has_gpus).then(|| gpu.clone())
}

/// The source's word for what the parameter `by` names.
fn noun(by: &str) -> &str {
    match by {
        "queue" => nouns().queue.one,
        "partition" => nouns().partition.one,
        other => other,
    }
}

/// `part` of `whole` as a percentage, where both are hours.
fn share(part: f64, whole: f64) -> String {
    format::percent((part * 1e9) as u128, (whole * 1e9) as u128)
}

/// A phone has room only for the hours of the `chosen` resource.
fn hours_class(resource: &ResourceName, chosen: &ResourceName) -> &'static str {
    if resource == chosen { "num" } else { "num minor" }
}

fn used_of_capacity(usage: &ResourceHours, resource: &ResourceName) -> Option<String> {
    let capacity = *usage.capacity_hours.as_ref()?.get(resource)?;
    (capacity > 0.0).then(|| format!("{} of capacity", share(usage.of(resource), capacity)))
}

impl UsageView {
    fn draw(&self, page_url: &PageUrl) -> AnyView {
        let (period, resource) = (&self.report.period, &self.history.resource);
        let periods =
            block("tools", [range_switch(page_url, &self.query), date_range_form(page_url)]);
        let when_and_how = [self.split_switch(page_url), periods];
        let tools = all([
            resource_switch(page_url, &period.resources, resource),
            csv_link("history", &self.query.with("limit", MAX_COLOURED)),
        ]);
        let title = format!("{} over time", format::resource_title(resource));
        let notes = footnote(period, &self.history.period.notes);
        let drawn = [chart_or_empty(&self.history, &self.query), notes];
        let is_observed = period.observed_seconds > 0;
        all([
            block("page-head", when_and_how),
            self.filter_notice(page_url),
            when(is_observed, || self.totals()),
            card(title, tools, drawn),
            when(is_observed, || self.table_card(page_url)),
        ])
    }

    /// The page's period and resource without its other parameters, for links to another subject.
    fn period_params(&self, page_url: &PageUrl) -> Params {
        page_url.params.only(&[&PERIOD_PARAMS[..], &["resource"]].concat())
    }

    fn split_switch(&self, page_url: &PageUrl) -> AnyView {
        let (by, label) = (self.query.get("by"), self.query.get("label"));
        let plain = ["queue", "partition", "user"].map(|name| {
            let href = self.period_params(page_url).with("by", name).url("/usage");
            switch_link(href, by == Some(name) && label.is_none(), capitalised(noun(name)))
        });
        let labels = self.report.period.labels.iter().map(|key| {
            let href = page_url.params.only(&PERIOD_PARAMS).with("label", key).url("/usage");
            in_page_link("check", href, label == Some(key.as_str()), text(key.as_str()))
        });
        let title = label.map_or("Label".into(), |key| format!("Label: {key}"));
        let menu = when(!self.report.period.labels.is_empty(), || menu(title, labels.collect()));
        block("about split", [muted("By"), switch("Split by", plain.into()), menu])
    }

    /// Says to which queue, partition or label value the page is narrowed, and links to the whole
    /// cluster.
    fn filter_notice(&self, page_url: &PageUrl) -> AnyView {
        let given = |name| self.query.get(name);
        let value = given("label").zip(given("value"));
        let parts = [
            given("queue").map(|queue| format!("{} {queue}", nouns().queue)),
            given("partition").map(|partition| format!("{} {partition}", nouns().partition)),
            value.map(|(key, value)| format!("the nodes with {key}={value}")),
        ];
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        let whole = self.period_params(page_url).with("label", given("label").unwrap_or_default());
        when(!parts.is_empty(), || {
            let words = text(format!("Only {}. ", parts.join(", on ")));
            callout("info", all([words, link(whole.url("/usage"), "Show the whole cluster")]))
        })
    }

    /// The resources that get a column: the main ones, and the chosen one.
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
        let each = self.columns().into_iter().map(|resource| {
            let value = ResourceHours::text(sum.of(&resource));
            tile(
                ResourceHours::title(&resource),
                text(value),
                used_of_capacity(sum, &resource).map(note),
            )
        });
        let length = period.to.saturating_sub(period.from);
        let share = format::percent(period.observed_seconds.into(), length.into());
        let ends = all([local_time(period.from), text(" to "), local_time(period.to)]);
        block("tiles", each.chain([tile("Observed".into(), text(share), [span("note", ends)])]))
    }

    fn table_card(&self, page_url: &PageUrl) -> AnyView {
        let (resource, columns) = (&self.history.resource, self.columns());
        let by = self.query.get("by").unwrap_or_default();
        let noun =
            if by == "label" { self.query.get("label").unwrap_or_default() } else { noun(by) };
        let sort = TableSort::new(page_url, "sort", "");
        let subject = if by == "label" { "Value".into() } else { capitalised(noun) };
        let mut head = vec![
            sort.column("", subject, "name"),
            sort.column(
                "wide",
                format!("Share of all {}", ResourceHours::title(resource)),
                "share",
            ),
        ];
        head.extend(columns.iter().map(|name| {
            sort.column(hours_class(name, resource), ResourceHours::title(name), name.as_str())
        }));
        head.push(sort.column(
            "num minor",
            format!("Peak {}", format::resource_noun(resource)),
            "peak",
        ));
        let mut items = Vec::from_iter(&self.report.items);
        sort.apply(&mut items, |UsageRow { part, usage }, key| match key {
            "name" => part.name.as_deref().into(),
            "share" => usage.amount_seconds.get(resource).into(),
            "peak" => usage.peak.as_ref().map(|peak| peak.get(resource)).into(),
            _ => {
                key.parse::<ResourceName>().ok().map(|name| usage.amount_seconds.get(&name)).into()
            }
        });
        let rows = self.window.cut(items).map(|item| self.table_row(item, &columns, page_url));
        let level = |(depth, title): (&str, &str)| {
            let is_current = self.query.get("depth").unwrap_or_default() == depth;
            switch_link(page_url.with("depth", depth), is_current, title)
        };
        let levels = [("", "Leaf queues"), ("1", "Top level")];
        let levels = when(by == "queue" && !self.has_namespaces, || {
            switch("Level", levels.map(level).into())
        });
        let body = match self.report.total {
            0 => block("pad muted", [text("Nothing was requested while it was observed.")]),
            _ => table("Resource-hours", head, rows),
        };
        let tools = all([
            levels,
            csv_link("usage", &self.query),
            help_link("history#what-the-figures-mean"),
        ]);
        let title = format!("Resource-hours by {noun}");
        card(title, tools, [body, pager(page_url, self.window, self.report.total)])
    }

    fn table_row(&self, item: &UsageRow, columns: &[ResourceName], page_url: &PageUrl) -> AnyView {
        let (UsageRow { part, usage }, resource) = (item, &self.history.resource);
        let title = middle_ellipsis(&part_title(part, &self.query));
        let name = match part.name.as_deref().and_then(|name| self.drill_down_url(name, page_url)) {
            Some(href) => styled_link("", href, title),
            None if part.name.is_some() => title,
            None => span("muted", title),
        };
        let sum = &self.report.sum;
        let share = share(usage.of(resource), sum.of(resource));
        let colour = tone(&self.history, part);
        let fill = [(colour.as_str(), usage.amount_seconds.get(resource))];
        let bar = share_bar(format!("{share} of all"), sum.amount_seconds.get(resource), &fill);
        let mut cells = vec![cell("wide", block("portion", [bar, span("count", text(share))]))];
        cells.extend(columns.iter().map(|name| {
            let number = ResourceHours::text(usage.of(name));
            let number = if usage.of(name) > 0.0 { text(number) } else { muted(number) };
            cell(
                hours_class(name, resource),
                all([number, all(used_of_capacity(usage, name).map(note))]),
            )
        }));
        let peak = usage.peak.as_ref().map(|peak| format::amount(resource, peak.get(resource)));
        cells.push(cell("num minor", peak.map_or_else(|| muted("unknown"), text)));
        row("", name, cells)
    }

    /// The URL that splits the row called `name` further, if there is one.
    fn drill_down_url(&self, name: &str, page_url: &PageUrl) -> Option<String> {
        let (query, period) = (&self.query, self.period_params(page_url));
        let partition = query.get("partition").unwrap_or_default();
        let with_scope = |params: Params| params.with("partition", partition);
        Some(match query.get("by")? {
            "partition" => period.with("partition", name).url("/usage"),
            "label" if !name.is_empty() => {
                let value = period.with("label", query.get("label")?).with("value", name);
                value.with("resource", &self.history.resource).url("/usage")
            }
            "queue" if query.get("depth").is_some() && query.get("value").is_none() => {
                with_scope(period).with("queue", name).url("/usage")
            }
            "queue" => with_scope(period.only(&["range", "resource"]))
                .url(&links::detail_page("queues", name)),
            _ => return None,
        })
    }
}

/// The form that chooses a period between two days, such as a month that is to be billed.
fn date_range_form(page_url: &PageUrl) -> AnyView {
    let kept = page_url.params.only(&[&SUBJECT_PARAMS[..], &["resource", "cluster"]].concat());

    let day = |name: &'static str, label: &'static str| {
        let value = page_url.params.get(name).map(String::from);
        let is_required = name == "from";
        view! { <label>{label} <input type="date" name=name value=value required=is_required /></label> }
    };
    view! {
        <form class="dates" title="Days in UTC. The last is left out, unless it is also the first." method="get" action=links::with_base_path("/usage")>
            {hidden_fields(&kept)}
            {day("from", "From")}
            {day("to", "until")}
            <button class="button">"Show"</button>
        </form>
    }
    .into_any()
}
