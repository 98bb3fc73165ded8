//! Basic elements: text, links, cards, tables and switches.
//!
//! They take and return `AnyView`, so each is compiled once however many pages use it.

#[cfg(feature = "ssr")]
use allot_model::ResourceName;
use allot_model::format;
use leptos::prelude::*;
use leptos_meta::Title;

use crate::links;
#[cfg(feature = "ssr")]
use crate::page_url::PageUrl;

const MAX_NAME_CHARS: usize = 36;

pub fn nothing() -> AnyView {
    ().into_any()
}

pub fn when(shown: bool, view: impl FnOnce() -> AnyView) -> AnyView {
    if shown { view() } else { nothing() }
}

pub fn text(text: impl Into<String>) -> AnyView {
    text.into().into_any()
}

/// A sentence of Allot's, with what stands between backticks as code. If one has no partner, it
/// may be part of a name, and all stay as they are.
#[cfg(feature = "ssr")]
pub fn prose(words: &str) -> AnyView {
    if words.matches('`').count() % 2 == 1 {
        return text(words);
    }
    all(words.split('`').enumerate().filter(|(_, part)| !part.is_empty()).map(|(place, part)| {
        if place % 2 == 0 {
            text(part)
        } else {
            view! { <code>{part.to_owned()}</code> }.into_any()
        }
    }))
}

pub fn all(views: impl IntoIterator<Item = AnyView>) -> AnyView {
    views.into_iter().collect::<Vec<_>>().into_any()
}

pub fn span(class: &'static str, content: AnyView) -> AnyView {
    view! { <span class=class>{content}</span> }.into_any()
}

pub fn block(class: &'static str, content: impl IntoIterator<Item = AnyView>) -> AnyView {
    view! { <div class=class>{all(content)}</div> }.into_any()
}

/// Lays `content` out in one column, with gaps.
pub fn stack(content: impl IntoIterator<Item = AnyView>) -> AnyView {
    block("stack", content)
}

/// A whole number with thousands separators.
pub fn integer(count: impl Into<u128>) -> String {
    format::integer(count.into())
}

pub fn number(count: u64) -> AnyView {
    text(integer(count))
}

/// Small print on a line of its own.
pub fn note(words: impl Into<String>) -> AnyView {
    span("note", text(words))
}

pub fn muted(words: impl Into<String>) -> AnyView {
    span("muted", text(words))
}

/// A name on one line, shortened in the middle if it is long.
pub fn middle_ellipsis(name: &str) -> AnyView {
    middle_ellipsis_to(name, MAX_NAME_CHARS)
}

/// A name on one line, of which at most `max_chars` characters show. The style sheet only hides
/// the middle, so the name is whole when it is copied, searched for or read aloud.
pub fn middle_ellipsis_to(name: &str, max_chars: usize) -> AnyView {
    elide(name, max_chars / 2, max_chars.saturating_sub(1) / 2)
}

/// As [`middle_ellipsis_to`], keeping the first `head` characters and the last `tail`.
pub fn elide(name: &str, head: usize, tail: usize) -> AnyView {
    let length = name.chars().count();
    if length <= head + tail + 1 {
        return span("nowrap", text(name));
    }
    let byte_at = |chars| name.char_indices().nth(chars).map_or(name.len(), |(byte, _)| byte);
    let (rest, end) = name.split_at(byte_at(length - tail));
    let (start, middle) = rest.split_at(byte_at(head));
    let parts = all([text(start), span("elided", text(middle)), text(end)]);
    view! { <span class="nowrap" title=name.to_owned()>{parts}</span> }.into_any()
}

/// A small link to a section of the manual, which is a file of `docs/` and an anchor in it:
/// `concepts#max`.
pub fn help_link(topic: &str) -> AnyView {
    let (file, anchor) = topic.split_once('#').unwrap_or((topic, ""));
    let href = format!("{}#{anchor}", links::href(links::detail_page("help", file)));
    let label =
        format!("Help on {}", if anchor.is_empty() { file } else { anchor }.replace('-', " "));
    view! { <a class="help" href=href aria-label=label.clone() title=label></a> }.into_any()
}

pub fn link(href: String, words: impl Into<String>) -> AnyView {
    styled_link("", href, text(words))
}

/// A link in the colour of the text around it.
pub fn quiet_link(href: String, words: impl Into<String>) -> AnyView {
    styled_link("quiet", href, text(words))
}

pub fn button_link(href: String, words: impl Into<String>) -> AnyView {
    styled_link("button", href, text(words))
}

pub fn styled_link(class: &'static str, href: String, content: AnyView) -> AnyView {
    view! { <a class=class rel=link_rel(&href) href=links::href(href)>{content}</a> }.into_any()
}

/// `external` for a link with `%` or `\` in a name, so that the browser follows it and not the
/// router, which decodes a path once too often.
pub fn link_rel(href: &str) -> Option<&'static str> {
    let path = href.split('?').next()?;
    (path.contains("%25") || path.contains("%5C")).then_some("external")
}

/// A link that changes the current page's parameters, and so keeps the scroll position.
pub fn in_page_link(class: &'static str, href: String, current: bool, content: AnyView) -> AnyView {
    view! { <a class=class rel=link_rel(&href) href=links::href(href) data-noscroll="" aria-current=current.then_some("true")>{content}</a> }.into_any()
}

