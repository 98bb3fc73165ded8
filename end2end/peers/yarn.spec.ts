// Allot attached to a real ResourceManager.

import { open } from "../support/console.ts";
import { row, table } from "../support/tables.ts";
import { test as base, expect } from "../support/test.ts";
import { findBinary, Server } from "../support/server.ts";
import { allotFigures, yarnFigures } from "./yarn/figures.ts";
import { ResourceManager, scenario } from "./yarn/manager.ts";

const test = base.extend<{ scenarioName: string; manager: ResourceManager }>({
  scenarioName: ["labelled", { option: true }],

  manager: async ({ scenarioName }, use) => {
    const manager = await ResourceManager.start(scenario(scenarioName));
    await use(manager);
    await manager.stop();
  },

  server: async ({ manager }, use) => {
    // A cold JVM's first reply would set a slow pace.
    await yarnFigures(manager);
    const server = await Server.start(findBinary("debug"), manager.source);
    await use(server);
    await server.stop();
  },
});

// Allot rests for twenty times as long as a reading took, which on a busy host is long.
const NEXT_READING = { timeout: 120_000 };
test.describe.configure({ timeout: 600_000 });

async function expectSameFigures(manager: ResourceManager, server: Server): Promise<void> {
  await expect(async () => {
    const expected = await yarnFigures(manager);
    expect(Object.keys(expected).length).toBeGreaterThan(50);
    expect(await allotFigures(server.url)).toMatchObject(expected);
  }).toPass(NEXT_READING);
}

test("the figures are YARN's own, through a relabel, a stop and a restart", async ({
  page,
  manager,
  server,
}) => {
  await expectSameFigures(manager, server);
  await open(page, "/nodes?partition=gpu");
  const moved = row(table(page, "Node list"), "worker-2:8041");
  const stayed = row(table(page, "Node list"), "gpu-0:8041");
  await expect(stayed).toBeVisible();
  await expect(moved).toBeHidden();

  await manager.relabel("worker-2:8041", "gpu");
  await expect(moved).toBeVisible(NEXT_READING);
  await expectSameFigures(manager, server);

  const lastGood = await allotFigures(server.url);
  const notice = page.getByRole("alert").filter({ hasText: "stale" });
  await manager.stop();
  await expect(notice).toContainText(/refused/i, NEXT_READING);
  await expect(moved).toBeVisible();
  expect(await allotFigures(server.url)).toEqual(lastGood);

  await manager.restart();
  await expect(notice).toBeHidden(NEXT_READING);
  await expectSameFigures(manager, server);
  await expect(moved).toBeHidden();
  await expect(stayed).toBeVisible();
});

test.describe("with weights, amounts and an auto-created queue", () => {
  test.use({ scenarioName: "mixed" });

  test("the figures are YARN's own, beside the configured weight", async ({
    page,
    manager,
    server,
  }) => {
    await expectSameFigures(manager, server);
    await open(page, "/queues/root.teams.made?partition=default");
    await expect(page.getByRole("main")).toContainText("3w");
  });
});
