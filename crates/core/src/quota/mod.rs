//! Sets usage against limits: whether one more task may start, and how much headroom is left.
//!
//! This is the only quota arithmetic. The scheduler decides with it and the reports show it.

mod active_users;
mod allocation;
mod creation;
mod guarantee;
mod headroom;
mod limit_check;
mod named_limits;
mod terms;
mod user_limits;

pub(crate) use self::guarantee::ScopedGuarantee;
pub(crate) use self::headroom::{Headroom, NodeRoom};
pub(crate) use self::limit_check::{TaskAsk, Violation};
pub(crate) use self::terms::QueueTerm;
