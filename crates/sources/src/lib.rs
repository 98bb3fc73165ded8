//! Readers that turn files and the demo into Allot's cluster state.
