// Calls to a server that Allot schedules.

import { type Server, TOKEN } from "../support/server.ts";
import { download } from "./http.ts";

export async function read<T>(server: Server, path: string): Promise<T> {
  return JSON.parse((await download(`${server.url}/api/v1/${path}`)).body.toString()) as T;
}

/** Makes a change as the admin, and gives the milliseconds until it was answered. */
export async function write(server: Server, method: string, path: string, body?: object) {
  const start = performance.now();
  const response = await fetch(`${server.url}/api/v1/${path}`, {
    method,
    headers: { authorization: `Bearer ${TOKEN}` },
    body: body ? JSON.stringify(body) : null,
  });
  const text = await response.text();
  if (!response.ok) throw new Error(`${method} ${path} answered ${response.status}: ${text}`);
  return performance.now() - start;
}

/** The scheduler's own counters. */
export async function counters(server: Server) {
  const text = (await download(`${server.url}/metrics`)).body.toString();
  const counter = (name: string) =>
    Number(new RegExp(`^allot_scheduler_${name}_total\\S* (\\S+)`, "m").exec(text)?.[1]);
  return { started: counter("started_tasks"), busy: counter("busy_seconds") };
}

export async function waitingTasks(server: Server): Promise<number> {
  return (await read<{ cluster: { pendingTasks: number } }>(server, "partitions")).cluster
    .pendingTasks;
}

export async function runningTasks(server: Server): Promise<number> {
  for (let [offset, sum] = [0, 0]; ; offset += 10_000) {
    const path = `nodes?limit=10000&offset=${offset}`;
    const { items } = await read<{ items: { tasks: number }[] }>(server, path);
    if (items.length === 0) return sum;
    for (const { tasks } of items) sum += tasks;
  }
}
