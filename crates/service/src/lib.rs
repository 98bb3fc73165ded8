//! Allot's application layer.
