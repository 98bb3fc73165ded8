//! Sorting a table by a parameter of the page's URL: `KEY` ascends, and `-KEY` descends.
//!
//! The headers are links, so sorting needs no JavaScript. The rows are sorted on the server: a whole
//! list by [`TableSort::apply`], and a paged one by its query, which reads the same parameter.

use crate::prelude::*;

/// The classes of columns of numbers, which a first click sorts with the largest first.
const NUMERIC_CLASSES: [&str; 3] = ["num", "meter", "wide"];

#[derive(Clone, Copy)]
pub struct TableSort<'a> {
    page_url: &'a PageUrl,
    parameter: &'static str,
    /// The parameter of the table's pager, which a new order resets.
    offset: &'static str,
    key: &'a str,
    is_descending: bool,
}

impl<'a> TableSort<'a> {
    /// `default` is the order without `parameter`. If it is empty, the rows stay as they are given.
    pub fn new(page_url: &'a PageUrl, parameter: &'static str, default: &'a str) -> Self {
        let order = page_url.params.get(parameter).unwrap_or(default);
        let (key, is_descending) =
            order.strip_prefix('-').map_or((order, false), |key| (key, true));
        Self { page_url, parameter, offset: "offset", key, is_descending }
    }

    /// For a table whose pager moves the parameter `offset`, and not the one called `offset`.
    #[cfg(feature = "ssr")]
    pub fn paged_by(self, offset: &'static str) -> Self {
        Self { offset, ..self }
    }

    /// As [`Self::column`], or a plain header without `sort`: the reply to a form has no URL.
    #[cfg(feature = "ssr")]
    pub fn column_or_plain(
        sort: Option<Self>,
        class: &'static str,
        title: impl Into<String>,
        key: &str,
    ) -> AnyView {
        match sort {
            Some(sort) => sort.column(class, title, key),
            None => column(class, title),
        }
    }

    /// The header of a column that sorts by `key`.
    pub fn column(&self, class: &'static str, title: impl Into<String>, key: &str) -> AnyView {
        self.column_of(class, text(title), key)
    }

    /// As [`Self::column`], for a title that is more than text.
    pub fn column_of(&self, class: &'static str, title: AnyView, key: &str) -> AnyView {
        self.header(class, title, key, None)
    }

    pub fn column_with_tooltip(
        &self,
        class: &'static str,
        title: impl Into<String>,
        key: &str,
        tooltip: impl Into<String>,
    ) -> AnyView {
        self.header(class, text(title), key, Some(tooltip.into()))
    }

    fn header(
        &self,
        class: &'static str,
        title: AnyView,
        key: &str,
        tooltip: Option<String>,
    ) -> AnyView {
        let is_current = key == self.key;
        let descends_next = match is_current {
            true => !self.is_descending,
            false => class.split(' ').any(|class| NUMERIC_CLASSES.contains(&class)),
        };
        let next = [if descends_next { "-" } else { "" }, key].concat();
        let params = self.page_url.params.without(self.offset).with(self.parameter, next);
        let title = in_page_link("sort", params.url(&self.page_url.path), false, title);
        let order =
            is_current.then_some(if self.is_descending { "descending" } else { "ascending" });
        view! { <th scope="col" class=class aria-sort=order title=tooltip>{title}</th> }.into_any()
    }
}

#[cfg(feature = "ssr")]
pub use self::server::SortValue;

#[cfg(feature = "ssr")]
mod server {
    use std::cmp::Ordering;

    use allot_model::{Amount, Limit, natural_order};

    use super::TableSort;

    /// What a cell is sorted by.
    #[derive(Clone, Debug)]
    pub enum SortValue {
        Number(u128),
        Text(String),
        /// Last in both directions.
        Missing,
    }

    impl SortValue {
        /// `part` as a share of `whole`, to nine places; missing if `whole` is 0.
        pub fn share(part: Amount, whole: Amount) -> Self {
            part.saturating_mul(1_000_000_000).checked_div(whole).into()
        }
    }

    impl From<u128> for SortValue {
        fn from(number: u128) -> Self {
            Self::Number(number)
        }
    }

    impl From<u64> for SortValue {
        fn from(number: u64) -> Self {
            Self::Number(number.into())
        }
    }

    impl From<String> for SortValue {
        fn from(text: String) -> Self {
            Self::Text(text)
        }
    }

    impl From<&str> for SortValue {
        fn from(text: &str) -> Self {
            Self::Text(text.into())
        }
    }

    impl From<Limit> for SortValue {
        fn from(limit: Limit) -> Self {
            Option::<Amount>::from(limit).into()
        }
    }

    impl<T: Into<Self>> From<Option<T>> for SortValue {
        fn from(value: Option<T>) -> Self {
            value.map_or(Self::Missing, Into::into)
        }
    }

    impl TableSort<'_> {
        /// Sorts `rows` by what `value` gives for a row and the current key. Ties keep their order,
        /// so a key that `value` does not know changes nothing.
        pub fn apply<T>(&self, rows: &mut Vec<T>, value: impl Fn(&T, &str) -> SortValue) {
            let mut keyed: Vec<_> =
                rows.drain(..).map(|row| (value(&row, self.key), row)).collect();
            keyed.sort_by(|(left, _), (right, _)| self.compare(left, right));
            rows.extend(keyed.into_iter().map(|(_, row)| row));
        }

        fn compare(&self, left: &SortValue, right: &SortValue) -> Ordering {
            use SortValue::{Missing, Number, Text};
            let ascending = match (left, right) {
                (Missing, Missing) => return Ordering::Equal,
                (Missing, _) => return Ordering::Greater,
                (_, Missing) => return Ordering::Less,
                (Number(left), Number(right)) => left.cmp(right),
                (Text(left), Text(right)) => natural_order(left, right),
                (Number(_), Text(_)) => Ordering::Less,
                (Text(_), Number(_)) => Ordering::Greater,
            };
            if self.is_descending { ascending.reverse() } else { ascending }
        }
    }

    #[cfg(test)]
    mod tests {
        use super::*;
        use crate::page_url::PageUrl;

        fn sorted(url: &str) -> Vec<&'static str> {
            let mut rows = vec![("n10", Some(1_u64)), ("n9", None), ("n2", Some(5))];
            let page_url = PageUrl::parse(url);
            TableSort::new(&page_url, "sort", "name").apply(&mut rows, |row, key| match key {
                "name" => row.0.into(),
                "used" => row.1.into(),
                _ => SortValue::Missing,
            });
            rows.into_iter().map(|row| row.0).collect()
        }

        #[test]
        fn missing_values_are_last_in_both_directions() {
            assert_eq!(sorted("/"), ["n2", "n9", "n10"]);
            assert_eq!(sorted("/?sort=used"), ["n10", "n2", "n9"]);
            assert_eq!(sorted("/?sort=-used"), ["n2", "n10", "n9"]);
            assert_eq!(sorted("/?sort=-unknown"), ["n10", "n9", "n2"]);
        }
    }
}
