// The server's memory under many viewers, and under requests whose senders leave.

import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

import { demo, type Server } from "../../support/server.ts";
import { type Benchmark, type Figure, withServer } from "../benchmark.ts";
import { growth, whole } from "../figures.ts";
import { megabytesOf } from "../memory.ts";
import { each } from "../mixed.ts";

const VIEWERS = 500;
const BEAT_MS = 2000;
const BEATS = 60;
const DROPPED = 100_000;
const FLAT = 1.1;

/** Each page's server function, and its address. */
const PAGES = { overview: "/", nodes: "/nodes", queues: "/queues", apps: "/apps" };
const DROPPED_PATHS = [...Object.values(PAGES), "/api/v1/nodes", "/api/v1/events/stream"];

/** Asks as an open page does, and follows the events too. */
async function view(server: Server, index: number): Promise<void> {
  const [name, url] = Object.entries(PAGES)[index % 4] ?? [];
  const leave = new AbortController();
  const events = await fetch(`${server.url}/api/v1/events/stream?kind=finished`, leave);
  if (!events.ok) throw new Error(`a stream was answered with ${events.status}`);
  events.body?.pipeTo(new WritableStream()).catch(() => undefined);
  await sleep((BEAT_MS * index) / VIEWERS);
  for (let beat = 0; beat < BEATS; beat++) {
    const asked = fetch(`${server.url}/fn/${String(name)}?url=${String(url)}`);
    const [answer] = await Promise.all([asked.then((reply) => reply.text()), sleep(BEAT_MS)]);
    if (!answer.startsWith('{"Ok"')) throw new Error(`a viewer was answered ${answer}`);
  }
  leave.abort();
}

/** Sends a request, and hangs up 1 to 4 ms later with nothing read. */
async function drop(server: Server, index: number): Promise<void> {
  const { hostname, port, host } = new URL(server.url);
  const socket = connect(Number(port), hostname);
  await once(socket, "connect");
  const path = DROPPED_PATHS[index % DROPPED_PATHS.length] ?? "";
  socket.write(`GET ${path} HTTP/1.1\r\nHost: ${host}\r\n\r\n`);
  await sleep(1 + (index % 4));
  socket.resetAndDestroy();
}

async function dropMany(server: Server, count: number): Promise<number> {
  let next = 0;
  const sender = async () => {
    while (next < count) await drop(server, next++);
  };
  await Promise.all(each(4, sender));
  await sleep(2000);
  return megabytesOf(server.pid, "VmRSS");
}

async function measure(server: Server): Promise<Figure[]> {
  const memoryAt = async (beat: number) => {
    await sleep(beat * BEAT_MS);
    return megabytesOf(server.pid, "VmRSS");
  };
  const [viewed] = await Promise.all([
    Promise.all([memoryAt(BEATS / 4), memoryAt(BEATS)]),
    ...each(VIEWERS, (index) => view(server, index)),
  ]);
  const dropped = [await dropMany(server, DROPPED / 10), await dropMany(server, DROPPED)];
  return [
    growth(`${VIEWERS} viewers, after 30 s and after 2 minutes`, viewed, "MB", FLAT),
    growth(`Before and after ${whole(DROPPED)} dropped requests`, dropped, "MB", FLAT),
  ];
}

export const viewers: Benchmark = {
  name: "viewers",
  title: "The server's memory under viewers and dropped requests, at 5,000 nodes",
  run(binary) {
    const streams = ["--max-streams", "1000", "--max-client-streams", "1000"];
    return withServer(binary, { args: [...demo(5000).args, ...streams] }, measure);
  },
};
