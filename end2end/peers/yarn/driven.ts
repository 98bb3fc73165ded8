// One JVM that starts ResourceManagers and submits to them on command: src/DrivenPeer.java.

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";

import { freePort } from "../../support/ports.ts";
import { spawnPeer } from "./process.ts";
import {
  type Applications,
  writeSettings,
  writeYarnScenario,
  type YarnScenario,
} from "./scenario.ts";

/** `scripts/setup` fetches the same. */
export const RELEASES = ["3.3.6", "3.4.1"] as const;
export type Release = (typeof RELEASES)[number];

/** See `Outcome` in src/SimulatedApplication.java. */
export interface Outcome {
  refusal: string | null;
  tasksRefusal: string | null;
  containers: number;
  diagnostics: string;
}

/** The JVM lives too briefly for the optimising compiler to pay off. */
const JAVA_OPTS = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC";

export class DrivenPeer {
  private readonly lines: AsyncIterator<string, undefined>;

  private constructor(
    private readonly folder: string,
    /** The web address of whichever ResourceManager runs, with no trailing slash. */
    readonly url: string,
    private readonly jvm: ReturnType<typeof spawnPeer>,
  ) {
    this.lines = createInterface(jvm.child.stdout)[Symbol.asyncIterator]();
    // If the JVM has ended, `ask` says so with its log.
    jvm.child.stdin.on("error", () => undefined);
  }

  /** Runs `use` with a JVM whose files and state are all in `folder`. */
  static async with<T>(
    release: Release,
    folder: string,
    use: (peer: DrivenPeer) => Promise<T>,
  ): Promise<T> {
    mkdirSync(folder, { recursive: true });
    // Hides conf/'s GPUs, which the default calculator refuses. A scenario's `yarnSite` may add them.
    writeFileSync(join(folder, "resource-types.xml"), "<configuration/>");
    const port = await freePort();
    const env = { HADOOP_VERSION: release, STATE_DIR: folder, JAVA_OPTS };
    const jvm = spawnPeer(["--driven", folder, String(port)], env);
    try {
      return await use(new DrivenPeer(folder, `http://127.0.0.1:${port}`, jvm));
    } finally {
      jvm.child.kill("SIGKILL");
      await jvm.closed;
    }
  }

  /** Replaces the ResourceManager with one that has played the scenario. */
  async start(scenario: YarnScenario): Promise<void> {
    writeYarnScenario(this.folder, scenario);
    await this.ask({ action: "START" });
  }

  /** Why a ResourceManager would not start with these settings, or null if it would. */
  async validate(settings: YarnScenario["settings"]): Promise<string | null> {
    writeSettings(this.folder, settings);
    return (await this.ask<{ refusal: string | null }>({ action: "VALIDATE" })).refusal;
  }

  /** Resolves once nothing more is placed. */
  submit(application: Applications): Promise<Outcome> {
    return this.ask({ action: "SUBMIT", application });
  }

  /** Resolves once other work has taken what it can of the room. */
  async kill(names: string[]): Promise<void> {
    if (names.length > 0) await this.ask({ action: "KILL", names });
  }

  private async ask<Reply>(command: object): Promise<Reply> {
    this.jvm.child.stdin.write(`${JSON.stringify(command)}\n`);
    for (;;) {
      const { value: line } = await this.lines.next();
      if (line === undefined) {
        await this.jvm.closed;
        throw new Error(`the JVM ended on ${JSON.stringify(command)}:\n${this.jvm.log()}`);
      }
      if (line.startsWith("reply ")) return JSON.parse(line.slice("reply ".length)) as Reply;
    }
  }
}
