//! How Allot's scheduler treats a queue: its share of its guarantee, and its rules for the work
//! inside it.

use allot_model::policy::Ordering;

use crate::prelude::*;

/// Nothing if another scheduler owns the cluster. A rule that is off gets no line.
pub fn scheduling_card(detail: &QueueDetail) -> AnyView {
    let QueueDetail { row, standing, sharing, settings, .. } = detail;
    let Some(standing) = standing else { return nothing() };
    let percent = |percent| text(format::number(percent) + "%");
    let noted = |value: AnyView, words: &str| all([value, note(words)]);
    let (order, meaning) = match settings.ordering {
        Ordering::Fifo => ("FIFO", "by priority, then first submitted"),
        Ordering::Fair => ("fair", "by priority, then least held"),
    };
    let mut list = Vec::new();
    if row.path.depth() > 0 {
        list.push(("Share", share(standing)));
    }
    list.push(("Order", noted(text(order), meaning)));
    if sharing.user_max.iter().next().is_some() {
        list.push(("Max for each user", text(limits(&sharing.user_max))));
    }
    if let Some(factor) = sharing.user_factor {
        list.push(("User factor", noted(text(format::number(factor)), "times the guarantee")));
    }
    if let Some(least) = sharing.minimum_user_percent {
        list.push(("Minimum for each user", noted(percent(least), "however many others wait")));
    }
    list.extend(sharing.driver_share.map(|share| {
        let mut words = format!("they hold {}", brief_resources(&sharing.drivers));
        if !sharing.driver_max.is_zero() {
            words += &format!("; max {}", brief_resources(&sharing.driver_max));
        }
        ("Drivers' share", noted(percent(share), &words))
    }));
    if !settings.default_selector.is_empty() {
        list.push(("Default selector", selector_chip(&settings.default_selector)));
    }
    if !settings.default_preferred.is_empty() {
        list.push(("Default preferences", preferences(&settings.default_preferred)));
    }
    if !settings.default_tolerations.is_empty() {
        list.push(("Default tolerations", text(settings.default_tolerations.join(", "))));
    }
    if settings.makes_children {
        list.push(("Children", text("made on demand")));
    }
    card("Scheduling", nothing(), [block("spread", [facts(list)])])
}

fn share(standing: &GuaranteeUsage) -> AnyView {
    let (Some(share), Some(resource)) = (standing.share, &standing.resource) else {
        return all([muted(format::NOT_APPLICABLE), note("no guarantee, so it goes last")]);
    };
    let place = scope_phrase(standing.partition.as_ref());
    // `share` is a percentage. In millionths, it rounds as every other percentage does.
    let share = format::percent((share * 10_000.0 + 0.5) as u128, 1_000_000);
    let verdict = if standing.below_guarantee {
        badge("warn", "below its guarantee")
    } else {
        badge("plain", "guarantee met")
    };
    let base = format!("of its {} guarantee {place}", format::resource_noun(resource));
    all([verdict, text(format!(" {share}")), note(base)])
}

/// Formats per-user limits. Unlike amounts, limits of zero are listed too.
fn limits(most: &Resources) -> String {
    let named: Vec<_> = most.iter().map(|(name, most)| format::named_amount(name, most)).collect();
    named.join(", ")
}
