//! A URL's query string. Pages and the REST API read their parameters from it, and pages make
//! their links by changing it.

use std::fmt;

/// Named parameters, in order. A parameter with an empty value counts as absent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Params(Vec<(String, String)>);

impl Params {
    /// Reads a query string, with or without its `?`.
    pub fn parse(query: &str) -> Self {
        let pairs = form_urlencoded::parse(query.trim_start_matches('?').as_bytes()).into_owned();
        Self(pairs.filter(|(_, value)| !value.is_empty()).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// The last value of `name`.
    pub fn get<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        self.all(name).last()
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.iter().filter(move |&(given, _)| given == name).map(|(_, value)| value)
    }

    /// Replaces all values of `name` with `value`.
    pub fn with(&self, name: &str, value: impl ToString) -> Self {
        self.without(name).plus(name, value)
    }

    /// Adds a value of `name`, unless it is empty.
    pub fn plus(mut self, name: &str, value: impl ToString) -> Self {
        let value = value.to_string();
        if !value.is_empty() {
            self.0.push((name.into(), value));
        }
        self
    }

    pub fn without(&self, name: &str) -> Self {
        self.filter(|given, _| given != name)
    }

    pub fn only(&self, names: &[&str]) -> Self {
        self.filter(|given, _| names.contains(&given))
    }

    /// Adds `value` to the values of `name`, or removes it if it is there.
    pub fn toggled(&self, name: &str, value: &str) -> Self {
        let others = self.filter(|given, set| (given, set) != (name, value));
        if others.0.len() == self.0.len() { others.plus(name, value) } else { others }
    }

    pub fn url(&self, path: &str) -> String {
        if self.0.is_empty() { path.into() } else { format!("{path}?{self}") }
    }

    fn filter(&self, keep: impl Fn(&str, &str) -> bool) -> Self {
        Self(self.0.iter().filter(|(name, value)| keep(name, value)).cloned().collect())
    }
}

impl fmt::Display for Params {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut query = form_urlencoded::Serializer::new(String::new());
        f.write_str(&query.extend_pairs(self.iter()).finish())
    }
}

/// The path of the console's page for one node, label key, queue or application: `/apps/a%2Fb`.
pub fn page_path(section: &str, name: &str) -> String {
    let name: String = form_urlencoded::byte_serialize(name.as_bytes()).collect();
    // Only in a query does `+` stand for a space.
    format!("/{section}/{}", name.replace('+', "%20"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_keep_awkward_values_whole() {
        let params =
            Params::parse("?offset=50&partition=").with("selector", "a in (b,c),d!=\"&#+\"");
        assert_eq!(Params::parse(&params.to_string()), params);
        assert_eq!(params.get("partition"), None);
        assert_eq!(
            params.without("selector").toggled("column", "a/b").url("/nodes"),
            "/nodes?offset=50&column=a%2Fb"
        );
        assert_eq!(params.toggled("offset", "50").without("selector").url("/nodes"), "/nodes");
    }
}
