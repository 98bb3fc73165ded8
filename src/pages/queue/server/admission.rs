//! A namespace's quota terms and LimitRanges.

use crate::prelude::*;

/// The terms of a namespace's quotas, the fullest first. Nothing if it has none.
pub fn quota_card(terms: &[QuotaTermUse], page_url: &PageUrl) -> AnyView {
    let sort = TableSort::new(page_url, "quotaSort", "-fullness");
    let mut terms: Vec<_> = terms.iter().collect();
    sort.apply(&mut terms, |term, key| match key {
        "name" => term.term.as_str().into(),
        "quota" => term.quota_text().into(),
        "fullness" => term.used.map(|used| SortValue::share(used, term.hard)).into(),
        "used" => term.used.into(),
        "hard" => term.hard.into(),
        "left" => term.used.map(|used| term.hard.saturating_sub(used)).into(),
        _ => SortValue::Missing,
    });
    let table_row = |term: &QuotaTermUse| {
        let amount = |amount| text(format::amount(&term.unit, amount));
        let state = match term.used {
            _ if term.is_exceeded() => badge("bad", "over"),
            _ if term.hard == 0 => badge("plain", "Closed"),
            Some(used) if used == term.hard => badge("warn", "full"),
            _ => nothing(),
        };
        let bar = term.used.filter(|_| term.hard > 0).map_or_else(nothing, |used| {
            let words = format!("{} {}", term.use_text(), term.term);
            let percent = span("percent", text(format::percent(used, term.hard)));
            block("portion", [share_bar(words, term.hard, &[("used", used)]), percent])
        });
        let scope = term.scope.as_ref().map_or_else(nothing, note);
        let left = term.used.map(|used| term.hard.saturating_sub(used));
        let cells = vec![
            cell("wrap minor", all([text(term.quota_text()), scope])),
            cell("wide", bar),
            figure(term.used.map_or_else(|| muted("unknown"), amount), None),
            figure(amount(term.hard), None),
            figure(left.map_or_else(nothing, amount), None),
        ];
        row("", all([text(&term.term), state]), cells)
    };
    let head = vec![
        sort.column("", "Term", "name"),
        sort.column("minor", "Quota", "quota"),
        sort.column("wide", "Share of its own limit", "fullness"),
        sort.column("num", "Used", "used"),
        sort.column("num", "Hard", "hard"),
        sort.column("num", "Left", "left"),
    ];
    when(!terms.is_empty(), || {
        card(
            "Quotas",
            nothing(),
            [table("Quota terms", head, terms.iter().copied().map(table_row))],
        )
    })
}

pub fn limit_range_card(ranges: &[LimitRangeRow], page_url: &PageUrl) -> AnyView {
    const KEYS: [&str; 5] = ["min", "max", "request", "limit", "ratio"];
    let sort = TableSort::new(page_url, "rangeSort", "");
    let mut ranges: Vec<_> = ranges.iter().collect();
    sort.apply(&mut ranges, |range, key| match key {
        "resource" => range.resource.as_str().into(),
        "subject" => range.subject.as_str().into(),
        "name" => range.name.as_str().into(),
        "min" => range.min.into(),
        "max" => range.max.into(),
        "request" => range.default_request.into(),
        "limit" => range.default_limit.into(),
        "ratio" => range.max_ratio.map(|ratio| (ratio * 1000.0) as u64).into(),
        _ => SortValue::Missing,
    });
    let table_row = |range: &LimitRangeRow| {
        let words = [&range.subject, &range.name].map(|words| cell("", text(words)));
        let figures =
            range.cells().into_iter().zip(LimitRangeRow::COLUMNS).map(|(value, title)| {
                // On a phone the table has no header, so each figure names itself.
                let named =
                    |value| all([span("phone-label", text(format!("{title} "))), text(value)]);
                figure(value.map_or_else(nothing, named), None)
            });
        let cells = words.into_iter().chain(figures).collect();
        row("", text(format::resource_title(&range.resource)), cells)
    };
    let words = [("Resource", "resource"), ("Of each", "subject"), ("LimitRange", "name")];
    let words = words.map(|(title, key)| sort.column("", title, key));
    let figures = LimitRangeRow::COLUMNS.into_iter().zip(KEYS);
    let figures = figures.map(|(title, key)| sort.column("num", title, key));
    let head = words.into_iter().chain(figures).collect();
    when(!ranges.is_empty(), || {
        let rows = table("LimitRange bounds", head, ranges.iter().copied().map(table_row));
        card("LimitRanges", nothing(), [block("stacked limit-ranges", [rows])])
    })
}
