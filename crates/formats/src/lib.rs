//! Allot's own file formats.

pub mod source;
