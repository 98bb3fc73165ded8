//! Renders the pages of `docs/` as HTML.
//!
//! Invariant: only those embedded pages are rendered as Markdown, and never a user's text.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd, html};

use crate::prelude::*;

macro_rules! manual {
    ($($name:literal)*) => {
        &[$(($name, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/", $name, ".md")))),*]
    };
}

/// Each page's name and its Markdown, in the order of the menu. `/help` shows the first.
const MANUAL: &[(&str, &str)] = manual! {
    "console" "concepts" "explain" "history" "attach" "kubernetes" "yarn" "yunikorn" "differences"
    "files" "cli" "api" "scheduler" "kubernetes-scheduler" "admin" "install" "production"
    "performance" "architecture"
};

pub fn page(page_url: &PageUrl) -> Result<ServerHtml, QueryError> {
    let wanted = page_url.name();
    let found = MANUAL.iter().find(|(name, _)| wanted.is_empty() || *name == wanted);
    let &(current, markdown) = found.ok_or_else(|| QueryError::unknown("help page", &wanted))?;
    Ok(ServerHtml::render(page_url, || {
        let entry = |&(name, markdown): &(&str, &str)| {
            let title = markdown.lines().next().unwrap_or(name).trim_start_matches("# ");
            let href = links::href(links::detail_page("help", name));
            let is_current = (name == current).then_some("page");
            view! { <a class="choice" href=href aria-current=is_current>{text(title)}</a> }
                .into_any()
        };
        view! {
            <div class="manual">
                <article class="card" inner_html=to_html(markdown)></article>
                <nav aria-label="Manual">{all(MANUAL.iter().map(entry))}</nav>
            </div>
        }
        .into_any()
    }))
}

fn to_html(markdown: &str) -> String {
    let events: Vec<_> = Parser::new_ext(markdown, Options::ENABLE_TABLES).collect();
    let mut is_link_dropped = false;
    let converted = events.iter().enumerate().filter_map(|(index, event)| {
        let mut event = event.clone();
        match &mut event {
            Event::Start(Tag::Heading { id, .. }) => *id = Some(anchor(&events[index..]).into()),
            Event::Start(Tag::Link { dest_url, .. }) => {
                let target = link_target(dest_url);
                is_link_dropped = target.is_none();
                *dest_url = target?.into();
            }
            Event::End(TagEnd::Link) if is_link_dropped => return None,
            // Pictures are not embedded; their description stays.
            Event::Start(Tag::Image { .. }) | Event::End(TagEnd::Image) => return None,
            _ => {}
        }
        Some(event)
    });
    let mut page = String::new();
    html::push_html(&mut page, converted);
    page
}

/// The id that GitHub gives the heading with which `events` start, so that the same links work.
fn anchor(events: &[Event]) -> String {
    let heading =
        events.iter().take_while(|event| !matches!(event, Event::End(TagEnd::Heading(_))));
    let words = heading.filter_map(|event| match event {
        Event::Text(words) | Event::Code(words) => Some(words.to_lowercase().replace(' ', "-")),
        _ => None,
    });
    words.collect::<String>().replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
}

/// Where a link leads in the console. `None` for a file of the repository that is not embedded.
fn link_target(target: &str) -> Option<String> {
    if target.starts_with('#') || target.starts_with("https://") {
        return Some(target.into());
    }
    let (name, fragment) = target.split_once(".md")?;
    let is_embedded = MANUAL.iter().any(|(known, _)| *known == name);
    is_embedded.then(|| links::href(links::detail_page("help", name)) + fragment)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_page_of_the_docs_is_embedded() {
        let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap();
        let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
        let pages: BTreeSet<_> =
            names.filter_map(|name| name.strip_suffix(".md").map(String::from)).collect();
        assert_eq!(pages, MANUAL.iter().map(|(name, _)| name.to_string()).collect());
    }

    #[test]
    fn headings_and_links_keep_their_meaning() {
        let html = to_html("## YARN's `a_b`, too\n[max](concepts.md#max) [log](../CHANGELOG.md)");
        assert!(html.starts_with(r#"<h2 id="yarns-a_b-too">"#), "{html}");
        assert!(html.ends_with("<p><a href=\"/help/concepts#max\">max</a> log</p>\n"), "{html}");
    }
}
