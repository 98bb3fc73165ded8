import {
  expectAddress,
  expectTotals,
  heading,
  link,
  open,
  selectorBox,
} from "../support/console.ts";
import { cluster } from "../support/server.ts";
import { expect, test } from "../support/test.ts";

const REFUSED = [
  ["/nodes?sort=size", 400, "The sort in this address is not valid"],
  ["/nodes?limit=-1", 400, "The limit in this address is not valid"],
  ["/apps?state=asleep", 400, "The state in this address is not valid"],
  ["/queues?selector=%3D", 400, "This selector cannot be read"],
  ["/queues?partition=tpu", 404, "There is no partition “tpu”"],
  ["/queues/root.nobody", 404, "There is no queue “root.nobody”"],
  ["/labels/colour", 404, "There is no label key “colour”"],
  ["/apps/ghost", 404, "There is no application “ghost”"],
] as const;

for (const [path, status, title] of REFUSED) {
  test(`${path} is a ${status} that says why`, async ({ page, problems }) => {
    problems.allowStatus(status);
    const response = await open(page, path);
    expect(response?.status()).toBe(status);
    await expect(page.getByRole("heading", { name: title })).toBeVisible();
  });
}

test("a misspelt name offers the right one", async ({ page, problems }) => {
  problems.allowStatus(404);
  await open(page, "/queues/root.research.vison?partition=gpu");
  await link(page, "root.research.vision").click();
  await expect(heading(page)).toHaveText("vision on gpu");
});

test("a bad parameter can be left out, keeping the others", async ({ page, problems }) => {
  problems.allowStatus(400);
  await open(page, "/nodes?partition=gpu&sort=size");
  await link(page, "Leave it out").click();
  await expectAddress(page, "/nodes", { partition: "gpu" });
  await expectTotals(page, { "Matching nodes": "3 of 7" });
});

test("an unknown address leads back to the overview", async ({ page, problems }) => {
  problems.allowStatus(404);
  await open(page, "/nowhere");
  await link(page, "Back to the overview").click();
  await expectTotals(page, { Nodes: "7" });
});

test("a selector that matches nothing can be cleared", async ({ page }) => {
  await open(page, "/nodes?selector=zone%3DA");
  await expect(page.getByText("No node matches")).toBeVisible();
  await link(page, "clear the filters").click();
  await expectTotals(page, { "Matching nodes": "7 of 7" });
  await expect(selectorBox(page)).toHaveValue("");
});

test.describe("with no nodes and no work", () => {
  test.use({ source: cluster("empty") });

  const EMPTY = {
    "/": "No nodes",
    "/nodes": "No nodes",
    "/labels": "No nodes",
    "/queues": "0 nodes",
    "/queues?view=matrix": "team",
    "/queues/root.team": "No application runs.",
    "/apps": "No applications",
  };
  for (const [path, words] of Object.entries(EMPTY)) {
    test(`${path} is a 200 that reads “${words}”`, async ({ page }) => {
      const response = await open(page, path);
      expect(response?.status()).toBe(200);
      await expect(page.getByText(words, { exact: true }).first()).toBeVisible();
      await expect(page.getByRole("main")).not.toContainText("Closed");
    });
  }
});
