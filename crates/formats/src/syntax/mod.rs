//! The JSON and YAML parsing that all file readers share. Every value keeps its line.
mod fragment;
pub mod json;
mod lines;
pub mod list_length;
mod type_names;
mod value;
pub mod yaml;

pub use self::fragment::Fragment;
pub use self::lines::LineCounter;
pub use self::type_names::without_type_names;
pub use self::value::{Entry, TypeMismatch, Value, ValueKind};
