//! A `nodeSelector:` block pasted from a manifest, as a selector.
//!
//! A block of several lines ends where its indentation does. A one-line input turns line breaks
//! into spaces, so within the block this reads pairs and ignores layout, which also covers the flow
//! and JSON forms.

use super::{Requirement, Selector};

/// The keys whose value is the map of labels. A manifest may have both, and the first is meant.
const BLOCK_KEYS: [&str; 2] = ["nodeSelector", "matchLabels"];

/// The selector that a pasted block stands for; `None` if `text` is not such a block.
pub fn from_pasted(text: &str) -> Option<Selector> {
    // On one line there is no telling where a comment ends, and to guess would drop pairs unseen.
    if !text.contains('\n') && text.split_once('#').is_some_and(|(_, rest)| rest.contains(':')) {
        return None;
    }
    // `host:8041` is a name: a colon makes a pair only before a space, or after a quoted key.
    if !text.trim().contains([' ', '\t', '\n', '"', '{']) {
        return None;
    }
    let spaced = block_of(text).replace(':', " : ");
    let words = spaced.split(|c: char| c.is_whitespace() || matches!(c, '{' | '}' | ','));
    let words: Vec<_> =
        words.filter(|word| !word.is_empty()).map(|word| word.trim_matches(['"', '\''])).collect();

    let mut rest = words.as_slice();
    while let ["spec" | "nodeSelector" | "matchLabels", ":", pairs @ ..] = rest {
        rest = pairs;
    }
    let pair = |pair: &[&str]| match pair {
        [key, ":", value] if *value != ":" => {
            Some(Requirement::exactly(key.parse().ok()?, Some(value)))
        }
        _ => None,
    };
    rest.chunks(3).map(pair).collect::<Option<Selector>>().filter(|selector| !selector.is_empty())
}

/// The part of `text` that holds the labels, on one line and without comments.
fn block_of(text: &str) -> String {
    if !text.contains('\n') {
        return flattened_block(text.split('#').next().unwrap_or_default()).into();
    }
    let code = text.lines().map(|line| line.split('#').next().unwrap_or_default());
    let code: Vec<_> = code.filter(|line| !line.trim().is_empty()).collect();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let key_of = |line: &str| {
        line.split(':').next().unwrap_or_default().trim_matches([' ', '\t', '"', '{']).to_owned()
    };
    let opening = |key: &&str| code.iter().position(|line| key_of(line) == *key);
    let (head, body) = match BLOCK_KEYS.iter().find_map(opening) {
        Some(place) => (code[place], &code[place + 1..]),
        None => ("", &code[..]),
    };
    if let Some((flow, _)) = head.split_once('}') {
        return flow.into();
    }
    // The first label sets the depth: a selection often starts at the key, without its indentation.
    let depth = body.first().map_or(0, |line| indent(line));
    let is_inside =
        |line: &&&str| indent(line) >= depth && (head.is_empty() || depth > indent(head));
    let labels = body.iter().take_while(is_inside);
    labels.fold(head.into(), |block: String, line| block + " " + line)
}

/// The labels of a block whose line breaks a browser has replaced or dropped. Each line's
/// indentation is still there, as a run of spaces before its key.
fn flattened_block(text: &str) -> &str {
    let Some((_, body)) = BLOCK_KEYS.iter().find_map(|key| text.split_once(key)) else {
        return text;
    };
    let body = body.trim_start_matches('"').strip_prefix(':').unwrap_or(text);
    if body.trim_start().starts_with('{') {
        return body.split('}').next().unwrap_or_default();
    }
    let depth = body.len() - body.trim_start_matches(' ').len();
    let (mut start, mut spaces) = (0, 0);
    for word in body.split(' ') {
        if word.ends_with(':') && spaces < depth {
            return &body[..start];
        }
        spaces = if word.is_empty() { spaces + 1 } else { 1 };
        start += word.len() + 1;
    }
    body
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_write_the_block_gives_the_same_selector() {
        for text in [
            "  nodeSelector:\r\n    example.com/gpu: a100 # fast\r\n    spot: \"true\"\r\n",
            "nodeSelector:     example.com/gpu: a100     spot: 'true'",
            "nodeSelector: {example.com/gpu: a100, spot: true}",
            r#""nodeSelector":{"example.com/gpu":"a100","spot":"true"},"#,
            "example.com/gpu: a100 spot: true",
        ] {
            assert_eq!(
                from_pasted(text).unwrap().to_string(),
                "example.com/gpu=a100,spot=true",
                "{text}"
            );
        }
        assert_eq!(from_pasted("nodeSelector: role: \"\"").unwrap().to_string(), "role=");
    }

    #[test]
    fn the_block_ends_where_its_indentation_does() {
        for text in [
            "  nodeSelector:\n    zone: a\n\n    pool: b\n  restartPolicy: Never\n",
            "nodeSelector:\n        zone: a\n        pool: b\n      restartPolicy: Never",
            "spec:\n  priority: 5\n  nodeSelector:\n    zone: a\n    pool: b\n  tolerations:\n  - key: x",
            "nodeSelector: {zone: a, pool: b}\nrestartPolicy: Never",
            "    zone: a\n    pool: b\n  restartPolicy: Never",
            "  nodeSelector:     zone: a     pool: b   restartPolicy: Never",
            "nodeSelector: {zone: a, pool: b} restartPolicy: Never",
        ] {
            assert_eq!(from_pasted(text).unwrap().to_string(), "zone=a,pool=b", "{text}");
        }
        assert_eq!(from_pasted("  nodeSelector:\n  restartPolicy: Never"), None);
    }

    #[test]
    fn selectors_and_broken_blocks_are_left_alone() {
        for text in [
            "",
            "gpu=a100",
            "gpu",
            "worker-3:8041",
            "a=\"b: c\"",
            "nodeSelector:",
            "nodeSelector: gpu:",
            "a: b c",
            "a: b # why c: d",
        ] {
            assert_eq!(from_pasted(text), None, "{text}");
        }
    }
}
