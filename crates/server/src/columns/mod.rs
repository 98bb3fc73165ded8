//! The columns of each report, defined once for CSV and for the CLI's tables.
//!
//! A definition lists its columns in CSV order, and each [`Heading`] gives a column's position in
//! the table. CSV has exact values for programs and a table has rounded ones for people, so a
//! column may be written differently in the two, or be in only one.

mod admin;
mod apps;
mod clusters;
mod csv;
mod explanations;
mod history;
mod nodes;
mod queues;
mod resources;
mod simulation;
mod what_if;

use allot_model::format::{self, integer};
use allot_model::report::wording::or_empty;
use allot_model::{ResourceName, Resources};

pub use self::admin::{audit, author, overrides, timestamp, versions};
pub use self::apps::{apps, events};
pub use self::clusters::{clusters, total_capacity};
pub use self::csv::Csv;
use self::csv::CsvResult;
pub use self::history::{hours, usage};
pub use self::nodes::{label_groups, labels, nodes, partitions};
pub use self::queues::queues;
use self::resources::{amount_header, by_prominence, exact_limit, of_cluster, resource_header};
pub use self::resources::{in_words, title, unless_zero};
pub use self::simulation::{duration, utilisation, waits};

type Cell<Row> = Box<dyn Fn(&Row) -> String + Send>;
type UsedAndCapacity<Row> = fn(&Row) -> Option<(&Resources, &Resources)>;

/// Gets a column's value from a row.
trait Getter<Row, T>: Fn(&Row) -> T + Send + 'static {}

impl<Row, T, F: Fn(&Row) -> T + Send + 'static> Getter<Row, T> for F {}

/// The columns of a report whose rows are `Row`s.
pub struct Columns<Row> {
    csv: Vec<(String, Cell<Row>)>,
    table: Vec<(Heading, Cell<Row>)>,
    /// The resources that get columns of their own.
    resources: Vec<ResourceName>,
}

/// How a table shows a column.
pub struct Heading {
    pub title: String,
    pub align: Align,
    /// Whether the column is left out when all its cells are empty. A count of 0 is then empty too.
    pub is_optional: bool,
    /// Lower is further left. Columns with the same position keep their order of definition.
    position: u8,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Align {
    Left,
    Right,
    /// The cells are `used / capacity`, and line up at the slash.
    Slash,
}

fn left(position: u8, title: &str) -> Heading {
    Heading { title: title.into(), align: Align::Left, is_optional: false, position }
}

fn right(position: u8, title: &str) -> Heading {
    Heading { align: Align::Right, ..left(position, title) }
}

impl Heading {
    fn optional(self) -> Self {
        Self { is_optional: true, ..self }
    }
}

impl<Row: 'static> Columns<Row> {
    /// The table's columns from left to right, each with the function that renders its cells.
    pub fn into_table(mut self) -> Vec<(Heading, Cell<Row>)> {
        self.table.sort_by_key(|(heading, _)| heading.position);
        self.table
    }

    fn new(resources: &[ResourceName]) -> Self {
        Self { csv: Vec::new(), table: Vec::new(), resources: resources.into() }
    }

    /// A column that only CSV has.
    fn csv<T: ToString>(mut self, header: &str, value: impl Getter<Row, T>) -> Self {
        self.csv.push((header.into(), Box::new(move |row| value(row).to_string())));
        self
    }

    /// A column that only the table has.
    fn table<T: ToString>(mut self, heading: Heading, cell: impl Getter<Row, T>) -> Self {
        self.table.push((heading, Box::new(move |row| cell(row).to_string())));
        self
    }

    /// A column with the same text in CSV and in the table.
    fn both<T: ToString + 'static>(
        self,
        header: &str,
        heading: Heading,
        value: fn(&Row) -> T,
    ) -> Self {
        self.csv(header, value).table(heading, value)
    }

    /// A column of counts, whose digits the table groups.
    fn count(self, header: &str, heading: Heading, value: fn(&Row) -> u64) -> Self {
        let hides_zero = heading.is_optional;
        self.csv(header, value).table(heading, move |row| match value(row) {
            0 if hides_zero => String::new(),
            count => integer(count.into()),
        })
    }

    /// The columns that `add` makes for each resource.
    fn each_resource(self, add: impl Fn(Self, ResourceName) -> Self) -> Self {
        self.resources.clone().into_iter().fold(self, add)
    }

    /// A CSV column for each resource.
    fn csv_by_resource<T: ToString>(
        self,
        header: impl Fn(&ResourceName) -> String,
        value: impl Fn(&Row, &ResourceName) -> T + Copy + Send + 'static,
    ) -> Self {
        self.each_resource(|columns, name| {
            columns.csv(&header(&name), move |row| value(row, &name))
        })
    }

    /// A CSV column of amounts for each resource, headed by `prefix`, the resource and its unit.
    fn csv_amounts<T: ToString>(
        self,
        prefix: &str,
        value: impl Fn(&Row, &ResourceName) -> T + Copy + Send + 'static,
    ) -> Self {
        self.csv_by_resource(|name| format!("{prefix}{}", amount_header(name)), value)
    }

    /// A table column of `used / capacity` for each resource.
    fn table_usage(self, position: u8, amounts: UsedAndCapacity<Row>) -> Self {
        self.each_resource(|columns, name| {
            let heading = Heading { align: Align::Slash, ..columns.used_heading(position, &name) };
            columns.table(heading, move |row| {
                match amounts(row).map(|(used, capacity)| [used.get(&name), capacity.get(&name)]) {
                    None | Some([0, 0]) => String::new(),
                    Some(pair) => pair.map(|amount| format::amount(&name, amount)).join(" / "),
                }
            })
        })
    }

    /// A table column that lists the amounts of all the resources in one cell: `4 CPU, 1 GPU`.
    fn table_amounts(self, heading: Heading, amounts: fn(&Row) -> &Resources) -> Self {
        let names = self.resources.clone();
        self.table(heading, move |row| resources::in_words(amounts(row), &names))
    }

    fn used_heading(&self, position: u8, resource: &ResourceName) -> Heading {
        right(position, &format!("{} used", title(resource, &self.resources)))
    }
}
