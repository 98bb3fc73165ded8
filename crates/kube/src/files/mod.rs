//! Kubernetes objects in files: what `kubectl get -o json` or `-o yaml` saves.
//!
//! They are converted by the code that reads a live cluster, so both give the same figures.

mod assemble;
mod broken_file;
mod kubectl_list;
mod kubectl_text;
mod object;

use std::io::Read;
use std::sync::Arc;

use allot_formats::syntax::Fragment;
use allot_formats::{AllowedRepeats, DefinitionMap, FileContext, limits};

pub use self::broken_file::diagnose_broken_file;
pub use self::kubectl_text::{KUBECTL_GET, refuse_kubectl_text};
use self::object::ParsedObject;
use crate::cache::CachedObject;
use crate::objects::kind::{ObjectId, ObjectKind};
use crate::objects::pods::PodInterner;

/// The objects of the files read so far, but for nodes, which go straight to the
/// [`Definitions`](allot_formats::Definitions).
pub struct KubernetesFiles {
    objects: DefinitionMap<ObjectId, CachedObject>,
    interner: PodInterner,
    /// The latest time that an object states, in seconds since 1970.
    time: Option<u64>,
}

impl Default for KubernetesFiles {
    fn default() -> Self {
        let objects = DefinitionMap::new(AllowedRepeats::Anywhere, limits::OBJECTS);
        Self { objects, interner: PodInterner::default(), time: None }
    }
}

impl KubernetesFiles {
    pub fn pod_count(&self) -> usize {
        self.objects.values().filter_map(CachedObject::as_pod).count()
    }

    /// Whether the files have no pod, quota or LimitRange. Other objects only tell more of those.
    pub fn is_empty(&self) -> bool {
        let mut objects = self.objects.values();
        !objects.any(|object| object.as_pod().is_some() || object.as_policy().is_some())
    }

    /// Adds a list from `kubectl -o json` without holding the file in memory. Returns false, with
    /// nothing added, if `input` is anything else, or has an object that `is_claimed` by another
    /// reader. `advance` is called with the size of each chunk read, to report progress.
    pub fn add_kubectl_list(
        &mut self,
        input: impl Read,
        advance: &mut dyn FnMut(usize),
        is_claimed: &dyn Fn(&str) -> bool,
        into: &mut FileContext,
    ) -> bool {
        let objects = kubectl_list::read(input, advance, is_claimed, &mut self.interner);
        let Some(objects) = objects else { return false };
        objects.into_iter().for_each(|object| self.add(object, into));
        true
    }

    /// Adds a document, or an item of a list of kind `list_kind`; false if it is not an object.
    pub fn add_object(&mut self, item: Fragment, list_kind: &str, into: &mut FileContext) -> bool {
        let Some(object) = ParsedObject::parse_item(item, list_kind, &mut self.interner) else {
            return false;
        };
        self.add(object, into);
        true
    }

    fn add(&mut self, parsed: ParsedObject, FileContext { file, defs }: &mut FileContext) {
        if let ParsedObject::Read { time, .. } = parsed {
            self.time = self.time.max(time);
        }
        match parsed {
            ParsedObject::Read { object: CachedObject::Node(node), line, .. } => {
                defs.add_node(Arc::unwrap_or_clone(node), None, file.line(line));
            }
            ParsedObject::Read { id, object, line, .. } => {
                let (at, is_policy) = (file.line(line), object.as_policy().is_some());
                let added = self.objects.add(id.clone(), object, at, &defs.files);
                let conflicts =
                    if is_policy { &mut defs.errors } else { &mut defs.object_conflicts };
                let noun = match id.kind {
                    ObjectKind::Pod => "pod",
                    ObjectKind::ResourceQuota => "resource quota",
                    kind => kind.name(),
                };
                let slash = if id.namespace.is_empty() { "" } else { "/" };
                conflicts.report(
                    added,
                    at,
                    noun,
                    format_args!("{}{slash}{}", id.namespace, id.name),
                );
            }
            ParsedObject::Ignored => {}
            ParsedObject::OtherKind(kind) => defs.skip_object(&kind),
            ParsedObject::Invalid(errors) => {
                for error in errors {
                    defs.error_hiding_node(error.location(*file), error);
                }
            }
        }
    }
}
