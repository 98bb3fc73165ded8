//! Admission rules, as the export stores them.

use allot_model::admission;

use super::values::{maybe_shared, mirror};

mirror!(AdmissionRules of admission::AdmissionRules {;});

mirror!(AdmissionRequest of admission::AdmissionRequest {;});
maybe_shared!(AdmissionRequest => admission::AdmissionRequest);
