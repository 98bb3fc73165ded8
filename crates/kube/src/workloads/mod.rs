//! Groups pods into applications, and finds each its queue.

mod event;
mod intent;
mod owner;
mod queues;

pub use self::event::{EVENT_SELECTORS, Event, convert_event};
pub use self::intent::Intent;
pub use self::owner::{Owner, convert_owner};
pub use self::queues::{QueueResolver, Rejection, Submission, service_account_user};
