// What the Helm chart installs, on a real API server.

import { expect } from "@playwright/test";

import type { ApiServer } from "./kubernetes/api-server.ts";
import { ask, Release } from "./kubernetes/chart.ts";
import { type Labels, manifest } from "./kubernetes/pods.ts";
import { config, NODES, test, VALUES } from "./kubernetes/scheduled.ts";

/** Each is `VERB RESOURCE[.GROUP][/SUBRESOURCE] [NAME]`, in the release's namespace. */
const WRITES = ["create pods/binding", "create pods/eviction", "patch nodes", "create events"];
const NEVER = [
  "create pods",
  "delete pods",
  "patch pods",
  "get pods/log",
  "delete nodes",
  "list secrets",
  "list configmaps",
  "patch configmaps another",
  "update leases.coordination.k8s.io another",
];

/** Those of the requests that the release's service account may make. */
async function allowed(kubernetes: ApiServer, release: Release, requests: string[]) {
  const user = `system:serviceaccount:${release.name}:${release.name}`;
  const granted = [];
  for (const request of requests) {
    const pattern = /^(\w+) (\w+)\.?([\w.]*)\/?(\w*) ?(\w*)$/;
    const [, verb, resource, group, subresource, name] = pattern.exec(request) ?? [];
    const resourceAttributes = {
      namespace: release.name,
      verb,
      resource,
      group,
      subresource,
      name,
    };
    const path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
    const review = await kubernetes.call("POST", path, { spec: { user, resourceAttributes } });
    if ((review as { status: { allowed: boolean } }).status.allowed) granted.push(request);
  }
  return granted;
}

test("the scheduler may do no more than it needs", async ({ shared }) => {
  const own = [
    "list csinodes.storage.k8s.io",
    "patch configmaps allot",
    "update leases.coordination.k8s.io allot",
  ];
  const granted = await allowed(shared.kubernetes, shared.release, [...WRITES, ...own, ...NEVER]);
  expect(granted).toEqual([...WRITES, ...own]);
});

test("its pod meets the restricted Pod Security Standard", async ({ shared: { kubernetes } }) => {
  const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
  await kubernetes.call("POST", "/api/v1/namespaces", { metadata: { name: "strict", labels } });
  const admit = (spec: object) =>
    kubernetes.call("POST", "/api/v1/namespaces/strict/pods?dryRun=All", {
      metadata: { name: "trial" },
      spec,
    });
  const found = await kubernetes.call("GET", "/apis/apps/v1/namespaces/allot/deployments/allot");
  await admit((found as { spec: { template: { spec: object } } }).spec.template.spec);
  await expect(admit(manifest("lax", {}).spec)).rejects.toThrow("violates PodSecurity");
});

test("the read-only mode shows the cluster, and may change nothing", async ({ shared }) => {
  const { kubernetes, pods } = shared;
  const release = await Release.install(kubernetes, "allot-reader", {});
  expect(await allowed(kubernetes, release, [...WRITES, ...NEVER])).toEqual([]);
  const allot = await release.start();
  try {
    await pods.create([
      manifest("held", { cpu: "3" }, { spec: { nodeName: "cpu-0" } }),
      manifest("unplaced", { cpu: "1" }),
    ]);
    await expect
      .poll(() => ask(allot, "nodes").catch(String))
      .toMatchObject({ total: NODES.length, used: { cpu: 3000 } });
    expect(await ask(allot, "source")).toMatchObject({ stale: null, notes: [] });
    expect((await fetch(`${allot.url}/api/v1/nodes`)).status).toBe(401);
    for (const probe of ["healthz", "readyz"]) {
      expect((await fetch(`${allot.url}/${probe}`)).status).toBe(200);
    }
    const cordon = { edits: [{ op: "cordon", nodes: { names: ["spare"] } }] };
    await expect(ask(allot, "admin/edits", cordon)).rejects.toThrow('"status":409');
    expect(pods.get("unplaced")?.spec.nodeName).toBeUndefined();
  } finally {
    await allot.stop();
    await pods.remove(pods.all());
  }
});

test("an upgrade keeps the token, and edits until the value changes", async ({ shared }) => {
  const { kubernetes, release } = shared;
  const data = async (resource: string) =>
    ((await kubernetes.call("GET", release.path(resource))) as { data: Labels }).data;
  const [secret, edited] = [await data("secrets"), { "allot.yaml": config(30) }];
  await kubernetes.call("PATCH", release.path("configmaps"), { data: edited });

  await release.upgrade({ ...VALUES, replicas: 3 });
  expect(await data("configmaps")).toEqual(edited);
  expect(await data("secrets")).toEqual(secret);

  // From version 4, Helm overwrites what another has written only when it is told to.
  const force = (await kubernetes.helm(["upgrade", "--help"])).includes("--force-conflicts");
  const changed = `${config()}# changed\n`;
  await release.upgrade({ ...VALUES, config: changed }, ...(force ? ["--force-conflicts"] : []));
  expect(await data("configmaps")).toEqual({ "allot.yaml": changed });
});
