//! The names of tasks and of their owners, packed for a search by part of a name.
//!
//! Invariant: a page that has been built has the present names of its applications. The first
//! search that needs a page builds it, for every snapshot that shares it. A change of names only
//! drops the page, so a cluster that nobody searches spends no memory or time on the text.

use std::sync::OnceLock;

use imbl::OrdMap;

use super::Apps;
use crate::prelude::*;

const APPS_IN_A_PAGE: u32 = 32;

/// Where in an application a name is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum NameInApp {
    /// A place in [`App::named_waiting`].
    Waiting(u32),
    /// A task's number.
    Running(u32),
    /// One of [`App::aliases`].
    Alias,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct TaskNameIndex(OrdMap<u32, Arc<OnceLock<NamePage>>>);

#[derive(Debug, Default)]
struct NamePage {
    texts: TextIndex,
    /// By the number of the entry in `texts`.
    owners: Vec<(AppId, NameInApp)>,
}

impl TaskNameIndex {
    /// Call when a name of the application `id` has come or gone.
    pub fn invalidate(&mut self, id: AppId) {
        self.0.insert(id.0 / APPS_IN_A_PAGE, Arc::default());
    }

    /// Drops the page of `id`, for good unless another of its applications is in `with_names`.
    pub fn remove(&mut self, id: AppId, with_names: &RoaringBitmap) {
        let page = id.0 / APPS_IN_A_PAGE;
        if with_names.range_cardinality(ids_of(page)) == 0 {
            self.0.remove(&page);
        } else {
            self.invalidate(id);
        }
    }
}

fn ids_of(page: u32) -> std::ops::RangeInclusive<u32> {
    let first = page * APPS_IN_A_PAGE;
    first..=first + (APPS_IN_A_PAGE - 1)
}

impl Apps {
    /// Calls `visit` for each name of a task or an owner that contains `needle`.
    pub fn visit_task_names(
        &self,
        needle: &Needle,
        mut visit: impl FnMut(AppId, NameInApp, TextMatch),
    ) {
        for (&number, page) in &self.task_names.0 {
            let page = page.get_or_init(|| self.name_page(number));
            page.texts.visit_matches(needle, |entry, found| {
                let (app, place) = page.owners[entry as usize];
                visit(app, place, found);
            });
        }
    }

    fn name_page(&self, number: u32) -> NamePage {
        let mut page = NamePage::default();
        for id in self.with_names.range(ids_of(number)).map(AppId) {
            let Some(app) = self.get(id) else { continue };
            let waiting = app.named_waiting().zip(0..);
            let waiting = waiting.map(|((_, task), at)| (NameInApp::Waiting(at), &*task.name));
            let running = app.tasks.iter();
            let running =
                running.filter_map(|(at, task)| Some((NameInApp::Running(at), task.name()?)));
            let aliases = app.aliases().map(|alias| (NameInApp::Alias, alias));
            for (place, name) in waiting.chain(running).chain(aliases) {
                page.texts.push(page.owners.len() as u32, &[name]);
                page.owners.push((id, place));
            }
        }
        page.owners.shrink_to_fit();
        page
    }
}
