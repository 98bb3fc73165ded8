//! Explains a queue's headroom: in a sentence, and as the limits of each queue up to the root.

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
    let QueueData { detail, resource, .. } = data;
    let (row, headroom) = (&detail.row, detail.row.headroom.get(resource));
    let noun = format::resource_noun(resource);
    let amount = |amount| format::named_amount(resource, amount);
    let who = |queue: &QueuePath| match *queue == row.path {
        true => text("it"),
        false => link(links::queue(queue, row.partition.as_ref(), Some(resource)), queue.name()),
    };

    let lead = |words: String| span("strong", text(words));
    if !row.access {
        let reason = text(" This queue may not start work on this partition.");
        return callout("warn", all([lead("No access.".into()), reason]));
    }
    if row.headroom_bound.get(resource) == Some(&HeadroomBound::NoCapacity) {
        let reason = text(
            " It has access to this partition but no capacity setting, so its scheduler starts nothing of it here.",
        );
        return callout("warn", all([lead("Can get nothing.".into()), reason]));
    }
    if let Some(closer) = &row.closed_by {
        let because = text(" What runs goes on, and nothing starts, because ");
        let cause = if data.is_closed_by_admin { " has been closed." } else { " has a max of 0." };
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
            let cause = match row.forbidden.contains(resource) {
                true => format!(" has a {noun} max of 0 {place}."),
                false => format!(" holds {held} of its max of {max} {place}."),
            };
            all([text(" because "), who(&step.queue), text(cause)])
        }
        (None, Some(queue)) => all([
            text(" summed over its partitions, where "),
            who(queue),
            text(" has the max that holds back the most. Choose a partition to see it."),
        ]),
        (None, None) => {
            let is_unlimited = row.resolved_max.get(resource) == Limit::Unlimited;
            let maxima = if is_unlimited { "No max applies" } else { "Its max would allow more" };
            text(format!(" which is the free room on the ready nodes that it may use. {maxima}."))
        }
    };
    let tone = if row.pending.get(resource) > headroom { "warn" } else { "info" };
    let tainted = row.headroom_tainted.get(resource);
    let tainted = when(tainted > 0, || {
        text(format!(" Of that, {} is on tainted nodes, and needs a toleration.", amount(tainted)))
    });
    callout(tone, all([lead(can), reason, tainted]))
}

pub fn limit_card(QueueData { detail, resource, .. }: &QueueData) -> AnyView {
    let queue = &detail.row;
    if queue.lacks(Figure::Headroom) {
        return nothing();
    }
    let amount = |amount| text(format::amount(resource, amount));
    let limit = |limit: Limit| match limit {
        Limit::Unlimited => muted(format::NOT_APPLICABLE),
        _ => text(format::limit(resource, limit)),
    };
    let table_row = |is_binding: bool, name: AnyView, remark: Option<&str>, cells: Vec<AnyView>| {
        let binding = when(is_binding, || badge("warn", "binding"));
        let name = all([name, binding, remark.map_or_else(nothing, note)]);
        row(if is_binding { "marked" } else { "" }, name, cells)
    };
    let is_elsewhere = |step: &AncestorMax| step.partition != queue.partition;
    let is_shown =
        |step: &&AncestorMax| !is_elsewhere(step) || step.max.get(resource) != Limit::Unlimited;
    let steps = detail.limits.iter().filter(is_shown).map(|step| {
        let href = links::queue(&step.queue, step.partition.as_ref(), Some(resource));
        let name = link(href, step.queue.name());
        let setting =
            step.configured.get(resource).filter(|setting| setting.ends_with('%')).cloned();
        let cells = vec![
            figure(amount(step.held.get(resource)), None),
            figure(limit(step.max.get(resource)), setting),
            figure(limit(step.left.get(resource)), None),
        ];
        let remark = is_elsewhere(step).then_some("across the cluster");
        table_row(binds(step, queue, resource), name, remark, cells)
    });

    let (capacity, free, headroom) =
        (queue.capacity.get(resource), detail.free.get(resource), queue.headroom.get(resource));
    let bound = queue.headroom_bound.get(resource).copied();
    // A queue's headroom may be below the free room because of its limits on each partition, or
    // because some of that room is the control plane's.
    let by_partitions = bound == Some(HeadroomBound::PartitionSum)
        || (bound == Some(HeadroomBound::FreeRoom) && headroom < free);
    let scope = links::partition_params(queue.partition.as_ref());
    let ready = link(scope.with("state", "ready").url("/nodes"), "Ready nodes");
    let room =
        [capacity - free.min(capacity), capacity, free].map(|number| figure(amount(number), None));
    let is_room_binding = bound == Some(HeadroomBound::FreeRoom) && !by_partitions;
    let nodes = table_row(is_room_binding, ready, None, room.into());
    let partitions = by_partitions.then(|| {
        let cells = vec![cell("", nothing()), cell("", nothing()), figure(amount(headroom), None)];
        match queue.partition {
            None if bound == Some(HeadroomBound::PartitionSum)
                || detail.settings.access.is_some() =>
            {
                table_row(true, text("Its partitions"), Some("its headroom on each, summed"), cells)
            }
            _ => table_row(true, text("Nodes open to it"), None, cells),
        }
    });
    let term = queue.headroom_term.get(resource).map(|term| {
        let cells = vec![cell("", nothing()), cell("", nothing()), figure(amount(headroom), None)];
        table_row(true, text(term), Some("its quota"), cells)
    });

    let head = columns(&["Limit"], &["Held", "Max", "Left"]);
    let rows =
        table("Limits", head, term.into_iter().chain(steps).chain([nodes]).chain(partitions));
    let title = format!("Limits up to the root, in {}", format::resource_noun(resource));
    card(title, nothing(), [rows])
}
