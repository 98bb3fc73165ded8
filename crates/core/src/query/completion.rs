//! Keys and values that could finish a selector, with the nodes that each would leave.

use std::cmp::Reverse;

use allot_model::query::{NodeFilter, QueryError};
use allot_model::report::Completion;
use allot_model::selector::{Cursor, spell_value};

use crate::Cluster;

const MOST_OFFERED: usize = 12;
/// A key such as the host name has a value for each node; this many are enough to choose among.
const MOST_WEIGHED: usize = 200;

/// Ways to go on from `text`, the selector up to the caret, among the nodes that pass `filter`.
pub fn complete(
    cluster: &Cluster,
    text: &str,
    filter: &NodeFilter,
) -> Result<Vec<Completion>, QueryError> {
    let Some(cursor) = Cursor::at_end_of(text) else { return Ok(Vec::new()) };
    let set = cluster.select(&NodeFilter { selector: cursor.earlier.clone(), ..filter.clone() })?;
    let typed = cursor.word.to_lowercase();
    let offer = |word: &str, nodes: &roaring::RoaringBitmap, ending: &dyn Fn() -> String| {
        let position = word.to_lowercase().find(&typed)?;
        let nodes = Some(nodes.intersection_len(&set)).filter(|&nodes| nodes > 0)?;
        Some((
            position > 0,
            Completion { word: word.into(), nodes, text: format!("{}{}", cursor.before, ending()) },
        ))
    };
    let mut offers: Vec<_> = match &cursor.key {
        None => {
            let operator = if cursor.before.trim_end().ends_with('!') { "" } else { "=" };
            let keys = cluster.nodes.labels.keys();
            keys.filter_map(|(key, index)| {
                offer(key.as_str(), &index.nodes, &|| format!("{key}{operator}"))
            })
            .take(MOST_WEIGHED)
            .collect()
        }
        Some(key) => {
            let values =
                cluster.nodes.labels.key(key).into_iter().flat_map(|index| index.values.iter());
            values
                .filter_map(|(value, nodes)| offer(&value.0, nodes, &|| spell_value(&value.0)))
                .take(MOST_WEIGHED)
                .collect()
        }
    };
    offers.sort_by_key(|(inside, offer)| (*inside, Reverse(offer.nodes)));
    Ok(offers.into_iter().map(|(_, offer)| offer).take(MOST_OFFERED).collect())
}
