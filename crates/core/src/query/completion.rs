//! Completions for a label selector, each with the number of nodes that it would match.

use std::cmp::Reverse;

use allot_model::query::NodeFilter;
use allot_model::report::Completion;
use allot_model::selector::{Cursor, quote_value};

use super::node_order::least;
use crate::state::{Cluster, QueryResult};

const MAX_OFFERED: usize = 12;

/// Completions of `text`, the selector up to the caret, among the nodes that pass `filter`.
pub fn complete(
    cluster: &Cluster,
    text: &str,
    filter: &NodeFilter,
) -> QueryResult<Vec<Completion>> {
    let Some(cursor) = Cursor::at_end_of(text) else { return Ok(Vec::new()) };
    let set = cluster.select(&NodeFilter { selector: cursor.earlier.clone(), ..filter.clone() })?;
    let typed = cursor.word.to_lowercase();
    let labels = &cluster.nodes.labels;
    let words: Vec<(&str, u64)> = match &cursor.key {
        None => labels
            .keys()
            .filter(|(key, _)| key.as_str().to_lowercase().contains(&typed))
            .map(|(key, index)| (key.as_str(), index.nodes.intersection_len(&set)))
            .filter(|&(_, nodes)| nodes > 0)
            .collect(),
        Some(key) => labels
            .key(key)
            .into_iter()
            .flat_map(|index| index.containing(&typed, &set))
            .map(|occurrence| (occurrence.value, occurrence.count))
            .collect(),
    };
    let ranked = words.into_iter().enumerate().map(|(place, (word, nodes))| {
        let is_prefix =
            word.get(..typed.len()).is_some_and(|start| start.eq_ignore_ascii_case(&typed));
        (!is_prefix, Reverse(nodes), place, word)
    });
    let offers = least(ranked, MAX_OFFERED).map(|(_, Reverse(nodes), _, word)| Completion {
        word: word.into(),
        nodes,
        text: completed(&cursor, word),
    });
    Ok(offers.collect())
}

/// The text before the caret with `word` filled in. `=` follows a key, unless it is negated.
fn completed(cursor: &Cursor, word: &str) -> String {
    let before = &cursor.before;
    match cursor.key {
        Some(_) => format!("{before}{}", quote_value(word)),
        None if before.trim_end().ends_with('!') => format!("{before}{word}"),
        None => format!("{before}{word}="),
    }
}
