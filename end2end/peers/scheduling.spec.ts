// The same generated scenarios through a real ResourceManager and through `allot simulate`.

import { mkdirSync } from "node:fs";
import { join } from "node:path";

import { expect, test } from "@playwright/test";

import { findBinary } from "../support/server.ts";
import { simulate, writeScenario } from "../support/simulate.ts";
import { type Figures, yarnFigures } from "./yarn/figures.ts";
import { generate } from "./yarn/generate.ts";
import { ResourceManager } from "./yarn/manager.ts";
import { writeYarnScenario } from "./yarn/scenario.ts";
import { translate } from "./yarn/translate.ts";

const SEEDS = Array.from({ length: 20 }, (_, index) => index + 1);

async function settledFigures(folder: string): Promise<Figures> {
  const manager = await ResourceManager.start(folder);
  try {
    expect(manager.output.filter((line) => line.startsWith("refused"))).toEqual([]);
    return await yarnFigures(manager);
  } finally {
    await manager.stop();
  }
}

for (const seed of SEEDS) {
  test(`scenario ${seed} settles within one container a queue of YARN's usage`, async () => {
    // Playwright keeps this folder, so a failure can be played again by hand.
    const folder = test.info().outputPath();
    const file = join(folder, "allot.yaml");
    const { scenario, containerBytes } = generate(seed);
    mkdirSync(folder, { recursive: true });
    writeYarnScenario(folder, scenario);
    writeScenario(file, translate(scenario));

    const theirs = await settledFigures(folder);
    const { report } = await simulate(findBinary("debug"), file);

    const rows = [...containerBytes].flatMap(([partition, bytes]) =>
      report.queues
        .filter((row) => row.partition === partition && row.path !== "root")
        .map(({ path, used }) => {
          const place = `${path} on ${partition}`;
          const memory = (figure: string) => theirs[`${place}: ${figure}`]?.[0] ?? 0;
          const yarn = (memory("used") - memory("reserved")) / bytes;
          return { place, yarn, allot: (used.memory ?? 0) / bytes };
        }),
    );
    expect(rows.filter(({ yarn }) => yarn > 0).length).toBeGreaterThan(1);
    expect(rows.filter(({ yarn, allot }) => Math.abs(yarn - allot) > 1)).toEqual([]);
  });
}
