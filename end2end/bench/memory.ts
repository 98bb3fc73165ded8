import { readFileSync } from "node:fs";

/** A process's resident memory, now or at its peak. It is read from /proc, so this needs Linux. */
export function megabytesOf(pid: number | undefined, field: "VmRSS" | "VmHWM"): number {
  const status = readFileSync(`/proc/${String(pid)}/status`, "utf8");
  return (Number(new RegExp(`${field}:\\s*(\\d+)`).exec(status)?.[1]) * 1024) / 1e6;
}
