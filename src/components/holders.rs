//! The queues that hold some nodes, each with its colour and its amount.

use crate::prelude::*;

/// How many queues the page at `page_url` names for one set of nodes.
pub fn max_holders(page_url: &PageUrl) -> usize {
    if page_url.params.get("queues") == Some("all") { usize::MAX } else { MAX_COLOURED }
}

pub fn holder_colours(queues: &[QueueUse]) -> Vec<String> {
    colours_together(&queues.iter().map(|usage| usage.queue.as_str()).collect::<Vec<_>>())
}

/// `queues` are the first of `total` that use `resource` on the nodes that `nodes` filters. Each
/// leads to those nodes, with its own requests on each.
pub fn holder_list(
    queues: &[QueueUse],
    total: u64,
    resource: &ResourceName,
    nodes: &Params,
    page_url: &PageUrl,
) -> AnyView {
    let filtered = nodes.read_queue("queue").ok().flatten();
    let named =
        queues.iter().zip(holder_colours(queues)).map(|(QueueUse { queue, used }, colour)| {
            let is_ambiguous =
                |other: &QueueUse| other.queue != *queue && other.queue.name() == queue.name();
            let name = if queues.iter().any(is_ambiguous) { queue.as_str() } else { queue.name() };
            let amount = span("count", text(format::amount(resource, used.get(resource))));
            let content = all([middle_ellipsis(name), text(" "), amount]);
            // A filter names one queue, so it cannot list what one queue holds of another's nodes.
            if filtered.as_ref().is_some_and(|filtered| !filtered.contains(queue)) {
                return swatch(&colour, span("", content));
            }
            let rows = nodes.with("queue", queue).with("sort", format!("-queue:{resource}"));
            swatch(&colour, styled_link("quiet", rows.url("/nodes"), content))
        });
    let others = total.saturating_sub(queues.len() as u64);
    let more = (others > 0).then(|| {
        let all_queues = page_url.params.with("queues", "all").url(&page_url.path);
        toggle_link(all_queues, format!("{} more", integer(others)))
    });
    block("holders", named.chain(more))
}
