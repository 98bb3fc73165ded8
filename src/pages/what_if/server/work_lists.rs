//! The lists of a what-if that are about work and limits. Those of harm are open; the others are
//! folded if there is any harm.

use super::list::{List, list_params};
use crate::prelude::*;

pub struct WorkLists<'a> {
    pub answer: &'a WhatIf,
    pub page_url: Option<&'a PageUrl>,
}

/// Whether the change leaves an application worse off than it is.
pub fn is_worse(change: &VerdictChange) -> bool {
    change.before != Verdict::Never && !matches!(change.after, Verdict::Starts | Verdict::None)
}

fn app_name(id: &str) -> AnyView {
    styled_link("", links::app(id), middle_ellipsis(id))
}

/// `list` with a column that names each row's application, and one for its queue unless that is the
/// namespace with which the name begins.
fn with_app<'a, T: 'a>(
    list: List<'a, &'a T>,
    answer: &WhatIf,
    names: fn(&T) -> (&String, &QueuePath),
) -> List<'a, &'a T> {
    let id = move |row: &&'a T| names(*row).0.clone();
    let list =
        list.column(("", &nouns().app.title(), "name"), id, move |row| app_name(names(*row).0));
    if answer.has_namespaces {
        return list;
    }
    let queue = move |row: &&'a T| names(*row).1.to_string();
    list.column(("minor", "Queue", "queue"), queue, move |row| queue_link(names(*row).1))
}

fn held_back_by(reason: &Option<String>) -> String {
    reason.clone().unwrap_or_else(|| "nothing".into())
}

impl<'a> WorkLists<'a> {
    /// The lists that someone must read before they make the change, the worst first.
    pub fn harm(&self) -> AnyView {
        let stranded = ("Would not come back", list_params!("stranded"));
        let unknown = ("Allot cannot tell whether these come back", list_params!("unknown"));
        let worse = ("Changed verdicts", list_params!("worse"));
        all([
            self.blocked_by(),
            self.over_limit(),
            self.with_reasons(stranded, DisplacedApp::pending),
            self.lost(),
            self.verdicts(worse, true).card("Would fare worse", true, self.page_url),
            self.preempted(),
            self.with_reasons(unknown, |app| app.unknown),
        ])
    }

    pub fn others(&self, is_open: bool) -> AnyView {
        let better = ("Other changed verdicts", list_params!("better"));
        all([
            self.unblocked(is_open),
            self.verdicts(better, false).card("Would fare better", is_open, self.page_url),
            self.displaced(is_open),
        ])
    }

    fn blocked_by(&self) -> AnyView {
        const TITLE: &str = "Would block the drain";
        let name = |block: &&BlockingBudget| {
            let holds = || span("note", all([text("holds "), app_name(&block.app)]));
            match block.budget == block.app {
                true => app_name(&block.app),
                false => all([middle_ellipsis(&block.budget), holds()]),
            }
        };
        List::new(TITLE, list_params!("blocked"), &self.answer.blocked_by)
            .column(("", "Disruption budget", "name"), |block| block.budget.clone(), name)
            .count(&nouns().task.titles(), "tasks", |block| block.tasks)
            .words("Why", "why", |block| block.reason.clone())
            .card(TITLE, true, self.page_url)
    }

    fn over_limit(&self) -> AnyView {
        const TITLE: &str = "Over the limit";
        let used = |limit: &&ExceededLimit| span("closed", text(limit.used_text()));
        List::new(TITLE, list_params!("over"), &self.answer.over_limit)
            .column(
                ("", &nouns().queue.title(), "name"),
                |limit| limit.queue.to_string(),
                |limit| queue_link(&limit.queue),
            )
            .words("On", "on", |limit| limit.title())
            .column(("num", "Used", "used"), |limit| limit.used, used)
            .column(
                ("num", "Limit", "limit"),
                |limit| limit.limit,
                |limit| text(limit.limit_text()),
            )
            .card(TITLE, true, self.page_url)
    }

