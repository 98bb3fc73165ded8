// A real Kubernetes API server on ports and in a folder of its own.

import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import type { IncomingMessage } from "node:http";
import { Agent, request } from "node:https";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";

import { freePorts } from "../../support/ports.ts";

/** Those that make pods, claims and statuses. No node's kubelet reports, so none watches nodes. */
const CONTROLLERS = [
  ...["deployment", "replicaset", "statefulset", "daemonset", "job", "garbagecollector"],
  ...["resourcequota", "disruption", "resourceclaim-controller", "ephemeral-volume"],
  ...["persistentvolume-binder", "pv-protection", "pvc-protection"],
];

/** An answer of the API server's that is no success. */
export class Refusal extends Error {}

/** Does `work` for each item, so many at a time. */
export async function inParallel<T>(
  items: readonly T[],
  width: number,
  work: (item: T) => Promise<unknown>,
): Promise<void> {
  const queue = items.values();
  const worker = async () => {
    for (const item of queue) await work(item);
  };
  await Promise.all(Array.from({ length: width }, worker));
}

export class ApiServer {
  private running?: { child: ChildProcess; closed: Promise<unknown> };
  private scheduler?: ChildProcess;
  private controllerManager?: ChildProcess;
  private admin?: { agent: Agent; token: string };

  private constructor(
    private readonly folder: string,
    private readonly ports: readonly string[],
  ) {
    // A crash skips the callers' clean-up.
    process.on("exit", () => {
      this.stopScheduler();
      this.stopControllerManager();
      this.running?.child.kill();
    });
  }

  static async create(): Promise<ApiServer> {
    return new ApiServer(
      await mkdtemp(join(tmpdir(), "allot-kubernetes-")),
      (await freePorts(3)).map(String),
    );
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
    const [token = ""] = (await readFile(join(this.folder, "tokens.csv"), "utf8")).split(",");
    const { cert } = await this.certificate();
    this.admin = { agent: new Agent({ ca: cert, keepAlive: true }), token };
  }

  /** Its own, which is good for any server on loopback. */
  async certificate(): Promise<{ cert: Buffer; key: Buffer }> {
    const read = (ending: string) => readFile(join(this.folder, `certs/apiserver.${ending}`));
    return { cert: await read("crt"), key: await read("key") };
  }

  /**
   * Starts kube-scheduler, unthrottled and with these further settings, and gives its process id.
   * It listens on no port, and runs until the next stop.
   */
  async startScheduler(settings: object = {}): Promise<number | undefined> {
    const config = {
      apiVersion: "kubescheduler.config.k8s.io/v1",
      kind: "KubeSchedulerConfiguration",
      clientConnection: { kubeconfig: this.kubeconfig, qps: 100_000, burst: 100_000 },
      leaderElection: { leaderElect: false },
      ...settings,
    };
    const file = join(this.folder, "scheduler.json");
    await writeFile(file, JSON.stringify(config));
    const args = ["--config", file, "--secure-port=0"];
    this.scheduler = spawn("kube-scheduler", args, { stdio: "ignore" });
    return this.scheduler.pid;
  }

  stopScheduler(): void {
    this.scheduler?.kill("SIGKILL");
  }

  /** Starts kube-controller-manager, unthrottled. It listens on no port. */
  startControllerManager(): void {
    const args = [
      ...["--kubeconfig", this.kubeconfig, "--leader-elect=false", "--secure-port=0"],
      ...["--kube-api-qps=100000", "--kube-api-burst=100000"],
      // A recount while pods are being created can miss some, and so let in more than the quota.
      "--resource-quota-sync-period=1h",
      // A claim that the binder takes before it has seen the claim's volume waits this long.
      "--pvclaimbinder-sync-period=1s",
      `--controllers=${CONTROLLERS.join()}`,
    ];
    this.controllerManager = spawn("kube-controller-manager", args, { stdio: "ignore" });
  }

  stopControllerManager(): void {
    this.controllerManager?.kill("SIGKILL");
  }

  async stop(): Promise<void> {
    this.stopScheduler();
    this.stopControllerManager();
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
    const run = promisify(execFile)("kubectl", [...own, ...args], { env, maxBuffer: 2 ** 28 });
    if (input) run.child.stdin?.end(input);
    return (await run).stdout.trim();
  }

  /** Runs helm as the admin, with all that it keeps in this server's folder. */
  async helm(args: readonly string[], input = ""): Promise<string> {
    const homes = ["HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME", "KUBECACHEDIR"];
    const own = Object.fromEntries(homes.map((name) => [name, join(this.folder, "cache")]));
    const env = { ...process.env, ...own, GOGC: "off" };
    const run = promisify(execFile)("helm", ["--kubeconfig", this.kubeconfig, ...args], { env });
    if (input) run.child.stdin?.end(input);
    return (await run).stdout;
  }

  /** One request as the admin, whose reply has yet to be read. A PATCH is a strategic merge. */
  async open(method: string, path: string, body?: object): Promise<IncomingMessage> {
    if (!this.admin) throw new Error("the API server has not been started");
    const { agent, token } = this.admin;
    const payload = body ? JSON.stringify(body) : "";
    const headers = {
      authorization: `Bearer ${token}`,
      "content-type": `application/${method === "PATCH" ? "strategic-merge-patch+json" : "json"}`,
      "content-length": Buffer.byteLength(payload),
    };
    const options = { host: "127.0.0.1", port: this.ports[0], method, path, headers, agent };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request(options, resolve).on("error", reject).end(payload);
    });
    if ((response.statusCode ?? 500) < 300) return response;
    throw new Refusal(`${method} ${path}: ${await text(response)}`);
  }

  /** One request as the admin, for callers that make too many to start kubectl for each. */
  async call(method: string, path: string, body?: object): Promise<unknown> {
    return JSON.parse(await text(await this.open(method, path, body)));
  }

  /** Removes from etcd all of a resource whose keys start so, far sooner than the API server would. */
  async wipe(resource: string, prefix = ""): Promise<void> {
    const encode = (key: string) => Buffer.from(`/registry/${key}`).toString("base64");
    // `~` sorts after every character of a name.
    const start = `${resource}/${prefix}`;
    const body = JSON.stringify({ key: encode(start), range_end: encode(`${start}~`) });
    const url = `http://127.0.0.1:${String(this.ports[1])}/v3/kv/deleterange`;
    const response = await fetch(url, { method: "POST", body });
    if (!response.ok) throw new Error(`etcd kept the ${resource}: ${await response.text()}`);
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
