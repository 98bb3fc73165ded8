//! The usage bar. Every bar in the console is drawn here.
//!
//! It is SVG with its geometry in attributes, as the content security policy allows no inline style.

use crate::prelude::*;

/// One part of a bar's fill: its CSS class and its amount.
pub type BarSegment<'a> = (&'a str, Amount);

/// A usage bar whose full width is its capacity.
pub fn bar(gauge: &UsageBar) -> AnyView {
    split_bar(gauge, gauge.capacity, &plain_fill(gauge))
}

/// A usage bar whose full width is its own limit: its max, or else its guarantee or what it uses
/// past that. With neither, it is a [`bar`].
pub fn limit_bar(gauge: &UsageBar) -> AnyView {
    let width = match gauge.fullness() {
        Fullness { base: FullnessBase::Capacity, .. } => return bar(gauge),
        Fullness { base: FullnessBase::Guarantee, whole, .. } => whole.max(gauge.used),
        Fullness { base: FullnessBase::Max, whole, .. } => whole,
    };
    draw(gauge, width, BarScale::OwnLimit, &plain_fill(gauge))
}

fn plain_fill(gauge: &UsageBar) -> [BarSegment<'static>; 3] {
    let own = gauge.used.saturating_sub(gauge.borrowed);
    let within = if gauge.guaranteed > 0 { own.min(gauge.guaranteed) } else { own };
    [("used", within), ("past", own - within), ("borrowed", gauge.borrowed)]
}

/// A bar whose full width is `scale` and whose usage is split into `fill`. With no capacity, it is
/// the word "none".
pub fn split_bar(gauge: &UsageBar, scale: Amount, fill: &[BarSegment]) -> AnyView {
    draw(gauge, scale, BarScale::Capacity, fill)
}

/// What counts against the max of `gauge`, and is neither used nor reserved in its pool.
fn held_elsewhere(gauge: &UsageBar) -> Amount {
    gauge.held.saturating_sub(gauge.used).saturating_sub(gauge.reserved)
}

fn draw(gauge: &UsageBar, width: Amount, scale: BarScale, fill: &[BarSegment]) -> AnyView {
    if gauge.capacity == 0 {
        return muted("none");
    }
    let is_own = scale == BarScale::OwnLimit;
    let at = |amount: Amount| amount.min(width).saturating_mul(10_000) / width.max(1);
    let mut shapes =
        vec![segment_rect("track", 0, if is_own { 10_000 } else { at(gauge.capacity) })];
    let mut add = |class: &str, start: Amount, amount: Amount| {
        let end = start.saturating_add(amount);
        if amount > 0 && start < width {
            // A segment is at least 0.5% wide, so that a tiny amount is visible.
            shapes.push(segment_rect(class, at(start).min(9950), (at(end) - at(start)).max(50)));
        }
        end
    };
    let mut end = 0;
    for &(class, amount) in fill.iter().chain(&[("reserved", gauge.reserved)]) {
        end = add(class, end, amount);
    }
    if is_own {
        // Waiting work that already counts against the max is outlined where it counts.
        end =
            add("counted", end, held_elsewhere(gauge)).saturating_sub(gauge.held_pending).max(end);
    }
    if add("pending", end, gauge.pending) > width {
        let class = if gauge.used > width { "overrun" } else { "more" };
        shapes.push(marker(class, 10_000, "M3 6l4 4-4 4"));
    }
    if gauge.guaranteed > 0 {
        shapes.push(marker("guarantee", at(gauge.guaranteed), "M0 1v18"));
    }
    if let (Limit::AtMost(max), false) = (gauge.max, is_own) {
        let class = if max > width { "stop beyond" } else { "stop" };
        shapes.push(marker(class, at(max), "M-4 2h4v16h-4"));
    }
    bar_svg(gauge.describe_in(nouns()), shapes)
}

