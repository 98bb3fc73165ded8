//! Taint effects and tolerations in Kubernetes' spelling, which allot.yaml uses too.

use allot_model::format::excerpt;
use allot_model::{TaintEffect, Toleration};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TaintError {
    #[error("`{}` is not an effect; use NoSchedule, PreferNoSchedule or NoExecute", excerpt(.0))]
    UnknownEffect(String),
    #[error("`{}` is not one of Equal, Exists", excerpt(.0))]
    UnknownOperator(String),
    #[error("a toleration with no key needs the operator Exists")]
    MissingKey,
}

pub fn taint_effect(text: &str) -> Result<TaintEffect, TaintError> {
    let effect = TaintEffect::ALL.into_iter().find(|effect| effect.as_str() == text);
    effect.ok_or_else(|| TaintError::UnknownEffect(text.into()))
}

/// A toleration from its four fields, each empty if it is not given.
pub fn toleration(
    key: &str,
    operator: &str,
    value: &str,
    effect: &str,
) -> Result<Toleration, TaintError> {
    let value = match operator {
        "Exists" => None,
        "" | "Equal" if key.is_empty() => return Err(TaintError::MissingKey),
        "" | "Equal" => Some(value.into()),
        _ => return Err(TaintError::UnknownOperator(operator.into())),
    };
    let effect = if effect.is_empty() { None } else { Some(taint_effect(effect)?) };
    Ok(Toleration { key: (!key.is_empty()).then(|| key.into()), value, effect })
}
