//! Admission rules, as the export stores them.

use allot_model::{ResourceName, admission};

use super::values::{Amount, Amounts, List, Map, Maybe, maybe, maybe_shared, mirror, mirror_enum};

maybe!(Amount => u128);

mirror!(AdmissionRules of admission::AdmissionRules {;
    quotas: List<AdmissionQuota>,
    bounds: List<SizeBound>,
    default_priority_class: Option<String>,
});

mirror!(AdmissionQuota of admission::AdmissionQuota {
    name: String;
    is_shared as "shared": bool,
    scopes: List<QuotaScope>,
    terms: List<QuotaTerm>,
});

mirror!(QuotaTerm of admission::QuotaTerm {
    name: String,
    measure: Measure,
    hard: Amount;
    used: Maybe<Amount>,
});

mirror_enum!(Measure of admission::Measure {
    Request(resource: ResourceName),
    Limit(resource: ResourceName),
    Tasks,
    AllTasks,
    Objects(name: String),
});

mirror_enum!(QuotaScope of admission::QuotaScope {
    Deadline(wanted: bool),
    BestEffort(wanted: bool),
    PriorityClass(names: NameMatch),
    CrossNamespaceAffinity,
    VolumeClass(names: NameMatch),
    Other(name: String),
});

mirror_enum!(NameMatch of admission::NameMatch {
    Exists,
    DoesNotExist,
    In(names: Vec<String>),
    NotIn(names: Vec<String>),
});

mirror!(SizeBound of admission::SizeBound {
    name: String,
    subject: Subject,
    resource: ResourceName;
    min: Maybe<Amount>,
    max: Maybe<Amount>,
    max_ratio: Maybe<Amount>,
    default_request: Maybe<Amount>,
    default_limit: Maybe<Amount>,
});

mirror_enum!(Subject of admission::Subject { Container, Task, VolumeClaim });

mirror!(AdmissionRequest of admission::AdmissionRequest {;
    limits: Amounts,
    class: TaskClass,
    unstated: List<Unstated>,
    declared: List<Declared>,
    objects: List<ObjectUse>,
    is_assumed as "assumed": bool,
});
maybe_shared!(AdmissionRequest => admission::AdmissionRequest);

mirror!(TaskClass of admission::TaskClass {;
    has_deadline: bool,
    best_effort: bool,
    priority_class: Option<String>,
    cross_namespace_affinity: bool,
});

mirror!(Unstated of admission::Unstated {
    measure: Measure;
    container: String,
});

mirror!(Declared of admission::Declared {
    subject: Subject;
    name: String,
    requests: Amounts,
    limits: Amounts,
});

mirror!(ObjectUse of admission::ObjectUse {
    title: String;
    is_shared as "shared": bool,
    amounts: Map<String, Amount>,
    storage: Maybe<Amount>,
    volume_class: Option<String>,
});
