// A stand-in for YuniKorn that answers with the replies captured from a real one.

import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { resolve } from "node:path";

import { CAPTURES } from "./server.ts";

export { CAPTURES };

const PARTITION = "/ws/v1/partition/default";
const FILES: Readonly<Record<string, string>> = {
  "/debug/fullstatedump": "fullstatedump",
  "/ws/v1/clusters": "clusters",
  "/ws/v1/config": "config",
  "/ws/v1/partitions": "partitions",
  [`${PARTITION}/queues`]: "queues",
  [`${PARTITION}/nodes`]: "nodes",
  [`${PARTITION}/applications/active`]: "applications-active",
  [`${PARTITION}/applications/completed`]: "applications-completed",
  [`${PARTITION}/applications/rejected`]: "applications-rejected",
  [`${PARTITION}/usage/groups`]: "usage-groups",
  [`${PARTITION}/usage/users`]: "usage-users",
};

export class CapturedYuniKorn {
  /** While this is set, every route answers with a login page, as a proxy in front of it might. */
  asksToSignIn = false;

  private readonly server = createServer((request, response) => {
    const file = FILES[request.url ?? ""];
    if (this.asksToSignIn) {
      response.setHeader("content-type", "text/html").end("<!doctype html><title>Sign in</title>");
    } else if (file === undefined) {
      response.writeHead(404).end("404 page not found");
    } else {
      const body = readFileSync(resolve(CAPTURES, "yunikorn", `${file}.json`));
      response.setHeader("content-type", "application/json").end(body);
    }
  });

  static async start(): Promise<CapturedYuniKorn> {
    const yunikorn = new CapturedYuniKorn();
    await once(yunikorn.server.listen(0, "127.0.0.1"), "listening");
    return yunikorn;
  }

  get url(): string {
    return `http://127.0.0.1:${String((this.server.address() as AddressInfo).port)}`;
  }

  stop(): void {
    this.server.close().closeAllConnections();
  }
}
