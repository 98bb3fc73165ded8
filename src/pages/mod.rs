//! The pages, one to a module: its data, the server function that reads it, and its view. Code that
//! runs only on the server, such as the handler of a posted form, is in the page's folder too.

pub mod admin;
mod app;
mod apps;
mod clusters;
mod events;
pub mod fit;
mod label;
mod labels;
mod node;
mod nodes;
mod not_found;
mod overview;
mod queue;
mod queues;
pub mod sign_in;
pub mod submit;
mod usage;
pub mod what_if;

pub use admin::AdminPage;
pub use app::AppPage;
pub use apps::AppsPage;
pub use clusters::ClustersPage;
pub use events::EventsPage;
pub use fit::FitPage;
pub use label::LabelPage;
pub use labels::LabelsPage;
pub use node::NodePage;
pub use nodes::NodesPage;
pub use not_found::NotFoundPage;
pub use overview::OverviewPage;
pub use queue::QueuePage;
pub use queues::QueuesPage;
pub use sign_in::SignInPage;
pub use submit::SubmitPage;
pub use usage::UsagePage;
pub use what_if::WhatIfPage;
