//! The usage bar. Every bar in the console is drawn here.
//!
//! It is SVG with its geometry in attributes, as the content security policy allows no inline style.

use crate::prelude::*;

/// One part of a bar's fill: its CSS class and its amount.
pub type BarSegment<'a> = (&'a str, Amount);

/// A usage bar whose full width is its capacity.
pub fn bar(gauge: &UsageBar) -> AnyView {
    let own = gauge.used.saturating_sub(gauge.borrowed);
    let within = if gauge.guaranteed > 0 { own.min(gauge.guaranteed) } else { own };
    let fill = [("used", within), ("past", own - within), ("borrowed", gauge.borrowed)];
    split_bar(gauge, gauge.capacity, &fill)
}

/// A bar whose full width is `scale` and whose usage is split into `fill`. With no capacity, it is
/// the word "none".
pub fn split_bar(gauge: &UsageBar, scale: Amount, fill: &[BarSegment]) -> AnyView {
    if gauge.capacity == 0 {
        return muted("none");
    }
    let at = |amount: Amount| amount.min(scale).saturating_mul(10_000) / scale.max(1);
    let mut shapes = vec![segment_rect("track", 0, at(gauge.capacity))];
    let mut end: Amount = 0;
    let held = [("reserved", gauge.reserved), ("pending", gauge.pending)];
    for &(class, amount) in fill.iter().chain(&held) {
        let start = end;
        end = end.saturating_add(amount);
        if amount > 0 && start < scale {
            // A segment is at least 0.5% wide, so that a tiny amount is visible.
            shapes.push(segment_rect(class, at(start).min(9950), (at(end) - at(start)).max(50)));
        }
    }
    if end > scale {
        let class = if gauge.used > scale { "overrun" } else { "more" };
        shapes.push(marker(class, 10_000, "M3 6l4 4-4 4"));
    }
    if gauge.guaranteed > 0 {
        shapes.push(marker("guarantee", at(gauge.guaranteed), "M0 1v18"));
    }
    if let Limit::AtMost(max) = gauge.max {
        let class = if max > scale { "stop beyond" } else { "stop" };
        shapes.push(marker(class, at(max), "M-4 2h4v16h-4"));
    }
    bar_svg(gauge.describe(), shapes)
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

/// The legend of queues' bars. "Borrowed" and "reserved" are listed only if one of `gauges` has
/// some.
pub fn legend(gauges: &[UsageBar]) -> AnyView {
    let drawn = |part: fn(&UsageBar) -> Amount| gauges.iter().any(|gauge| part(gauge) > 0);
    let fills = [
        (true, "used", "requested"),
        (true, "past", "past guarantee"),
        (drawn(|gauge| gauge.borrowed), "borrowed", "borrowed"),
        (drawn(|gauge| gauge.reserved), "reserved", "reserved"),
        (true, "pending", "pending"),
    ];
    let fills = fills.into_iter().filter(|&(is_drawn, ..)| is_drawn);
    let fills = fills.map(|(_, class, meaning)| swatch(class, text(meaning)));
    let mark = |class, outline, meaning| legend_item(marker(class, 6000, outline), text(meaning));
    let marks = [mark("guarantee", "M0 3v14", "guarantee"), mark("stop", "M-4 4h4v12h-4", "max")];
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
