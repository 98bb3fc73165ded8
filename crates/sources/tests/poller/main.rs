//! What all live sources share: the HTTP client and the poller.

#![cfg(test)]

mod client;
mod credentials;

mod mock;
mod polling;
mod replies;
mod standby;
mod tls;
