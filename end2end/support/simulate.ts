// One `allot simulate` process, run to its end.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";

/** The contents of an allot.yaml. */
export interface Scenario {
  scheduling?: object;
  partitions: object[];
  queues: object[];
  nodes: object[];
  applications: object[];
}

export interface Simulation {
  settled: boolean;
  started: number;
  queues: { path: string; partition: string | null; used: Partial<Record<string, number>> }[];
}

export interface Run {
  report: Simulation;
  /** From the process's start to its exit. */
  seconds: number;
  /** Its greatest resident set; NaN where there is no /proc. */
  peakBytes: number;
}

/** Writes YAML, with each entry of a list on a line. */
export function writeScenario(file: string, scenario: Scenario): void {
  const lines = Object.entries(scenario).flatMap(([key, value]: [string, unknown]) =>
    Array.isArray(value) && value.length > 0
      ? [`${key}:`, ...value.map((entry) => `  - ${JSON.stringify(entry)}`)]
      : [`${key}: ${JSON.stringify(value)}`],
  );
  writeFileSync(file, `${lines.join("\n")}\n`);
}

function highWaterMark(pid: number | undefined): number {
  try {
    const status = readFileSync(`/proc/${String(pid)}/status`, "utf8");
    return Number(/VmHWM:\s*(\d+)/.exec(status)?.[1]) * 1024;
  } catch {
    return NaN;
  }
}

/** Throws unless the scenario settles. */
export async function simulate(binary: string, file: string): Promise<Run> {
  const start = performance.now();
  const child = spawn(binary, ["simulate", "--file", file, "-o", "json"], {
    stdio: ["ignore", "pipe", "pipe"],
  });
  let log = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => (log += text));

  // A large report fills the pipe, so the process is still there to be asked when its work is done.
  let peakBytes = NaN;
  const chunks: Buffer[] = [];
  child.stdout.on("data", (chunk: Buffer) => {
    peakBytes = highWaterMark(child.pid) || peakBytes;
    chunks.push(chunk);
  });
  await once(child, "close");
  const seconds = (performance.now() - start) / 1000;

  if (child.exitCode !== 0) throw new Error(`allot simulate failed on ${file}:\n${log}`);
  const report = JSON.parse(Buffer.concat(chunks).toString()) as Simulation;
  if (!report.settled) throw new Error(`${file} did not settle`);
  return { report, seconds, peakBytes };
}
