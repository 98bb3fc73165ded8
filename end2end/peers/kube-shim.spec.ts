// Allot schedules real pods on a real API server, as the service account of its Helm chart.

import { execFile } from "node:child_process";
import { promisify } from "node:util";

import { expect } from "@playwright/test";

import { findBinary, type Server } from "../support/server.ts";
import { ask } from "./kubernetes/chart.ts";
import {
  type Extras,
  isLeaving,
  type Labels,
  type Manifest,
  manifest,
  pathOf,
  type Pod,
  refusalOf,
} from "./kubernetes/pods.ts";
import { A100, config, GPU, NODES, quotas, T4, test } from "./kubernetes/scheduled.ts";

const VISION = { "allot/queue": "root.research.vision" };
const SPEECH = { "allot/queue": "research.speech" };
const BATCH = { "allot/queue": "batch" };

function many(count: number, name: string, make: (name: string) => Manifest): Manifest[] {
  return Array.from({ length: count }, (_, index) => make(`${name}-${index}`));
}

function gpuPod(name: string, gpus: number, labels: Labels, pool: Labels, spec = {}): Manifest {
  const extras = { namespace: "ml", labels, spec: { nodeSelector: pool, ...spec } };
  return manifest(name, { cpu: "1", [GPU]: String(gpus) }, extras);
}

/** It names no queue, so it goes in the one named as its namespace. */
function cpuPod(name: string, cpu: string, namespace = "batch", extras: Extras = {}): Manifest {
  return manifest(name, { cpu }, { namespace, ...extras });
}

function gang(application: string, size: number): Labels {
  return { "allot/application": application, "allot/gang-size": String(size) };
}

/** What a queue holds, by the replica's own books. */
async function used(allot: Server, queue: string, partition: string | null = null) {
  const { items } = await ask<{
    items: { path: string; partition: string | null; used: Record<string, number> }[];
  }>(allot, "queues?limit=1000");
  return items.find((row) => row.path === queue && row.partition === partition)?.used;
}

test("each pool has its own quota, and no selector gets past one", async ({ cluster, shared }) => {
  const vision = many(5, "vision", (name) => gpuPod(name, 1, VISION, A100));
  await cluster.submit(vision, { bound: 3, WaitingForQuota: 2 });
  const [running] = vision.filter((pod) => cluster.nodes([pod]).length > 0);
  expect(vision.map((pod) => cluster.message(pod)).join()).toContain("root.research.vision");
  const elsewhere = gpuPod("vision-t4", 1, VISION, T4);
  await cluster.submit([elsewhere], { bound: 1 });
  await expect.poll(() => cluster.events(elsewhere, "Scheduled")).toContain("t4-0");
  await expect
    .poll(() => used(cluster.allot, "root.research.vision", "a100"))
    .toMatchObject({ [GPU]: 3 });
  expect(await used(cluster.allot, "root.research.vision", "t4")).toMatchObject({ [GPU]: 1 });

  await shared.kubelet.end(running?.metadata.name ?? "");
  await cluster.expectTally(vision, { bound: 4, WaitingForQuota: 1 });
  // Its parent's max holds a queue that has none of its own.
  const speech = many(4, "speech", (name) => gpuPod(name, 1, SPEECH, A100));
  await cluster.submit(speech, { bound: 3, WaitingForQuota: 1 });

  const affinity = (term: object) => ({
    nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [term] } },
  });
  const byName = { matchFields: [{ key: "metadata.name", operator: "In", values: ["a100-1"] }] };
  const byKey = { matchExpressions: [{ key: "accelerator", operator: "Exists" }] };
  const host = { "kubernetes.io/hostname": "a100-1" };
  const sly = [
    gpuPod("by-host", 1, VISION, host),
    gpuPod("by-name", 1, VISION, {}, { affinity: affinity(byName) }),
    gpuPod("by-partition", 1, { ...VISION, "allot/partition": "a100" }, {}),
    cpuPod("web-by-pool", "1", "web", { spec: { nodeSelector: A100 } }),
    cpuPod("web-by-host", "1", "web", { spec: { nodeSelector: host } }),
    cpuPod("web-by-key", "1", "web", { spec: { affinity: affinity(byKey) } }),
  ];
  await shared.pods.create(sly);
  await expect.poll(() => cluster.tally(sly)).not.toHaveProperty("unanswered");
  const barred = cpuPod("web-by-partition", "1", "web", { labels: { "allot/partition": "a100" } });
  await cluster.submit([barred], { Rejected: 1 });
  expect(cluster.message(barred)).toContain("root.web may not use partition `a100`");
  expect(cluster.nodes(sly)).toEqual([]);
});

