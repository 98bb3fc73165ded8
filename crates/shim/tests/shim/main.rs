//! The shim against a stand-in for Kubernetes, in virtual time.

#![cfg(test)]

mod binding;
mod config;
mod gangs;
mod preemption;
mod queues;
mod random;
mod status;
mod world;
