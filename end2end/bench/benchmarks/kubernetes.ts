// What it takes to hold, follow and question a Kubernetes cluster of the largest supported size.
//
// BENCH_KUBERNETES_NODES sets another size. Memory is read from /proc, so this needs Linux.

import { setTimeout as sleep } from "node:timers/promises";

import { Objects } from "../../peers/kubernetes/objects.ts";
import { StandIn } from "../../peers/kubernetes/stand-in.ts";
import type { Server } from "../../support/server.ts";
import { type Benchmark, type Figure, withServer } from "../benchmark.ts";
import { timeDrain, timeQuestions } from "../kubernetes-questions.ts";
import { median } from "../median.ts";
import { megabytesOf } from "../memory.ts";

const objects = new Objects(Number(process.env.BENCH_KUBERNETES_NODES ?? 5000));
const RELABELS = 21;
const POD_CHANGES_A_SECOND = 100;
const MOST_MEGABYTES = 300;
const MOST_SECONDS = 2;
const PATIENCE_SECONDS = 900;

/** The seconds until `holds` does. */
async function until(what: string, holds: () => boolean | Promise<boolean>): Promise<number> {
  const start = performance.now();
  const seconds = () => (performance.now() - start) / 1000;
  while (!(await holds())) {
    if (seconds() > PATIENCE_SECONDS) throw new Error(`gave up waiting for ${what}`);
    await sleep(10 + Math.min(seconds() * 5, 200));
  }
  return seconds();
}

interface Nodes {
  total?: number;
  used?: { pods: number };
}

async function nodes(server: Server, selector = ""): Promise<Nodes> {
  const query = new URLSearchParams({ selector, limit: "1" }).toString();
  return (await (await fetch(`${server.url}/api/v1/nodes?${query}`)).json()) as Nodes;
}

function memory(server: Server, name: string, field: "VmRSS" | "VmHWM"): Figure {
  const megabytes = megabytesOf(server.pid, field);
  const target = { text: `under ${MOST_MEGABYTES} MB`, met: megabytes < MOST_MEGABYTES };
  return { name, measured: `${megabytes.toFixed(0)} MB`, target };
}

function delay(name: string, seconds: number): Figure {
  const target = { text: `under ${MOST_SECONDS} s`, met: seconds < MOST_SECONDS };
  return { name, measured: `${seconds.toFixed(2)} s`, target };
}

async function relabel(server: Server, standIn: StandIn, index: number): Promise<number> {
  await until("a watch on nodes", () => standIn.isWatched("nodes"));
  standIn.send("nodes", "MODIFIED", objects.node(index % objects.nodes, { mark: `m${index}` }));
  return until("a relabel", async () => (await nodes(server, `mark=m${index}`)).total === 1);
}

/** The time that each of some relabels takes to show, while pods of all kinds end. */
async function relabelsUnderChurn(server: Server, standIn: StandIn): Promise<number[]> {
  let changes = 0;
  const churn = setInterval(() => {
    standIn.send("pods", "MODIFIED", objects.pod((changes++ * 7919) % objects.pods, "Succeeded"));
  }, 1000 / POD_CHANGES_A_SECOND);
  const seconds = [];
  try {
    for (let index = 0; index < RELABELS; index++) {
      // Uneven, so that relabels fall at every point between two readings.
      await sleep((index * 137) % 500);
      seconds.push(await relabel(server, standIn, index));
    }
  } finally {
    clearInterval(churn);
  }
  return seconds;
}

async function measure(server: Server, standIn: StandIn): Promise<Figure[]> {
  const ready = await until("a reading", async () => (await nodes(server)).total === objects.nodes);
  const running = async () => (await nodes(server)).used?.pods ?? 0;
  const atFirst = await running();
  if (atFirst < 0.98 * objects.pods) throw new Error(`only ${atFirst} pods were read as running`);
  const held = memory(server, "Resident memory, once read", "VmRSS");
  const questions = await timeQuestions(server, objects);

  const seconds = await relabelsUnderChurn(server, standIn);
  const busy = `${POD_CHANGES_A_SECOND} pod changes a second`;
  const steady = memory(server, `Resident memory, under ${busy}`, "VmRSS");

  // The list has the pods that ended as running still, which shows when it has been applied.
  await until("a watch on pods", () => standIn.isWatched("pods"));
  standIn.send("pods", "ERROR", { kind: "Status", code: 410 });
  await until(
    "a new list",
    async () => standIn.timesListed.get("pods") !== 1 && (await running()) === atFirst,
  );
  return [
    { name: "Time to the first reading", measured: `${ready.toFixed(1)} s` },
    held,
    steady,
    memory(server, "Peak memory, with all pods listed again", "VmHWM"),
    delay(`A relabel shows under ${busy}, median`, median(seconds)),
    delay(`The slowest of ${RELABELS} relabels`, Math.max(...seconds)),
    ...questions,
    await timeDrain(server),
    {
      name: "Peak memory, with those drains",
      measured: `${megabytesOf(server.pid, "VmHWM").toFixed(0)} MB`,
    },
  ];
}

const size = `${objects.nodes.toLocaleString("en")} nodes and ${objects.pods.toLocaleString("en")}`;

export const kubernetes: Benchmark = {
  name: "kubernetes",
  title: `Kubernetes, at ${size} pods, from a stand-in API server (a real one fills too slowly)`,
  async run(binary) {
    const standIn = await StandIn.start(objects);
    try {
      return await withServer(binary, standIn.source, (server) => measure(server, standIn));
    } finally {
      await standIn.stop();
    }
  },
};
