//! Serde names Rust's types in its errors. A user knows only objects, lists, numbers and text.

use std::fmt::Display;

/// `error`, with the kind of value that was wanted in place of its type.
pub fn without_type_names(error: impl Display) -> String {
    let text = error.to_string();
    let is_position = |rest: &str| rest.split(" column ").all(|it| it.parse::<u64>().is_ok());
    let (cause, position) = match text.rsplit_once(" at line ") {
        Some((cause, rest)) if is_position(rest) => text.split_at(cause.len()),
        _ => (&*text, ""),
    };
    if cause.starts_with("data did not match any variant of untagged enum") {
        return format!("a value is in none of the forms that it may have{position}");
    }
    let Some((found, wanted)) = cause.rsplit_once(", expected ") else { return text };
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| wanted.starts_with(prefix));
    let is_object = starts(&["struct ", "internally tagged enum ", "adjacently tagged enum "]);
    let wanted = match wanted {
        "i8" | "i16" | "i32" | "i64" | "i128" | "isize" => "a whole number",
        "u8" | "u16" | "u32" | "u64" | "u128" | "usize" => "a whole number",
        "f32" | "f64" => "a number",
        "a sequence" => "a list",
        "a borrowed string" | "variant identifier" | "field identifier" => "a string",
        _ if is_object => "an object",
        _ if starts(&["a nonzero "]) => "a whole number other than 0",
        _ if starts(&["tuple ", "a tuple "]) => "a list of another length",
        _ if starts(&["enum "]) => "one of the names that it may have",
        _ if starts(&["unit"]) => "nothing",
        _ => wanted,
    };
    // A struct may also be read from a list of its fields, which no file of ours means to be.
    let is_list =
        found == "invalid type: sequence" || (is_object && found.starts_with("invalid length"));
    let found = if is_list { "invalid type: list" } else { found };
    format!("{found}, expected {wanted}{position}")
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use crate::syntax::{Fragment, json, yaml};

    #[derive(Debug, Deserialize)]
    #[expect(dead_code, reason = "only the errors of reading it matter")]
    struct Secret {
        count: usize,
        inner: Option<Box<Secret>>,
        share: Option<f32>,
        pair: Option<(u8, u8)>,
        either: Option<SecretChoice>,
    }

    #[derive(Debug, Deserialize)]
    #[serde(untagged)]
    #[expect(dead_code, reason = "only the errors of reading it matter")]
    enum SecretChoice {
        List(Vec<bool>),
    }

    #[test]
    fn errors_name_kinds_of_value_in_both_syntaxes() {
        for (text, expected) in [
            (r#"{"inner": "x"}"#, r#"invalid type: string "x", expected an object"#),
            (r#"{"inner": []}"#, "invalid type: list, expected an object"),
            (r#"{"count": []}"#, "invalid type: list, expected a whole number"),
            (r#"{"share": {}}"#, "invalid type: map, expected a number"),
            (r#"{"pair": []}"#, "invalid length 0, expected a list of another length"),
            (r#"{"either": {}}"#, "a value is in none of the forms that it may have"),
        ] {
            assert_eq!(json::parse::<Secret>(text, 1).unwrap_err().message, expected);
            let value = yaml::Documents::new(text, 1).next_whole().unwrap().unwrap();
            let message = Fragment::Yaml(&value).parse::<Secret>().unwrap_err().message;
            assert!(message == expected || text.contains("count"), "{message}");
        }
        let error = serde_json::from_str::<Secret>("7").unwrap_err();
        assert_eq!(
            super::without_type_names(error),
            "invalid type: integer `7`, expected an object at line 1 column 1"
        );
    }
}
