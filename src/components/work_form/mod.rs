//! The form that describes an application of identical tasks, on `/submit` and `/fit`.

pub mod fields;
pub mod server;

use crate::prelude::*;

/// A link to `/submit`, with `values` filled in.
pub fn submit_button(values: &Params) -> AnyView {
    button_link(values.url("/submit"), "Submit work")
}
