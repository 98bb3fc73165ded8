//! Quota terms that are checked when a task is created.
