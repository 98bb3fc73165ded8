//! Allot's HTTP server: access control, the REST API, metrics, probes and YARN's admin routes.
//!
//! A handler authorizes the caller, and then either queries a snapshot or hands a change to
//! [`allot_service`]. It holds no scheduling or quota rule.

mod access;
mod api;
mod base_path;
pub mod columns;
mod health;
mod listener;
mod metrics;
mod problem;
mod query_pool;
mod router;
mod yarn_admin;

pub use self::access::{
    Access, AccessDenied, AccessPolicy, AuditedRefusal, Caller, Grant, HostPattern, Network, Proxy,
    ReadAccess, RequestLimits, RequiredAccess,
};
pub use self::base_path::BasePath;
pub use self::columns::Csv;
pub use self::listener::{Listener, stop_signal};
use self::problem::Problem;
use self::query_pool::QueryPool;
pub use self::router::{RouterOptions, service};
pub use self::yarn_admin::yarn_routes;
