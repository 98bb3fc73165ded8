// The JVM that `run` starts.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";

// A crash skips the callers' clean-up, and must not leave a JVM behind.
const running = new Set<ChildProcess>();
process.on("exit", () => {
  for (const child of running) child.kill("SIGKILL");
});

/** `log` gives the end of its standard error. */
export function spawnPeer(args: string[], env: Record<string, string> = {}) {
  const child = spawn(resolve(import.meta.dirname, "run"), args, {
    env: { ...process.env, ...env },
  });
  running.add(child);
  const closed = once(child, "close").finally(() => running.delete(child));
  let log = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => (log = (log + text).slice(-8000)));
  return { child, closed, log: () => log };
}
