// A ResourceManager process on a port of its own, playing one scenario.

import { resolve } from "node:path";
import { createInterface } from "node:readline";

import { freePort } from "../../support/ports.ts";
import type { Source } from "../../support/server.ts";
import { spawnPeer } from "./process.ts";

/** One of the folders in scenarios/. */
export function scenario(name: string): string {
  return resolve(import.meta.dirname, "scenarios", name);
}

async function launch(folder: string, port: number) {
  const { child, closed, log } = spawnPeer([folder, String(port)]);
  const output: string[] = [];
  const ready = new Promise<boolean>((settle) => {
    createInterface(child.stdout).on("line", (line) => {
      if (line === "ready") settle(true);
      else output.push(line);
    });
  });
  if (!(await Promise.race([ready, closed.then(() => false)]))) {
    throw new Error(`the ResourceManager ended before it was ready:\n${log()}`);
  }
  return { child, closed, output };
}

export class ResourceManager {
  private constructor(
    private readonly folder: string,
    private readonly port: number,
    private current: Awaited<ReturnType<typeof launch>>,
  ) {}

  /** Resolves once the scenario has settled. */
  static async start(folder: string): Promise<ResourceManager> {
    const port = await freePort();
    return new ResourceManager(folder, port, await launch(folder, port));
  }

  /** With no trailing slash. */
  get url(): string {
    return `http://127.0.0.1:${this.port}`;
  }

  get source(): Source {
    return { args: ["--yarn", this.url] };
  }

  /** The lines that it printed as it played the scenario. */
  get output(): readonly string[] {
    return this.current.output;
  }

  async get<Reply>(route: string): Promise<Reply> {
    return (await (await this.request(route, "GET")).json()) as Reply;
  }

  async relabel(node: string, label: string): Promise<void> {
    await this.request(`nodes/${node}/replace-labels?labels=${label}&user.name=yarn`, "POST");
  }

  /** Ends it at once, as a crash would. Does nothing if it has already ended. */
  async stop(): Promise<void> {
    this.current.child.kill("SIGKILL");
    await this.current.closed;
  }

  /** Plays the scenario afresh at the same address. */
  async restart(): Promise<void> {
    await this.stop();
    this.current = await launch(this.folder, this.port);
  }

  private async request(route: string, method: string): Promise<Response> {
    const headers = { accept: "application/json" };
    const response = await fetch(`${this.url}/ws/v1/cluster/${route}`, { method, headers });
    if (!response.ok) throw new Error(`${route}: ${response.status} ${await response.text()}`);
    return response;
  }
}
