//! Disruption budgets, as the export stores them.

use allot_model::disruption;

use super::values::{mirror, mirror_enum};

mirror_enum!(#[derive(Default)] OnDrain of disruption::OnDrain { #[default] Recreated, Lost, Stays });

mirror!(DisruptionBudget of disruption::DisruptionBudget {;});
