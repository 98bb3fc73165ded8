//! What most modules import: the state's types, and the model's commonest.
//!
//! Every layer uses this, so it must export nothing from a layer after `state`.

pub(crate) use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
pub(crate) use std::sync::Arc;

pub(crate) use allot_model::format::{
    self, Precision, count, excerpt, integer, named_amount, resource_noun,
};
pub(crate) use allot_model::query::{Paging, QueryError};
pub(crate) use allot_model::report::{AppState, Event, EventKind, Reason, ReasonCode, Verdict};
pub(crate) use allot_model::spec::{AppSpec, Config, Constraints, GroupSpec, NodeSpec, QueueSpec};
pub(crate) use allot_model::{
    Amount, Factor, LabelKey, NodeState, PartitionName, QueuePath, ResourceName, Resources,
    Selector,
};
pub(crate) use roaring::RoaringBitmap;

pub(crate) use crate::state::*;
