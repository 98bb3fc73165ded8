//! The SVG chart of usage over time, in the colours of the usage bar.
//!
//! Each point is a step as wide as the time that it covers, so nothing is drawn across a gap in the
//! samples. Geometry is in attributes, as the content security policy allows no inline style.

use super::axes;
use crate::prelude::*;

/// The width and height of the inner SVG, whose shapes stretch with the page. Text is outside it.
const VIEWBOX_SIZE: f64 = 1000.0;
/// In viewBox units, so that a very short step is still visible.
const MIN_STEP_WIDTH: f64 = 1.5;
/// A queue's max is left off the scale if it is more than this many times every other value,
/// because it would flatten the chart.
const MAX_LIMIT_RATIO: f64 = 5.0;

/// The CSS classes that colour `part`. The parts of the chart are taken in name order, so that
/// which of them is hatched does not change with their rank.
pub fn tone(history: &UsageHistory, part: &UsagePart) -> String {
    match part.kind {
        UsagePartKind::Named if history.parts.contains(part) => {
            let named = history.parts.iter().filter(|other| other.kind == UsagePartKind::Named);
            let earlier = named.filter(|&other| other < part);
            let names: Vec<&str> = earlier.chain([part]).map(UsagePart::title).collect();
            colours_together(&names).pop().unwrap_or_default()
        }
        UsagePartKind::Named => name_colour(part.title()),
        UsagePartKind::Other => "tone-other".into(),
        UsagePartKind::Unset => "tone-unset".into(),
        UsagePartKind::Unknown => "tone-unknown".into(),
    }
}

/// The chart of `history`, with its legend. `title` names each part.
pub fn chart(history: &UsageHistory, title: impl Fn(&UsagePart) -> String) -> AnyView {
    let ticks = axes::amounts(&history.resource, top(&history.points) as Amount);
    let top = ticks.last().map_or(1.0, |&top| top as f64);
    let plot = Plot { history, top, titles: history.parts.iter().map(title).collect() };
    let shapes = all([plot.fills(), plot.lines()]);
    let drawing = view! {
        <div class="chart" role="img" aria-label=plot.summary()>
            <svg aria-hidden="true">
                {plot.grid(&ticks)}
                <svg viewBox="0 0 1000 1000" preserveAspectRatio="none">{shapes}</svg>
                {plot.time_axis()}
                {plot.hover_targets()}
            </svg>
        </div>
    };
    all([drawing.into_any(), plot.legend()])
}

/// The highest amount that the scale must reach.
fn top(points: &[HistoryPoint]) -> f64 {
    let heights =
        points.iter().flat_map(|point| [Some(point.peak as f64), point.capacity, point.guaranteed]);
    let top = heights.flatten().fold(0.0, f64::max);
    let maxima = points.iter().filter_map(|point| Some(point.max? as f64));
    maxima.filter(|&max| top == 0.0 || max <= top * MAX_LIMIT_RATIO).fold(top, f64::max).ceil()
}

fn guarantee(point: &HistoryPoint) -> Option<f64> {
    point.guaranteed.filter(|&amount| amount > 0.0)
}

/// Whether the cluster was observed for only a part of the time that `point` covers.
fn is_partial(point: &HistoryPoint) -> bool {
    point.observed_seconds < point.to.saturating_sub(point.from)
}

fn percent(position: f64) -> String {
    format!("{:.2}%", position * 100.0 / VIEWBOX_SIZE)
}

fn path(class: &str, outline: String) -> AnyView {
    let class = class.to_owned();
    when(!outline.is_empty(), || view! { <path class=class d=outline /> }.into_any())
}

/// A time within an SVG text, which the browser rewrites in its own zone.
fn time_span(seconds: u64, format: TimeFormat) -> AnyView {
    view! { <tspan data-time=seconds.to_string() data-format=format.as_str()>{format.in_utc(seconds)}</tspan> }
        .into_any()
}

struct Plot<'a> {
    history: &'a UsageHistory,
    top: f64,
    titles: Vec<String>,
}

