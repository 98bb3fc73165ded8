//! The driver and the first executors of a SparkApplication, sized as Spark sizes them.
//!
//! The operator passes most fields on as Spark properties, so each may also be in `sparkConf`. The
//! field wins.

use allot_formats::FileError;
use allot_formats::syntax::{Entry, Value, ValueKind};

use super::kinds::{PodSet, Replicas, WorkloadManifest};
use super::value::{
    append, count_at, empty, flag_at, list_at, merge, required, set, set_list, set_text, text,
    text_at,
};

const MIN_OVERHEAD_MEBIBYTES: u64 = 384;
const DEFAULT_HEAP_MEBIBYTES: u64 = 1024;
const MEBIBYTE: u64 = 1 << 20;

pub(super) fn application<'a>(
    document: &Value<'a>,
    into: &mut WorkloadManifest<'a>,
) -> Result<(), FileError> {
    add_pods(required(document, &["spec"])?, into)
}

pub(super) fn scheduled<'a>(
    document: &Value<'a>,
    into: &mut WorkloadManifest<'a>,
) -> Result<(), FileError> {
    into.is_suspended = flag_at(document, &["spec", "suspend"])?;
    add_pods(required(document, &["spec", "template"])?, into)
}

fn add_pods<'a>(spec: &Value<'a>, into: &mut WorkloadManifest<'a>) -> Result<(), FileError> {
    into.is_suspended |= flag_at(spec, &["suspend"])?;
    for (name, count) in [("driver", 1), ("executor", executors(spec)?)] {
        let role = Role { spec, name };
        let set = PodSet::new(&role.template(&into.document)?, Replicas::Count(count))
            .labelled("sparkoperator.k8s.io/app-name", &into.name)
            .labelled("spark-role", name);
        into.sets.push(PodSet { follows: name == "executor", ..set });
    }
    Ok(())
}

fn executors(spec: &Value) -> Result<u32, FileError> {
    let count = |field: &[&str], property| {
        Ok::<_, FileError>(count_at(spec, field)?.or(count_at(spec, &["sparkConf", property])?))
    };
    let instances = count(&["executor", "instances"], "spark.executor.instances")?;
    if !flag_at(spec, &["dynamicAllocation", "enabled"])?
        && !flag_at(spec, &["sparkConf", "spark.dynamicAllocation.enabled"])?
    {
        return Ok(instances.unwrap_or(1));
    }
    let initial = count(
        &["dynamicAllocation", "initialExecutors"],
        "spark.dynamicAllocation.initialExecutors",
    )?;
    let least =
        count(&["dynamicAllocation", "minExecutors"], "spark.dynamicAllocation.minExecutors")?;
    Ok(instances.max(initial).max(least).unwrap_or(0))
}

struct Role<'v, 'a> {
    spec: &'v Value<'a>,
    /// `driver` or `executor`.
    name: &'static str,
}

impl<'v, 'a> Role<'v, 'a> {
    fn field(&self, key: &str) -> Option<&'v Value<'a>> {
        self.spec.find(&[self.name, key])
    }

    /// `ROLE` in `name` stands for the role.
    fn property(&self, name: &str) -> Option<&'v Value<'a>> {
        self.spec.find(&["sparkConf", &name.replace("ROLE", self.name)])
    }

    fn setting(&self, field: &str, property: &str) -> Option<&'v Value<'a>> {
        self.field(field).or_else(|| self.property(property))
    }

