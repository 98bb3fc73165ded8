// A real Kubernetes API server on ports and in a folder of its own.

import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import type { IncomingMessage } from "node:http";
import { request } from "node:https";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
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
  private scheduler?: ChildProcess;

  private constructor(
    private readonly folder: string,
    private readonly ports: readonly string[],
  ) {
    // A crash skips the callers' clean-up.
    process.on("exit", () => {
      this.scheduler?.kill();
      this.running?.child.kill();
    });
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

  /** Starts kube-scheduler, which listens on no port. It runs until the next stop. */
  startScheduler(): void {
    const args = ["--kubeconfig", this.kubeconfig, "--leader-elect=false", "--secure-port=0"];
    this.scheduler = spawn("kube-scheduler", args, { stdio: "ignore" });
  }

  async stop(): Promise<void> {
    this.scheduler?.kill();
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

  /** One request as the admin, for callers that make too many to start kubectl for each. */
  async call(method: string, path: string, body?: object): Promise<unknown> {
    const ca = await readFile(join(this.folder, "certs/apiserver.crt"));
    const [token = ""] = (await readFile(join(this.folder, "tokens.csv"), "utf8")).split(",");
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const options = { host: "127.0.0.1", port: this.ports[0], method, path, headers, ca };
    const sent = request(options).end(body && JSON.stringify(body));
    const [response] = (await once(sent, "response")) as [IncomingMessage];
    const reply = await text(response);
    if ((response.statusCode ?? 500) >= 300) throw new Error(`${method} ${path}: ${reply}`);
    return JSON.parse(reply);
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
