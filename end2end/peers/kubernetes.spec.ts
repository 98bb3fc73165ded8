// Allot beside a real API server, as the service account of the manifest that it ships.

import { spawnSync } from "node:child_process";
import { resolve } from "node:path";

import type { APIRequestContext } from "@playwright/test";

import { open } from "../support/console.ts";
import { findBinary } from "../support/server.ts";
import { expectNodes } from "../support/tables.ts";
import { test as base, expect } from "../support/test.ts";
import { ApiServer } from "./kubernetes/api-server.ts";
import { Draw } from "./kubernetes/selectors.ts";

const MANIFEST = resolve(import.meta.dirname, "../../deploy/kubernetes/read-only.yaml");
const NODES = 48;
const SELECTORS = 500;

function object(kind: string, metadata: object, rest: object = {}): object {
  return { apiVersion: "v1", kind, metadata, ...rest };
}

function nodes(): object[] {
  const draw = new Draw(1);
  const status = {
    allocatable: { cpu: "8", memory: "32Gi", pods: "110" },
    conditions: [{ type: "Ready", status: "True" }],
  };
  return Array.from({ length: NODES }, (_, index) =>
    object("Node", { name: `n${index}`, labels: draw.labels() }, { status }),
  );
}

function pod(name: string, cpu: string, nodeName?: string): object {
  const containers = [{ name: "main", image: "none", resources: { requests: { cpu } } }];
  return object("Pod", { namespace: "ml", name }, { spec: { nodeName, containers } });
}

function kubeArgs(kubernetes: ApiServer, context: string): string[] {
  return ["--kube", "--kubeconfig", kubernetes.kubeconfig, "--context", context];
}

const test = base.extend<object, { kubernetes: ApiServer }>({
  kubernetes: [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from it.
    async ({}, use) => {
      const kubernetes = await ApiServer.create();
      try {
        await kubernetes.start();
        await kubernetes.kubectl(["create", "--validate=false", "--filename", MANIFEST]);
        await kubernetes.addContext("allot", "allot");
        await kubernetes.create(nodes());
        await use(kubernetes);
      } finally {
        await kubernetes.remove();
      }
    },
    { scope: "worker", timeout: 180_000 },
  ],

  source: async ({ kubernetes }, use) => {
    await use({ args: kubeArgs(kubernetes, "allot") });
  },
});

async function items<Item>(
  request: APIRequestContext,
  list: string,
  params: Record<string, string> = {},
): Promise<Item[]> {
  const response = await request.get(`/api/v1/${list}`, { params: { limit: 1000, ...params } });
  expect(response.status(), await response.text()).toBe(200);
  return ((await response.json()) as { items: Item[] }).items;
}

test.beforeEach(async ({ request }) => {
  await expect.poll(async () => (await request.get("/readyz")).status()).toBe(200);
});

test("random selectors match the nodes that kubectl gets", async ({ kubernetes, request }) => {
  const draw = new Draw(2);
  const selectors = Array.from({ length: SELECTORS }, () => draw.selector());
  const answers = new Set<string>();
  const compare = async (queue: Iterable<string>) => {
    for (const selector of queue) {
      const theirs = await kubernetes.kubectl(["get", "nodes", "-o", "name", "-l", selector]);
      const ours = await items<{ name: string }>(request, "nodes", { selector });
      const names = ours.map(({ name }) => `node/${name}`).sort();
      expect(names.join("\n"), selector).toBe(theirs);
      answers.add(theirs);
    }
  };
  // Two at a time, which share the one iterator.
  const queue = selectors.values();
  await Promise.all([compare(queue), compare(queue)]);
  expect(answers.size, "different answers").toBeGreaterThan(100);
});

test("headroom is just what a quota still admits", async ({ kubernetes, request }) => {
  const hard = { "requests.cpu": "10", pods: "20" };
  await kubernetes.create([
    object("Namespace", { name: "ml" }),
    object("ResourceQuota", { namespace: "ml", name: "compute" }, { spec: { hard } }),
  ]);
  // A controller would do this once. From then on the API server counts each pod that it admits.
  const status = JSON.stringify({ status: { hard, used: { "requests.cpu": "0", pods: "0" } } });
  const patch = ["patch", "quota", "compute", "--namespace=ml", "--subresource=status"];
  await kubernetes.kubectl([...patch, "--type=merge", "--patch", status]);
  await kubernetes.create([pod("bound", "2500m", "n0"), pod("waiting", "4")]);

  const queue = async () => {
    const rows = await items<{ path: string; partition: string | null }>(request, "queues");
    return rows.find(({ path, partition }) => path === "root.ml" && partition === null);
  };
  await expect.poll(queue).toMatchObject({
    used: { cpu: 2500 },
    pending: { cpu: 4000 },
    max: { cpu: 10_000, pods: 20, memory: null },
    headroom: { cpu: 3500, pods: 18 },
  });
  await expect(kubernetes.create([pod("over", "3501m")])).rejects.toThrow("exceeded quota");
  await kubernetes.create([pod("exact", "3500m")]);
  await expect.poll(queue).toMatchObject({ headroom: { cpu: 0 } });
});

test("a missing permission is named", async ({ kubernetes }) => {
  const create = (line: string) => kubernetes.kubectl(["create", ...line.split(" ")]);
  await create("serviceaccount partial --namespace=allot");
  await create("clusterrole partial --verb=list,watch --resource=nodes,resourcequotas");
  await create("clusterrolebinding partial --clusterrole=partial --serviceaccount=allot:partial");
  await kubernetes.addContext("allot", "partial");

  const args = ["nodes", ...kubeArgs(kubernetes, "partial")];
  const { status, stderr } = spawnSync(findBinary("debug"), args, { encoding: "utf8" });
  expect(stderr).toContain("permission to list pods");
  expect(stderr).toContain("deploy/kubernetes/read-only.yaml");
  expect(status).toBe(1);
});

test("an open page follows a relabel, a stop and a restart", async ({ kubernetes, page }) => {
  const notice = page.getByRole("alert").filter({ hasText: "stale" });
  await kubernetes.kubectl(["label", "node", "n1", "rack=r1"]);
  await open(page, "/nodes?selector=rack%3Dr1");
  await expectNodes(page, ["n1"]);
  await kubernetes.kubectl(["label", "node", "n2", "rack=r1"]);
  await expectNodes(page, ["n1", "n2"]);
  await expect(notice).toBeHidden();

  await kubernetes.stop();
  await expect(notice).toContainText("cannot reach the API server at 127.0.0.1");
  await expectNodes(page, ["n1", "n2"]);

  await kubernetes.start();
  await kubernetes.kubectl(["label", "node", "n1", "rack-"]);
  await expectNodes(page, ["n2"]);
  await expect(notice).toBeHidden();
});
