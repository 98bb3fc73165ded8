//! What an application's master is told.

use super::{AppRow, Event, TaskList};

reports! {
    /// An application as it is now, and what has happened to it since the last heartbeat.
    #[cfg_attr(feature = "openapi", schema(as = Heartbeat))]
    pub struct HeartbeatResponse {
        /// The application. Once it has ended, no heartbeat renews its lease.
        pub app: AppRow,
        /// Seconds until its lease runs out; `null` if it holds none.
        pub lease_seconds: Option<u64>,
        /// The tasks that it holds now. One that is no longer among them must be stopped.
        pub tasks: TaskList,
        /// Its events since the cursor that was given, oldest first, and 1,000 at most.
        pub events: Vec<Event>,
        /// What to pass as `after` next time.
        pub cursor: u64,
        /// Whether the log has dropped events since the cursor. `tasks` is right even so.
        pub missed: bool,
    }

    /// The outcome of withdrawing a request.
    #[cfg_attr(feature = "openapi", schema(as = Cancelled))]
    pub struct CancelResponse {
        /// How many waiting tasks were withdrawn.
        pub cancelled: u32,
    }
}
