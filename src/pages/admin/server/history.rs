//! `/admin/history`: the list of versions, or with the parameter `version` what one of them
//! changed. With `applied` too, it is the confirmation of a change.

use super::{
    AdminAction, AdminRequest, author, change_button, changed_bars, diff, sentences, timestamp,
};
use crate::prelude::*;

const PAGE: &str = "/admin/history";
/// The most changes shown for a version in the list of versions.
const MAX_LISTED: usize = 3;
/// The most changes shown for a version on its own page.
pub const MAX_SENTENCES: usize = 50;

pub fn url(version: u64) -> String {
    param("version", version).url(PAGE)
}

/// The URL of the confirmation of `version`, with the bars that `values` name.
pub fn confirmation(version: u64, values: &Params) -> String {
    values.only(&changed_bars::PARAMETERS).with("version", version).with("applied", true).url(PAGE)
}

/// The versions that [`list`] needs, or the nodes that [`detail`] does: the page in `window`, or
/// all if they are in another order.
pub fn rows_needed(page_url: &PageUrl, window: Paging) -> Paging {
    if page_url.params.get("sort").is_some() { Paging::ALL } else { window }
}

pub fn list(request: &AdminRequest, mut versions: VersionList, window: Paging) -> AnyView {
    let sort = TableSort::new(&request.page_url, "sort", "-version");
    if request.page_url.params.get("sort").is_some() {
        sort.apply(&mut versions.items, |version, key| match key {
            "version" => version.version.into(),
            "when" => version.at.into(),
            "who" => version.user.as_str().into(),
            "what" => version.changes.first().map(String::as_str).into(),
            _ => SortValue::Missing,
        });
        versions.items = window.cut(versions.items).collect();
    }
    let body =
        [version_table(&versions, Some(sort)), pager(&request.page_url, window, versions.total)];
    card("Versions", muted(format::count(versions.total, "version")), body)
}

/// `sort` is `None` in the reply to a form.
pub fn version_table(versions: &VersionList, sort: Option<TableSort>) -> AnyView {
    let table_row = |entry: &VersionRow| {
        let name = link(url(entry.version), format!("Version {}", entry.version));
        let cells = vec![
            cell("", timestamp(entry.at)),
            cell("who", author(&entry.user)),
            cell("what", all([sentences(&entry.changes, MAX_LISTED), comment(entry)])),
        ];
        row("", all([name, in_force(entry.version == versions.total)]), cells)
    };
    let head = ["Version", "When", "Who", "What"]
        .map(|title| TableSort::column_or_plain(sort, "", title, &title.to_lowercase()));
    block("log", [table("Version list", head.into(), versions.items.iter().map(table_row))])
}

fn in_force(is_newest: bool) -> AnyView {
    when(is_newest, || badge("good", "in force"))
}

fn comment(version: &VersionRow) -> AnyView {
    when(!version.comment.is_empty(), || view! { <q>{version.comment.clone()}</q> }.into_any())
}

pub fn detail(request: &AdminRequest, detail: VersionDetail) -> Result<AnyView, QueryError> {
    let VersionDetail { version, difference: mut changed } = detail;
    let (number, params) = (version.version, &request.page_url.params);
    let is_newest = number >= request.version;
    let applied = when(params.get("applied").is_some(), || {
        let latest = request.version;
        let words = match is_newest {
            true => format!("Applied. Version {number} is in force."),
            false => format!("Applied as version {number}. Version {latest} is in force now."),
        };
        view! { <p class="callout good" role="status">{words}</p> }.into_any()
    });
    let target = if is_newest { number.saturating_sub(1) } else { number };
    let tools = all([
        pager_button("Older", url(number.saturating_sub(1)), number > 1),
        pager_button("Newer", url(number.saturating_add(1)), !is_newest),
        when(target > 0, || {
            let values = param("version", target);
            let words = format!("Roll back to version {target}");
            change_button(&url(number), AdminAction::Rollback, &values, &words, "")
        }),
    ]);
    let about = facts(vec![("Who", author(&version.user)), ("When", timestamp(version.at))]);
    let what = block("pad", [sentences(&version.changes, MAX_SENTENCES), comment(&version)]);
    let (window, sort) = (request.window()?, TableSort::new(&request.page_url, "sort", ""));
    if params.get("sort").is_some() {
        sort.apply(&mut changed.nodes, |node, key| match key {
            "name" => node.name.as_str().into(),
            "before" => node.before.phrases().join(",").into(),
            "after" => node.after.phrases().join(",").into(),
            _ => SortValue::Missing,
        });
        changed.nodes = window.cut(changed.nodes).collect();
    }
    let foot = pager(&request.page_url, window, changed.node_count);
    let tools = all([in_force(is_newest), tools]);
    Ok(all([
        applied,
        card(format!("Version {number}"), tools, [what, block("rules", [about])]),
        changed_bars::cards(params, request.cluster(), Some(&request.page_url)),
        diff::config_card(&changed),
        diff::node_card(request.cluster(), &changed.nodes, changed.node_count, Some(sort), foot),
    ]))
}
