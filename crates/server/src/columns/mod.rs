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
mod local_time;
mod nodes;
mod queues;
mod resources;
mod search;
mod simulation;
mod what_if;

use allot_model::format::{self, integer};
use allot_model::owner::SchedulerKind;
use allot_model::report::wording::or_empty;
use allot_model::{Nouns, ResourceName, Resources};

pub use self::admin::{audit, author, overrides, versions};
pub use self::apps::{apps, events};
pub use self::clusters::{clusters, total_capacity};
pub use self::csv::Csv;
use self::csv::CsvResult;
pub use self::history::{hours, usage};
pub use self::local_time::timestamp;
pub use self::nodes::{label_groups, labels, nodes, partitions};
pub use self::queues::queues;
use self::resources::{amount_header, by_prominence, exact_limit, of_cluster, resource_header};
pub use self::resources::{in_words, title, unless_zero};
pub use self::search::search;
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
    nouns: &'static Nouns,
}

/// How a table shows a column.
pub struct Heading {
    /// Until [`Columns::into_table`], a name in braces stands for one of the source's nouns.
    pub title: String,
    pub align: Align,
    pub content: Content,
    pub importance: Importance,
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

/// How a column's cells may be made narrower.
#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    /// Not at all.
    Exact,
    /// By shortening them.
    Name,
    /// By wrapping them.
    Prose,
}

/// How readily a column is left out of a table that is too wide.
#[derive(Clone, Copy, PartialEq)]
pub enum Importance {
    Minor,
    Normal,
    /// It is never left out, even if all its cells are 0.
    Essential,
}

fn left(position: u8, title: &str) -> Heading {
    let (content, importance) = (Content::Exact, Importance::Normal);
    Heading {
        title: title.into(),
        align: Align::Left,
        content,
        importance,
        is_optional: false,
        position,
    }
}

fn right(position: u8, title: &str) -> Heading {
    Heading { align: Align::Right, ..left(position, title) }
}

impl Heading {
    fn optional(self) -> Self {
        Self { is_optional: true, ..self }
    }

    fn name(self) -> Self {
        Self { content: Content::Name, ..self }
    }

    fn prose(self) -> Self {
        Self { content: Content::Prose, ..self }
    }

    fn minor(self) -> Self {
        Self { importance: Importance::Minor, ..self }
    }

    fn essential(self) -> Self {
        Self { importance: Importance::Essential, ..self }
    }
}

impl<Row: 'static> Columns<Row> {
    /// The table's columns from left to right, each with the function that renders its cells.
    pub fn into_table(mut self) -> Vec<(Heading, Cell<Row>)> {
        self.table.sort_by_key(|(heading, _)| heading.position);
        let Nouns { queue, task, partition, max, .. } = self.nouns;
        let words = [
            ("{queue}", queue.one),
            ("{tasks}", task.many),
            ("{partition}", partition.one),
            ("{max}", max.one),
        ];
        for (Heading { title, .. }, _) in &mut self.table {
            words.iter().for_each(|(name, word)| *title = title.replace(name, word));
        }
        self.table
    }

    /// Has the table's titles use a source's own nouns.
    pub fn with_nouns(self, nouns: &'static Nouns) -> Self {
        Self { nouns, ..self }
    }

    fn new(resources: &[ResourceName]) -> Self {
        let nouns = Nouns::of(SchedulerKind::Allot);
        Self { csv: Vec::new(), table: Vec::new(), resources: resources.into(), nouns }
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

    /// The first accelerator is what is scarce, so it outlasts CPU and memory in a narrow table.
    fn used_heading(&self, position: u8, resource: &ResourceName) -> Heading {
        let heading = right(position, &format!("{} used", title(resource, &self.resources)));
        match self.resources.iter().find(|name| name.is_accelerator()) {
            Some(first) if first == resource => heading.essential(),
            _ if self.resources.len() == 1 => heading.essential(),
            _ if resource.is_accelerator() => heading.minor(),
            _ => heading,
        }
    }
}
