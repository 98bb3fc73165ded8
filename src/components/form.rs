//! Plain HTML forms. The browser submits them and the server validates them, so they work without
//! JavaScript.

use crate::prelude::*;

/// Why the value of one field of a form is not valid.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FieldError {
    /// The field's name; empty if the error is about the whole form.
    pub field: String,
    pub cause: String,
}

/// The definition of a form's input.
pub struct Field<'a> {
    /// `text`, `password` or `checkbox`.
    pub input_type: &'static str,
    pub name: &'static str,
    pub label: &'a str,
    /// Says what applies if the field is left empty.
    pub placeholder: &'a str,
}

impl<'a> Field<'a> {
    pub const fn text(name: &'static str, label: &'a str, placeholder: &'a str) -> Self {
        Self { input_type: "text", name, label, placeholder }
    }

    #[cfg(feature = "ssr")]
    pub const fn checkbox(name: &'static str, label: &'a str) -> Self {
        Self { input_type: "checkbox", name, label, placeholder: "" }
    }
}

/// The values of a form's fields, and their errors.
pub struct FormState<'a> {
    pub values: &'a Params,
    pub errors: &'a [FieldError],
}

impl FormState<'_> {
    /// A text [`Self::field`] that suggests nothing.
    #[cfg(feature = "ssr")]
    pub fn input(&self, name: &'static str, label: &str, placeholder: &str, hint: &str) -> AnyView {
        self.field(Field::text(name, label, placeholder), hint, &[])
    }

    /// A labelled input with its error, or else `hint`, under it. It suggests `choices`, but
    /// accepts any text.
    pub fn field(&self, field: Field, hint: &str, choices: &[String]) -> AnyView {
        let Field { input_type, name, label, placeholder } = field;
        let value = self.values.get(name);
        let error = self.errors.iter().find(|error| error.field == name);
        let is_first_error = self.errors.first().is_some_and(|error| error.field == name);
        let (id, about) = (format!("field-{name}"), format!("about-{name}"));
        let list = (!choices.is_empty()).then(|| format!("choices-{name}"));
        let choice = |choice: &String| view! { <option value=choice.clone()></option> }.into_any();
        let offered = list.clone().map_or_else(nothing, |id| {
            view! { <datalist id=id>{all(choices.iter().map(choice))}</datalist> }.into_any()
        });
        let is_checkbox = input_type == "checkbox";
        let input = view! {
            <input
                id=id
                type=input_type
                name=name
                value=if is_checkbox { Some("true".to_owned()) } else { value.map(str::to_owned) }
                checked=is_checkbox && value == Some("true")
                placeholder=(!placeholder.is_empty()).then(|| placeholder.to_owned())
                list=list
                autofocus=is_first_error
                aria-invalid=error.map(|_| "true")
                aria-describedby=about
                autocomplete="off"
                spellcheck="false"
            />
        };
        let class = if is_checkbox { "field ticked" } else { "field" };
        let (label, note) = label_and_note(name, label, error, hint);
        block(class, [label, input.into_any(), offered, note])
    }
}

/// The label of the field `name`, and the note under it: its error, or else `hint`.
pub fn label_and_note(
    name: &str,
    label: &str,
    error: Option<&FieldError>,
    hint: &str,
) -> (AnyView, AnyView) {
    let (class, words) = error.map_or(("note", hint), |error| ("note wrong", &error.cause));
    let label = view! { <label for=format!("field-{name}")>{text(label)}</label> };
    let note = view! { <span id=format!("about-{name}") class=class>{text(words)}</span> };
    (label.into_any(), note.into_any())
}

/// A form that is submitted to `action`, on the selected cluster.
pub fn form(method: &'static str, action: String, content: AnyView) -> AnyView {
    view! { <form class="form" method=method action=links::href(action)>{content}</form> }
        .into_any()
}

/// A hidden input for each of `params`. A GET form needs them for the parameters that must stay,
/// because its fields replace the whole query string.
pub fn hidden_fields(params: &Params) -> AnyView {
    all(params.iter().map(|(name, value)| {
        view! { <input type="hidden" name=name.to_owned() value=value.to_owned() /> }.into_any()
    }))
}

/// A form's submit button, followed by `beside`.
pub fn actions(words: &'static str, is_main: bool, beside: AnyView) -> AnyView {
    let class = if is_main { "button primary" } else { "button" };
    let button = view! { <button class=class type="submit">{text(words)}</button> };
    block("actions", [button.into_any(), beside])
}

/// An alert that a form was refused: `lead`, then the first error that belongs to no field.
#[cfg(feature = "ssr")]
pub fn error_banner(lead: &'static str, errors: &[FieldError]) -> AnyView {
    when(!errors.is_empty(), || {
        let general = errors.iter().find(|error| error.field.is_empty());
        let cause = general.map_or("See the marked fields.", |error| &error.cause);
        let words = text(format!("{lead} {cause}"));
        view! { <p class="callout bad" role="alert">{words}</p> }.into_any()
    })
}
