//! The shim against a stand-in for Kubernetes, in virtual time.

#![cfg(test)]

mod binding;
mod config;
mod fixture;
mod gangs;
mod preemption;
mod queues;
mod random;
mod status;
