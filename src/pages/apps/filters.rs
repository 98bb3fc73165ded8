//! The controls that filter the list of applications. All are links.

use allot_core::query::AppFacets;

use crate::prelude::*;

const MAX_CHOICES: usize = 60;

pub fn state_switch(list: &AppList, page_url: &PageUrl) -> AnyView {
    let current = page_url.params.get("state").unwrap_or_default();
    let choice = |value: &str, title: &str, count: u64| {
        let content = all([text(title), count_suffix(count)]);
        in_page_link("", page_url.with("state", value), value == current, content)
    };
    let every = choice("", "all", list.states.total());
    let states = AppState::ALL.into_iter().filter(|&state| {
        list.states.of(state) > 0 || state <= AppState::Running || state.as_str() == current
    });
    let states = states.map(|state| choice(state.as_str(), state.as_str(), list.states.of(state)));
    switch("State", [every].into_iter().chain(states).collect())
}

pub fn menus(AppFacets { queues, kinds, causes }: &AppFacets, page_url: &PageUrl) -> AnyView {
    let mut queues: Vec<_> = queues
        .iter()
        .map(|(path, apps)| (path.as_str(), nouns().queue_name(path), *apps))
        .collect();
    // The largest are offered, in the order in which a reader looks for a name.
    let offered = queues.len().min(MAX_CHOICES);
    queues[..offered].sort_unstable();
    let kinds: Vec<_> = kinds.iter().map(|(kind, apps)| (&**kind, &**kind, *apps)).collect();
    let causes: Vec<_> = causes.iter().map(|(row, apps)| (&*row.id, &*row.title, *apps)).collect();
    all([
        facet_menu(page_url, (nouns().queue.title(), "queue"), &queues, Some("/queues")),
        facet_menu(page_url, ("Kind".into(), "kind"), &kinds, None),
        facet_menu(page_url, ("Cause".into(), "cause"), &causes, Some("/?waiting=all")),
    ])
}

/// Each choice is a value of `parameter`, its words and its count. `rest` is where the others are
/// listed, if there are too many.
fn facet_menu(
    page_url: &PageUrl,
    (title, parameter): (String, &str),
    choices: &[(&str, &str, u64)],
    rest: Option<&str>,
) -> AnyView {
    let choice = |&(value, words, apps): &(&str, &str, u64)| {
        let is_current = page_url.params.get(parameter) == Some(value);
        let href = page_url.with(parameter, if is_current { "" } else { value });
        // The chosen one leads to the list without it, which its count would not describe.
        let count = when(!is_current, || count_suffix(apps));
        in_page_link("check", href, is_current, all([span("", text(words)), count]))
    };
    let mut links: Vec<_> = choices.iter().take(MAX_CHOICES).map(choice).collect();
    if choices.len() > MAX_CHOICES {
        let more = text(format!("{} more", integer((choices.len() - MAX_CHOICES) as u64)));
        links.push(match rest {
            Some(href) => styled_link("check", href.into(), more),
            None => span("check muted", more),
        });
    }
    when(!links.is_empty(), || menu(title, links))
}

/// A chip for each filter that is set, linking to the list without it. `cause` is the title of the
/// bottleneck that the filter names.
pub fn chips(page_url: &PageUrl, cause: Option<&str>) -> AnyView {
    let nouns = nouns();
    let chip = |(name, value): (&str, &str)| {
        let words = match (name, value) {
            ("queue", _) => {
                let path = QueuePath::lenient(value).ok();
                format!(
                    "{}: {}",
                    nouns.queue,
                    path.as_ref().map_or(value, |path| nouns.queue_name(path))
                )
            }
            ("partition", _) => format!("{}: {value}", nouns.partition),
            ("pending", _) => format!("with waiting {}", nouns.task.many),
            ("cause", "starts") => "can start now".into(),
            ("cause", _) => format!("cause: {}", cause.unwrap_or(value)),
            _ => format!("{name}: {value}"),
        };
        let content = all([span("unseen", text("Remove filter ")), text(words)]);
        in_page_link("chip removable", page_url.with(name, ""), false, content)
    };
    let set = page_url.params.only(&["queue", "partition", "pending", "kind", "cause"]);
    let scope = set.get("partition").map(|name| muted(format!("Figures are those on {name}.")));
    block("filters", set.iter().map(chip).chain(scope))
}
