//! The service as a client meets it, without a socket.

#![cfg(test)]

mod client;
mod clusters;
mod downloads;
mod lists;
mod metrics;
mod openapi;
mod problems;
mod service;
