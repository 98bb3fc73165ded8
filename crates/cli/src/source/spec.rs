//! Turns the source flags into a list of named sources, without reading any.
//!
//! The list is in command-line order, and no two names map to the same credential variables.

use std::path::PathBuf;

use allot_kube::KubeOptions;
use allot_sources::demo::DEFAULT_NODES;
use allot_sources::poller::{Address, Credentials};
use clap::ArgMatches;

use super::SourceFlagError;
use super::flags::SourceFlags;

type Result<T, E = SourceFlagError> = std::result::Result<T, E>;

pub(super) const MAX_NAME_LENGTH: usize = 63;

/// A source that has not been opened.
pub struct SourceSpec {
    pub name: String,
    pub kind: SourceKind,
}

pub enum SourceKind {
    /// With the Kubernetes cluster that supplies its nodes' labels, if one is given.
    YuniKorn(Address, Option<KubeOptions>),
    Yarn(Address),
    Kubernetes(KubeOptions),
    Files(Vec<PathBuf>),
    Demo(usize),
}

impl SourceKind {
    fn default_name(&self) -> &'static str {
        match self {
            Self::YuniKorn(..) => "yunikorn",
            Self::Yarn(_) => "yarn",
            Self::Kubernetes(_) => "kubernetes",
            Self::Files(_) => "files",
            Self::Demo(_) => "demo",
        }
    }
}

/// A source on the command line, before default names are assigned.
struct SourceArg<'a> {
    position: Option<usize>,
    name: Option<&'a str>,
    kind: SourceKind,
}

pub fn source_specs(flags: &SourceFlags, matches: &ArgMatches) -> Result<Vec<SourceSpec>> {
    let position = |flag, nth| matches.indices_of(flag).and_then(|mut all| all.nth(nth));
    let mut sources = Vec::new();
    let yunikorn: fn(Address) -> SourceKind = |address| SourceKind::YuniKorn(address, None);
    for (flag, values, kind) in
        [("yunikorn", &flags.yunikorn, yunikorn), ("yarn", &flags.yarn, SourceKind::Yarn)]
    {
        for (nth, text) in values.iter().enumerate() {
            let (name, url) = named_url(flag, text)?;
            sources.push(SourceArg { position: position(flag, nth), name, kind: kind(url) });
        }
    }
    let mut contexts: Vec<_> = flags.context.iter().map(|text| named_context(text)).collect();
    if flags.kube && contexts.is_empty() {
        contexts.push((None, ""));
    }
    for (nth, (name, context)) in contexts.into_iter().enumerate() {
        let context = Some(context.to_owned()).filter(|context| !context.is_empty());
        let options = KubeOptions { kubeconfig: flags.kubeconfig.clone(), context };
        if let Some(labels) = node_source_slot(&mut sources, name)? {
            *labels = Some(options);
        } else {
            let position = position("context", nth).or_else(|| position("kube", 0));
            sources.push(SourceArg { position, name, kind: SourceKind::Kubernetes(options) });
        }
    }
    if !flags.files.is_empty() {
        let kind = SourceKind::Files(flags.files.clone());
        sources.push(SourceArg { position: position("files", 0), name: None, kind });
    }
    if flags.demo {
        let kind = SourceKind::Demo(flags.demo_nodes.unwrap_or(DEFAULT_NODES));
        sources.push(SourceArg { position: position("demo", 0), name: None, kind });
    }
    sources.sort_by_key(|source| source.position);
    name_all(sources)
}

/// Pairs a Kubernetes context with the YuniKorn source whose node labels it supplies: the one
/// called `name`, or the only one. Gives that source's field to fill, or `None` if the context is a
/// cluster of its own.
fn node_source_slot<'s>(
    sources: &'s mut [SourceArg],
    name: Option<&str>,
) -> Result<Option<&'s mut Option<KubeOptions>>> {
    let mut slots = sources.iter_mut().filter_map(|source| {
        let own = source.name.unwrap_or(source.kind.default_name());
        match &mut source.kind {
            SourceKind::YuniKorn(_, labels) if name.is_none_or(|name| name == own) => Some(labels),
            _ => None,
        }
    });
    match (slots.next(), slots.next()) {
        (None, _) => Ok(None),
        (Some(slot @ None), None) => Ok(Some(slot)),
        _ => Err(SourceFlagError::AmbiguousContext),
    }
}