    fn template(&self, document: &Value<'a>) -> Result<Value<'a>, FileError> {
        let line = self.spec.find(&[self.name]).unwrap_or(self.spec).line;
        let mut pod = self.field("template").cloned().unwrap_or_else(|| empty(line));
        let mut containers = list_at(&pod, &["spec", "containers"])?.to_vec();
        let main_name = format!("spark-kubernetes-{}", self.name);
        if containers.is_empty() {
            containers.push(empty(line));
        }
        let is_main = |container: &Value| text_at(container, &["name"]) == Some(&main_name);
        let main = containers.iter().position(is_main).unwrap_or(0);
        set_text(&mut containers[main], &["name"], main_name);
        self.set_resources(&mut containers[main])?;
        set_list(&mut pod, &["spec", "containers"], containers);

        let maps = [
            (["metadata", "labels"], document.find(&["metadata", "labels"])),
            (["metadata", "labels"], self.field("labels")),
            (["metadata", "annotations"], self.field("annotations")),
            (["spec", "nodeSelector"], self.spec.find(&["nodeSelector"])),
            (["spec", "nodeSelector"], self.field("nodeSelector")),
        ];
        self.add_properties(&mut pod);
        for (path, from) in maps {
            from.into_iter().for_each(|from| merge(&mut pod, &path, from));
        }
        let fields = [
            ("affinity", self.field("affinity")),
            ("hostNetwork", self.field("hostNetwork")),
            ("priorityClassName", self.field("priorityClassName")),
            ("serviceAccountName", self.field("serviceAccount")),
            ("schedulerName", self.spec.find(&["batchScheduler"]).or(self.field("schedulerName"))),
        ];
        for (key, value) in fields {
            value.into_iter().for_each(|value| set(&mut pod, &["spec", key], value.clone()));
        }
        for (key, field) in [
            ("tolerations", "tolerations"),
            ("containers", "sidecars"),
            ("initContainers", "initContainers"),
        ] {
            append(&mut pod, &["spec", key], list_at(self.spec, &[self.name, field])?)?;
        }
        let mounts = list_at(self.spec, &[self.name, "volumeMounts"])?;
        let is_mounted = |volume: &&Value| {
            mounts.iter().any(|mount| text_at(mount, &["name"]) == text_at(volume, &["name"]))
        };
        let volumes = list_at(self.spec, &["volumes"])?.iter().filter(is_mounted);
        append(&mut pod, &["spec", "volumes"], &volumes.cloned().collect::<Vec<_>>())?;
        Ok(pod)
    }

    /// Adds the labels, annotations and node selector that properties give, one key each.
    fn add_properties(&self, pod: &mut Value<'a>) {
        let own = |part| format!("spark.kubernetes.{}.{part}.", self.name);
        let properties = self.spec.find(&["sparkConf"]).map(Value::entries).unwrap_or_default();
        for (prefix, path) in [
            (own("label"), ["metadata", "labels"]),
            (own("annotation"), ["metadata", "annotations"]),
            ("spark.kubernetes.node.selector.".into(), ["spec", "nodeSelector"]),
            (own("node.selector"), ["spec", "nodeSelector"]),
        ] {
            let entries = properties.iter().filter_map(|entry| {
                Some(Entry {
                    key: entry.key.strip_prefix(&prefix)?.to_owned().into(),
                    ..entry.clone()
                })
            });
            merge(pod, &path, &Value { line: pod.line, data: ValueKind::Map(entries.collect()) });
        }
        let scheduler = self.property("spark.kubernetes.ROLE.scheduler.name");
        if let Some(name) = scheduler.or(self.property("spark.kubernetes.scheduler.name")) {
            set(pod, &["spec", "schedulerName"], name.clone());
        }
    }

    fn set_resources(&self, container: &mut Value<'a>) -> Result<(), FileError> {
        let line = container.line;
        let cores = self.setting("coreRequest", "spark.kubernetes.ROLE.request.cores");
        let cores = cores.or(self.setting("cores", "spark.ROLE.cores"));
        let memory = text(line, format!("{}Mi", self.mebibytes()?));
        let memory_limit = self.field("memoryLimit").map(|limit| mebibytes(limit, MEBIBYTE));
        let memory_limit = memory_limit.transpose()?.map(|limit| text(line, format!("{limit}Mi")));
        let cpu_limit = self.setting("coreLimit", "spark.kubernetes.ROLE.limit.cores");
        let mut amounts = vec![
            ("requests", "cpu".to_owned(), Some(cores.cloned().unwrap_or_else(|| text(line, "1")))),
            ("requests", "memory".into(), Some(memory.clone())),
            ("limits", "cpu".into(), cpu_limit.cloned()),
            ("limits", "memory".into(), memory_limit.or(Some(memory))),
        ];
        if let Some(vendor) = self.property("spark.ROLE.resource.gpu.vendor").and_then(Value::text)
        {
            let amount = self.property("spark.ROLE.resource.gpu.amount");
            amounts.push(("limits", format!("{vendor}/gpu"), amount.cloned()));
        }
        if let Some(gpu) = self.field("gpu") {
            let name = required(gpu, &["name"])?.text().unwrap_or_default();
            amounts.push(("limits", name.into(), Some(required(gpu, &["quantity"])?.clone())));
        }
        for (part, name, amount) in amounts {
            amount
                .into_iter()
                .for_each(|amount| set(container, &["resources", part, &name], amount));
        }
        Ok(())
    }

    /// The heap and its overhead, and for an executor its off-heap and Python memory.
    fn mebibytes(&self) -> Result<u64, FileError> {
        let size =
            |value: Option<&Value>, unit| value.map(|size| mebibytes(size, unit)).transpose();
        let heap = size(self.setting("memory", "spark.ROLE.memory"), MEBIBYTE)?;
        let heap = heap.unwrap_or(DEFAULT_HEAP_MEBIBYTES);
        let least = size(self.property("spark.ROLE.minMemoryOverhead"), MEBIBYTE)?;
        let by_factor = (heap as f64 * self.overhead_factor()?) as u64;
        let overhead = size(self.setting("memoryOverhead", "spark.ROLE.memoryOverhead"), MEBIBYTE)?
            .unwrap_or(by_factor.max(least.unwrap_or(MIN_OVERHEAD_MEBIBYTES)));
        let mut parts = vec![heap, overhead];
        if self.name == "executor" {
            if flag_at(self.spec, &["sparkConf", "spark.memory.offHeap.enabled"])? {
                parts.extend(size(self.property("spark.memory.offHeap.size"), 1)?);
            }
            if text_at(self.spec, &["type"]) == Some("Python") {
                parts.extend(size(self.property("spark.executor.pyspark.memory"), MEBIBYTE)?);
            }
        }
        Ok(parts.into_iter().fold(0, u64::saturating_add))
    }

    fn overhead_factor(&self) -> Result<f64, FileError> {
        let given = (self.property("spark.ROLE.memoryOverheadFactor"))
            .or(self.spec.find(&["memoryOverheadFactor"]))
            .or(self.property("spark.kubernetes.memoryOverheadFactor"));
        let Some(given) = given else {
            let is_jvm = !matches!(text_at(self.spec, &["type"]), Some("Python" | "R"));
            return Ok(if is_jvm { 0.1 } else { 0.4 });
        };
        let factor = given.text().and_then(|text| text.parse().ok());
        let factor = factor.filter(|factor: &f64| factor.is_finite() && *factor >= 0.0);
        factor.ok_or_else(|| FileError::at(given.line, given.mismatch("a factor, such as 0.2")))
    }
}

/// A size as the JVM writes it, such as `4g`, in whole MiB. `unit` is the bytes of a bare number.
fn mebibytes(size: &Value, unit: u64) -> Result<u64, FileError> {
    let parse = |text: &str| {
        let text = text.trim().to_ascii_lowercase();
        let digits = text.trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
        let unit: u64 = match &text[digits.len()..] {
            "" => unit,
            "b" => 1,
            "k" | "kb" => 1 << 10,
            "m" | "mb" => 1 << 20,
            "g" | "gb" => 1 << 30,
            "t" | "tb" => 1 << 40,
            "p" | "pb" => 1 << 50,
            _ => return None,
        };
        Some(digits.parse::<u64>().ok()?.checked_mul(unit)? / MEBIBYTE)
    };
    let mismatch = || size.mismatch("a size as Spark writes it, such as 512m or 4g");
    size.text().and_then(parse).ok_or_else(|| FileError::at(size.line, mismatch()))
}
