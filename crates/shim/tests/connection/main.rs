//! The shim's I/O, against a mock API server on loopback.

#![cfg(test)]

mod admin_changes;
mod agreement;
mod harness;
mod informer;
mod leader_election;
#[path = "../../../kube/tests/mock_api_server/mod.rs"]
mod mock_api_server;
mod pod_writes;
mod volumes;
