//! The service as a client meets it, without a socket.

#![cfg(test)]

mod access;
mod admin;
mod base_path;
mod client;
mod clusters;
mod downloads;
mod events;
mod lists;
mod master;
mod metrics;
mod openapi;
mod problems;
mod service;
mod trials;
mod writes;
mod yarn;
