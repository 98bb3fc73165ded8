// Lists and watches as an API server gives them, for sizes at which filling a real one is too slow.

import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

import type { Source } from "../../support/server.ts";
import type { List, Objects } from "./objects.ts";

export class StandIn {
  private readonly server = createServer((request, response) => {
    this.answer(new URL(request.url ?? "", "http://127.0.0.1"), response);
  });
  private readonly watches = new Map<string, ServerResponse>();
  /** How many lists of each resource have been read to their end. */
  readonly timesListed = new Map<string, number>();

  private constructor(
    private readonly lists: Record<string, List>,
    private readonly folder: string,
  ) {}

  static async start(objects: Objects): Promise<StandIn> {
    const standIn = new StandIn(objects.lists(), await mkdtemp(join(tmpdir(), "allot-stand-in-")));
    await once(standIn.server.listen(0, "127.0.0.1"), "listening");
    const { port } = standIn.server.address() as AddressInfo;
    const config = {
      "current-context": "stand-in",
      contexts: [{ name: "stand-in", context: { cluster: "stand-in" } }],
      clusters: [{ name: "stand-in", cluster: { server: `http://127.0.0.1:${port}` } }],
    };
    await writeFile(standIn.kubeconfig, JSON.stringify(config));
    return standIn;
  }

  private get kubeconfig(): string {
    return join(this.folder, "kubeconfig");
  }

  get source(): Source {
    return { args: ["--kube", "--kubeconfig", this.kubeconfig] };
  }

  isWatched(resource: string): boolean {
    return this.watches.has(resource);
  }

  /** Sends an event to the open watch. Lists do not change with it. */
  send(resource: string, type: "MODIFIED" | "ERROR", object: object): void {
    this.watches.get(resource)?.write(`${JSON.stringify({ type, object })}\n`);
  }

  async stop(): Promise<void> {
    this.server.close().closeAllConnections();
    await rm(this.folder, { recursive: true });
  }

  private answer({ pathname, searchParams }: URL, response: ServerResponse): void {
    const resource = pathname.split("/").at(-1) ?? "";
    const list = this.lists[resource];
    if (pathname === "/version") {
      response.end(JSON.stringify({ gitVersion: "v1.34.3" }));
    } else if (!list) {
      response
        .writeHead(404)
        .end(JSON.stringify({ kind: "Status", reason: "NotFound", code: 404 }));
    } else if (searchParams.has("watch")) {
      this.watch(resource, Number(searchParams.get("timeoutSeconds")), response);
    } else {
      const [start, limit] = [searchParams.get("continue"), searchParams.get("limit")];
      response.end(JSON.stringify(this.page(resource, list, Number(start), Number(limit))));
    }
  }

  private watch(resource: string, seconds: number, response: ServerResponse): void {
    const forget = () => {
      if (this.watches.get(resource) === response) this.watches.delete(resource);
    };
    const timer = setTimeout(() => {
      forget();
      response.end();
    }, seconds * 1000);
    response.on("close", () => {
      clearTimeout(timer);
      forget();
    });
    response.flushHeaders();
    this.watches.set(resource, response);
  }

  private page(resource: string, list: List, start: number, limit: number): object {
    const { total } = list;
    const end = Math.min(start + limit, total);
    if (end === total) this.timesListed.set(resource, (this.timesListed.get(resource) ?? 0) + 1);
    return {
      metadata: { resourceVersion: "1", continue: end < total ? String(end) : "" },
      items: Array.from({ length: end - start }, (_, at) => list.make(start + at)),
    };
  }
}
