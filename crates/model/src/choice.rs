//! Writes and reads a word that must be one of a fixed list, such as a state or a role.

use crate::format::excerpt;

/// A word that is none of those allowed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{text}` is not one of {}", choices.join(", "))]
pub struct UnknownChoice {
    text: String,
    choices: Vec<&'static str>,
}

impl UnknownChoice {
    pub(crate) fn new(text: &str, choices: impl IntoIterator<Item = &'static str>) -> Self {
        Self { text: excerpt(text), choices: choices.into_iter().collect() }
    }
}

/// Gives each variant of an enum its word in JSON, files and parameters, as `ALL` and `as_str`.
macro_rules! choices {
    ($type:ty { $($variant:ident: $word:literal),* $(,)? }) => {
        impl $type {
            pub const ALL: [Self; [$($word),*].len()] = [$(Self::$variant),*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }
        }
    };
}

/// Implements `FromStr` for an enum that has `ALL` and `as_str`. `$equals` compares two words.
macro_rules! parse_as_choice {
    ($type:ty, $equals:path) => {
        impl std::str::FromStr for $type {
            type Err = $crate::UnknownChoice;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let found = Self::ALL.into_iter().find(|choice| $equals(choice.as_str(), text));
                found.ok_or_else(|| $crate::UnknownChoice::new(text, Self::ALL.map(Self::as_str)))
            }
        }
    };
}

pub(crate) use {choices, parse_as_choice};
