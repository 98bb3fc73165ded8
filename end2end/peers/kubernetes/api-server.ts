// A real Kubernetes API server on ports and in a folder of its own.

import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

/** They are held all at once, so that no two are the same. */
async function freePorts(count: number): Promise<string[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => String((server.address() as AddressInfo).port));
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

export class ApiServer {
  private running?: { child: ChildProcess; closed: Promise<unknown> };

  private constructor(
    private readonly folder: string,
    private readonly ports: readonly string[],
  ) {
    // A crash skips the callers' clean-up.
    process.on("exit", () => this.running?.child.kill());
  }

  static async create(): Promise<ApiServer> {
    return new ApiServer(await mkdtemp(join(tmpdir(), "allot-kubernetes-")), await freePorts(3));
  }

  /** Its current context is an admin's. */
  get kubeconfig(): string {
    return join(this.folder, "kubeconfig");
  }

  /** Resolves once it is ready. After a stop it has the objects that it had. */
  async start(): Promise<void> {
    const child = spawn(resolve(import.meta.dirname, "run"), [this.folder, ...this.ports], {
      stdio: ["ignore", "pipe", "inherit"],
    });
    const closed = once(child, "close");
    this.running = { child, closed };
    const announced = once(createInterface(child.stdout), "line");
    const [line] = (await Promise.race([announced, closed])) as unknown[];
    if (line !== "ready") throw new Error("the Kubernetes API server did not start");
  }

  async stop(): Promise<void> {
    this.running?.child.kill();
    await this.running?.closed;
  }

  async remove(): Promise<void> {
    await this.stop();
    await rm(this.folder, { recursive: true });
  }

  /** Runs kubectl as the admin, and gives what it prints. */
  async kubectl(args: readonly string[], input = ""): Promise<string> {
    const own = ["--kubeconfig", this.kubeconfig, "--cache-dir", join(this.folder, "cache")];
    // It lives too briefly to need its garbage collected, and starts sooner without.
    const env = { ...process.env, GOGC: "off" };
    const run = promisify(execFile)("kubectl", [...own, ...args], { env });
    if (input) run.child.stdin?.end(input);
    return (await run).stdout.trim();
  }

  async create(items: readonly object[]): Promise<void> {
    const list = JSON.stringify({ apiVersion: "v1", kind: "List", items });
    await this.kubectl(["create", "--validate=false", "--filename", "-"], list);
  }

  /** Adds a context that has the name and the token of a service account. */
  async addContext(namespace: string, account: string): Promise<void> {
    const token = await this.kubectl(["create", "token", account, "--namespace", namespace]);
    await this.kubectl(["config", "set-credentials", account, "--token", token]);
    await this.kubectl(["config", "set-context", account, "--cluster=local", "--user", account]);
  }
}