test("YuniKorn's and Spark's labels work, and an ACL keeps a namespace out", async ({
  cluster,
}) => {
  const labelled = (name: string, labels: Labels) => cpuPod(name, "1", "ml", { labels });
  const yunikorn = {
    "yunikorn.apache.org/queue": "root.research.speech",
    "yunikorn.apache.org/app-id": "asr",
  };
  const spark = { queue: "root.batch", "spark-app-selector": "spark-1" };
  const pods = [
    ...many(2, "asr", (name) => labelled(name, yunikorn)),
    labelled("older", { queue: "root.research.vision", applicationId: "segment" }),
    labelled("driver", { ...spark, "spark-role": "driver" }),
    ...many(2, "executor", (name) => labelled(name, { ...spark, "spark-role": "executor" })),
    cpuPod("plain", "1", "web"),
    cpuPod("stray", "1", "default"),
  ];
  await cluster.submit(pods, { bound: pods.length });
  const apps = async () => {
    const list = await ask<{ items: { id: string; queue: string; running: number }[] }>(
      cluster.allot,
      "apps",
    );
    return list.items.map(({ id, queue, running }) => `${id} ${queue} ${running}`).sort();
  };
  await expect
    .poll(apps)
    .toEqual([
      "default/stray root.default 1",
      "ml/asr root.research.speech 2",
      "ml/segment root.research.vision 1",
      "ml/spark-1 root.batch 3",
      "web/plain root.web 1",
    ]);

  const outsider = cpuPod("outsider", "1", "web", { labels: SPEECH });
  await cluster.submit([outsider], { Rejected: 1 });
  expect(cluster.message(outsider)).toMatch(/namespace.*web/i);
});

test("a gang starts whole or not at all, in one zone", async ({ cluster, shared }) => {
  const labels = { ...gang("ring", 4), "allot/gang-within": "zone" };
  const blockers = [0, 2].map((at) => {
    const nodeSelector = { "kubernetes.io/hostname": `cpu-${at}` };
    return cpuPod(`blocker-${at}`, "4", "batch", { spec: { nodeSelector } });
  });
  const ring = many(4, "ring", (name) => cpuPod(name, "8", "batch", { labels }));
  await cluster.submit(blockers, { bound: 2 });
  await cluster.submit(ring.slice(0, 3), { Waiting: 3 });
  // The cluster has room for six of them, and each zone for three.
  await shared.pods.create(ring.slice(3));
  await cluster.expectTally(ring, { Unschedulable: 4 });

  await shared.kubelet.end("blocker-2");
  await cluster.expectTally(ring, { bound: 4 });
  expect(cluster.nodes(ring).sort()).toEqual(["cpu-2", "cpu-2", "cpu-3", "cpu-3"]);
});

test("a rejected gang says why in full, in its condition and an event", async ({
  cluster,
  shared,
}) => {
  const why =
    "the gang needs 4 GPU at once, but the nvidia.com/gpu max of root.research.vision on a100 is 3 GPU";
  const labels = { ...VISION, ...gang("large", 4), "allot/partition": "a100" };
  const pods = many(4, "large", (name) => gpuPod(name, 1, labels, A100));
  await cluster.submit(pods, { Rejected: 4 });
  for (const pod of pods) {
    expect(cluster.message(pod)).toContain(why);
    await expect.poll(() => cluster.events(pod, "FailedScheduling")).toContain(why);
  }
  const described = await shared.kubernetes.kubectl(["describe", "pod/large-0", "--namespace=ml"]);
  expect(described).toContain(why);
});

test("a pod is Unschedulable only where more nodes would help", async ({ cluster }) => {
  const huge = cpuPod("huge", "17");
  await cluster.submit([huge], { Unschedulable: 1 });
  await cluster.submit([cpuPod("within", "12", "web")], { bound: 1 });
  const over = cpuPod("over", "12", "web");
  await cluster.submit([over], { WaitingForQuota: 1 });
  // No node holds it, but a larger one would not start it either.
  await cluster.submit([cpuPod("both", "17", "web")], { WaitingForQuota: 1 });
  for (const pod of [huge, over]) {
    const { namespace, name } = pod.metadata;
    await expect(async () => {
      const why = await ask<{ summary: string }>(cluster.allot, `apps/${namespace}%2F${name}/why`);
      expect(cluster.message(pod)).toContain(why.summary);
    }).toPass({ timeout: 20_000 });
  }

  const resourceClaims = [{ name: "device", resourceClaimName: "device" }];
  const claiming = cpuPod("claiming", "1", "batch", { spec: { resourceClaims } });
  await cluster.submit([claiming], { Waiting: 1 });
  expect(cluster.message(claiming)).toMatch(/resource ?claim/i);
});

