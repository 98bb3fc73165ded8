//! A live Kubernetes cluster, played by a mock API server on loopback.

#![cfg(test)]

mod access;
mod following;
mod mock;
mod readings;
mod refusals;
