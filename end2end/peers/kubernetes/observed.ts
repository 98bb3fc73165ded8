// Playwright's `test` with an API server, and the ways in which Allot reads that server.

import { readFile, writeFile } from "node:fs/promises";
import { resolve } from "node:path";

import { test as base, expect } from "@playwright/test";

import { findBinary, Server, type Source } from "../../support/server.ts";
import { ApiServer } from "./api-server.ts";

const REPOSITORY = resolve(import.meta.dirname, "../../..");
/** All that the first release's manifest allowed. */
const FIRST_RELEASE_RESOURCES = "nodes,pods,resourcequotas,events";

export interface Explanation {
  verdict: string;
  summary: string;
  reasons: { code: string; message: string }[];
  starts: { tasks: number; of: number };
  preemption: { starts: number; victims: { app: string }[] } | null;
}

export const test = base.extend<object, { kubernetes: ApiServer }>({
  kubernetes: [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from it.
    async ({}, use) => {
      const kubernetes = await ApiServer.create();
      const create = (line: string) => kubernetes.kubectl(["create", ...line.split(" ")]);
      try {
        await kubernetes.start();
        await kubernetes.kubectl([
          "create",
          "--filename",
          `${REPOSITORY}/deploy/kubernetes/read-only.yaml`,
          "--validate=false",
        ]);
        await create("serviceaccount old --namespace=allot");
        await create(`clusterrole old --verb=list,watch --resource=${FIRST_RELEASE_RESOURCES}`);
        await create("clusterrolebinding old --clusterrole=old --serviceaccount=allot:old");
        for (const account of ["allot", "old"]) await kubernetes.addContext("allot", account);
        await use(kubernetes);
      } finally {
        await kubernetes.remove();
      }
    },
    { scope: "worker", timeout: 180_000 },
  ],
});

/** The live cluster, with the permissions of the shipped manifest, or of the first release's. */
export function live(kubernetes: ApiServer, account: "allot" | "old" = "allot"): Source {
  return { args: ["--kube", "--kubeconfig", kubernetes.kubeconfig, "--context", account] };
}

/** What the `kubectl get` lines of docs/kubernetes.md print. A failed test's folder keeps it. */
export async function saved(kubernetes: ApiServer): Promise<Source> {
  const page = await readFile(`${REPOSITORY}/docs/kubernetes.md`, "utf8");
  const lines = page.replaceAll("\\\n", "").matchAll(/kubectl get (\S+)\s+-A -o json/g);
  const kinds = new Set([...lines].flatMap(([, list = ""]) => list.split(",")));
  const file = test.info().outputPath("cluster.json");
  await writeFile(file, await kubernetes.kubectl(["get", [...kinds].join(), "-A", "-o", "json"]));
  return { args: ["--file", file] };
}

/** A GET of a route of the API, or with a body a POST. */
export type Ask = <Answer>(route: string, body?: object) => Promise<Answer>;

/** Runs `use` on a server that has read `source`. */
export async function withAllot<T>(source: Source, use: (ask: Ask) => Promise<T>): Promise<T> {
  const server = await Server.start(findBinary("debug"), {
    args: [...source.args, "--rate-limit", "0"],
  });
  try {
    await expect.poll(async () => (await fetch(`${server.url}/readyz`)).status).toBe(200);
    return await use(async <Answer>(route: string, body?: object) => {
      const post = body && {
        method: "POST",
        headers: { "content-type": "application/json" },
        body: JSON.stringify(body),
      };
      const response = await fetch(`${server.url}/api/v1/${route}`, post);
      if (!response.ok)
        throw new Error(`${route} ${JSON.stringify(body)}: ${await response.text()}`);
      return (await response.json()) as Answer;
    });
  } finally {
    await server.stop();
  }
}
