//! The service as a client meets it, without a socket.

#![cfg(test)]

mod access;
mod admin;
mod app_master;
mod base_path;
mod client;
mod clusters;
mod downloads;
mod events;
mod lists;
mod metrics;
mod openapi;
mod problems;
mod server;
mod trials;
mod writes;
mod yarn;
