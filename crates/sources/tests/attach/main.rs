//! What all live sources share: the HTTP client, the poller, and the export.

#![cfg(test)]

mod client;
mod credentials;
mod export;
mod mock;
mod polling;
mod replies;
mod standby;
mod tls;
