//! Allot's writer, snapshots, REST API and metrics.