    fn with_reasons(
        &self,
        (title, params): (&'static str, super::list::ListParams),
        part: fn(&DisplacedApp) -> u64,
    ) -> AnyView {
        let apps = self.answer.displaced.iter().filter(|app| part(app) > 0);
        with_app(List::new(title, params, apps), self.answer, |app| (&app.app, &app.queue))
            .column(
                ("num", &nouns().task.titles(), "tasks"),
                move |app| part(app),
                move |app| text(app.share(part(app))),
            )
            .words("Why", "why", |app| or_empty(app.reason.as_ref()))
            .card(title, true, self.page_url)
    }

    fn lost(&self) -> AnyView {
        const TITLE: &str = "No controller would make these again";
        let apps = self.answer.displaced.iter().filter(|app| app.lost > 0);
        with_app(List::new(TITLE, list_params!("lost"), apps), self.answer, |app| {
            (&app.app, &app.queue)
        })
        .count(&nouns().task.titles(), "tasks", |app| app.lost)
        .card(TITLE, true, self.page_url)
    }

    fn verdicts(
        &self,
        (label, params): (&'static str, super::list::ListParams),
        worse: bool,
    ) -> List<'a, &'a VerdictChange> {
        let answer: &'a WhatIf = self.answer;
        let apps = answer.other_verdicts().into_iter().filter(|app| is_worse(app) == worse);
        with_app(List::new(label, params, apps), answer, |app| (&app.id, &app.queue))
            .column(
                ("", "Before", "before"),
                |app| app.before.as_str(),
                |app| verdict_badge(app.before),
            )
            .column(
                ("", "After", "after"),
                |app| app.after.as_str(),
                |app| verdict_badge(app.after),
            )
            .words("Then held back by", "why", |app| held_back_by(&app.reason))
    }

    fn preempted(&self) -> AnyView {
        const TITLE: &str = "Preempted work";
        let list = List::new(TITLE, list_params!("preempted"), &self.answer.preempted);
        with_app(list, self.answer, |loss| (&loss.app, &loss.queue))
            .count(&nouns().task.titles(), "tasks", |loss| loss.tasks)
            .column(
                ("num", "They hold", "held"),
                |loss| loss.resources.get(&ResourceName::cpu()),
                |loss| text(brief_resources(&loss.resources)),
            )
            .card(TITLE, true, self.page_url)
    }

    fn unblocked(&self, is_open: bool) -> AnyView {
        let list = List::new("Unblocked", list_params!("unblocked"), &self.answer.unblocked);
        with_app(list, self.answer, |app| (&app.app, &app.queue))
            .count("Would start", "start", |app| app.tasks)
            .count("Would wait", "wait", |app| app.waiting)
            .words("Then held back by", "why", |app| held_back_by(&app.reason))
            .card("Unblocked", is_open, self.page_url)
    }

    /// Every displaced application, those that would start again first: the others have their own
    /// lists.
    fn displaced(&self, is_open: bool) -> AnyView {
        const TITLE: &str = "Work displaced from drained nodes";
        let mut apps = Vec::from_iter(&self.answer.displaced);
        apps.sort_by_key(|app| !app.comes_back());
        let fate = |app: &&DisplacedApp| match (app.stranded, app.unknown) {
            (0, 0) => badge("good", "starts again"),
            (0, _) => verdict_badge(Verdict::Unknown),
            (stranded, _) => badge("bad", format!("{} stranded", integer(stranded))),
        };
        let list = List::new(TITLE, list_params!("displaced"), apps);
        with_app(list, self.answer, |app| (&app.app, &app.queue))
            .column(("", "Then", "then"), |app| app.stranded, fate)
            .count(&nouns().task.titles(), "tasks", |app| app.tasks)
            .column(
                ("num minor", "They hold", "held"),
                |app| app.resources.get(&ResourceName::cpu()),
                |app| text(brief_resources(&app.resources)),
            )
            .card(TITLE, is_open, self.page_url)
    }
}