test("a pod starts once its gate, its port or its affinity allows", async ({ cluster, shared }) => {
  const make = (name: string, spec: object) => cpuPod(name, "1", "batch", { spec });
  const gated = make("gated", { schedulingGates: [{ name: "example.com/hold" }] });
  const listening = {
    nodeSelector: { "kubernetes.io/hostname": "cpu-0" },
    containers: [{ name: "main", image: "none", ports: [{ containerPort: 80, hostPort: 80 }] }],
  };
  const term = { labelSelector: { matchLabels: { app: "cache" } }, topologyKey: "zone" };
  const affinity = { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } };
  const [second, follower] = [make("second", listening), make("follower", { affinity })];
  await shared.pods.create([gated]);
  await cluster.submit([make("first", listening)], { bound: 1 });
  await shared.pods.create([second, follower]);
  await expect.poll(() => cluster.tally([second, follower])).not.toHaveProperty("unanswered");
  expect(cluster.nodes([gated, second, follower])).toEqual([]);
  expect(refusalOf(shared.pods.get("gated"))).toBeUndefined();

  await shared.kubernetes.call("PATCH", pathOf(gated), { spec: { schedulingGates: null } });
  await cluster.expectTally([gated], { bound: 1 });
  await shared.kubelet.end("first");
  await cluster.expectTally([second], { bound: 1 });
  const spec = { schedulerName: "another", nodeName: "cpu-3" };
  await shared.pods.create([cpuPod("cache", "1", "batch", { labels: { app: "cache" }, spec })]);
  await cluster.expectTally([follower], { bound: 1 });
  expect(["cpu-2", "cpu-3"]).toContain(cluster.nodes([follower])[0]);
});

test("preemption waits for a disruption budget, and keeps the room", async ({
  cluster,
  shared,
}) => {
  const { kubernetes, pods } = shared;
  const victim = (name: string, terminationGracePeriodSeconds: number) =>
    gpuPod(name, 1, { ...BATCH, app: "guarded" }, T4, { terminationGracePeriodSeconds });
  const victims = [victim("quick", 1), victim("slow", 4)];
  await cluster.submit(victims, { bound: 2 });
  // A budget does not guard a pod that has yet to start.
  await pods.until("both to run", () => pods.all().every((it) => it.status.phase === "Running"));

  const budgets = "/apis/policy/v1/namespaces/ml/poddisruptionbudgets";
  const spec = { minAvailable: 2, selector: { matchLabels: { app: "guarded" } } };
  await kubernetes.call("POST", budgets, { metadata: { name: "guard" }, spec });
  const allow = (disruptionsAllowed: number) => {
    const healthy = { expectedPods: 2, currentHealthy: 2, desiredHealthy: 2 - disruptionsAllowed };
    const status = { observedGeneration: 1, disruptionsAllowed, ...healthy };
    return kubernetes.call("PATCH", `${budgets}/guard/status`, { status });
  };
  await allow(0);

  // The rival has waited longer, and fits as soon as the first victim has gone.
  const [rival, owner] = [gpuPod("rival", 1, BATCH, T4), gpuPod("owner", 2, VISION, T4)];
  await cluster.submit([rival], { Unschedulable: 1 });
  await pods.create([owner]);
  await expect.poll(() => cluster.message(owner)).toMatch(/disruption budget/i);
  expect(pods.all().filter(isLeaving)).toEqual([]);

  cluster.auditor.expendable.add("quick").add("slow");
  await allow(2);
  await pods.until("the first victim to go", () => !pods.get("quick"));
  expect(pods.get("slow")?.metadata.deletionGracePeriodSeconds).toBe(4);
  await pods.until("a nomination", () => pods.get("owner")?.status.nominatedNodeName === "t4-0");
  await cluster.expectTally([owner], { bound: 1 });
  expect(cluster.nodes([rival])).toEqual([]);
  for (const pod of victims) {
    await expect.poll(() => cluster.events(pod, "Preempted")).toContain("owner");
  }
});

