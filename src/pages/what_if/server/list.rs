//! One list of a what-if's answer, as a card with a table that sorts and pages.

use crate::prelude::*;

/// The rows of an open list until all are asked for.
const FIRST_ROWS: usize = 5;
/// The rows on a page of a whole list.
const PAGE_ROWS: usize = 100;

/// The parameters that sort and page one list.
#[derive(Clone, Copy)]
pub struct ListParams {
    /// With any value, the whole list is shown. `given` keeps the answer's own order.
    pub sort: &'static str,
    pub offset: &'static str,
}

/// The [`ListParams`] `NAMESort` and `NAMEOffset`.
macro_rules! list_params {
    ($name:literal) => {
        $crate::pages::what_if::server::list::ListParams {
            sort: concat!($name, "Sort"),
            offset: concat!($name, "Offset"),
        }
    };
}
pub(super) use list_params;

struct Column<'a, T> {
    class: &'static str,
    title: String,
    key: &'static str,
    value: Box<dyn Fn(&T) -> SortValue + 'a>,
    draw: Box<dyn Fn(&T) -> AnyView + 'a>,
}

/// The first column names each row's subject.
pub struct List<'a, T> {
    /// Names the table for screen readers.
    label: &'static str,
    params: ListParams,
    rows: Vec<T>,
    columns: Vec<Column<'a, T>>,
}

impl<'a, T> List<'a, T> {
    pub fn new(label: &'static str, params: ListParams, rows: impl IntoIterator<Item = T>) -> Self {
        Self { label, params, rows: rows.into_iter().collect(), columns: Vec::new() }
    }

    /// Adds a column, given as its class, title and sort key.
    pub fn column<V: Into<SortValue>>(
        mut self,
        (class, title, key): (&'static str, &str, &'static str),
        value: impl Fn(&T) -> V + 'a,
        draw: impl Fn(&T) -> AnyView + 'a,
    ) -> Self {
        let (title, value) = (title.to_owned(), Box::new(move |row: &T| value(row).into()));
        self.columns.push(Column { class, title, key, value, draw: Box::new(draw) });
        self
    }

    pub fn count(
        self,
        title: &str,
        key: &'static str,
        count: impl Fn(&T) -> u64 + Copy + 'a,
    ) -> Self {
        self.column(("num", title, key), count, move |row| number(count(row)))
    }

    /// A column of sentences, which wrap.
    pub fn words(
        self,
        title: &str,
        key: &'static str,
        words: impl Fn(&T) -> String + Copy + 'a,
    ) -> Self {
        self.column(("wrap", title, key), words, move |row| text(words(row)))
    }

    /// The card; nothing if there are no rows. Unless it `is_open`, it shows only its title and
    /// size. Without a `page_url`, as in the reply to a form, no link can sort or page it.
    pub fn card(self, title: &str, is_open: bool, page_url: Option<&PageUrl>) -> AnyView {
        let Self { label, params, mut rows, columns } = self;
        let total = rows.len() as u64;
        if total == 0 {
            return nothing();
        }
        let given = |name: &'static str| page_url.and_then(|page_url| page_url.params.get(name));
        let is_asked = given(params.offset).or(given(params.sort)).is_some();
        let is_whole = is_asked || !is_open || page_url.is_none() || rows.len() <= FIRST_ROWS + 2;
        let offset = given(params.offset).and_then(|text| text.parse().ok()).unwrap_or(0);
        let window = Paging { offset, limit: if is_whole { PAGE_ROWS } else { FIRST_ROWS } };
        let sort = page_url.map(|url| TableSort::new(url, params.sort, "").paged_by(params.offset));
        if let Some(sort) = &sort {
            sort.apply(&mut rows, |row, key| {
                let column = columns.iter().find(|column| column.key == key);
                column.map_or(SortValue::Missing, |column| (column.value)(row))
            });
        }
        let header = |each: &Column<'a, T>| match &sort {
            Some(sort) => sort.column(each.class, each.title.clone(), each.key),
            None => column(each.class, each.title.clone()),
        };
        let table_row = |item: &T| {
            let cells = columns.iter().skip(1).map(|each| {
                let (title, content) = (each.title.clone(), (each.draw)(item));
                view! { <td class=each.class data-title=title>{content}</td> }.into_any()
            });
            row("", columns.first().map_or_else(nothing, |each| (each.draw)(item)), cells.collect())
        };
        let drawn =
            table(label, columns.iter().map(header).collect(), window.cut(&rows).map(table_row));
        let foot = match page_url {
            Some(page_url) if is_whole => pager_by(params.offset, page_url, window, total),
            Some(page_url) => {
                let whole = page_url.params.with(params.sort, "given").url(&page_url.path);
                block("pager", [toggle_link(whole, format!("Show all {}", integer(total)))])
            }
            None => when(rows.len() > PAGE_ROWS, || {
                block("pager", [muted(format!("The first {PAGE_ROWS} of {}", integer(total)))])
            }),
        };
        let (size, body) = (muted(integer(total)), all([block("stacked", [drawn]), foot]));
        if is_open {
            return card(title, size, [body]);
        }
        view! {
            <details class="card folded" open=is_asked>
                <summary class="card-head"><h2>{title.to_owned()}</h2><span class="tools">{size}</span></summary>
                {body}
            </details>
        }
        .into_any()
    }
}
