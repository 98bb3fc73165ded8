//! Disruption budgets, as the export stores them.

use allot_model::disruption;

use super::values::{Maybe, Selector, mirror, mirror_enum};

mirror_enum!(#[derive(Default)] OnDrain of disruption::OnDrain { #[default] Recreated, Lost, Stays });

mirror!(DisruptionBudget of disruption::DisruptionBudget {;
    name: String,
    tasks: Maybe<Selector>,
    rule: BudgetRule,
    always_evicts_unready: bool,
    status: BudgetStatus,
});

mirror_enum!(#[derive(Default)] BudgetRule of disruption::BudgetRule {
    #[default] Unset,
    MinAvailable(count: TaskCount),
    MaxUnavailable(count: TaskCount),
});

mirror_enum!(TaskCount of disruption::TaskCount { Exactly(count: u32), Percent(percent: u32) });

mirror_enum!(#[derive(Default)] BudgetStatus of disruption::BudgetStatus {
    #[default] Uncounted,
    Counted(counts: BudgetCounts),
    Failed,
});

mirror!(BudgetCounts of disruption::BudgetCounts {;
    expected: u32,
    healthy: u32,
});
