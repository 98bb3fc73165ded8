// The metrics, the alert rules and the dashboard, before promtool and a real Prometheus.

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";

import { expect, test } from "@playwright/test";

import { freePort } from "../support/ports.ts";
import { demo, findBinary, Server } from "../support/server.ts";

const DEPLOY = resolve(import.meta.dirname, "../../deploy");
const VARIABLES = { cluster: "demo", partition: "a100", resource: "nvidia.com/gpu" };

function expectPromtoolToPass(words: string[], input = "") {
  const options = { cwd: join(DEPLOY, "prometheus"), input, encoding: "utf8" } as const;
  const { status, stdout, stderr } = spawnSync("promtool", words, options);
  expect(status, stdout + stderr).toBe(0);
}

/** Each query of the dashboard, with its variables filled in. */
function dashboardQueries(): string[] {
  const text = readFileSync(join(DEPLOY, "grafana/allot.json"), "utf8");
  const { panels } = JSON.parse(text) as { panels: { targets: { expr: string }[] }[] };
  const values: Record<string, string> = { ...VARIABLES, __rate_interval: "1m" };
  const fill = (query: string) =>
    query.replace(/\$(\w+)/g, (_, name: string) => values[name] ?? "");
  return panels.flatMap(({ targets }) => targets.map(({ expr }) => fill(expr)));
}

async function startPrometheus(folder: string, scraped: Server) {
  const [address, file] = [`127.0.0.1:${await freePort()}`, join(folder, "prometheus.json")];
  const job = { job_name: "allot", static_configs: [{ targets: [new URL(scraped.url).host] }] };
  const global = { scrape_interval: "2s", evaluation_interval: "1s" };
  const rules = [join(DEPLOY, "prometheus/alerts.yaml")];
  mkdirSync(folder, { recursive: true });
  writeFileSync(file, JSON.stringify({ global, rule_files: rules, scrape_configs: [job] }));
  const flags = [
    `--config.file=${file}`,
    `--web.listen-address=${address}`,
    `--storage.tsdb.path=${join(folder, "data")}`,
  ];
  const child = spawn("prometheus", flags, { cwd: folder, stdio: "ignore" });
  const closed = once(child, "close");
  return {
    /** How many series a query gives; none while Prometheus starts. */
    async count(query: string): Promise<number> {
      const url = `http://${address}/api/v1/query?${new URLSearchParams({ query }).toString()}`;
      const reply = await fetch(url).catch(() => undefined);
      if (!reply?.ok) return 0;
      return ((await reply.json()) as { data: { result: unknown[] } }).data.result.length;
    },
    async stop() {
      child.kill("SIGKILL");
      await closed;
    },
  };
}

test("the alerts fire when they should, and only then", () => {
  expectPromtoolToPass(["check", "rules", "alerts.yaml"]);
  expectPromtoolToPass(["test", "rules", "alerts.test.yaml"]);
});

test("the demo's metrics pass promtool, fill every panel and raise an alert", async () => {
  const server = await Server.start(findBinary("debug"), demo());
  const prometheus = await startPrometheus(test.info().outputPath(), server);
  try {
    expectPromtoolToPass(["check", "metrics"], await (await fetch(`${server.url}/metrics`)).text());
    for (const query of [...dashboardQueries(), 'ALERTS{alertname="AllotWorkCanNeverRun"}']) {
      await expect.poll(() => prometheus.count(query), query).toBeGreaterThan(0);
    }
  } finally {
    await Promise.all([prometheus.stop(), server.stop()]);
  }
});
