//! The multi-line field of a form, for a pasted file or a list of names.
//!
//! Invariant: every `<textarea>` is rendered here, because Leptos does not escape the children of
//! one.

use crate::prelude::*;

/// Like [`FormState::field`], for many lines.
pub fn text_area(form_state: &FormState, field: Field, hint: &str) -> AnyView {
    let Field { name, label, placeholder, .. } = field;
    let error = form_state.errors.iter().find(|error| error.field == name);

    let value = form_state.values.get(name).unwrap_or_default();
    // Browsers drop a line break at the start of a textarea, so one is added for them to drop.
    let content = format!("\n{}", value.replace('&', "&amp;").replace('<', "&lt;"));
    let area = view! {
        <textarea
            id=format!("field-{name}")
            name=name
            rows="14"
            placeholder=placeholder.to_owned()
            autofocus=error.is_some()
            aria-invalid=error.map(|_| "true")
            aria-describedby=format!("about-{name}")
            autocomplete="off"
            spellcheck="false"
            inner_html=content
        ></textarea>
    };
    let (label, note) = label_and_note(name, label, error, hint);
    block("field pasted", [label, area.into_any(), note])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pasted_text_stays_text() {
        let values = param("file", "\n</textarea><b>&amp;");
        let form_state = FormState { values: &values, errors: &[] };
        let html = text_area(&form_state, Field::text("file", "File", ""), "").to_html();
        assert!(html.contains(">\n\n&lt;/textarea>&lt;b>&amp;amp;</textarea>"), "{html}");
    }
}
