// How soon the largest demo is served, and the memory that it then holds.

import { execFileSync } from "node:child_process";

import { demo, type Server } from "../../support/server.ts";
import { type Benchmark, withServer } from "../benchmark.ts";
import { download } from "../http.ts";
import { median } from "../median.ts";

const STARTS = 3;

function residentMebibytes(server: Server): number {
  const kibibytes = execFileSync("ps", ["-o", "rss=", "-p", String(server.pid)], {
    encoding: "utf8",
  });
  return Number(kibibytes) / 1024;
}

export const startUp: Benchmark = {
  name: "start-up",
  title: "Start-up, at 50,000 nodes",
  async run(binary) {
    const seconds: number[] = [];
    const mebibytes: number[] = [];
    for (let count = 0; count < STARTS; count++) {
      const start = performance.now();
      await withServer(binary, demo(50_000), async (server) => {
        await download(`${server.url}/readyz`);
        seconds.push((performance.now() - start) / 1000);
        mebibytes.push(residentMebibytes(server));
      });
    }
    return [
      { name: "Time to ready", measured: `${median(seconds).toFixed(1)} s` },
      { name: "Resident memory", measured: `${median(mebibytes).toFixed(0)} MiB` },
    ];
  },
};
