// Allot places generated pods, and then the real kube-scheduler judges each of its choices.

import { expect, test } from "@playwright/test";

import { Random } from "../support/random.ts";
import { ApiServer, inParallel } from "./kubernetes/api-server.ts";
import { Release } from "./kubernetes/chart.ts";
import { draw, volumePaths } from "./kubernetes/constrained.ts";
import { type Manifest, Pods } from "./kubernetes/pods.ts";
import { type Choice, offer, Referee } from "./kubernetes/referee.ts";

/** No quotas, and no room held back, so that only the constraints leave a pod waiting. */
const CONFIG = `scheduling: {preemptAfter: never, reserveAfter: never}
queues: [{name: red}, {name: blue}]
`;

/** What kube-scheduler says of each filter. All must have had a part in leaving some pod. */
const FILTERS = [
  "were unschedulable",
  "had untolerated taint",
  "didn't match Pod's node affinity/selector",
  "didn't have free ports",
  "Insufficient cpu",
  "Too many pods",
  "didn't match PersistentVolume's node affinity",
  "didn't match pod topology spread constraints",
  "didn't match pod affinity rules",
  "didn't match pod anti-affinity rules",
  "didn't satisfy existing pods anti-affinity rules",
];

async function chooseAll(kubernetes: ApiServer, pods: Pods, waves: Manifest[][]) {
  const release = await Release.install(kubernetes, "allot", {
    mode: "scheduling",
    config: CONFIG,
  });
  const allot = await release.start();
  const choices: Choice[][] = [];
  try {
    for (const wave of waves) choices.push(await offer(kubernetes, pods, "allot", wave));
  } finally {
    await allot.stop();
  }
  return choices;
}

test("kube-scheduler accepts each node that Allot picks, and places none that it leaves", async () => {
  const { objects, residents, waves } = draw(new Random(Number(process.env.SEED ?? 1)));
  const kubernetes = await ApiServer.create();
  let pods: Pods | undefined;
  try {
    await kubernetes.start();
    await kubernetes.create(objects);
    await inParallel(volumePaths(), 8, (path) =>
      kubernetes.call("PATCH", `${path}/status`, { status: { phase: "Bound" } }),
    );
    pods = await Pods.watch(kubernetes);
    await pods.create(residents);

    const choices = await chooseAll(kubernetes, pods, waves);
    const placed = choices.flat().flatMap(({ pod, node }) => (node ? [pod] : []));
    await pods.remove(placed);

    const referee = await Referee.start(kubernetes, pods);
    for (const wave of choices) expect(await referee.judge(wave)).toEqual([]);

    const left = referee.refusals.length;
    console.log(`${placed.length} pods were placed, and ${left} left`);
    expect(placed.length + left).toBe(500);
    expect(Math.min(placed.length, left), "the rarer outcome").toBeGreaterThan(75);
    const idle = FILTERS.filter((words) => !referee.refusals.some((it) => it.includes(words)));
    expect(idle, "filters that turned no pod away").toEqual([]);
  } finally {
    pods?.stop();
    await kubernetes.remove();
  }
});
