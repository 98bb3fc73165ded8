// What every node's kubelet would do to its pods, with nothing run.
//
// A bound pod starts, and a deleted one goes after its whole grace period. A pod whose image is
// `exit:CODE` ends by itself, with that code. A pod's log is its name and its command.

import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { createServer, type Server } from "node:https";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

import { type ApiServer, Refusal } from "./api-server.ts";
import { hasEnded, isLeaving, pathOf, type Pod, type Pods } from "./pods.ts";

const RUN_MILLISECONDS = 500;

export class Kubelet {
  private constructor(
    private readonly kubernetes: ApiServer,
    private readonly pods: Pods,
    private readonly server: Server,
  ) {}

  static async start(kubernetes: ApiServer, pods: Pods): Promise<Kubelet> {
    const server = createServer(await kubernetes.certificate());
    const kubelet = new Kubelet(kubernetes, pods, server);
    server.on("request", (request, response) => {
      // The path is /containerLogs/NAMESPACE/POD/CONTAINER.
      const { pathname, searchParams } = new URL(request.url ?? "", "https://127.0.0.1");
      kubelet.log(pathname.split("/")[3] ?? "", searchParams.has("follow"), response);
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    pods.listen((before, after) => {
      if (after?.spec.nodeName === undefined) return;
      if (before?.spec.nodeName === undefined) void kubelet.run(after);
      if (isLeaving(after) && !(before && isLeaving(before))) void kubelet.remove(after);
    });
    return kubelet;
  }

  /** The part of a Node's status that leads the API server here for logs. */
  get address(): object {
    return {
      addresses: [{ type: "InternalIP", address: "127.0.0.1" }],
      daemonEndpoints: { kubeletEndpoint: { Port: (this.server.address() as AddressInfo).port } },
    };
  }

  stop(): void {
    this.server.close().closeAllConnections();
  }

  /** Ends a pod as if its command had exited, once it runs. */
  async end(name: string, exitCode = 0): Promise<void> {
    await this.pods.until(`${name} to run`, () => this.pods.get(name)?.status.phase !== "Pending");
    const pod = this.pods.get(name);
    const terminated = { exitCode, reason: exitCode ? "Error" : "Completed" };
    if (pod) await this.report(pod, exitCode ? "Failed" : "Succeeded", { terminated });
  }

  private async run(pod: Pod): Promise<void> {
    await this.report(pod, "Running", { running: {} });
    const code = /^exit:(\d+)$/.exec(pod.spec.containers[0]?.image ?? "")?.[1];
    if (code === undefined) return;
    await sleep(RUN_MILLISECONDS);
    await this.end(pod.metadata.name, Number(code));
  }

  private async remove(pod: Pod): Promise<void> {
    const { uid, deletionGracePeriodSeconds: seconds = 0 } = pod.metadata;
    if (seconds === 0) return;
    await sleep(seconds * 1000, undefined, { ref: false });
    await this.send("DELETE", pathOf(pod), { gracePeriodSeconds: 0, preconditions: { uid } });
  }

  private async report(pod: Pod, phase: string, state: object): Promise<void> {
    const ready = phase === "Running";
    const status = {
      phase,
      conditions: [{ type: "Ready", status: ready ? "True" : "False" }],
      containerStatuses: pod.spec.containers.map(({ name, image }) => {
        return { name, image, ready, state };
      }),
    };
    const { uid } = pod.metadata;
    await this.send("PATCH", `${pathOf(pod)}/status`, { metadata: { uid }, status });
  }

  /** Waits out an API server that is down. A refusal means that the pod has gone meanwhile. */
  private async send(method: string, path: string, body: object): Promise<void> {
    while (this.server.listening) {
      try {
        await this.kubernetes.call(method, path, body);
        return;
      } catch (error) {
        if (error instanceof Refusal && /"code":4(04|09|22)/.test(error.message)) return;
        await sleep(200);
      }
    }
  }

  private log(name: string, follows: boolean, response: ServerResponse): void {
    const pod = this.pods.get(name);
    if (!pod || pod.status.phase === "Pending") {
      response.writeHead(400).end(`the container in pod "${name}" is waiting to start`);
      return;
    }
    const { command = [], args = [] } = pod.spec.containers[0] ?? {};
    response.write(`${name} ran ${JSON.stringify([...command, ...args])}\n`);
    const isOver = () => {
      const now = this.pods.get(name);
      return !follows || !now || hasEnded(now);
    };
    const end = () => response.end();
    this.pods.until(`${name} to end`, isOver).then(end, end);
  }
}
