//! The columns of a CSV file. Every header and cell is written by [`cell`], which keeps it text.

use allot_model::format::printable;
use allot_model::{ResourceName, Unit};

type Value<Row> = Box<dyn Fn(&Row) -> String + Send>;

/// Each column's header beside the way to its value, so that the two cannot fall out of step.
pub(super) struct Columns<Row> {
    columns: Vec<(String, Value<Row>)>,
    resources: Vec<ResourceName>,
}

impl<Row: 'static> Columns<Row> {
    /// No columns yet, for a cluster with these resources.
    pub fn new(resources: Vec<ResourceName>) -> Self {
        Self { columns: Vec::new(), resources }
    }

    pub fn add<T: ToString>(
        mut self,
        header: impl Into<String>,
        value: impl Fn(&Row) -> T + Send + 'static,
    ) -> Self {
        self.columns.push((header.into(), Box::new(move |row| value(row).to_string())));
        self
    }

    /// A column of amounts for each resource, headed by `prefix`, the resource and its unit.
    pub fn amounts<T: ToString + 'static>(
        self,
        prefix: &str,
        value: fn(&Row, &ResourceName) -> T,
    ) -> Self {
        self.by_resource(|resource| format!("{prefix}{}", amount_header(resource)), value)
    }

    /// A column for each resource.
    pub fn by_resource<T: ToString + 'static>(
        self,
        header: impl Fn(&ResourceName) -> String,
        value: fn(&Row, &ResourceName) -> T,
    ) -> Self {
        self.resources.clone().into_iter().fold(self, |columns, resource| {
            columns.add(header(&resource), move |row| value(row, &resource))
        })
    }

    pub fn has(&self, header: &str) -> bool {
        self.columns.iter().any(|(taken, _)| taken.eq_ignore_ascii_case(header))
    }

    pub fn header(&self) -> Vec<String> {
        self.columns.iter().map(|(header, _)| cell(header)).collect()
    }

    pub fn record(&self, row: &Row) -> Vec<String> {
        self.columns.iter().map(|(_, value)| cell(&value(row))).collect()
    }
}

/// A resource as the header of an inventory names it.
pub(super) fn resource_header(resource: &ResourceName) -> String {
    match resource.as_str() {
        name @ ("cpu" | "memory") => name.into(),
        "nvidia.com/gpu" => "gpu".into(),
        name => format!("resource:{name}"),
    }
}

pub(super) fn amount_header(resource: &ResourceName) -> String {
    let unit = match (resource.unit(), resource.as_str()) {
        (Unit::Millicores, _) => "_milli",
        (Unit::Bytes, "memory") => "_bytes",
        (Unit::Bytes, _) => " (bytes)",
        (Unit::Count, _) => "",
    };
    resource_header(resource) + unit
}

/// `text` as one field of RFC 4180, which neither a spreadsheet nor a terminal will act on.
fn cell(text: &str) -> String {
    let mut text = printable(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) && text.parse::<i64>().is_err() {
        text.insert(0, '\'');
    }
    // Spreadsheets in many locales split at `;`, which would let a formula start mid-cell.
    if text.contains([',', ';', '"']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_is_always_plain_text() {
        for (text, written) in [
            ("a100", "a100"),
            ("-5", "-5"),
            ("-5+1", "'-5+1"),
            ("=SUM(A1)", "'=SUM(A1)"),
            ("  @x", "'  @x"),
            ("\t=1", "\\t=1"),
            ("a\r\n\u{1b}[2J", "a\\r\\n\\u{1b}[2J"),
            ("a;=1", "\"a;=1\""),
            ("+\"a\",b", "\"'+\"\"a\"\",b\""),
        ] {
            assert_eq!(cell(text), written);
        }
    }
}
