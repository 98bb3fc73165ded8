// Allot says whether a pod would start and where, and then the real kube-scheduler decides.

import type { APIRequestContext } from "@playwright/test";

import { Random } from "../support/random.ts";
import { test as base, expect } from "../support/test.ts";
import { ApiServer } from "./kubernetes/api-server.ts";
import { node, NODES, pod } from "./kubernetes/workloads.ts";

const PODS = 200;
const PODS_PATH = "/api/v1/namespaces/default/pods";
const OFTEN = { intervals: [20], timeout: 60_000 };

interface Answer {
  verdict: string;
  summary: string;
  reasons: { code: string }[];
  funnel: { nodes: string }[];
}

interface Pod {
  spec: { nodeName?: string };
  status: { conditions?: { type: string; message?: string }[] };
}

interface NodeList {
  used: { pods?: number };
  items: { name: string }[];
}

const test = base.extend<{ kubernetes: ApiServer }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from it.
  kubernetes: async ({}, use) => {
    const [kubernetes, random] = [await ApiServer.create(), new Random(1)];
    try {
      await kubernetes.start();
      await kubernetes.create(Array.from({ length: NODES }, (_, index) => node(random, index)));
      await kubernetes.startScheduler();
      await use(kubernetes);
    } finally {
      await kubernetes.remove();
    }
  },

  source: async ({ kubernetes }, use) => {
    await use({ args: ["--kube", "--kubeconfig", kubernetes.kubeconfig] });
  },
});

async function nodes(request: APIRequestContext, query = ""): Promise<NodeList> {
  return (await (await request.get(`/api/v1/nodes?${query}`)).json()) as NodeList;
}

/** Creates the pod, and gives its node or the scheduler's reason. One that has no node is deleted. */
async function schedule(kubernetes: ApiServer, name: string, manifest: object) {
  let now = (await kubernetes.call("POST", PODS_PATH, manifest)) as Pod;
  const decision = () => now.status.conditions?.find(({ type }) => type === "PodScheduled");
  const refresh = async () => {
    now = (await kubernetes.call("GET", `${PODS_PATH}/${name}`)) as Pod;
    return decision();
  };
  await expect.poll(refresh, OFTEN).toBeDefined();
  if (!now.spec.nodeName) await kubernetes.call("DELETE", `${PODS_PATH}/${name}`);
  return { host: now.spec.nodeName, refusal: decision()?.message };
}

test("kube-scheduler places just the pods that Allot says start", async ({
  kubernetes,
  request,
}) => {
  test.slow();
  await expect.poll(async () => (await request.get("/readyz")).status()).toBe(200);
  const [random, causes] = [new Random(2), new Set<string>()];
  let placed = 0;
  for (let index = 0; index < PODS; index++) {
    const name = `pod-${index}`;
    const manifest = pod(random, name);
    const response = await request.post("/api/v1/fit", { data: manifest });
    expect(response.status(), await response.text()).toBe(200);
    const answer = (await response.json()) as Answer;
    const fitting = (await nodes(request, answer.funnel.at(-1)?.nodes)).items.map((it) => it.name);

    const { host, refusal } = await schedule(kubernetes, name, manifest);
    const story = [JSON.stringify(manifest), answer.summary, host ?? refusal].join("\n");
    expect(answer.verdict === "starts", story).toBe(host !== undefined);
    if (host === undefined) {
      expect(fitting, story).toEqual([]);
      causes.add(answer.reasons[0]?.code ?? "");
    } else {
      expect(fitting, story).toContain(host);
      await expect.poll(async () => (await nodes(request)).used.pods, OFTEN).toBe(++placed);
    }
  }
  console.log(`${placed} of ${PODS} were placed; the others for ${[...causes].join(", ")}`);
  expect(Math.min(placed, PODS - placed), "the rarer outcome").toBeGreaterThan(PODS / 4);
  const wanted = ["noMatchingNode", "untoleratedTaint", "tooLarge", "noRoom", "fragmentation"];
  expect([...causes]).toEqual(expect.arrayContaining(wanted));
});
