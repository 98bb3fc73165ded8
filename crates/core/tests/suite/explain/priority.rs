//! Preemption by priority, and the room that is kept for a nominee.
