// When an answer of Allot's agrees with what a ResourceManager did.

import { spawn } from "node:child_process";
import { once } from "node:events";

import { findBinary } from "../../support/server.ts";
import type { Release } from "./driven.ts";
import type { Submission } from "./fit-trial.ts";

/** One `allot` command, run to its end. */
export interface Finished {
  failed: boolean;
  stdout: string;
  stderr: string;
}

export interface Explanation {
  verdict: "starts" | "waits" | "never" | "unknown" | "none";
  summary: string;
  reasons: { code: string }[];
  starts: { tasks: number };
}

/** The reasons which say that the ResourceManager would turn the work down. */
const REFUSAL_CODES = ["rejected", "noAccess", "unknownPartition", "queueStopped"];

/** `user` is who Allot is to the ResourceManager. */
export async function allot(args: string[], { user = "yarn", input = "" } = {}): Promise<Finished> {
  const child = spawn(findBinary("debug"), args, {
    env: { ...process.env, ALLOT_SOURCE_USER: user },
  });
  const output = { stdout: "", stderr: "" };
  child.stdout.setEncoding("utf8").on("data", (text: string) => (output.stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text: string) => (output.stderr += text));
  // A command that fails before it reads its input is judged by its output.
  child.stdin.on("error", () => undefined).end(input);
  await once(child, "close");
  return { failed: child.exitCode !== 0, ...output };
}

/** YARN renews the figures behind its AM limits only at times, and no reply says when it last did. */
export function doubtsAmLimit({ stdout }: Finished): boolean {
  return stdout.includes("cannot tell whether it gets past the AM limit");
}

/** What is wrong with the answer of `fit -o json`, if anything. */
export function fitFault(submission: Submission<Finished>): string | undefined {
  const { request, answer, outcome, containersAlone } = submission;
  if (answer.stdout === "") {
    const refusal = outcome.refusal ?? "";
    const noLeaf = /unknown queue|non-leaf|ambiguous|not exist|not a leaf/i.test(refusal);
    // YARN checks the master's size and the ACLs before the queue, and names only the first fault.
    const isRefused = noLeaf || /maximum allowed allocation|permission to submit/.test(refusal);
    return isRefused && answer.stderr.includes("queue") ? undefined : "fit failed";
  }
  const { verdict, reasons, starts } = JSON.parse(answer.stdout) as Explanation;
  if (verdict === "unknown")
    return request.hiddenFact || doubtsAmLimit(answer) ? undefined : "the replies have the facts";

  if (outcome.refusal !== null) {
    // At `maximum-applications`, the same submission succeeds once another application ends.
    const mayWait = /already has \d+ applications/.test(outcome.refusal);
    const agrees = verdict === "never" || (mayWait && verdict === "waits");
    return agrees && starts.tasks === 0 ? undefined : "YARN refused it";
  }
  if (outcome.tasksRefusal !== null) {
    const agrees = verdict === "never" || (outcome.containers === 0 && verdict === "waits");
    return agrees && starts.tasks <= outcome.containers ? undefined : "YARN refused its tasks";
  }

  if (REFUSAL_CODES.includes(reasons[0]?.code ?? "")) return "YARN accepted it";
  if (starts.tasks !== outcome.containers) return `YARN started ${outcome.containers}`;
  if ((verdict === "starts") !== (starts.tasks === request.containers))
    return "the verdict belies the count";
  const tasksCanRun =
    containersAlone === undefined || containersAlone >= Math.min(2, request.containers);
  if (verdict === "never" && tasksCanRun) return "it runs on the idle cluster";
  if (verdict === "waits" && containersAlone === 0) return "it does not start on the idle cluster";
  return undefined;
}

/** What is wrong with the answer of `check` on `file`, if anything. */
export function checkFault(
  answer: Finished,
  file: string,
  refusedBy: Release[],
  acceptedBy: Release[],
): string | undefined {
  if (acceptedBy.length === 0) return answer.failed ? undefined : "every release refuses it";
  if (answer.failed) return `${acceptedBy.join(" and ")} would start with it`;
  if (refusedBy.length === 0) return undefined;
  const warnsOfRelease = /^warning:.*\b3\.[34]\b/m.test(answer.stderr.replaceAll(file, ""));
  return warnsOfRelease ? undefined : `no warning says that ${refusedBy.join(" and ")} refuses it`;
}
