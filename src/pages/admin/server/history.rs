//! `/admin/history`: every version, or with `version` what one of them changed. With `applied` too,
//! that is the confirmation of a change.

use allot_model::query::{QueryError, Window};
use allot_model::report::{VersionDetail, VersionList, VersionRow};
use allot_model::{Params, format};
use leptos::prelude::*;

use super::change::Deed;
use super::widgets::{author, change_button, moment, sentences};
use super::{Visit, changed_bars, diff};
use crate::components::chips::badge;
use crate::components::layout::*;
use crate::components::pager::{pager, step};

const PAGE: &str = "/admin/history";
/// The most sentences of one version, in the list and on its own page.
const MOST_LISTED: usize = 3;
pub const MOST_SENTENCES: usize = 50;

pub fn url(version: u64) -> String {
    Params::default().with("version", version).url(PAGE)
}

/// The address of the confirmation of `version`, which draws the bars that `values` name.
pub fn confirmation(version: u64, values: &Params) -> String {
    values.only(&changed_bars::PARAMETERS).with("version", version).with("applied", true).url(PAGE)
}

pub fn list(visit: &Visit, versions: &VersionList, window: Window) -> AnyView {
    let body = [version_table(versions), pager(&visit.address, window, versions.total)];
    card("Versions", muted(format::count(versions.total, "version")), body)
}

pub fn version_table(versions: &VersionList) -> AnyView {
    let line = |it: &VersionRow| {
        let name = link(url(it.version), format!("Version {}", it.version));
        let cells = vec![
            cell("", moment(it.at)),
            cell("who", author(&it.user)),
            cell("what", all([sentences(&it.changes, MOST_LISTED), comment(it)])),
        ];
        row("", all([name, in_force(it.version == versions.total)]), cells)
    };
    let head = ["Version", "When", "Who", "What"].map(|title| column("", title)).into();
    block("log", [table("Version list", head, versions.items.iter().map(line).collect())])
}

fn in_force(is_newest: bool) -> AnyView {
    when(is_newest, || badge("good", "in force"))
}

fn comment(version: &VersionRow) -> AnyView {
    when(!version.comment.is_empty(), || view! { <q>{version.comment.clone()}</q> }.into_any())
}

pub fn detail(visit: &Visit, detail: &VersionDetail) -> Result<AnyView, QueryError> {
    let VersionDetail { version, difference: changed } = detail;
    let (number, params) = (version.version, &visit.address.params);
    let is_newest = number >= visit.version;
    let applied = when(params.get("applied").is_some(), || {
        let words = match is_newest {
            true => format!("Applied. Version {number} is in force."),
            false => {
                format!("Applied as version {number}. Version {} is in force now.", visit.version)
            }
        };
        view! { <p class="callout good" role="status">{words}</p> }.into_any()
    });
    let target = if is_newest { number.saturating_sub(1) } else { number };
    let tools = all([
        step("Older", url(number.saturating_sub(1)), number > 1),
        step("Newer", url(number.saturating_add(1)), !is_newest),
        when(target > 0, || {
            let (values, words) = (
                Params::default().with("version", target),
                format!("Roll back to version {target}"),
            );
            change_button(&url(number), Deed::Rollback, &values, &words, "")
        }),
    ]);
    let about = facts(vec![("Who", author(&version.user)), ("When", moment(version.at))]);
    let what = block("pad", [sentences(&version.changes, MOST_SENTENCES), comment(version)]);
    let foot = pager(&visit.address, visit.window()?, changed.node_count);
    Ok(all([
        applied,
        card(
            format!("Version {number}"),
            all([in_force(is_newest), tools]),
            [what, block("rules", [about])],
        ),
        changed_bars::cards(params, visit.cluster()),
        diff::config_card(changed),
        diff::node_card(visit.cluster(), &changed.nodes, changed.node_count, foot),
    ]))
}
