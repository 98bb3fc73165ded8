//! Forms, buttons and cells that several admin pages share.

use std::time::{Duration, UNIX_EPOCH};

use allot_model::admin::Overrides;

use super::{AdminAction, FormStep};
use crate::prelude::*;

/// A form that leads to the preview of `action`. If it is refused, it is shown again on `page`.
pub fn change_form(
    class: &'static str,
    page: &str,
    action: AdminAction,
    content: AnyView,
) -> AnyView {
    let action = hidden_fields(&param(AdminAction::FIELD, action.name()));
    post_form(class, FormStep::Preview.url(page), all([action, content]))
}

pub fn post_form(class: &'static str, action: String, content: AnyView) -> AnyView {
    view! { <form class=class method="post" action=links::href(action)>{content}</form> }.into_any()
}

/// A [`change_form`] that is only a button. `subject` is added to its label for screen readers.
pub fn change_button(
    page: &str,
    action: AdminAction,
    values: &Params,
    words: &str,
    subject: &str,
) -> AnyView {
    change_form("lone", page, action, all([hidden_fields(values), button(words, subject)]))
}

pub fn button(words: &str, subject: &str) -> AnyView {
    let label = (!subject.is_empty()).then(|| format!("{words} {subject}"));
    view! { <button class="button" aria-label=label>{words.to_owned()}</button> }.into_any()
}

/// The header of a column of buttons.
pub fn action_column() -> AnyView {
    view! { <th scope="col"><span class="unseen">"Actions"</span></th> }.into_any()
}

/// A `<select>` of `choices`, each a value and its title. The first is selected unless `values` has
/// another.
pub fn select(
    values: &Params,
    (name, label): (&'static str, &'static str),
    hint: &str,
    choices: &[(&str, &str)],
) -> AnyView {
    let (id, about) = (format!("field-{name}"), format!("about-{name}"));
    let option = |&(value, title): &(&str, &str)| {
        let is_chosen = values.get(name) == Some(value);
        view! { <option value=value.to_owned() selected=is_chosen>{title.to_owned()}</option> }
            .into_any()
    };
    view! {
        <div class="field">
            <label for=id.clone()>{label}</label>
            <select id=id name=name aria-describedby=about.clone()>{all(choices.iter().map(option))}</select>
            <span id=about class="note">{hint.to_owned()}</span>
        </div>
    }
    .into_any()
}

/// Shows a time, given in milliseconds since 1970, with its age under it if it is in the past.
pub fn timestamp(at: u64) -> AnyView {
    let age = (UNIX_EPOCH + Duration::from_millis(at)).elapsed().ok();
    let age =
        age.map_or_else(nothing, |age| note(format!("{} ago", format::duration(age.as_secs()))));
    all([local_time(at / 1000), age])
}

/// The user who made a version. A version without one came from the server's files.
pub fn author(user: &str) -> AnyView {
    if user.is_empty() { muted("the server's files") } else { text(user) }
}

/// A list of the first `most` sentences, and a count of the rest.
pub fn sentences(sentences: &[String], most: usize) -> AnyView {
    let line = |content: AnyView| view! { <li>{content}</li> }.into_any();
    let rest = sentences.len().saturating_sub(most);
    let rest =
        when(rest > 0, || line(muted(format!("and {} more", format::integer(rest as u128)))));
    let lines = sentences.iter().take(most).map(text).map(line);
    view! { <ul class="sentences">{all(lines)} {rest}</ul> }.into_any()
}

/// Chips for what admins have set on a node. Those that `other` lacks get the CSS class `class`.
pub fn override_chips(set: &Overrides, other: &Overrides, class: &'static str) -> AnyView {
    if set.is_empty() {
        return muted("nothing");
    }
    let common = other.phrases();
    let chip = |phrase: String| {
        let class = if common.contains(&phrase) { "chip" } else { class };
        span(class, text(phrase))
    };
    block("chips", set.phrases().into_iter().map(chip))
}