test("a relabel, a cordon and an assignment patch the Node", async ({ cluster, shared }) => {
  const edit = (op: string, rest: object = {}) =>
    ask(cluster.allot, "admin/edits", { edits: [{ op, nodes: { names: ["spare"] }, ...rest }] });
  const node = () => shared.kubernetes.call("GET", "/api/v1/nodes/spare");
  const shown = (query: string) => async () =>
    (await ask<{ total: number }>(cluster.allot, `nodes?${query}`)).total;
  const spec = { nodeSelector: { rack: "r9" }, tolerations: [{ key: "spare" }] };
  const make = (name: string, labels = {}) => cpuPod(name, "1", "batch", { labels, spec });
  const [early, late] = [make("early"), make("late")];

  await cluster.submit([early], { Unschedulable: 1 });
  await edit("label", { set: { rack: "r9" } });
  await expect.poll(node).toMatchObject({ metadata: { labels: { rack: "r9" } } });
  await cluster.expectTally([early], { bound: 1 });

  await edit("cordon");
  await expect.poll(node).toMatchObject({ spec: { unschedulable: true } });
  await expect.poll(shown("state=cordoned")).toBe(1);
  await cluster.submit([late], { Unschedulable: 1 });
  // The Node is the truth, so kubectl undoes what the console did.
  await shared.kubernetes.kubectl(["uncordon", "spare"]);
  await cluster.expectTally([late], { bound: 1 });

  await edit("assign", { partition: "inference" });
  await expect
    .poll(node)
    .toMatchObject({ metadata: { labels: { "allot/partition": "inference" } } });
  await cluster.submit([make("assigned", { "allot/partition": "inference" })], { bound: 1 });
  await expect
    .poll(() => used(cluster.allot, "root.batch", "inference"))
    .toMatchObject({ cpu: 3000 });
  await edit("unassign");
  await expect.poll(shown("partition=inference")).toBe(0);
});

