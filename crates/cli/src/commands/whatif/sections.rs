//! A what-if's lists as titled tables, the worst first, for the terminal and Markdown alike.

use std::collections::BTreeMap;

use crate::output::RowFlags;
use crate::prelude::*;

/// A report, and how much of it to print.
pub struct View<'a> {
    pub report: &'a WhatIf,
    /// The resources of `--resource`.
    pub chosen: Option<&'a [ResourceName]>,
    pub rows: &'a RowFlags,
    /// Whether nothing is folded.
    pub all: bool,
}

/// Each cell is plain text, which the printer must escape.
pub struct Section {
    pub title: String,
    pub columns: Vec<(String, Cell)>,
    pub rows: Vec<Vec<String>>,
    /// Which rows of its list are shown, if not all.
    pub footer: String,
    /// Whether it only completes the picture, and so may be folded.
    pub is_minor: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cell {
    Name,
    Number,
    Text,
    /// Too long for a terminal's column. It is the last of its row.
    Sentence,
}

impl Section {
    fn new<const N: usize>(
        title: impl Into<String>,
        columns: [(&str, Cell); N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> Self {
        Self {
            title: title.into(),
            columns: columns.map(|(title, cell)| (capitalised(title), cell)).into(),
            rows: rows.into_iter().map(Vec::from).collect(),
            footer: String::new(),
            is_minor: false,
        }
    }
}

impl View<'_> {
    /// Whether the queues' figures are folded: a drain changes the headroom of nearly all.
    pub fn folds_queues(&self) -> bool {
        self.report.displaced_count > 0 && !self.all && self.chosen.is_none()
    }

    pub fn notes(&self) -> Vec<&str> {
        let estimate =
            self.report.estimate.then_some("This is an estimate: another scheduler decides.");
        estimate.into_iter().chain(self.report.notes.iter().map(String::as_str)).collect()
    }

    /// The sections that have rows, or that say that theirs are on another page.
    pub fn sections(&self) -> Vec<Section> {
        use Cell::{Name, Number, Sentence, Text};
        let report = self.report;
        let [task, app, queue] = report.nouns();
        let (tasks, apps) = (&*format!("{task}s"), &*format!("{app}s"));
        let number = |number: u64| integer(number.into());
        let queue_name = |queue| report.queue_name(queue).to_owned();
        let cut = |section: Section, shown: usize, total| Section {
            footer: self.rows.shown_rows(shown, total),
            ..section
        };
        let with_reason = |title, part: fn(&DisplacedApp) -> u64| {
            let rows = report.displaced.iter().filter(|row| part(row) > 0);
            let rows = rows
                .map(|row| [row.app.clone(), row.share(part(row)), or_empty(row.reason.as_ref())]);
            Section::new(title, [(app, Name), (tasks, Number), ("why", Sentence)], rows)
        };

        let blocked = Section::new(
            "Would block the drain",
            [("budget", Name), (app, Name), ("held", Number), ("why", Sentence)],
            report.blocked_by.iter().map(|row| {
                [row.budget.clone(), row.app.clone(), number(row.tasks), row.reason.clone()]
            }),
        );
        let stranded = with_reason("Would not come back", DisplacedApp::pending);
        let lost = Section::new(
            "No controller would make these again",
            [(queue, Name), (tasks, Number), (apps, Sentence)],
            report.lost.iter().map(|row| {
                let names: Vec<_> = row.apps.iter().cloned().chain(row.rest()).collect();
                [queue_name(&row.queue), number(row.tasks), names.join(", ")]
            }),
        );
        let over_limit = Section::new(
            "Would be over the limit",
            [(queue, Name), ("on", Text), ("used", Number), ("limit", Number)],
            report.over_limit.iter().map(|row| {
                [queue_name(&row.queue), row.title(), row.used_text(), row.limit_text()]
            }),
        );
        let unblocked = Section::new(
            "Would be unblocked",
            [(app, Name), ("would start", Number), ("would wait", Number), ("for", Sentence)],
            report.unblocked.iter().map(|row| {
                [
                    row.app.clone(),
                    number(row.tasks),
                    number(row.waiting),
                    or_empty(row.reason.as_ref()),
                ]
            }),
        );
        let holding = [(app, Name), (tasks, Number), ("holding", Text)];
        let preempted = Section::new(
            "Would be preempted",
            holding,
            report
                .preempted
                .iter()
                .map(|row| [row.app.clone(), number(row.tasks), brief_resources(&row.resources)]),
        );
        let returning = report.displaced.iter().filter(|row| row.comes_back());
        let returning = Section::new(
            "Would start again",
            holding,
            returning
                .map(|row| [row.app.clone(), number(row.tasks), brief_resources(&row.resources)]),
        );

        let mut sections = vec![
            cut(blocked, report.blocked_by.len(), report.blocked_by_count),
            cut(stranded, report.displaced.len(), report.displaced_count),
            cut(lost, report.lost.len(), report.lost_count),
            with_reason("Allot cannot tell whether these would come back", |row| row.unknown),
            cut(over_limit, report.over_limit.len(), report.over_limit_count),
            cut(unblocked, report.unblocked.len(), report.unblocked_count),
        ];
        // The displaced are one list in three sections, so its footer names it.
        if !sections[1].footer.is_empty() {
            sections[1].footer = format!("Of all displaced {apps}. {}", sections[1].footer);
            if report.stranded_count == 0 {
                sections[1].title = "Would be stopped on drained nodes".into();
            }
        }
        sections.extend(self.verdicts());
        sections.push(cut(preempted, report.preempted.len(), report.preempted_count));
        sections.push(Section { is_minor: !self.all, ..returning });
        sections.retain(|section| !section.rows.is_empty() || !section.footer.is_empty());
        sections
    }

    /// The changed verdicts by new verdict and reason, those that could never start first.
    fn verdicts(&self) -> Vec<Section> {
        let report = self.report;
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for app in report.other_verdicts() {
            let title = match app.after {
                Verdict::Never => "Could never start",
                Verdict::Unknown => "Allot could not tell",
                Verdict::Starts => "Would start",
                Verdict::Waits => "Would wait",
                Verdict::None => "Would no longer wait",
            };
            let today = if app.before == Verdict::None { "runs" } else { app.before.as_str() };
            let row = [app.id.clone(), report.queue_name(&app.queue).into(), today.into()];
            groups.entry((app.after != Verdict::Never, title, &app.reason)).or_default().push(row);
        }
        let [_, app, queue] = report.nouns();
        let columns = [(app, Cell::Name), (queue, Cell::Name), ("today", Cell::Text)];
        let sections = groups.into_iter().map(|((_, title, reason), rows)| {
            let title = reason.as_ref().map_or(title.into(), |reason| format!("{title}: {reason}"));
            Section::new(title, columns, rows)
        });
        let footer = self.rows.shown_rows(report.apps.len(), report.app_count);
        sections
            .chain([Section { footer, ..Section::new("All changed verdicts", [], []) }])
            .collect()
    }
}
