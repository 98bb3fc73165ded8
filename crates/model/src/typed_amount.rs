//! Amounts as people type them: as Kubernetes writes a quantity, or as Allot prints an amount.

use crate::format::{BYTE_UNITS, resource_noun};
use crate::{Amount, Quantity, QuantityError, ResourceName, Unit};

/// Reads `64Gi`, and also `64 GiB`, `1,024 B`, `125,510` and `4.25 CPU`.
pub fn parse(text: &str, resource: &ResourceName) -> Result<Amount, QuantityError> {
    let is_noun = |word: &str| {
        let nouns = [resource_noun(resource), resource.as_str()];
        nouns
            .iter()
            .any(|noun| word.eq_ignore_ascii_case(noun) || noun.strip_suffix('s') == Some(word))
    };
    let text = text.trim();
    let text = match text.rsplit_once(' ') {
        Some((amount, noun)) if is_noun(noun) => amount.trim_end(),
        _ => text,
    };
    let end = text.find(|c: char| c.is_alphabetic() || c.is_whitespace()).unwrap_or(text.len());
    let (number, suffix) = (&text[..end], text[end..].trim_start());
    let suffix = match suffix.strip_suffix('B') {
        Some(binary) if resource.unit() == Unit::Bytes && BYTE_UNITS.contains(&suffix) => binary,
        _ => suffix,
    };
    if suffix.starts_with(|c: char| !c.is_alphabetic()) {
        return Quantity::amount(text, resource);
    }
    Quantity::amount(&(without_separators(number) + suffix), resource)
}

/// `12,345` as `12345`. Any other comma stays, so that `1,5` is refused and is not 15.
pub fn without_separators(number: &str) -> String {
    let kept = number.char_indices().filter(|&(at, _)| !is_separator(number, at));
    kept.map(|(_, c)| c).collect()
}

/// Whether the byte at `at` is a comma between a digit and exactly three more.
fn is_separator(text: &str, at: usize) -> bool {
    let (before, after) = text.as_bytes().split_at(at);
    after.first() == Some(&b',')
        && before.last().is_some_and(u8::is_ascii_digit)
        && after[1..].iter().take_while(|byte| byte.is_ascii_digit()).count() == 3
}

/// The items of a list such as `cpu=8, memory=1,024 MiB` or `8 CPU, 32 GiB, 1 GPU`.
pub fn items(list: &str) -> Vec<&str> {
    let commas = list.match_indices(',').map(|(at, _)| at).filter(|&at| !is_separator(list, at));
    let (mut items, mut start) = (Vec::new(), 0);
    for end in commas.chain([list.len()]) {
        items.extend(Some(list[start..end].trim()).filter(|item| !item.is_empty()));
        start = end + 1;
    }
    items
}

/// The resource's name and the amount in one of the [`items`]. Bytes with no name are memory.
pub fn name_and_amount(item: &str) -> Option<(&str, &str)> {
    let (name, amount) = match item.split_once('=') {
        Some(pair) => pair,
        None if !item.starts_with(|c: char| c.is_ascii_digit()) => return None,
        None => match item.rsplit_once(' ')? {
            (_, unit) if BYTE_UNITS.contains(&unit) => ("memory", item),
            (amount, name) => (name, amount),
        },
    };
    let name = match name.trim() {
        "CPU" => "cpu",
        "Memory" => "memory",
        "GPU" => "gpu",
        "pod" | "Pods" => "pods",
        name => name,
    };
    Some((name, amount.trim()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{Resources, format};

    #[test]
    fn printed_amounts_are_taken() {
        let (cpu, memory) = (ResourceName::cpu(), ResourceName::memory());
        for text in ["64 GiB", "64GiB", "64 Gi", "64Gi", "65,536 MiB", "64 GiB memory"] {
            assert_eq!(parse(text, &memory), Ok(64 << 30), "{text}");
        }
        assert_eq!(parse("1,023 B", &memory), Ok(1023));
        assert_eq!(parse("1e3", &memory), Ok(1000));
        assert_eq!(parse("125,510.5 CPU", &cpu), Ok(125_510_500));
        assert_eq!(parse("1 pod", &ResourceName::pods()), Ok(1));
    }

    #[test]
    fn what_could_be_misread_is_refused() {
        for text in ["1,5", "1,5000", ",500", "1 5", "4 GB", "4 GiB", "4 GPU", "CPU", ""] {
            assert!(parse(text, &ResourceName::cpu()).is_err(), "{text}");
        }
    }

    #[test]
    fn a_printed_list_is_taken() {
        let list = "cpu=1200,memory=1000Gi,gpu=1,pods=1,ephemeral-storage=9Gi,example.com/fpga=2";
        let resources: Resources = list.parse().unwrap();
        assert_eq!(format::resources(&resources).parse(), Ok(resources));
    }

    proptest! {
        #[test]
        fn an_exact_amount_reads_back(amount in 0_u128..1 << 62, shift in 0..62) {
            for resource in [ResourceName::cpu(), ResourceName::memory(), ResourceName::gpu()] {
                let text = format::exact_named_amount(&resource, amount >> shift);
                prop_assert_eq!(parse(&text, &resource), Ok(amount >> shift));
            }
        }

        #[test]
        fn no_text_panics(text in "[0-9,.= BGié]{0,12}") {
            _ = text.parse::<Resources>();
        }
    }
}
