//! A namespace's quota terms and LimitRanges. The server renders them.

use crate::components::bar::share_bar;
use crate::prelude::*;

/// `None` if the queue has neither.
pub fn admission_cards(page_url: &PageUrl, detail: &QueueDetail) -> Option<ServerHtml> {
    let (terms, ranges) = (&detail.cluster.quota_terms, &detail.limit_ranges);
    let cards = || {
        all([
            when(!terms.is_empty(), || quota_card(terms)),
            when(!ranges.is_empty(), || limit_range_card(ranges)),
        ])
    };
    (!terms.is_empty() || !ranges.is_empty()).then(|| ServerHtml::render(page_url, cards))
}

fn quota_card(terms: &[QuotaTermUse]) -> AnyView {
    let table_row = |term: &QuotaTermUse| {
        let amount = |amount| text(format::amount(&term.unit, amount));
        let state = match term.used {
            _ if term.is_exceeded() => badge("bad", "over"),
            _ if term.hard == 0 => badge("plain", "Closed"),
            Some(used) if used == term.hard => badge("warn", "full"),
            _ => nothing(),
        };
        let bar = term.used.filter(|_| term.hard > 0).map_or_else(nothing, |used| {
            share_bar(format!("{} {}", term.use_text(), term.term), term.hard, &[("used", used)])
        });
        let scope = term.scope.as_ref().map_or_else(nothing, note);
        let left = term.used.map(|used| term.hard.saturating_sub(used));
        let cells = vec![
            cell("", all([text(term.quota_text()), scope])),
            cell("wide", bar),
            figure(term.used.map_or_else(|| muted("unknown"), amount), None),
            figure(amount(term.hard), None),
            figure(left.map_or_else(nothing, amount), None),
        ];
        row("", all([text(&term.term), state]), cells)
    };
    let head = [column("", "Term"), column("", "Quota"), column("wide", "Share of its own limit")];
    let head = head.into_iter().chain(columns(&[], &["Used", "Hard", "Left"])).collect();
    card("Quotas", nothing(), [table("Quota terms", head, terms.iter().map(table_row))])
}

fn limit_range_card(ranges: &[LimitRangeRow]) -> AnyView {
    let table_row = |range: &LimitRangeRow| {
        let words = [&range.subject, &range.name].map(|words| cell("", text(words)));
        let figures = range.cells().map(|value| figure(value.map_or_else(nothing, text), None));
        let cells = words.into_iter().chain(figures).collect();
        row("", text(format::resource_title(&range.resource)), cells)
    };
    let head = columns(&["Resource", "Of each", "LimitRange"], &LimitRangeRow::COLUMNS);
    card("LimitRanges", nothing(), [table("LimitRange bounds", head, ranges.iter().map(table_row))])
}
