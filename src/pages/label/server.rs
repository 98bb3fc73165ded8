//! What a label's page shows, and on which resource.

use allot_model::selector::{Operator, Requirement};

use super::{heat_map, values};
use crate::components::holders::max_holders;
use crate::prelude::*;
use crate::ssr::PageRequest;

pub struct LabelData {
    pub groups: LabelGroups,
    /// The totals of all groups, on any page.
    pub totals: NodeList,
    pub heat: HeatMap,
    pub window: Paging,
    pub resource: ResourceName,
    /// The resources that can be chosen.
    pub resources: Vec<ResourceName>,
    /// The name of `resource` in a sentence.
    pub noun: String,
}

pub fn read(request: &PageRequest) -> Result<LabelData, QueryError> {
    let (cluster, params) = (request.cluster, &request.params);
    let key: LabelKey =
        request.name.parse().map_err(|_| QueryError::unknown("label key", &request.name))?;
    let (filter, window) = (NodeFilter::from_params(params)?, request.window()?);
    let totals = query::nodes(cluster, &filter, &NodeOrder::default(), Paging::first(0))?;
    let mut resources = sum_resources([&totals.capacity, &totals.not_ready.capacity]).present();
    let resource = match params.read("resource")? {
        Some(asked) => asked,
        None => {
            let has_key = Requirement { key: key.clone(), test: Operator::Exists };
            let labelled =
                NodeFilter { selector: filter.selector.clone().and([has_key]), ..filter.clone() };
            let scarce = query::scarce_resources(cluster, &labelled)?.into_iter().next();
            scarce.or_else(|| resources.first().cloned()).unwrap_or_else(ResourceName::cpu)
        }
    };
    resources.retain(|other| is_main(other) || other.as_str() == "pods" || *other == resource);
    let layout = query::GroupLayout {
        order: params.read("sort")?.unwrap_or_default(),
        resource: Some(resource.clone()),
        max_queues: max_holders(request.page_url),
    };
    let groups = query::label_groups_by(cluster, &key, &filter, &layout, window)?;
    let heat = query::heat_map(cluster, &groups, &filter, &resource)?;
    let noun = match resource.is_gpu() {
        true => resource_title_among(&resource, &resources),
        false => format::resource_noun(&resource),
    };
    Ok(LabelData { noun: noun.into(), groups, totals, heat, window, resource, resources })
}

pub fn body(data: &LabelData, history: &Option<ServerHtml>, page_url: &PageUrl) -> AnyView {
    let filters = active_filters(page_url, &links::NODE_FILTERS[1..]);
    if data.groups.total == 0 {
        let clear = link(page_url.path.clone(), "Clear the filters");
        return all([filters, empty_card("No node matches", clear)]);
    }
    let filter = page_url.params.only(&links::NODE_FILTERS);
    let (values, heat) =
        (values::value_card(data, &filter, page_url), heat_map::heat_card(data, &filter));
    all([filters, values, heat, optional_html(history)])
}
