//! How two versions differ: the lines of `allot.yaml`, and what is set on nodes.
//!
//! Invariant: each changed line keeps its `+` or `-`, so that colour is never the only signal.

use super::nodes::node_name;
use super::override_chips;
use crate::prelude::*;

const MAX_LINES: usize = 2000;

/// The card with the diff of `allot.yaml`, or nothing if that is unchanged.
pub fn config_card(difference: &VersionDiff) -> AnyView {
    let lines: Vec<_> = body(&difference.config).collect();
    let count = |sign| lines.iter().filter(|line| line.starts_with(sign)).count();
    when(!lines.is_empty(), || {
        let shown = &lines[..lines.len().min(MAX_LINES)];
        let tools = all([
            truncation_note(shown.len(), lines.len() as u64),
            muted(format!("Lines: {} added, {} removed", count('+'), count('-'))),
        ]);
        let listing = view! {
            <div class="diff" role="region" aria-label="Changed lines" tabindex="0">
                <pre>{all(shown.iter().copied().map(line))}</pre>
            </div>
        };
        card("Configuration", tools, [listing.into_any()])
    })
}

/// The lines of a unified diff after its first `@@`.
fn body(diff: &str) -> impl Iterator<Item = &str> {
    diff.lines().skip_while(|line| !line.starts_with("@@")).skip(1)
}

fn line(line: &str) -> AnyView {
    let words = line.to_owned();
    match line.chars().next() {
        Some('+') => view! { <ins>{words}</ins> }.into_any(),
        Some('-') => view! { <del>{words}</del> }.into_any(),
        Some('@') => span("gap", text("⋯")),
        _ => span("", text(words)),
    }
}

/// The card of the nodes whose admin settings differ. `nodes` are some of `total`, and `foot`
/// stands under them, such as a pager. `sort` is `None` in the reply to a form.
pub fn node_card(
    cluster: &Cluster,
    nodes: &[NodeDifference],
    total: u64,
    sort: Option<TableSort>,
    foot: AnyView,
) -> AnyView {
    let line = |NodeDifference { name, before, after }: &NodeDifference| {
        let cells = vec![
            cell("wrap", override_chips(before, after, "chip removed")),
            cell("wrap", override_chips(after, before, "chip added")),
        ];
        row("", node_name(cluster, name), cells)
    };
    when(total > 0, || {
        let head = [("Node", "name"), ("Before", "before"), ("After", "after")]
            .map(|(title, key)| TableSort::column_or_plain(sort, "", title, key));
        let rows = table("Changed nodes", head.into(), nodes.iter().map(line));
        card("Set on nodes", muted(format::count(total, "node")), [rows, foot])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_removed_list_item_is_not_taken_for_the_head_of_the_diff() {
        let diff = "--- a\n+++ b\n@@ -1,2 +1 @@\n queues:\n--- <b>\n";
        let html = all(body(diff).map(line)).to_html();
        assert!(html.contains("<del>--- &lt;b&gt;</del>"), "{html}");
        assert!(!html.contains("<ins>"), "{html}");
    }
}
