//! `/admin/audit`: every change that was made or refused.

use super::{select, timestamp};
use crate::prelude::*;

const PAGE: &str = "/admin/audit";

pub fn page(log: &AuditList, filter: &AuditFilter, window: Paging, page_url: &PageUrl) -> AnyView {
    all([filter_form(&page_url.params), entries(log, filter, window, page_url)])
}

fn filter_form(values: &Params) -> AnyView {
    let form_state = FormState { values, errors: &[] };
    let outcomes = [("", "Any"), ("done", "Done"), ("refused", "Refused")];
    let fields = [
        form_state.input("user", "User", "anybody", ""),
        select(values, ("outcome", "Outcome"), "", &outcomes),
        form_state.input("search", "Search", "in action, detail, address or cluster", ""),
        hidden_fields(&values.only(&["cluster", "since", "sort"])),
        actions("Filter", false, nothing()),
    ];
    form("get", PAGE.into(), block("fields inline audit-filter", fields))
}

fn entries(log: &AuditList, filter: &AuditFilter, window: Paging, page_url: &PageUrl) -> AnyView {
    if log.total == 0 {
        return match filter.params().without("sort") == Params::default() {
            true => {
                empty_card("No entries yet", text("Every change, made or refused, is listed here."))
            }
            false => empty_card("No entry matches", link(PAGE.into(), "Clear the filters")),
        };
    }
    let csv =
        links::with_base_path(&filter.params().with("format", "csv").url("/api/v1/admin/audit"));
    let csv = view! { <a class="button" href=csv download="audit.csv">"Download CSV"</a> };
    // The pager's links pin the newest entry, so that later pages do not shift as the log grows.
    let mut pinned = page_url.clone();
    let newest = log.items.first().filter(|_| filter.sort.is_none());
    if let (0, None, Some(newest)) = (window.offset, &filter.before, newest) {
        pinned.params = pinned.params.with("before", newest.id + 1);
    }
    let latest =
        when(filter.before.is_some(), || link(page_url.with("before", ""), "Show the latest"));
    let sort = TableSort::new(page_url, "sort", "-at");
    let titles = [
        ("When", "at"),
        ("Who", "user"),
        ("Outcome", "outcome"),
        ("What", "detail"),
        ("From", "address"),
    ];
    let head = titles.map(|(title, key)| sort.column("", title, key)).into();
    let rows =
        table("Audit entries", head, log.items.iter().map(|entry| table_row(entry, page_url)));
    let noun = if log.total == 1 { "entry" } else { "entries" };
    let title = format!("{} {}", integer(log.total), noun);
    let tools = all([latest, csv.into_any()]);
    card(title, tools, [block("log", [rows]), pager(&pinned, window, log.total)])
}

fn table_row(entry: &AuditRow, page_url: &PageUrl) -> AnyView {
    let who = match entry.user.as_str() {
        "" => muted("not signed in"),
        user => quiet_link(page_url.with("user", user), user),
    };
    let role = entry.role.map_or_else(nothing, |role| note(role.to_string()));
    let tone = if entry.outcome == AuditOutcome::Done { "good" } else { "bad" };
    let on = if entry.cluster.is_empty() { "" } else { " on " };
    let action = note(format!("{}{on}{}", entry.action, entry.cluster));
    let cells = vec![
        cell("who", all([who, role])),
        cell("", badge(tone, entry.outcome.as_str())),
        cell("what", all([text(&entry.detail), action])),
        cell("", all([text(&entry.address), note(entry.via.clone())])),
    ];
    row("", timestamp(entry.at), cells)
}
