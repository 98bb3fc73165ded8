//! Converts a PodDisruptionBudget of `policy/v1`.

use allot_model::disruption::{
    BudgetCounts, BudgetRule, BudgetStatus, DisruptionBudget, TaskCount,
};
use serde_json::Value;

use super::schema::{LabelSelector, empty_if_null};
use super::{FieldErrors, InvalidValue, label_selector};

crate::api_types! {
    struct BudgetObject {
        metadata: BudgetMeta,
        spec: BudgetSpec,
        status: ControllerStatus,
    }

    struct BudgetMeta {
        name: String,
        namespace: String,
        generation: i64,
    }

    struct BudgetSpec {
        selector: Option<LabelSelector>,
        min_available: Value,
        max_unavailable: Value,
        unhealthy_pod_eviction_policy: String,
    }

    struct ControllerStatus {
        observed_generation: i64,
        expected_pods: u32,
        current_healthy: u32,
        conditions: Vec<BudgetCondition>,
    }

    struct BudgetCondition {
        reason: String,
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Budget {
    pub namespace: String,
    pub budget: DisruptionBudget,
}

pub fn convert(object: BudgetObject, errors: &mut FieldErrors) -> Budget {
    let BudgetObject { metadata, spec, status } = object;
    let min_available = task_count("minAvailable", &spec.min_available, errors);
    let max_unavailable = task_count("maxUnavailable", &spec.max_unavailable, errors);
    // The API server refuses a budget with both. Its controller would take `maxUnavailable`.
    let rule = max_unavailable.map(BudgetRule::MaxUnavailable);
    let rule = rule.or(min_available.map(BudgetRule::MinAvailable)).unwrap_or_default();
    let status = if status.conditions.iter().any(|condition| condition.reason == "SyncFailed") {
        BudgetStatus::Failed
    } else if status.observed_generation < metadata.generation.max(1) {
        BudgetStatus::Uncounted
    } else {
        let (expected, healthy) = (status.expected_pods, status.current_healthy);
        BudgetStatus::Counted(BudgetCounts { expected, healthy })
    };
    let budget = DisruptionBudget {
        name: metadata.name,
        tasks: spec.selector.map(|selector| label_selector(&selector, "selector", errors)),
        rule,
        always_evicts_unready: spec.unhealthy_pod_eviction_policy == "AlwaysAllow",
        status,
    };
    Budget { namespace: errors.namespace(metadata.namespace), budget }
}

/// Reads a number of pods, or a percentage as text.
fn task_count(field: &str, value: &Value, errors: &mut FieldErrors) -> Option<TaskCount> {
    let count = match value {
        Value::Null => return None,
        Value::String(text) => {
            let percent = text.strip_suffix('%').and_then(|digits| digits.parse().ok());
            percent.filter(|&percent| percent <= 100).map(TaskCount::Percent)
        }
        number => number.as_u64().and_then(|count| count.try_into().ok()).map(TaskCount::Exactly),
    };
    errors.check(field, count.ok_or(InvalidValue::NotCountOrPercent))
}

#[cfg(test)]
mod tests {
    use allot_model::Selector;
    use serde_json::json;

    use super::*;

    fn read(object: Value) -> (DisruptionBudget, Option<String>) {
        let mut errors = FieldErrors::default();
        let converted = convert(serde_json::from_value(object).unwrap(), &mut errors);
        (converted.budget, errors.first_message())
    }

    #[test]
    fn a_null_selector_selects_no_pod_and_an_empty_one_all() {
        assert_eq!(read(json!({"spec": {"selector": null}})).0.tasks, None);
        assert_eq!(read(json!({"spec": {"selector": {}}})).0.tasks, Some(Selector::default()));
    }

    #[test]
    fn a_rule_is_a_count_or_a_percentage() {
        let rule = |spec| read(json!({"spec": spec})).0.rule;
        let (none, half) = (TaskCount::Exactly(0), TaskCount::Percent(50));
        assert_eq!(rule(json!({"maxUnavailable": 0})), BudgetRule::MaxUnavailable(none));
        assert_eq!(rule(json!({"minAvailable": "50%"})), BudgetRule::MinAvailable(half));
        assert_eq!(rule(json!({})), BudgetRule::Unset);
        for bad in [json!("2"), json!("101%"), json!(-1), json!(0.5), json!([])] {
            let (_, error) = read(json!({"spec": {"minAvailable": bad}}));
            assert!(error.unwrap().starts_with("minAvailable: "), "{bad}");
        }
    }

    #[test]
    fn a_status_counts_only_for_the_generation_that_it_describes() {
        let status = |generation, status| {
            read(json!({"metadata": {"generation": generation}, "status": status})).0.status
        };
        let counted = json!({"observedGeneration": 1, "expectedPods": 6, "currentHealthy": 5});
        let counts = BudgetCounts { expected: 6, healthy: 5 };
        assert_eq!(status(1, counted.clone()), BudgetStatus::Counted(counts));
        assert_eq!(status(2, counted), BudgetStatus::Uncounted);
        assert_eq!(status(0, Value::Null), BudgetStatus::Uncounted);
        let failed = json!({"conditions": [{"type": "DisruptionAllowed", "reason": "SyncFailed"}]});
        assert_eq!(status(1, failed), BudgetStatus::Failed);
    }
}