test("the ConfigMap is followed, and a bad edit keeps the last good one", async ({
  cluster,
  shared,
}) => {
  const pods = many(8, "site", (name) => cpuPod(name, "4", "web"));
  await cluster.submit(pods, { bound: 5, WaitingForQuota: 3 });
  cluster.auditor.quotas = quotas(24);
  await cluster.configure(config(24));
  await cluster.expectTally(pods, { bound: 6, WaitingForQuota: 2 });

  const source = async () => JSON.stringify(await ask(cluster.allot, "source"));
  await cluster.configure(config(32).replace("{name: batch}", "{name: batch, maximum: 1}"));
  await expect.poll(source).toContain("unknown key `maximum`");
  await cluster.submit([cpuPod("meanwhile", "1")], { bound: 1 });
  await cluster.submit([cpuPod("still", "4", "web")], { WaitingForQuota: 1 });
  await cluster.configure(config(24));
  await expect.poll(source).not.toContain("maximum");

  cluster.auditor.quotas = quotas(36);
  await ask(cluster.allot, "admin/edits", { edits: [{ op: "change", change: "max web cpu=36" }] });
  await cluster.expectTally(pods, { bound: 8 });
  const stored = await shared.kubernetes.call("GET", shared.release.path("configmaps"));
  expect((stored as { data: Labels }).data["allot.yaml"]).toMatch(/cpu: "?36/);
});

test("kube-scheduler's pods count on the nodes that the two share", async ({ cluster, shared }) => {
  const theirs = (name: string, cpu: string) => {
    const spec = { schedulerName: "default-scheduler", nodeSelector: { pool: "cpu" } };
    return cpuPod(name, cpu, "batch", { spec });
  };
  await shared.kubernetes.startScheduler();
  await cluster.submit(
    many(4, "theirs", (name) => theirs(name, "10")),
    { bound: 4 },
  );
  const ours = many(6, "ours", (name) => cpuPod(name, "4"));
  await cluster.submit(ours, { bound: 4, Unschedulable: 2 });
  await shared.kubelet.end("theirs-0");
  await cluster.expectTally(ours, { bound: 6 });
  await expect.poll(() => used(cluster.allot, "root.batch")).toMatchObject({ cpu: 24_000 });

  // They race for the last 10 cores.
  const race = Array.from({ length: 20 }, (_, at) => [
    theirs(`their-racer-${at}`, "500m"),
    cpuPod(`our-racer-${at}`, "500m"),
  ]).flat();
  await shared.pods.create(race);
  await expect.poll(() => cluster.tally(race)).not.toHaveProperty("unanswered");
  await expect.poll(() => cluster.tally(race).bound).toBeGreaterThanOrEqual(20);
  await cluster.submit([cpuPod("too-late", "500m")], { Unschedulable: 1 });
});

test("a follower serves reads, and takes over from a leader killed in mid-burst", async ({
  cluster,
  shared,
}) => {
  await expect.poll(() => cluster.leader()).not.toBe("");
  const first = await cluster.leader();
  const follower = await shared.release.start();
  try {
    await cluster.submit([cpuPod("before", "1")], { bound: 1 });
    await expect.poll(() => used(follower, "root.batch")).toMatchObject({ cpu: 1000 });
    expect(await cluster.leader()).toBe(first);

    // The max of root.web has room for 160 of these.
    const web = many(200, "burst", (name) => cpuPod(name, "125m", "web"));
    const labels = gang("band", 30);
    const band = many(30, "band", (name) => cpuPod(name, "125m", "batch", { labels }));
    const killed = shared.pods
      .until("the gang's first bind", () => cluster.nodes(band).length > 0)
      .then(() => cluster.allot.stop());
    await shared.pods.create([...web.slice(0, 40), ...band, ...web.slice(40, 140)]);
    await killed;
    expect(await ask(follower, "nodes")).toMatchObject({ total: NODES.length });
    await shared.pods.create(web.slice(140));

    await cluster.expectTally(web, { bound: 160, WaitingForQuota: 40 });
    await cluster.expectTally(band, { bound: 30 });
    expect([first, ""]).not.toContain(await cluster.leader());
    await expect.poll(() => used(follower, "root.web")).toMatchObject({ cpu: 20_000 });
  } finally {
    await follower.stop();
  }
});

test("allot run starts a command as pods, follows them and deletes them", async ({
  cluster,
  shared,
}) => {
  const seen = new Map<string, Pod>();
  const stop = shared.pods.listen((_, pod) => pod && seen.set(pod.metadata.name, pod));
  const run = (image: string, count: number) => {
    const args = [
      ...["run", "--kube", "--kubeconfig", shared.kubernetes.kubeconfig, "--namespace", "ml"],
      ...["--image", image, "--queue", "research.vision", "--count", String(count)],
      ...["--request", `cpu=2,${GPU}=1`, "-l", "accelerator=a100", "--", "train", "a b"],
    ];
    return promisify(execFile)(findBinary("debug"), args, { timeout: 60_000 });
  };

  // The fourth has to wait for the queue's quota.
  const { stdout } = await run("exit:0", 4);
  await expect.poll(() => shared.pods.all()).toEqual([]);
  expect(seen.size).toBe(4);
  for (const [name, { metadata, spec, status }] of seen) {
    expect(stdout).toContain(`${name} ran ["train","a b"]`);
    expect([metadata.namespace, spec.schedulerName]).toEqual(["ml", "allot"]);
    expect(spec.nodeName).toMatch(/^a100-/);
    expect(spec.containers[0]?.resources.requests).toEqual({ cpu: "2", [GPU]: "1" });
    expect(status.phase).toBe("Succeeded");
  }

  await expect(run("exit:3", 1)).rejects.toMatchObject({ code: 3 });
  await expect.poll(() => shared.pods.all()).toEqual([]);
  expect(cluster.auditor.faults).toEqual([]);
  stop();
});

test("scheduling goes on after a restart of the API server", async ({ cluster, shared }) => {
  const stale = async () => (await ask<{ stale: string | null }>(cluster.allot, "source")).stale;
  const pods = many(6, "steady", (name) => cpuPod(name, "4", "web"));
  await cluster.submit(pods, { bound: 5, WaitingForQuota: 1 });
  const [running] = pods.filter((pod) => cluster.nodes([pod]).length > 0);

  await shared.kubernetes.stop();
  await expect.poll(stale).not.toBeNull();
  expect(await used(cluster.allot, "root.web")).toMatchObject({ cpu: 20_000 });
  await shared.kubernetes.start();

  await cluster.submit([cpuPod("after", "1")], { bound: 1 });
  await cluster.submit([cpuPod("after-over", "1500m", "web")], { WaitingForQuota: 1 });
  await shared.kubelet.end(running?.metadata.name ?? "");
  await cluster.expectTally(pods, { bound: 6 });
  await expect.poll(stale).toBeNull();
});
