// How soon input past a limit is refused, in a process that may have 2 GiB.

import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";

import { type Benchmark, type Figure, withFolder } from "../benchmark.ts";
import { runOnce } from "../command.ts";
import { whole } from "../figures.ts";
import { each } from "../mixed.ts";

const DEEP = 1_000_000;
const nested = (open: string, close: string) => open.repeat(DEEP) + close.repeat(DEEP);
const laughs = each(30, (at) => `  - &a${at + 1} [*a${at}, *a${at}, *a${at}]\n`).join("");
const entities = each(30, (at) => `<!ENTITY e${at + 1} "&e${at};&e${at};&e${at};">`).join("");
const property = (key: string, value: string) =>
  `<property><name>yarn.scheduler.capacity.root${key}</name><value>${value}</value></property>`;
const million = <T>(make: (index: number) => T) => each(1_000_000, make);
const packed = () => gzipSync(Buffer.alloc(1 << 30, " ")).toString("base64");

/** Each is a file's text, or its size. */
const INPUTS: Record<string, () => string | number> = {
  "A file of 2 GiB": () => 2 ** 31,
  "YAML nested a million deep": () => `nodes: ${nested("[", "]")}`,
  "`allot.yaml` as JSON, likewise": () => `{"nodes": ${nested("[", "]")}}`,
  "YARN's queues, likewise": () =>
    `{"scheduler": {"schedulerInfo": ${nested('{"queues": {"queue": [', "]}}")}}}`,
  "YuniKorn's queues, likewise": () => nested('{"queuename": "root", "children": [', "]}"),
  "XML, likewise": () => `<configuration>${nested("<a>", "</a>")}</configuration>`,
  "Aliases that triple 30 times": () => `nodes:\n  - &a0 [lol]\n${laughs}`,
  "XML entities that triple 30 times": () =>
    `<!DOCTYPE configuration [<!ENTITY e0 "lol">${entities}]>` +
    `<configuration>${property(".queues", "&e30;")}</configuration>`,
  "A ConfigMap that unpacks to 1 GiB": () =>
    `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\nbinaryData:\n  queues.yaml.gz: ${packed()}\n`,
  "A `count` of a billion nodes": () =>
    "nodes: [{name: n, count: 1000000000, resources: {cpu: 1}}]",
  "A `count` of a billion running tasks": () =>
    "queues: [{name: q}]\nnodes: [{name: n, resources: {cpu: 1}}]\napplications:\n" +
    "  - {id: a, queue: q, tasks: [{count: 1000000000, resources: {cpu: 1}, node: n}]}",
  "200,000 queues in XML": () =>
    `<configuration>${property(".queues", each(200_000, (at) => `q${at}`).join())}</configuration>`,
  "200,000 queues in `queues.yaml`": () =>
    `partitions:\n- name: default\n  queues:\n${each(200_000, (at) => `  - name: q${at}\n`).join("")}`,
  "A million nodes in a CSV": () => `name,cpu\n${million((at) => `n${at},4\n`).join("")}`,
  "A million nodes from `kubectl`": () =>
    JSON.stringify({ items: million((at) => ({ kind: "Node", metadata: { name: `n${at}` } })) }),
  "A million nodes from YARN": () =>
    JSON.stringify({ nodes: { node: million((at) => ({ id: `n${at}:1`, state: "RUNNING" })) } }),
  "A million nodes from YuniKorn": () => JSON.stringify(million((at) => ({ nodeID: `n${at}` }))),
  "A million applications in `allot.yaml`": () =>
    `applications:\n${million((at) => `  - {id: a${at}, queue: q, tasks: []}\n`).join("")}`,
  "A YAML list of a million on one line": () => `nodes: [${"1,".repeat(DEEP)}]`,
  "A CSV of 5,000 columns": () => `name,cpu,${each(5000, (at) => `c${at}`).join()}\nn1,1\n`,
  "A selector of a million terms": () =>
    `partitions: [{name: p, selector: "${each(DEEP, (at) => `k${at}`).join()}"}]`,
  "A quantity of a million digits": () =>
    `nodes: [{name: n, resources: {cpu: "${"1".repeat(DEEP)}"}}]`,
};

function refusal(binary: string, file: string, name: string, input: string | number): Figure {
  writeFileSync(file, typeof input === "string" ? input : "");
  if (typeof input === "number") truncateSync(file, input);
  const ended = runOnce("prlimit", `--as=${2 ** 31}`, binary, "check", file);
  const isRefused = ended.status === 1 && (ended.stdout + ended.stderr).includes(file);
  const outcome = isRefused ? "" : `; not refused, with status ${String(ended.status)}`;
  return {
    name,
    measured: `${ended.seconds.toFixed(2)} s, ${whole(ended.megabytes)} MB${outcome}`,
    target: { text: "refused in 1 s", met: isRefused && ended.seconds < 1 },
  };
}

export const refusals: Benchmark = {
  name: "refusals",
  title: "Input past a limit",
  run: (binary) =>
    withFolder((folder) => {
      const inputs = Object.entries(INPUTS);
      const file = join(folder, "input");
      return Promise.resolve(inputs.map(([name, make]) => refusal(binary, file, name, make())));
    }),
};
