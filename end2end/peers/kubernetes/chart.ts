// A release of the Helm chart. No kubelet runs its Deployment, so its command line is run here.

import { resolve } from "node:path";

import { expect } from "@playwright/test";

import { findBinary, Server, TOKEN } from "../../support/server.ts";
import type { ApiServer } from "./api-server.ts";

const CHART = resolve(import.meta.dirname, "../../../deploy/helm/allot");

interface Deployment {
  spec: { template: { spec: { serviceAccountName: string; containers: { args: string[] }[] } } };
}

export class Release {
  private args: string[] = [];

  /** `name` is also that of its namespace and, since it has `allot` in it, of its objects. */
  private constructor(
    private readonly kubernetes: ApiServer,
    readonly name: string,
  ) {}

  static async install(kubernetes: ApiServer, name: string, values: object): Promise<Release> {
    const release = new Release(kubernetes, name);
    await release.upgrade(values, "--install", "--create-namespace");
    const path = `/apis/apps/v1/namespaces/${name}/deployments/${name}`;
    const { spec } = ((await kubernetes.call("GET", path)) as Deployment).spec.template;
    await kubernetes.addContext(name, spec.serviceAccountName);
    const given = spec.containers[0]?.args ?? [];
    release.args = [
      ...given.filter((arg) => arg !== "serve" && !arg.startsWith("--listen=")),
      ...["--kubeconfig", kubernetes.kubeconfig, "--context", spec.serviceAccountName],
    ];
    return release;
  }

  async upgrade(values: object, ...flags: string[]): Promise<void> {
    const args = ["upgrade", this.name, CHART, "--namespace", this.name, "--values=-", ...flags];
    await this.kubernetes.helm(args, JSON.stringify(values));
  }

  /** The path of its own object among a core resource, such as `configmaps`. */
  path(resource: string): string {
    return `/api/v1/namespaces/${this.name}/${resource}/${this.name}`;
  }

  /** Starts one replica, with the container's arguments and its service account's token. */
  async start(): Promise<Server> {
    const replica = await Server.start(findBinary("debug"), { args: this.args });
    // A Service sends a replica nothing until its probe passes.
    await expect.poll(async () => (await fetch(`${replica.url}/readyz`)).status).toBe(200);
    return replica;
  }
}

/** One request to a replica's API as its admin, which must succeed. With a body it is a POST. */
export async function ask<Reply>(server: Server, path: string, body?: object): Promise<Reply> {
  const response = await fetch(`${server.url}/api/v1/${path}`, {
    method: body ? "POST" : "GET",
    headers: { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" },
    body: body && JSON.stringify(body),
  });
  if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
  return (await response.json()) as Reply;
}
