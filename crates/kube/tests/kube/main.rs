//! A live Kubernetes cluster, played by a mock API server on loopback.

#![cfg(test)]

mod access;
mod calls;
mod edits;
mod election;
mod following;
mod launching;
mod linked;
mod mock;
mod orders;
mod readings;
mod refusals;
mod views;
mod volumes;
