// How fast files are read: a large dump beside jq, and every kind at two sizes.

import { statSync } from "node:fs";
import { join } from "node:path";

import { type Benchmark, type Figure, withFolder } from "../benchmark.ts";
import { type Ended, race } from "../command.ts";
import { growth, whole } from "../figures.ts";
import { kubectlJson, SAMPLES, save } from "../samples.ts";

/** The nodes, with 30 pods each, that make 200 MB at each indent. */
const DUMPS = [
  { name: "An indented dump", nodes: 475, indent: 4 },
  { name: "A compact dump", nodes: 1480, indent: 0 },
];

const reading = (binary: string, file: string) => [
  binary,
  "partitions",
  "-o",
  "json",
  "--file",
  file,
];

function dump(binary: string, file: string, { name, nodes, indent }: (typeof DUMPS)[number]) {
  save(file, kubectlJson(nodes, indent));
  const megabytes = statSync(file).size / 1e6;
  const [jq, allot] = race(3, ["jq", "length", file], reading(binary, file));
  if (!jq || !allot) throw new Error("a command was not run");
  const read = (JSON.parse(allot.stdout) as { cluster: { nodes: number } }).cluster.nodes;
  if (read !== nodes) throw new Error(`${read} of the dump's ${nodes} nodes were read`);
  const times = jq.seconds / allot.seconds;
  const cost = (it: Ended) => `${it.seconds.toFixed(2)} s, ${whole(it.megabytes)} MB`;
  return [
    { name: `${name} of ${whole(megabytes)} MB: \`jq length\``, measured: cost(jq) },
    {
      name: `${name} of ${whole(megabytes)} MB: Allot`,
      measured: `${cost(allot)}: ${times.toFixed(1)} times as fast`,
      target: {
        text: "3 times, in less than the file",
        met: times >= 3 && allot.megabytes < megabytes,
      },
    },
  ];
}

function tenfold(binary: string, name: string, files: string[]): Figure {
  const times = race(5, ...files.map((file) => reading(binary, file)));
  const milliseconds = times.map(({ seconds }) => 1000 * seconds);
  return growth(`${name}, at ten times the size`, milliseconds, "ms", 12);
}

function everyKind(binary: string, folder: string): Figure[] {
  const files = [join(folder, "small"), join(folder, "large")];
  const figures = Object.entries(SAMPLES).map(([name, make]) => {
    for (const [at, file] of files.entries()) save(file, make(10 ** at));
    return tenfold(binary, name, files);
  });
  const exporting = (file: string, at: number) => [
    binary,
    "export",
    "--demo",
    "--demo-nodes",
    String(1000 * 10 ** at),
    "--to",
    file,
  ];
  race(1, ...files.map(exporting));
  return [...figures, tenfold(binary, "An export", files)];
}

export const readers: Benchmark = {
  name: "readers",
  title: "Reading files",
  run: (binary) =>
    withFolder((folder) =>
      Promise.resolve([
        ...DUMPS.flatMap((each) => dump(binary, join(folder, "dump.json"), each)),
        ...everyKind(binary, folder),
      ]),
    ),
};
