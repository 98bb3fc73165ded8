// An `allot serve` process on a port of its own.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import { gunzipSync } from "node:zlib";

/** Where `allot` gets its cluster. */
export interface Source {
  readonly args: readonly string[];
}

/** One of the files in clusters/. */
export function cluster(name: string): Source {
  return { args: ["--file", resolve(import.meta.dirname, "../clusters", `${name}.yaml`)] };
}

/** The same, as the starting state of a cluster that Allot schedules. */
export function scheduled(name = "scheduled"): Source {
  return { args: ["--schedule", ...cluster(name).args] };
}

export const CAPTURES = resolve(import.meta.dirname, "../../crates/sources/tests/captures");

function files(...paths: string[]): Source {
  return { args: paths.flatMap((path) => ["--file", resolve(CAPTURES, path)]) };
}

/** A company's Kubernetes cluster: 150 nodes with real labels, in 10 pools, and 40 teams. */
export function company(): Source {
  const folder = resolve(import.meta.dirname, "../../target/end2end");
  const path = resolve(folder, "company.json");
  const zipped = resolve(CAPTURES, "kubernetes/company/cluster-all-labels.json.gz");
  if (!existsSync(path) || statSync(path).mtimeMs < statSync(zipped).mtimeMs) {
    // Workers unpack it at the same time, and none may read another's half-written file.
    const partial = `${path}.${process.pid}`;
    mkdirSync(folder, { recursive: true });
    writeFileSync(partial, gunzipSync(readFileSync(zipped)));
    renameSync(partial, path);
  }
  return files(path);
}

/** The replies of a real ResourceManager. */
export function yarnCapture(): Source {
  return files(...["scheduler", "nodes", "apps"].map((name) => `yarn/3.4.1/${name}.json`));
}

/** The state dump of a real YuniKorn, with its Kubernetes objects. */
export function yunikornCapture(): Source {
  return files("yunikorn/fullstatedump.json", "yunikorn/kubernetes.json");
}

/** The admin token of every server. It has characters that a URL and a cookie must encode. */
export const TOKEN = "end2end+token/0123456789=";

export function demo(nodes = 200): Source {
  return { args: ["--demo", "--demo-nodes", String(nodes)] };
}

/** `ALLOT_BIN`, else the binary that cargo builds with this profile. */
export function findBinary(profile: "debug" | "release"): string {
  const path =
    process.env.ALLOT_BIN ?? resolve(import.meta.dirname, "../../target", profile, "allot");
  if (!existsSync(path)) throw new Error(`there is no ${path}; build it, or set ALLOT_BIN`);
  return path;
}

// A crash skips the callers' clean-up, and must not leave servers behind.
const running = new Set<ChildProcess>();
process.on("exit", () => {
  for (const child of running) child.kill("SIGKILL");
});

async function launch(binary: string, source: Source, address: string) {
  const child = spawn(binary, ["serve", "--listen", address, ...source.args], {
    env: { ...process.env, ALLOT_ADMIN_TOKEN: TOKEN },
    stdio: ["ignore", "pipe", "pipe"],
  });
  running.add(child);
  const closed = once(child, "close").finally(() => running.delete(child));
  let log = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => (log += text));

  const announced = once(createInterface(child.stdout), "line");
  const [line] = (await Promise.race([announced, closed])) as unknown[];
  const url = /http:\/\/\S+$/.exec(String(line))?.[0];
  if (url === undefined) {
    child.kill("SIGKILL");
    throw new Error(`allot serve ${source.args.join(" ")} gave no address:\n${log}`);
  }
  return { child, closed, url };
}

export class Server {
  private constructor(
    private readonly binary: string,
    private readonly source: Source,
    private current: Awaited<ReturnType<typeof launch>>,
  ) {}

  /** Resolves once the server has its whole cluster. */
  static async start(binary: string, source: Source): Promise<Server> {
    return new Server(binary, source, await launch(binary, source, "127.0.0.1:0"));
  }

  /** With no trailing slash. */
  get url(): string {
    return this.current.url;
  }

  get pid(): number | undefined {
    return this.current.child.pid;
  }

  /** Ends it at once, as a crash would. Does nothing if it has already ended. */
  async stop(): Promise<void> {
    this.current.child.kill("SIGKILL");
    await this.current.closed;
  }

  /** Starts it afresh at the same address. */
  async restart(): Promise<void> {
    await this.stop();
    this.current = await launch(this.binary, this.source, new URL(this.url).host);
  }
}
