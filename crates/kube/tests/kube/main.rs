//! A live Kubernetes cluster, played by a mock API server on loopback.

#![cfg(test)]

mod credentials;
mod launcher;
#[path = "../mock_api_server/mod.rs"]
mod mock_api_server;
mod optional_watches;
mod support;
mod watching;