/// Gives unnamed sources their default names, with a number added where a name is taken.
fn name_all(sources: Vec<SourceArg>) -> Result<Vec<SourceSpec>> {
    let mut taken = std::collections::HashSet::new();
    for name in sources.iter().filter_map(|source| source.name) {
        if !taken.insert(Credentials::prefix(name)) {
            return Err(SourceFlagError::DuplicateName(name.into()));
        }
    }
    let spec = sources.into_iter().map(|SourceArg { name, kind, .. }| {
        let stem = kind.default_name();
        let mut defaults = [stem.into()].into_iter().chain((2..).map(|n| format!("{stem}-{n}")));
        let name = name.map(Into::into);
        let name = name.or_else(|| defaults.find(|name| taken.insert(Credentials::prefix(name))));
        SourceSpec { name: name.unwrap_or_default(), kind }
    });
    Ok(spec.collect())
}

fn named_url<'a>(flag: &'static str, text: &'a str) -> Result<(Option<&'a str>, Address)> {
    // Past the start of a URL, `=` is part of its password or its query.
    let (name, url) = match text.split_once('=').filter(|(name, _)| !name.contains([':', '?'])) {
        Some((name, url)) if is_name(name) => (Some(name), url),
        Some((name, _)) => return Err(SourceFlagError::ClusterName { flag, name: name.into() }),
        None => (None, text),
    };
    Ok((name, url.parse().map_err(|cause| SourceFlagError::Url { flag, cause })?))
}

/// A context's own name may hold anything, `=` included.
fn named_context(text: &str) -> (Option<&str>, &str) {
    let named = text.split_once('=').filter(|(name, _)| is_name(name));
    named.map_or((None, text), |(name, context)| (Some(name), context))
}

/// A name has no `.`, which separates `SOURCE.PART`, and fits in an environment variable's name.
fn is_name(text: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    (1..=MAX_NAME_LENGTH).contains(&text.len()) && text.chars().all(allowed)
}

#[cfg(test)]
mod tests {
    use clap::{Args, Command, FromArgMatches};

    use super::*;

    /// Each source's name, with the context that it reads if it does.
    fn names(line: &str) -> Result<String, String> {
        let command = SourceFlags::augment_args(Command::new("allot").no_binary_name(true));
        let matches = command.get_matches_from(line.replace("URL", "http://a.test").split(' '));
        let sources = source_specs(&SourceFlags::from_arg_matches(&matches).unwrap(), &matches)
            .map_err(|error| error.to_string())?;
        let names = sources.into_iter().map(|SourceSpec { name, kind }| match kind {
            SourceKind::YuniKorn(_, Some(kube)) | SourceKind::Kubernetes(kube) => {
                format!("{name}({})", kube.context.unwrap_or_default())
            }
            _ => name,
        });
        Ok(names.collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn sources_keep_their_order_and_get_names_of_their_own() {
        for (line, expected) in [
            (
                "--yarn URL --demo --yunikorn URL --file f --yarn URL",
                "yarn demo yunikorn files yarn-2",
            ),
            ("--yarn URL --yarn YARN=URL,URL/?a=b", "yarn-2 YARN"),
            ("--kube --yarn URL", "kubernetes() yarn"),
            ("--kube --context a --context arn:x=y", "kubernetes(a) kubernetes-2(arn:x=y)"),
            ("--kube --yunikorn p=URL", "p()"),
            ("--yunikorn URL --kube --context c --context k=", "yunikorn(c) k()"),
            ("--yunikorn a=URL --yunikorn b=URL --kube --context b=c", "a b(c)"),
        ] {
            assert_eq!(names(line).as_deref(), Ok(expected), "{line}");
        }
    }

    #[test]
    fn what_could_mean_two_things_is_refused() {
        for (line, expected) in [
            ("--yarn a-b=URL --yunikorn A_b=URL", "two clusters are called"),
            ("--yarn a.b=URL", "`a.b` cannot name a cluster"),
            ("--yunikorn URL --yunikorn URL --kube", "which context goes with which"),
            ("--yunikorn URL --kube --context a --context b", "which context goes with which"),
        ] {
            assert!(names(line).unwrap_err().contains(expected), "{line}");
        }
    }
}
