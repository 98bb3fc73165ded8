//! Explains a queue's headroom: in a sentence, and as the limits of each queue up to the root.

use allot_model::Nouns;
use allot_model::owner::Figure;

use super::QueueData;
use crate::prelude::*;

/// Whether `step` is the max that binds the headroom of `row`.
fn binds(step: &AncestorMax, row: &QueueRow, resource: &ResourceName) -> bool {
    let at_its_scope = match row.headroom_bound.get(resource) {
        Some(HeadroomBound::ClusterMax) => step.partition.is_none(),
        Some(HeadroomBound::PartitionMax) => step.partition.is_some(),
        _ => false,
    };
    at_its_scope && row.headroom_from.get(resource).and_then(Option::as_ref) == Some(&step.queue)
}

pub fn headroom_summary(data: &QueueData) -> AnyView {
    let QueueData { detail, resource, resources, .. } = data;
    let Nouns { queue: queue_noun, partition: partition_noun, max: max_noun, .. } = nouns();
    let (row, headroom) = (&detail.row, detail.row.headroom.get(resource));
    let noun = noun_among(resource, resources);
    let amount = |amount| amount_among(resource, amount, resources);
    let who = |queue: &QueuePath| match *queue == row.path {
        true => text("it"),
        false => link(links::queue(queue, row.partition.as_ref(), Some(resource)), queue.name()),
    };

    let lead = |words: String| span("strong", text(words));
    if !row.access {
        let reason =
            text(format!(" This {queue_noun} may not start work on this {partition_noun}."));
        return callout("warn", all([lead("No access.".into()), reason]));
    }
    if row.headroom_bound.get(resource) == Some(&HeadroomBound::NoCapacity) {
        let reason = text(format!(
            " It has access to this {partition_noun} but no capacity setting, so its scheduler starts nothing of it here.",
        ));
        return callout("warn", all([lead("Can get nothing.".into()), reason]));
    }
    if let Some(closer) = &row.closed_by {
        let because = text(" What runs goes on, and nothing starts, because ");
        let cause = if data.is_closed_by_admin {
            " has been closed.".into()
        } else {
            format!(" has a {max_noun} of 0.")
        };
        return callout("bad", all([lead("Closed.".into()), because, who(closer), text(cause)]));
    }

    if row.lacks(Figure::Headroom) {
        let reason = match row.shares {
            Some(_) => " There are no nodes, so its limits are known only as shares.",
            None => " Its source does not report all its usage and limits.",
        };
        return callout("info", all([lead("Its headroom is unknown.".into()), text(reason)]));
    }

    let can = if headroom == 0 {
        format!("Can get no more {noun},")
    } else {
        format!("Can get {} more,", amount(headroom))
    };
    let binding = detail.limits.iter().find(|step| binds(step, row, resource));
    let reason = match (binding, row.headroom_from.get(resource).and_then(Option::as_ref)) {
        _ if let Some(term) = row.headroom_term.get(resource) => {
            text(format!(" because that is what its quota on {term} has left."))
        }
        (Some(step), _) => {
            let place = scope_phrase(step.partition.as_ref());
            let held = amount(step.held.get(resource));
            let max = format::limit(resource, step.max.get(resource));
            let waiting = match row.held_pending.get(resource) {
                waiting if waiting > 0 && step.queue == row.path => {
                    format!(", counting {} for waiting pods", format::amount(resource, waiting))
                }
                _ => String::new(),
            };
            let cause = match row.forbidden.contains(resource) {
                true => format!(" has a {noun} {max_noun} of 0 {place}."),
                false => format!(" holds {held} of its {max_noun} of {max} {place}{waiting}."),
            };
            all([text(" because "), who(&step.queue), text(cause)])
        }
        (None, Some(queue)) => all([
            text(format!(" summed over its {}, where ", partition_noun.many)),
            who(queue),
            text(format!(
                " has the {max_noun} that holds back the most. Choose a {partition_noun} to see it."
            )),
        ]),
        (None, None) => {
            let is_unlimited = row.resolved_max.get(resource) == Limit::Unlimited;
            let maxima = if is_unlimited {
                format!("No {max_noun} applies")
            } else {
                format!("Its {max_noun} would allow more")
            };
            text(format!(" which is the free room on the ready nodes that it may use. {maxima}."))
        }
    };
    let tone = if row.pending.get(resource) > headroom { "warn" } else { "info" };
    let tainted = row.headroom_tainted.get(resource);
    let tainted = when(tainted > 0, || {
        let part = if tainted == headroom {
            "All of that".into()
        } else {
            format!("Of that, {}", amount(tainted))
        };
        text(format!(" {part} is on tainted nodes, and needs a toleration."))
    });
    callout(tone, all([lead(can), reason, tainted]))
}

