//! The multi-line field of a form, for a pasted file or a list of names.
//!
//! Invariant: every `<textarea>` is rendered here, because Leptos does not escape the children of
//! one.

use super::form::{Field, FormState};
use crate::prelude::*;

/// Like [`FormState::field`], for many lines.
pub fn text_area(form_state: &FormState, field: Field, hint: &str) -> AnyView {
    let Field { name, label, placeholder, .. } = field;
    let error = form_state.errors.iter().find(|error| error.field == name);
    let (id, about) = (format!("field-{name}"), format!("about-{name}"));
    let value = form_state.values.get(name).unwrap_or_default();
    // Browsers drop a line break at the start of a textarea, so one is added for them to drop.
    let content = format!("\n{}", value.replace('&', "&amp;").replace('<', "&lt;"));
    let area = view! {
        <textarea
            id=id.clone()
            name=name
            rows="14"
            placeholder=placeholder
            autofocus=error.is_some()
            aria-invalid=error.map(|_| "true")
            aria-describedby=about.clone()
            autocomplete="off"
            spellcheck="false"
            inner_html=content
        ></textarea>
    };
    let (class, words) = error.map_or(("note", hint), |error| ("note wrong", &error.cause));
    block(
        "field pasted",
        [
            view! { <label for=id>{text(label)}</label> }.into_any(),
            area.into_any(),
            view! { <span id=about class=class>{text(words)}</span> }.into_any(),
        ],
    )
}

#[cfg(test)]
mod tests {
    use allot_model::Params;

    use super::*;

    #[test]
    fn pasted_text_stays_text() {
        let values = Params::default().with("file", "\n</textarea><b>&amp;");
        let form_state = FormState { values: &values, errors: &[] };
        let html = text_area(&form_state, Field::text("file", "File", ""), "").to_html();
        assert!(html.contains(">\n\n&lt;/textarea>&lt;b>&amp;amp;</textarea>"), "{html}");
    }
}
