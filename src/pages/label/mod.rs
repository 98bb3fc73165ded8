//! One label key: the nodes, capacity and usage of each value, split by queue, and a heat map.

#[cfg(feature = "ssr")]
mod heat_map;
#[cfg(feature = "ssr")]
mod server;
#[cfg(feature = "ssr")]
mod values;

use crate::prelude::*;

#[server(prefix = "/fn", endpoint = "label", input = GetUrl)]
async fn read_label(url: String) -> ServerFnResult<ServerHtml> {
    let data = match crate::ssr::query_cluster(&url, |request| server::read(&request))? {
        Ok(data) => data,
        Err(error) => return Ok(Err(error)),
    };
    let history = history_card(&url, param("label", &data.groups.key), &data.resource).await;
    let page_url = PageUrl::parse(&url);
    Ok(Ok(ServerHtml::render(&page_url, || server::body(&data, &history, &page_url))))
}

#[component]
pub fn LabelPage() -> impl IntoView {
    titled_by_name(live_html_page(head, read_label))
}

fn head() -> AnyView {
    let page_url = use_page_url();
    let title = move || {
        let trail = vec![link("/labels".into(), "Labels")];
        subject_heading(trail, page_url.with(PageUrl::name), nothing())
    };
    let finder = view! { <SelectorBox placeholder="Only the nodes that match a selector, a name or a label value" /> };
    all([title.into_any(), finder.into_any()])
}