/// One of the limits on a queue's headroom.
struct LimitRow {
    name: String,
    href: Option<String>,
    remark: Option<&'static str>,
    is_binding: bool,
    /// What counts against it, and its size; `None` for a limit that is only known by what it leaves.
    held_of_max: Option<(Amount, Limit)>,
    /// The max as configured, if that is a percentage.
    setting: Option<String>,
    left: Limit,
}

impl LimitRow {
    fn binding(name: String, remark: Option<&'static str>, left: Amount) -> Self {
        let left = Limit::AtMost(left);
        Self { name, href: None, remark, is_binding: true, held_of_max: None, setting: None, left }
    }
}

fn limit_rows(detail: &QueueDetail, resource: &ResourceName) -> Vec<LimitRow> {
    let queue = &detail.row;
    let headroom = queue.headroom.get(resource);
    let term = queue.headroom_term.get(resource);
    let mut rows = Vec::from_iter(
        term.map(|term| LimitRow::binding(term.clone(), Some("its quota"), headroom)),
    );
    for step in &detail.limits {
        let (max, is_elsewhere) = (step.max.get(resource), step.partition != queue.partition);
        if is_elsewhere && max == Limit::Unlimited {
            continue;
        }
        rows.push(LimitRow {
            name: step.queue.name().into(),
            href: Some(links::queue(&step.queue, step.partition.as_ref(), Some(resource))),
            remark: is_elsewhere.then_some("across the cluster"),
            is_binding: binds(step, queue, resource),
            held_of_max: Some((step.held.get(resource), max)),
            setting: step
                .configured
                .get(resource)
                .filter(|setting| setting.ends_with('%'))
                .cloned(),
            left: step.left.get(resource),
        });
    }

    let (capacity, free) = (queue.capacity.get(resource), detail.free.get(resource));
    let bound = queue.headroom_bound.get(resource).copied();
    // A queue's headroom may be below the free room because of its limits on each partition, or
    // because some of that room is the control plane's.
    let by_partitions = bound == Some(HeadroomBound::PartitionSum)
        || (bound == Some(HeadroomBound::FreeRoom) && headroom < free);
    let scope = links::partition_params(queue.partition.as_ref());
    rows.push(LimitRow {
        href: Some(scope.with("state", "ready").url("/nodes")),
        is_binding: bound == Some(HeadroomBound::FreeRoom) && !by_partitions,
        held_of_max: Some((capacity.saturating_sub(free), Limit::AtMost(capacity))),
        ..LimitRow::binding("Ready nodes".into(), None, free)
    });
    let is_summed = queue.partition.is_none()
        && (bound == Some(HeadroomBound::PartitionSum) || detail.settings.access.is_some());
    if by_partitions && is_summed {
        let name = format!("Its {}", nouns().partition.many);
        rows.push(LimitRow::binding(name, Some("its headroom on each, summed"), headroom));
    } else if by_partitions {
        rows.push(LimitRow::binding("Nodes open to it".into(), None, headroom));
    }
    rows
}

pub fn limit_card(data: &QueueData, page_url: &PageUrl) -> AnyView {
    let QueueData { detail, resource, resources, .. } = data;
    if detail.row.lacks(Figure::Headroom) {
        return nothing();
    }
    let mut rows = limit_rows(detail, resource);
    let sort = TableSort::new(page_url, "limitSort", "");
    sort.apply(&mut rows, |step, key| match key {
        "name" => step.name.as_str().into(),
        "held" => step.held_of_max.map(|(held, _)| held).into(),
        "max" => step.held_of_max.map(|(_, max)| max).into(),
        "left" => step.left.into(),
        _ => SortValue::Missing,
    });
    let limit = |limit: Limit| match limit {
        Limit::Unlimited => muted(format::NOT_APPLICABLE),
        _ => text(format::limit(resource, limit)),
    };
    let table_row = |step: LimitRow| {
        let name = match step.href {
            Some(href) => link(href, step.name),
            None => text(step.name),
        };
        let binding = when(step.is_binding, || badge("warn", "binding"));
        let cells = vec![
            figure(
                all(step.held_of_max.map(|(held, _)| text(format::amount(resource, held)))),
                None,
            ),
            figure(all(step.held_of_max.map(|(_, max)| limit(max))), step.setting),
            figure(limit(step.left), None),
        ];
        let name = all([name, binding, all(step.remark.map(note))]);
        row(if step.is_binding { "marked" } else { "" }, name, cells)
    };
    let head = vec![
        sort.column("", "Limit", "name"),
        sort.column("num", "Held", "held"),
        sort.column("num", "Max", "max"),
        sort.column("num", "Left", "left"),
    ];
    let title = format!("What limits its {}", noun_among(resource, resources));
    card(title, help_link("concepts#max"), [table("Limits", head, rows.into_iter().map(table_row))])
}