/// A bar of counts, such as of nodes: the segments of `fill`, end to end, out of `whole`.
#[cfg(feature = "ssr")]
pub fn share_bar(words: String, whole: Amount, fill: &[BarSegment]) -> AnyView {
    let at = |amount: Amount| amount.min(whole) * 10_000 / whole.max(1);
    let (mut shapes, mut end) = (vec![segment_rect("track", 0, 10_000)], 0);
    for &(class, amount) in fill.iter().filter(|&&(_, amount)| amount > 0) {
        // A segment is at least 1% wide, so that a tiny count is visible.
        let width = at(amount).max(100).min(10_000 - end);
        shapes.push(segment_rect(class, end, width));
        end += width;
    }
    bar_svg(words, shapes)
}

fn bar_svg(words: String, shapes: Vec<AnyView>) -> AnyView {
    view! {
        <span class="bar" role="img" aria-label=words.clone() title=words>
            <svg aria-hidden="true">{shapes}</svg>
        </span>
    }
    .into_any()
}

/// Formats a position, given in ten-thousandths of the bar's width, as an SVG percentage.
fn percent(position: Amount) -> String {
    format!("{}.{:02}%", position / 100, position % 100)
}

fn segment_rect(class: &str, start: Amount, width: Amount) -> AnyView {
    let class = class.to_owned();
    view! { <rect class=class x=percent(start) width=percent(width) y="5" height="10" /> }
        .into_any()
}

fn marker(class: &'static str, position: Amount, outline: &'static str) -> AnyView {
    view! { <svg x=percent(position)><path class=class d=outline /></svg> }.into_any()
}

/// A legend entry: a sample of the fill `class`, and what it means.
pub fn swatch(class: &str, meaning: AnyView) -> AnyView {
    legend_item(segment_rect(class, 0, 10_000), meaning)
}

fn legend_item(sample: AnyView, meaning: AnyView) -> AnyView {
    span("key", view! { <svg aria-hidden="true">{sample}</svg> {meaning} }.into_any())
}

/// The legend of queues' bars. It lists only the parts that one of `gauges` has.
pub fn scaled_legend(gauges: &[UsageBar], scale: BarScale) -> AnyView {
    let drawn = |part: fn(&UsageBar) -> Amount| gauges.iter().any(|gauge| part(gauge) > 0);
    let (max, has_guarantee) = (nouns().max.one, drawn(|gauge| gauge.guaranteed));
    let counted = format!("also counted against the {max}");
    let fills = [
        (true, "used", "requested"),
        (has_guarantee, "past", "past guarantee"),
        (drawn(|gauge| gauge.borrowed), "borrowed", "borrowed"),
        (drawn(|gauge| gauge.reserved), "reserved", "reserved"),
        (scale == BarScale::OwnLimit && drawn(held_elsewhere), "counted", counted.as_str()),
        (true, "pending", "pending"),
    ];
    let fills = fills.into_iter().filter(|&(is_drawn, ..)| is_drawn);
    let fills = fills.map(|(_, class, meaning)| swatch(class, text(meaning)));
    let mark = |class, outline, meaning| legend_item(marker(class, 6000, outline), text(meaning));
    let is_stopped = |gauge: &UsageBar| match scale {
        BarScale::Capacity => gauge.max != Limit::Unlimited,
        BarScale::OwnLimit => gauge.max == Limit::AtMost(0),
    };
    let marks = [
        when(has_guarantee, || mark("guarantee", "M0 3v14", "guarantee")),
        when(gauges.iter().any(is_stopped), || mark("stop", "M-4 4h4v12h-4", max)),
    ];
    block("legend", fills.chain(marks))
}

/// The SVG hatch patterns that the style sheet refers to by id. Render it once in a document.
#[component]
pub fn BarPatterns() -> impl IntoView {
    view! {
        <svg class="patterns" aria-hidden="true">
            <defs>
                <pattern id="reserved" width="4" height="4" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">
                    <rect width="2" height="4" />
                </pattern>
                <pattern id="gap" width="7" height="7" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">
                    <rect width="1" height="7" />
                </pattern>
                <pattern id="borrowed" width="4" height="4" patternUnits="userSpaceOnUse">
                    <circle cx="2" cy="2" r="1.3" />
                </pattern>
            </defs>
        </svg>
    }
}
