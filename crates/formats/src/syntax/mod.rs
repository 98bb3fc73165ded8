//! The JSON and YAML parsing that all file readers share. Every value keeps its line.
pub mod fragment;
pub mod json;
pub mod lines;
pub mod list_length;
pub mod value;
pub mod yaml;