impl Plot<'_> {
    fn x(&self, time: u64) -> f64 {
        let (from, to) = (self.history.period.from, self.history.period.to);
        VIEWBOX_SIZE * time.saturating_sub(from) as f64 / to.saturating_sub(from).max(1) as f64
    }

    fn edges(&self, from: u64, to: u64) -> (f64, f64) {
        (self.x(from).min(self.x(to) - MIN_STEP_WIDTH).max(0.0), self.x(to).max(MIN_STEP_WIDTH))
    }

    fn y(&self, amount: f64) -> f64 {
        VIEWBOX_SIZE * (1.0 - amount / self.top)
    }

    fn any(&self, holds: impl Fn(&HistoryPoint) -> bool) -> bool {
        self.history.points.iter().any(holds)
    }

    /// A filled area. `band` gives its lower and upper amount at each point.
    fn area(&self, class: &str, band: impl Fn(&HistoryPoint) -> (f64, f64)) -> AnyView {
        let step = |point: &HistoryPoint| {
            let ((left, right), (low, high)) = (self.edges(point.from, point.to), band(point));
            let (bottom, top) = (self.y(low), self.y(high));
            (high > low).then(|| format!("M{left:.1} {bottom:.0}V{top:.0}H{right:.1}V{bottom:.0}z"))
        };
        path(class, self.history.points.iter().filter_map(step).collect())
    }

    /// A line that breaks at each gap, and wherever there is no `level` or it is off the scale.
    fn line(&self, class: &'static str, level: impl Fn(&HistoryPoint) -> Option<f64>) -> AnyView {
        let (mut outline, mut end) = (String::new(), None);
        for point in &self.history.points {
            let Some(level) = level(point).filter(|&level| level <= self.top) else { continue };
            let ((left, right), y) = (self.edges(point.from, point.to), self.y(level));
            let start = if end == Some(point.from) { "V".into() } else { format!("M{left:.1} ") };
            outline += &format!("{start}{y:.0}H{right:.1}");
            end = Some(point.to);
        }
        path(class, outline)
    }

    fn fills(&self) -> AnyView {
        let history = self.history;
        let within =
            |point: &HistoryPoint| guarantee(point).map_or(point.used, |own| point.used.min(own));
        let mut layers = vec![self.area("area peak", |point| (point.used, point.peak as f64))];
        if history.parts.is_empty() {
            layers.push(self.area("area used", |point| (0.0, within(point))));
            layers.push(self.area("area past", |point| (within(point), point.used)));
        }
        let up_to = |point: &HistoryPoint, count| point.parts.iter().take(count).sum::<f64>();
        for (place, part) in history.parts.iter().enumerate() {
            let band = |point: &HistoryPoint| (up_to(point, place), up_to(point, place + 1));
            layers.push(self.area(&tone(history, part), band));
        }
        let veil = |point: &HistoryPoint| (0.0, if is_partial(point) { point.used } else { 0.0 });
        layers.push(self.area("area veil", veil));
        all(layers)
    }

    fn lines(&self) -> AnyView {
        all([
            self.line("capacity", |point| point.capacity),
            self.line("guarantee", guarantee),
            self.line("stop", |point| Some(point.max? as f64)),
        ])
    }

    fn gaps(&self) -> Vec<(u64, u64)> {
        let (period, points) = (&self.history.period, &self.history.points);
        let starts = [period.from].into_iter().chain(points.iter().map(|point| point.to));
        let ends = points.iter().map(|point| point.from).chain([period.to]);
        starts.zip(ends).filter(|(from, to)| from < to).collect()
    }

    fn grid(&self, ticks: &[Amount]) -> AnyView {
        let gap = |(from, to)| {
            let (left, right) = self.edges(from, to);
            view! { <rect class="gap" x=percent(left) width=percent(right - left) height="100%" /> }
                .into_any()
        };
        let tick = |&amount: &Amount| {
            let (y, label) =
                (percent(self.y(amount as f64)), format::amount(&self.history.resource, amount));
            view! {
                <line class="grid" x2="100%" y1=y.clone() y2=y.clone() />
                <text class="amount" x="-8" y=y dy="4">{label}</text>
            }
            .into_any()
        };
        all(self.gaps().into_iter().map(gap).chain(ticks.iter().map(tick)))
    }

    fn time_axis(&self) -> AnyView {
        let period = &self.history.period;
        let tick = |(place, (time, label)): (usize, (u64, Vec<TimeFormat>))| {
            let label = all(label.into_iter().flat_map(|part| [time_span(time, part), text(" ")]));
            let class = if place % 2 == 0 { "time" } else { "time spare" };
            view! {
                <svg x=percent(self.x(time)) y="100%">
                    <line class="tick" y2="4" />
                    <text class=class y="18">{label}</text>
                </svg>
            }
            .into_any()
        };
        all(axes::times(period.from, period.to).into_iter().enumerate().map(tick))
    }

    /// An invisible strip for each point and gap. On hover it shows a summary above the chart, and
    /// the details as a tooltip.
    fn hover_targets(&self) -> AnyView {
        let hover_target = |(from, to): (u64, u64), lines: Vec<String>| {
            let ((left, right), length) = (self.edges(from, to), to.saturating_sub(from));
            let start =
                time_span(from, if length < 60 { TimeFormat::Seconds } else { TimeFormat::Full });
            let summary = lines.first().map_or("", String::as_str);
            let reading =
                all([start, text(format!(", for {}: {summary}", format::duration(length)))]);
            let tip = leptos::svg::title().child(lines.join("\n"));
            view! {
                <g class="spot">
                    {tip}
                    <rect x=percent(left) width=percent(right - left) height="100%" />
                    <text y="-12">{reading}</text>
                </g>
            }
            .into_any()
        };
        let gaps = self.gaps().into_iter().map(|gap| (gap, vec!["not observed".into()]));
        let points = self.history.points.iter();
        let points = points.map(|point| ((point.from, point.to), self.tooltip_lines(point)));
        all(gaps.chain(points).map(|(period, lines)| hover_target(period, lines)))
    }

    /// Formats a mean amount, without the resource's name.
    fn amount(&self, mean: f64) -> String {
        let resource = &self.history.resource;
        match resource.unit() {
            allot_model::Unit::Count => format::number((mean * 100.0).round() / 100.0),
            allot_model::Unit::Millicores if mean >= 10_000.0 => {
                format::amount(resource, (mean / 100.0).round() as Amount * 100)
            }
            _ => format::amount(resource, mean.round() as Amount),
        }
    }

    fn tooltip_lines(&self, point: &HistoryPoint) -> Vec<String> {
        let resource = &self.history.resource;
        let (mean, peak) = (self.amount(point.used), format::amount(resource, point.peak));
        let mut lines = vec![format!("mean {mean}, peak {peak}")];
        let parts = self.titles.iter().zip(&point.parts).filter(|&(_, &used)| used > 0.0);
        lines.extend(parts.map(|(title, &used)| format!("{title}: {}", self.amount(used))));
        lines.extend(point.capacity.map(|capacity| format!("capacity {}", self.amount(capacity))));
        lines.extend(guarantee(point).map(|amount| format!("guaranteed {}", self.amount(amount))));
        // Only a queue's points have a guarantee, even of 0, and so a max.
        if point.guaranteed.is_some() {
            lines.push(format!("{} {}", nouns().max, format::limit(resource, point.max.into())));
        }
        if is_partial(point) {
            lines.push(format!("observed for {}", format::duration(point.observed_seconds)));
        }
        lines
    }

    /// The chart in words, for screen readers.
    fn summary(&self) -> String {
        let UsageHistory { period, resource, points, .. } = self.history;
        let sum: f64 = points.iter().map(|point| point.used * point.observed_seconds as f64).sum();
        let peak = points.iter().map(|point| point.peak).max().unwrap_or(0);
        format!(
            "{} requested, {}: mean {}, peak {}. Observed for {}. Latest: {}.",
            resource_title_among(resource, &period.resources),
            axes::interval(period.from, period.to),
            self.amount(sum / period.observed_seconds.max(1) as f64),
            format::amount(resource, peak),
            period.coverage(),
            points.last().map(|point| self.tooltip_lines(point).join("; ")).unwrap_or_default(),
        )
    }

    fn legend(&self) -> AnyView {
        let history = self.history;
        let parts = history.parts.iter().zip(&self.titles);
        let parts = parts.map(|(part, title)| swatch(&tone(history, part), text(title)));
        let is_past = |point: &HistoryPoint| guarantee(point).is_some_and(|own| point.used > own);
        let fills = [
            (history.parts.is_empty(), "used", "requested"),
            (history.parts.is_empty() && self.any(is_past), "past", "past guarantee"),
            (self.any(|point| point.peak as f64 > point.used), "peak", "peak"),
            (self.any(is_partial), "partial", "paler: partly observed"),
            (!self.gaps().is_empty(), "gap", "not observed"),
        ];
        let is_drawn = |&(is_drawn, ..): &(bool, &str, &str)| is_drawn;
        let fills = fills.into_iter().filter(is_drawn);
        let fills = fills.map(|(_, class, meaning)| swatch(class, text(meaning)));
        let is_max_drawn = self.any(|point| point.max.is_some_and(|max| max as f64 <= self.top));
        let lines = [
            (self.any(|point| point.capacity.is_some()), "capacity", "capacity"),
            (self.any(|point| point.guaranteed > Some(0.0)), "guarantee", "guarantee"),
            (is_max_drawn, "stop", nouns().max.one),
        ];
        let lines = lines.into_iter().filter(is_drawn).map(|(_, class, meaning)| {
            let sample = view! { <svg aria-hidden="true">{path(class, "M0 10h16".into())}</svg> };
            span("key", all([sample.into_any(), text(meaning)]))
        });
        let latest = history.points.last().filter(|point| point.guaranteed.is_some());
        let max = latest.and_then(|point| match point.max {
            None => Some(format!("{} {}", nouns().max, format::NOT_APPLICABLE)),
            Some(max) => (max as f64 > self.top).then(|| {
                format!("{} {}, off the scale", nouns().max, format::amount(&history.resource, max))
            }),
        });
        let max = max.map(|words| span("key", text(words)));
        block("legend", parts.chain(fills).chain(lines).chain(max))
    }
}
