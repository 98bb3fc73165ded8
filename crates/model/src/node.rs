//! What a node says about itself: taints and state.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::choice::{choices, parse_as_choice};
use crate::format::excerpt;

/// Whether a node takes work.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum NodeState {
    /// It takes new work.
    #[default]
    Ready,
    /// It keeps its work and takes no more.
    Cordoned,
    /// It is unreachable or unhealthy.
    Down,
}

choices!(NodeState { Ready: "ready", Cordoned: "cordoned", Down: "down" });
parse_as_choice!(NodeState, str::eq_ignore_ascii_case);

/// What a taint does to work that does not tolerate it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum TaintEffect {
    /// The work is not placed on the node.
    NoSchedule,
    /// The work may still be placed on the node.
    PreferNoSchedule,
    /// The work is not placed on the node, and Kubernetes evicts what already runs there.
    NoExecute,
}

choices!(TaintEffect {
    NoSchedule: "NoSchedule",
    PreferNoSchedule: "PreferNoSchedule",
    NoExecute: "NoExecute",
});

/// A node taint, as in Kubernetes: it keeps off work that does not tolerate it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Taint {
    /// The taint's key.
    pub key: String,
    /// Its value; empty if it has none.
    pub value: String,
    /// What happens to work that does not tolerate it.
    pub effect: TaintEffect,
}

impl Taint {
    /// Whether this taint keeps off work that has these tolerations.
    pub fn repels(&self, tolerations: &[Toleration]) -> bool {
        self.effect != TaintEffect::PreferNoSchedule && !self.is_tolerated(tolerations)
    }

    /// The text of the [`Toleration`] that matches this taint and no other. `KEY:EFFECT` would match
    /// any value, so an empty value keeps its `=`.
    pub fn exact_pattern(&self) -> String {
        [&self.key, "=", &self.value, ":", self.effect.as_str()].concat()
    }

    pub fn is_tolerated(&self, tolerations: &[Toleration]) -> bool {
        tolerations.iter().any(|toleration| toleration.tolerates(self))
    }
}

impl fmt::Display for Taint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let equals = if self.value.is_empty() { "" } else { "=" };
        write!(f, "{}{equals}{}:{:?}", self.key, self.value, self.effect)
    }
}

/// A Kubernetes toleration. A part that is `None` matches anything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Toleration {
    pub key: Option<Arc<str>>,
    /// The taint's value; `None` is Kubernetes' `Exists`.
    pub value: Option<Arc<str>>,
    pub effect: Option<TaintEffect>,
}

impl Toleration {
    /// The toleration for exactly this taint.
    pub fn of(taint: &Taint) -> Self {
        let value = (!taint.value.is_empty()).then(|| taint.value.as_str().into());
        Self { key: Some(taint.key.as_str().into()), value, effect: Some(taint.effect) }
    }

    pub fn tolerates(&self, taint: &Taint) -> bool {
        self.key.as_ref().is_none_or(|key| **key == *taint.key)
            && self.value.as_ref().is_none_or(|value| **value == *taint.value)
            && self.effect.is_none_or(|effect| effect == taint.effect)
    }
}

impl fmt::Display for Toleration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.key.as_deref().unwrap_or("*"))?;
        if let Some(value) = &self.value {
            write!(f, "={value}")?;
        }
        self.effect.map_or(Ok(()), |effect| write!(f, ":{effect:?}"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TolerationError {
    #[error("`{0}` is not NoSchedule, PreferNoSchedule or NoExecute")]
    UnknownEffect(String),
    #[error("expected a taint's key, or `*`, found `{0}`")]
    MissingKey(String),
    #[error("`*` is any taint, so it takes no value")]
    WildcardWithValue,
}

impl FromStr for Toleration {
    type Err = TolerationError;

    /// Reads `KEY`, `KEY=VALUE` or `*`, each with or without `:EFFECT`.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (rest, effect) = match text.rsplit_once(':') {
            Some((rest, name)) => {
                let effect = TaintEffect::ALL.into_iter().find(|effect| effect.as_str() == name);
                let unknown = || TolerationError::UnknownEffect(excerpt(name));
                (rest, Some(effect.ok_or_else(unknown)?))
            }
            None => (text, None),
        };
        let (key, value) =
            rest.split_once('=').map_or((rest, None), |(key, value)| (key, Some(value.into())));
        match (key, &value) {
            ("", _) => Err(TolerationError::MissingKey(excerpt(text))),
            ("*", Some(_)) => Err(TolerationError::WildcardWithValue),
            _ => Ok(Self { key: (key != "*").then(|| key.into()), value, effect }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_toleration_must_agree_on_every_part_that_it_names() {
        let taint =
            Taint { key: "gpu".into(), value: "yes".into(), effect: TaintEffect::NoSchedule };
        let tolerated = |key: Option<&str>, value: Option<&str>, effect| {
            !taint.repels(&[Toleration {
                key: key.map(Into::into),
                value: value.map(Into::into),
                effect,
            }])
        };
        assert!(tolerated(None, None, None));
        assert!(tolerated(Some("gpu"), Some("yes"), Some(TaintEffect::NoSchedule)));
        assert!(!tolerated(Some("cpu"), None, None));
        assert!(!tolerated(Some("gpu"), Some(""), None));
        assert!(!tolerated(Some("gpu"), None, Some(TaintEffect::NoExecute)));
        assert!(!Taint { effect: TaintEffect::PreferNoSchedule, ..taint.clone() }.repels(&[]));
    }
}
