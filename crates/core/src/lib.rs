//! Allot's cluster state, label index, quota tree and scheduler.
