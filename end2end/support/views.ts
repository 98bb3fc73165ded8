// Every kind of page on clusters/research.yaml, for the checks that all pages must pass.

export interface View {
  path: string;
  heading: string;
  /** Text that is there only if the page has its content. */
  shows: string;
  status: number;
}

function view(path: string, heading: string, shows: string, status = 200): View {
  return { path, heading, shows, status };
}

export const VIEWS: readonly View[] = [
  view("/", "Overview", "20.8% requested"),
  view("/nodes", "Nodes", "small-1"),
  view("/nodes?selector=zone%3Dc", "Nodes", "No node matches"),
  view("/nodes?partition=gpu&limit=2", "Nodes", "1–2 of 3"),
  view("/nodes/t4", "t4", "spot=true:NoSchedule"),
  view("/nodes/spare", "spare", "takes no new work"),
  view("/labels", "Labels", "3 keys on 7 nodes"),
  view("/labels/example.com%2Fpool", "example.com/pool", "37.5% of capacity"),
  view("/queues", "Queues", "Share of 20 GPU"),
  view("/queues?partition=gpu&selector=zone%3Da", "Queues", "2 matching nodes"),
  view("/queues?view=matrix", "Queues", "no access"),
  view("/queues/root.research.vision?partition=gpu", "vision on gpu", "Can get 3 GPU more"),
  view("/queues/root.legacy", "legacy", "has a max of 0"),
  view("/apps", "Applications", "storefront"),
  view("/apps/segmenter", "segmenter", "worker-2"),
  view("/events", "Events", "Files that it only shows have no events"),
  view("/usage", "Usage", "its history is lost when it stops"),
  view("/apps/detector", "detector", "Nodes for one task"),
  view("/fit", "Would it fit?", "Describe some work"),
  view("/fit?from=manifest", "Would it fit?", "YAML or JSON"),
  view("/fit?queue=web&resources=cpu%3D12&count=9", "Would it fit?", "What would start it"),
  view("/fit?queue=wb&resources=cpu%3D1", "Would it fit?", "This cannot be tried", 400),
  view("/whatif", "What if?", "Add a change"),
  view("/whatif?change=drain+zone%3Da", "What if?", "Work displaced from drained nodes"),
  view("/whatif?change=grow", "What if?", "This cannot be tried", 400),
  view("/clusters", "Clusters", "1 cluster"),
  view("/search", "Search", "Type part of a name"),
  view("/search?q=vision", "Search", "root.research.vision"),
  view("/help/concepts", "Concepts", "A worked example"),
  view("/help/nothing", "There is no help page “nothing”", "Back to the overview", 404),
  view("/submit", "Submit work", "This cluster takes no work from here"),
  view("/sign-in", "Sign in", "Token"),
  view("/nodes?selector=zone+in+(", "Nodes", "This selector cannot be read", 400),
  view("/nodes/t5", "There is no node “t5”", "See all nodes", 404),
  view("/nowhere", "There is no page at this address", "Back to the overview", 404),
];

/** Those that differ on clusters/scheduled.yaml, once it has settled and the browser is signed in. */
export const SCHEDULED_VIEWS: readonly View[] = [
  view("/events", "Events", "200 tasks"),
  view("/events?app=nobody", "Events", "No event matches"),
  view("/apps/hog", "hog", "which was below its guarantee"),
  view("/apps/lab", "lab", "unless its client renews it"),
  view("/nodes", "Nodes", "reserved"),
  view("/nodes/plain", "plain", "is held for it"),
  view("/queues?partition=gpu", "Queues", "fullest node first"),
  view("/queues/root.batch", "batch", "Reservations"),
  view("/queues/root.teaching?partition=wide", "teaching on wide", "below its guarantee"),
  view("/submit", "Submit work", "Nothing is executed"),
  view("/sign-in", "Sign in", "This browser is signed in"),
  view("/sign-in?refused=true", "Sign in", "not this server's token"),
];

/** The admin's, on the same cluster. admin.spec.ts runs axe on them, once they have more to show. */
export const ADMIN_VIEWS: readonly View[] = [
  view("/admin", "Admin", "Add a partition"),
  view("/admin/queue", "Admin", "Add a child"),
  view("/admin/queue?path=batch", "Admin", "Guarantee and max"),
  view("/admin/config", "Admin", "Partitions, queues and policies"),
  view("/admin/history", "Admin", "The first configuration"),
  view("/admin/history?version=1", "Admin", "+queues:"),
  view("/admin/audit", "Admin", "Signed in"),
  view("/admin/tokens", "Admin", "No tokens"),
];
