//! Groups pods into applications, and finds each its queue.
//!
//! An application is the *top owner* of its pods, such as a Deployment. Live reading, files,
//! manifests and the scheduler all name it, and choose its queue, by the code here.

pub(crate) mod application;
mod event;
pub(crate) mod gang;
mod groups;
mod index;
pub(crate) mod intent;
pub(crate) mod missing;
mod namespace;
pub(crate) mod new_pods;
pub(crate) mod owner;
mod queues;
#[cfg(test)]
mod tests;
mod top_owner;
pub mod yunikorn;

pub use self::event::{EVENT_SELECTORS, Event, convert_event};
pub use self::gang::gang_shortfall;
pub use self::groups::group_spec;
pub use self::index::{AppChange, AppKey, Context, Workloads};
pub use self::intent::Intent;
pub use self::owner::{Owner, convert_owner};
pub use self::queues::{QueueResolver, Rejection, Submission, service_account_user};
pub use self::top_owner::{TopOwner, top_owner};
