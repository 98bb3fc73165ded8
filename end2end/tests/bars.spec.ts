import type { Locator } from "@playwright/test";

import { expectTotals, open, tile } from "../support/console.ts";
import { cluster } from "../support/server.ts";
import { expectTable, row, table } from "../support/tables.ts";
import { expect, test } from "../support/test.ts";

/** Where a part of a bar ends on screen, as a share of the bar's track. */
function reach(bar: Locator, part: string): Promise<number> {
  return bar.evaluate((element, selector) => {
    const track = element.querySelector(".track")?.getBoundingClientRect();
    const shape = element.querySelector(selector)?.getBoundingClientRect();
    return track && shape ? (shape.right - track.left) / track.width : NaN;
  }, part);
}

test("the bar of a cordoned node does not call it ready", async ({ page }) => {
  await open(page, "/nodes");
  const bar = row(table(page, "Node list"), "spare").getByRole("img").first();
  await expect(bar).toHaveAccessibleName(/8 CPU/);
  await expect(bar).not.toHaveAccessibleName(/ready nodes/);
});

test.describe("with nodes that have no GPUs", () => {
  test.use({ source: cluster("missing-gpus") });

  test("they read none, have no bar, and leave the total whole", async ({ page }) => {
    await open(page, "/nodes");
    await expectTotals(page, { GPU: "2 of 8" });
    await expect(tile(page, "GPU")).toContainText("25% requested");
    const nodes = table(page, "Node list");
    await expectTable(nodes, [
      ["Node", "GPU"],
      ["eight", "2 / 8"],
      ["unlisted", "none"],
      ["zero", "none"],
    ]);
    await expect(row(nodes, "eight").getByRole("img", { name: "GPU" })).toBeVisible();
    await expect(nodes.getByRole("cell", { name: "none" }).locator("svg")).toHaveCount(0);
  });
});

test.describe("with 2 CPU requested, 4 guaranteed, a max of 8 and a pool of 16", () => {
  test.use({ source: cluster("three-bases") });

  test.beforeEach(({ page }) => open(page, "/queues"));

  test("the bar says what is measured, and each percentage names its base", async ({ page }) => {
    const team = row(table(page, "Queue tree"), "team");
    await expect(team.getByRole("img")).toHaveAccessibleName(
      "2 of max 8 CPU requested; 50% of the 4 CPU guaranteed; 12.5% of the 16 CPU on ready nodes",
    );
    await expect(team.getByRole("cell", { name: "2 12.5% of cluster" })).toBeVisible();
    await expect(team.getByRole("cell", { name: "4 50% of it used" })).toBeVisible();
  });

  test("the fill, the tick and the stop are drawn on the scale of the pool", async ({ page }) => {
    const bar = row(table(page, "Queue tree"), "team").getByRole("img");
    expect(await reach(bar, ".used")).toBeCloseTo(2 / 16);
    expect(await reach(bar, ".guarantee")).toBeCloseTo(4 / 16);
    expect(await reach(bar, ".stop")).toBeCloseTo(8 / 16);
  });
});
