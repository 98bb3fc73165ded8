//! A `nodeSelector:` block pasted from a manifest, as a selector.
//!
//! A one-line input turns the block's line breaks into spaces, so this reads pairs and ignores
//! layout. That also covers the flow and JSON forms.

use super::{Requirement, Selector};

/// The selector that a pasted block stands for; `None` if `text` is not such a block.
pub fn from_pasted(text: &str) -> Option<Selector> {
    // On one line there is no telling where a comment ends, and to guess would drop pairs unseen.
    if !text.contains('\n') && text.split_once('#').is_some_and(|(_, rest)| rest.contains(':')) {
        return None;
    }
    let code = text.lines().map(|line| line.split('#').next().unwrap_or_default());
    let spaced = code.collect::<Vec<_>>().join(" ").replace(':', " : ");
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
    fn selectors_and_broken_blocks_are_left_alone() {
        for text in [
            "",
            "gpu=a100",
            "gpu",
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
