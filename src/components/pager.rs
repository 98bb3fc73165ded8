//! Links between the pages of a long list.

use crate::prelude::*;

/// Links that move the `offset` parameter through `total` rows. A list that fits on one page gets
/// none.
pub fn pager(page_url: &PageUrl, window: Paging, total: u64) -> AnyView {
    pager_by("offset", page_url, window, total)
}

/// A link that looks like a button, and is disabled unless `possible`.
pub fn pager_button(words: &'static str, href: String, possible: bool) -> AnyView {
    if possible {
        in_page_link("button", href, false, text(words))
    } else {
        view! { <a class="button" role="link" aria-disabled="true">{words}</a> }.into_any()
    }
}

pub fn pager_by(parameter: &str, page_url: &PageUrl, window: Paging, total: u64) -> AnyView {
    let total = usize::try_from(total).unwrap_or(usize::MAX);
    let Paging { offset, limit } = window;
    when(offset > 0 || total > limit, || {
        let last = total.saturating_sub(1) / limit.max(1) * limit;
        let step = |words: &'static str, to: usize, possible: bool| {
            let value = if to == 0 { String::new() } else { to.to_string() };
            let href = page_url.params.with(parameter, value).url(&page_url.path);
            pager_button(words, href, possible)
        };
        let [first, end, count] = [offset.saturating_add(1), window.end().min(total), total]
            .map(|row| integer(row as u64));
        let place = if offset < total {
            format!("{first}–{end} of {count}")
        } else {
            format!("Past the last of {count}")
        };
        let steps = [
            muted(place),
            step("First", 0, offset > 0),
            step("Previous", offset.saturating_sub(limit).min(last), offset > 0),
            step("Next", window.end(), window.end() < total),
            step("Last", last, window.end() < total),
        ];
        block("pager", steps)
    })
}