/// The document's title and the page's heading.
pub fn heading(title: impl Into<String>) -> AnyView {
    heading_of(title.into())
}

fn heading_of(title: String) -> AnyView {
    view! {
        <Title text=title.clone() />
        <h1>{title}</h1>
    }
    .into_any()
}

/// The heading of a page about one object, under the breadcrumb `trail`.
pub fn subject_heading(trail: Vec<AnyView>, name: String, badges: AnyView) -> AnyView {
    view! {
        <div class="subject-head">
            <nav class="trail" aria-label="Breadcrumb">{trail}</nav>
            <div class="subject">
                <h1>{name}</h1>
                {badges}
            </div>
        </div>
    }
    .into_any()
}

/// A titled panel, with `tools` at the far end of its title.
pub fn card(
    title: impl Into<String>,
    tools: AnyView,
    body: impl IntoIterator<Item = AnyView>,
) -> AnyView {
    fn draw(title: String, tools: AnyView, body: AnyView) -> AnyView {
        view! {
            <section class="card">
                <div class="card-head">
                    <h2>{title}</h2>
                    <div class="tools">{tools}</div>
                </div>
                {body}
            </section>
        }
        .into_any()
    }
    draw(title.into(), tools, all(body))
}

/// A table that scrolls sideways where it does not fit. `label` names it for screen readers.
pub fn table(
    label: impl Into<String>,
    head: Vec<AnyView>,
    rows: impl IntoIterator<Item = AnyView>,
) -> AnyView {
    table_of(label.into(), head, all(rows))
}

// Not generic, so that the client holds one copy of it.
fn table_of(label: String, head: Vec<AnyView>, rows: AnyView) -> AnyView {
    view! {
        <div class="scroll" role="region" aria-label=label tabindex="0">
            <table>
                <thead>
                    <tr>{head}</tr>
                </thead>
                <tbody>{rows}</tbody>
            </table>
        </div>
    }
    .into_any()
}

pub fn column(class: &'static str, title: impl Into<String>) -> AnyView {
    let title: String = title.into();
    view! { <th scope="col" class=class>{title}</th> }.into_any()
}

/// The headers of some columns of text, and then of some of numbers.
#[cfg(feature = "ssr")]
pub fn columns(of_text: &[&str], of_numbers: &[&str]) -> Vec<AnyView> {
    let of_text = of_text.iter().map(|&title| column("", title));
    of_text.chain(of_numbers.iter().map(|&title| column("num", title))).collect()
}

/// A table row whose first cell, `head`, names its subject.
pub fn row(class: &'static str, head: AnyView, cells: Vec<AnyView>) -> AnyView {
    view! { <tr class=class><th scope="row">{head}</th>{cells}</tr> }.into_any()
}

pub fn cell(class: &'static str, content: AnyView) -> AnyView {
    view! { <td class=class>{content}</td> }.into_any()
}

/// A definition list of names and their values.
pub fn facts(facts: Vec<(impl Into<String>, AnyView)>) -> AnyView {
    let facts = facts.into_iter().map(|(name, value)| (name.into(), value));
    let fact =
        |(name, value): (String, AnyView)| view! { <div><dt>{name}</dt><dd>{value}</dd></div> };
    view! { <dl class="facts">{facts.map(fact).collect_view()}</dl> }.into_any()
}

/// A button that opens a list of links.
pub fn menu(title: String, links: Vec<AnyView>) -> AnyView {
    let list = block("menu-list", links);
    view! { <details class="menu"><summary class="button">{title}</summary>{list}</details> }
        .into_any()
}

/// A row of links that works like tabs: one of them is current.
pub fn switch(label: impl Into<String>, choices: Vec<AnyView>) -> AnyView {
    let label: String = label.into();
    view! { <nav class="switch" aria-label=label>{choices}</nav> }.into_any()
}

/// One of the links of a [`switch`].
pub fn switch_link(href: String, current: bool, words: impl Into<String>) -> AnyView {
    in_page_link("", href, current, text(words))
}

/// A link that shows more or less of the current page.
pub fn toggle_link(href: String, words: impl Into<String>) -> AnyView {
    switch_link(href, false, words)
}

#[cfg(feature = "ssr")]
pub fn resource_switch(
    page_url: &PageUrl,
    resources: &[ResourceName],
    current: &ResourceName,
) -> AnyView {
    let choice = |resource: &ResourceName| {
        let href = page_url.params.with("resource", resource).url(&page_url.path);
        switch_link(href, resource == current, format::resource_title(resource))
    };
    when(!resources.is_empty(), || switch("Resource", resources.iter().map(choice).collect()))
}

/// A [`callout`] of plain text.
pub fn notice(tone: &'static str, words: impl Into<String>) -> AnyView {
    callout(tone, text(words))
}

/// A highlighted sentence. `tone` is `info`, `warn` or `bad`.
pub fn callout(tone: &'static str, content: AnyView) -> AnyView {
    view! { <p class=format!("callout {tone}")>{content}</p> }.into_any()
}
