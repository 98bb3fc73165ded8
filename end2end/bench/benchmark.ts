// What a benchmark is. To add one, write a module in benchmarks/ and list it in main.ts.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { Server, type Source } from "../support/server.ts";
import { type Scenario, writeScenario } from "../support/simulate.ts";

export interface Target {
  /** As it is printed, such as `under 30 KB`. */
  text: string;
  met: boolean;
}

export interface Figure {
  name: string;
  /** With its unit. */
  measured: string;
  target?: Target;
}

export interface Benchmark {
  /** The word that chooses it on the command line. */
  name: string;
  title: string;
  /** Throws if what it measured is not what it meant to, such as an error page. */
  run(binary: string): Promise<Figure[]>;
}

/** Runs `measure` on a fresh server, which is stopped whatever happens. */
export async function withServer<T>(
  binary: string,
  source: Source,
  measure: (server: Server) => Promise<T>,
): Promise<T> {
  const server = await Server.start(binary, { args: [...source.args, "--rate-limit", "0"] });
  try {
    return await measure(server);
  } finally {
    await server.stop();
  }
}

/** Runs `measure` with an empty folder, which is removed whatever happens. */
export async function withFolder<T>(measure: (folder: string) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), "allot-bench-"));
  try {
    return await measure(folder);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** Runs `measure` on a fresh server that schedules `scenario`. */
export function withScheduled<T>(
  binary: string,
  scenario: Scenario,
  measure: (server: Server) => Promise<T>,
): Promise<T> {
  return withFolder((folder) => {
    const file = join(folder, "allot.yaml");
    writeScenario(file, scenario);
    return withServer(binary, { args: ["--schedule", "--file", file] }, measure);
  });
}
