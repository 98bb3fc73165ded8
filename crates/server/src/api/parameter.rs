//! Query parameters. One that a route does not take is refused, since an ignored filter gives a
//! wrong answer that looks right.

use allot_model::Params;
use allot_model::format::excerpt;
use allot_model::query::QueryError;

pub(super) struct Parameter {
    pub name: &'static str,
    pub kind: ParameterType,
    pub about: &'static str,
    pub is_required: bool,
}

/// The values that a parameter takes.
pub(super) enum ParameterType {
    Text,
    /// Text, and the parameter may be repeated.
    Texts,
    Count,
    Flag,
    OneOf(Choices),
}

type Choices = fn() -> Vec<&'static str>;

impl Parameter {
    pub const fn required(self) -> Self {
        Self { is_required: true, ..self }
    }
}

pub(super) const fn text(name: &'static str, about: &'static str) -> Parameter {
    Parameter { name, kind: ParameterType::Text, about, is_required: false }
}

pub(super) const fn texts(name: &'static str, about: &'static str) -> Parameter {
    Parameter { kind: ParameterType::Texts, ..text(name, about) }
}

pub(super) const fn count(name: &'static str, about: &'static str) -> Parameter {
    Parameter { kind: ParameterType::Count, ..text(name, about) }
}

pub(super) const fn flag(name: &'static str, about: &'static str) -> Parameter {
    Parameter { kind: ParameterType::Flag, ..text(name, about) }
}

pub(super) const fn one_of(name: &'static str, choices: Choices, about: &'static str) -> Parameter {
    Parameter { kind: ParameterType::OneOf(choices), ..text(name, about) }
}

const CLUSTER: Parameter =
    text("cluster", "A name from `/api/v1/clusters`; the first cluster if unset.");

/// A route's own parameters, and those that every route takes.
pub(super) fn all(own: &[&'static [Parameter]]) -> impl Iterator<Item = &'static Parameter> {
    own.iter().copied().flatten().chain([&CLUSTER])
}

/// Refuses an unknown parameter, a missing required one, and a repeat of a single-valued one.
pub(super) fn check(given: &Params, own: &[&'static [Parameter]]) -> Result<(), QueryError> {
    for (name, _) in given.iter() {
        if !all(own).any(|parameter| parameter.name == name) {
            return Err(QueryError::bad(&excerpt(name), why_unknown(name, own)));
        }
    }
    let mut required = all(own).filter(|parameter| parameter.is_required);
    if let Some(missing) = required.find(|parameter| given.get(parameter.name).is_none()) {
        return Err(QueryError::bad(missing.name, format!("it is required. {}", missing.about)));
    }
    let mut single = all(own).filter(|parameter| !matches!(parameter.kind, ParameterType::Texts));
    match single.find(|parameter| given.all(parameter.name).count() > 1) {
        Some(repeated) => Err(QueryError::bad(repeated.name, "it is given more than once")),
        None => Ok(()),
    }
}

fn why_unknown(name: &str, own: &[&'static [Parameter]]) -> String {
    let known: Vec<_> = all(own).map(|parameter| parameter.name).collect();
    // Kubernetes users try `labelSelector`, which is too unlike `selector` for `nearest`.
    let name = if name == "labelSelector" { "selector" } else { name };
    match allot_core::nearest(name, known.iter().copied()) {
        Some(nearest) => format!("this route has no such parameter; did you mean `{nearest}`?"),
        None => format!("this route has no such parameter; it takes {}", known.join(", ")),
    }
}
