import { readFileSync } from "node:fs";

/** A process's resident memory, now or at its peak. It is read from /proc, so this needs Linux. */
export function megabytesOf(pid: number | undefined, field: "VmRSS" | "VmHWM" | "RssFile"): number {
  const status = readFileSync(`/proc/${String(pid)}/status`, "utf8");
  return (Number(new RegExp(`${field}:\\s*(\\d+)`).exec(status)?.[1]) * 1024) / 1e6;
}

/** The seconds of CPU that a process has used, to the kernel's hundredth of a second. */
export function cpuSecondsOf(pid: number | undefined): number {
  const stat = readFileSync(`/proc/${String(pid)}/stat`, "utf8");
  const [user, system] = stat.slice(stat.lastIndexOf(")")).split(" ").slice(12, 14).map(Number);
  return ((user ?? NaN) + (system ?? NaN)) / 100;
}
