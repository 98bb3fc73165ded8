// How fast Allot binds pods on a real API server, beside kube-scheduler and a bare client.
//
// Each finds the same pods waiting when it starts. All three are the admin, whom the API server
// never throttles, and the same watch counts their binds. BENCH_SHIM_NODES sets another size.

import { ApiServer, inParallel } from "../../peers/kubernetes/api-server.ts";
import { manifest, type Pod, Pods, readyNode } from "../../peers/kubernetes/pods.ts";
import { type Benchmark, type Figure, withServer } from "../benchmark.ts";
import { megabytesOf } from "../memory.ts";

const NODES = Number(process.env.BENCH_SHIM_NODES ?? 1000);
const PODS = 5 * NODES;
/** How many of the pods fill a node. */
const MOST_ON_A_NODE = 8;
const REQUESTS_AT_ONCE = 64;
const PATIENCE_SECONDS = 900;

/** The peak of a process's resident set in MB, and that without the pages of its program file. */
interface Memory {
  all: number;
  own: number;
}

function memoryOf(pid: number | undefined): Memory {
  const all = megabytesOf(pid, "VmHWM");
  return { all, own: all - megabytesOf(pid, "RssFile") };
}

interface Run {
  /** Pods a second, from the first bind to the last. */
  rate: number;
  /** From its start to the last bind. */
  seconds: number;
  memory?: Memory;
}

/** Binds the waiting pods, and gives its peak memory once `allBound` has resolved. */
type Binder = (waiting: Pod[], allBound: Promise<void>) => Promise<Memory | undefined>;

const numbers = (count: number) => Array.from({ length: count }, (_, index) => index);

async function createNodes(kubernetes: ApiServer): Promise<void> {
  const allocatable = { cpu: String(4 * MOST_ON_A_NODE), memory: "128Gi" };
  await inParallel(numbers(NODES), REQUESTS_AT_ONCE, (index) => {
    const labels = { "topology.kubernetes.io/zone": `zone-${index % 3}` };
    return kubernetes.call("POST", "/api/v1/nodes", readyNode(`n${index}`, labels, allocatable));
  });
}

async function measure(kubernetes: ApiServer, schedulerName: string, bind: Binder): Promise<Run> {
  await inParallel(numbers(PODS), REQUESTS_AT_ONCE, (index) => {
    const pod = manifest(`pod-${index}`, { cpu: "4", memory: "8Gi" }, { spec: { schedulerName } });
    return kubernetes.call("POST", "/api/v1/namespaces/default/pods", pod);
  });
  const pods = await Pods.watch(kubernetes);
  const [times, held] = [[] as number[], new Map<string, number>()];
  pods.listen((before, after) => {
    const node = after?.spec.nodeName;
    if (node === undefined || before?.spec.nodeName) return;
    times.push(performance.now());
    held.set(node, (held.get(node) ?? 0) + 1);
  });
  const start = performance.now();
  const allBound = pods.until("all to be bound", () => times.length === PODS, PATIENCE_SECONDS);
  const memory = await bind(pods.all(), allBound).finally(() => {
    pods.stop();
  });
  if (Math.max(...held.values()) > MOST_ON_A_NODE) throw new Error("a node was overfilled");
  await kubernetes.wipe("pods");
  await kubernetes.wipe("events");
  const [first = NaN, last = NaN] = [times[0], times.at(-1)];
  return { rate: ((PODS - 1) * 1000) / (last - first), seconds: (last - start) / 1000, memory };
}

function bareClient(kubernetes: ApiServer): Binder {
  return async (waiting, allBound) => {
    await inParallel([...waiting.entries()], REQUESTS_AT_ONCE, ([index, { metadata }]) => {
      const { name, uid } = metadata;
      const binding = { metadata: { name, uid }, target: { name: `n${index % NODES}` } };
      return kubernetes.call("POST", `/api/v1/namespaces/default/pods/${name}/binding`, binding);
    });
    await allBound;
    return undefined;
  };
}

function kubeScheduler(kubernetes: ApiServer): Binder {
  return async (_, allBound) => {
    const pid = await kubernetes.startScheduler();
    await allBound;
    const memory = memoryOf(pid);
    kubernetes.stopScheduler();
    return memory;
  };
}

function allot(kubernetes: ApiServer, binary: string): Binder {
  const args = ["--kube", "--kubeconfig", kubernetes.kubeconfig, "--schedule"];
  return (_, allBound) =>
    withServer(binary, { args: [...args, "--namespace", "default"] }, async (server) => {
      await allBound;
      return memoryOf(server.pid);
    });
}

function figures(ours: Run, theirs: Run, bare: Run): Figure[] {
  const speed = (who: string, { rate, seconds }: Run) => ({
    name: `Pods bound a second by ${who}`,
    measured: `${rate.toFixed(0)} (all bound ${seconds.toFixed(1)} s after its start)`,
  });
  const [times, share] = [ours.rate / theirs.rate, ours.rate / bare.rate];
  const memory = (name: string, kind: keyof Memory): Figure => {
    const [our = NaN, their = NaN] = [ours.memory?.[kind], theirs.memory?.[kind]];
    return {
      name,
      measured: `${their.toFixed(0)} MB, and ${our.toFixed(0)} MB: ${((100 * our) / their).toFixed(0)}%`,
      target: { text: "under a third", met: our < their / 3 },
    };
  };
  return [
    speed("a bare client", bare),
    speed("kube-scheduler", theirs),
    speed("Allot", ours),
    {
      name: "Allot beside kube-scheduler, and the bare client",
      measured: `${times.toFixed(2)} times, and ${(100 * share).toFixed(0)}%`,
      target: { text: "1.5 times, or 90%", met: times >= 1.5 || share >= 0.9 },
    },
    memory("Peak memory of kube-scheduler, and of Allot", "all"),
    memory("The same, without the pages of their program files", "own"),
  ];
}

export const shim: Benchmark = {
  name: "shim",
  title: `Binding ${PODS.toLocaleString("en")} pods to ${NODES.toLocaleString("en")} nodes, on a real API server`,
  async run(binary) {
    const kubernetes = await ApiServer.create();
    try {
      await kubernetes.start();
      await createNodes(kubernetes);
      const ours = await measure(kubernetes, "allot", allot(kubernetes, binary));
      const theirs = await measure(kubernetes, "default-scheduler", kubeScheduler(kubernetes));
      return figures(ours, theirs, await measure(kubernetes, "nobody", bareClient(kubernetes)));
    } finally {
      await kubernetes.remove();
    }
  },
};
