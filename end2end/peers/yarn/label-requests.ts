// Label requests, right and wrong, for the `idle` scenario.

import type { Random } from "../../support/random.ts";
import type { LabelRequest } from "./label-routes.ts";

function add(labels: unknown): LabelRequest {
  return { route: "add-node-labels", body: { nodeLabelInfo: labels } };
}

function query(labels: string[]): string {
  return labels.map((label) => `labels=${encodeURIComponent(label)}`).join("&");
}

function remove(...labels: string[]): LabelRequest {
  return { route: `remove-node-labels?${query(labels)}` };
}

function replace(...entries: [string, unknown][]): LabelRequest {
  const nodeToLabels = entries.map(([nodeId, labels]) => ({ nodeId, labels }));
  return { route: "replace-node-to-labels", body: { nodeToLabels } };
}

function replaceOn(node: string, ...labels: string[]): LabelRequest {
  return { route: `nodes/${node}/replace-labels?${query(labels)}` };
}

/** One for each route, that an admin could make. */
export const ONE_OF_EACH = [
  add([{ name: "x" }]),
  remove("x"),
  replace(["worker-0", ["gpu"]]),
  replaceOn("worker-0:8041", "gpu"),
];

/** In order. None has two faults, since YARN's hash tables would choose which to report. */
export const CHOSEN: LabelRequest[] = [
  add([{ name: "ssd", exclusivity: true }, { name: "spot" }]),
  add({ name: " arm ", exclusivity: "true" }),
  add([{ name: 2024, exclusivity: 1 }]),
  add([{ name: "loud", exclusivity: "TRUE" }]),
  add([{ name: "default" }, { name: "x".repeat(255) }]),
  add([{ name: "ssd", exclusivity: true }]),
  add([{ name: "ssd" }]),
  add([{ name: "good" }, { name: "a.b" }]),
  ...["", "-a", "_a", "a b", "é", "x".repeat(256), "<DEFAULT_PARTITION>"].map((name) =>
    add({ name }),
  ),
  add({ name: "", exclusivity: true }),
  //TMP add([{}]),
  add([]),
  add(null),
  ...[{ nodeLabels: ["old"] }, { nodeLabelsInfo: { nodeLabelInfo: [{ name: "wrapped" }] } }]
    .flatMap((body) => [body, JSON.stringify(body).slice(0, 16), [body]])
    .map((body) => ({ route: "add-node-labels", body })),
  { route: "add-node-labels" },

  // A port's label hides its host's, even when it is none.
  replace(["worker-0", "ssd"]),
  replace(["worker-0:8041", ["spot"]]),
  replace(["worker-0:8041", []]),
  // A host's label wipes its ports', unless it is the one that the host has.
  replace(["worker-0:0", ["ssd"]]),
  replace(["worker-0:0", ["arm"]]),
  replaceOn("worker-1:8041", "ssd"),
  replaceOn("worker-1"),
  // Within a request the host comes first, and a port's entry is lost if it is nothing new.
  replace(["worker-2:8041", "spot"], ["worker-2", "ssd"]),
  replace(["worker-2:8041", "spot"], ["worker-2", "arm"]),
  // A port whose label is removed does not fall back on its host's.
  replace(["worker-3", "ssd"], ["worker-3:8041", "2024"]),
  remove("2024"),
  replace(["future", "arm"], ["later:8041", "default"]),
  replace(["worker-1:8041", "arm"], ["worker-1:8041", "spot"]),
  replace([" worker-1:08041", ["ssd", " ssd"]]),
  replaceOn("worker-1:8041", ""),
  replace(["worker-1", "ssd"], ["worker-3", "nope"]),
  replace(["worker-1", ["ssd", "spot"]]),
  replaceOn("worker-1", "ssd", "spot"),
  replaceOn("worker-1", "ssd,spot"),
  replaceOn("worker-1", "<DEFAULT_PARTITION>"),
  ...["a:b:c", "worker-1:", "worker-1:x"].flatMap((id) => [replace([id, "ssd"]), replaceOn(id)]),
  replace(),
  { route: "replace-node-to-labels", body: { nodeToLabels: { nodeId: "worker-2" } } },

  remove("gpu"),
  remove("ssd", "nope"),
  remove("ssd,arm"),
  remove(""),
  remove(),
  remove("ssd", " spot", "default", "x".repeat(255)),
];

const LABELS = ["ssd", "spot", "arm", "default"];
const HOSTS = ["worker-0", "worker-1", "worker-2", "future"];
/** No node has registered on the last. */
const PORTS = ["", ":0", ":8041", ":8041", ":9000"];

/** The nodes that generated requests name. */
export const NODES = HOSTS.flatMap((host) => [0, 8041, 9000].map((port) => `${host}:${port}`));

/** Few names, so that requests meet what earlier ones left. */
export function generate(random: Random): LabelRequest {
  const some = <T>(least: number, most: number, make: () => T) =>
    Array.from({ length: random.between(least, most) }, make);
  const label = () => random.pick(random.oneIn(8) ? ["gpu", "gpu", "a.b"] : LABELS);
  const labels = () => some(random.oneIn(3) ? 0 : 1, random.oneIn(12) ? 2 : 1, label);
  const node = () => random.pick(HOSTS) + random.pick(random.oneIn(40) ? [":x"] : PORTS);

  const kind = random.between(1, 12);
  if (kind === 1) return remove(...some(1, 2, label));
  if (kind <= 4) {
    const names = [...new Set(some(1, 2, label))];
    return add(names.map((name) => ({ name, exclusivity: (name === "spot") === random.oneIn(8) })));
  }
  if (kind <= 7) return replaceOn(node(), ...labels());
  return replace(...some(1, 4, (): [string, string[]] => [node(), labels()]));
}
