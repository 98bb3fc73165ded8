import { expectNoViolations } from "../support/axe.ts";
import {
  card,
  expectAddress,
  expectTotals,
  fact,
  heading,
  link,
  open,
} from "../support/console.ts";
import { cluster, scheduled, TOKEN } from "../support/server.ts";
import { expectNodes, expectTable, row, table } from "../support/tables.ts";
import { expect, test } from "../support/test.ts";

test.use({ source: cluster("waiting") });

for (const javaScriptEnabled of [true, false]) {
  test.describe(`${javaScriptEnabled ? "with" : "without"} JavaScript`, () => {
    test.use({ javaScriptEnabled });

    test("a job leads to its reason, its nodes and a what-if that starts it", async ({ page }) => {
      await page.goto("/");
      await link(table(page, "Bottlenecks"), "detector").click();
      await expect(table(page, "Answer")).toContainText(
        "It waits: root.research holds 6 of the 8 GPU",
      );
      const reasons = card(page, "Reasons");
      await expect(fact(reasons, "Left")).toHaveText("2 GPU");
      await expect(fact(reasons, "Needed")).toHaveText("4 GPU");
      await expect(fact(reasons, "Short by")).toHaveText("2 GPU");
      await expect(link(reasons, "root.research.vision")).toBeVisible();

      await link(table(page, "Node funnel"), "With room for it now").click();
      await expectNodes(page, ["a100-1"]);
      await page.goBack();

      await link(card(page, "What would start it"), "See what it changes").click();
      await expectAddress(page, "/whatif", {
        app: "detector",
        change: "max root.research@gpu nvidia.com/gpu=10",
      });
      await expectTotals(page, { "Would start": "1" });
      await expectTable(table(page, "Unblocked"), [
        ["Application", "Would start"],
        ["detector", "1"],
      ]);
    });
  });
}

test("the funnel adds up, and each step lists the nodes that it counts", async ({ page }) => {
  await open(page, "/apps/wide");
  const steps = await table(page, "Node funnel")
    .locator("tbody tr")
    .evaluateAll((rows) =>
      rows.map((line) => ({
        href: line.querySelector("a")?.href ?? "",
        removed: Number(line.children[2]?.textContent.replace("−", "")),
        left: Number(line.children[3]?.textContent),
      })),
    );
  expect(steps.map((step) => step.left)).toEqual([6, 3, 2, 2, 2, 0]);
  let before = 6;
  for (const { href, removed, left } of steps) {
    expect(removed + left).toBe(before);
    before = left;
    await open(page, href);
    await expectTotals(page, { "Matching nodes": `${left} of 6` });
  }
});

test("the funnel's tests are chips that come off, and that other links keep", async ({ page }) => {
  await open(page, "/nodes?in=gpu&in=default&tolerate=-&size=cpu%3D16&room=gpu%3D4");
  await expectNodes(page, ["a100-1"]);
  await expect(link(page, "Download CSV")).toHaveAttribute("href", /tolerate=-.*room=/);
  await link(page, "Remove filter no taint that keeps work off").click();
  await expectNodes(page, ["a100-1", "t4"]);
  await link(page, "Remove filter room for: gpu=4").click();
  await expectTotals(page, { "Matching nodes": "5 of 6" });
  await link(page, "Remove filter in: gpu").click();
  await expectNodes(page, ["small-0", "small-1"]);
});

test("a misspelt selector's correction is tried as new work", async ({ page }) => {
  await open(page, "/apps/typo");
  await expect(table(page, "Answer")).toContainText(/^never.*accelerator=a1000/);
  await link(card(page, "What would start it"), "Try as new work").first().click();
  await expect(heading(page)).toHaveText("Would it fit?");
  await expect(table(page, "Answer")).toContainText("Both tasks would start now");
});

test("work that does not wait has no answer", async ({ page }) => {
  await open(page, "/apps/segmenter");
  await expect(card(page, "Running tasks")).toBeVisible();
  await expect(table(page, "Answer")).toHaveCount(0);
});

test("the overview groups waiting work by what binds it", async ({ page }) => {
  await open(page, "/");
  const list = table(page, "Bottlenecks");
  await expect(list.getByRole("rowheader")).toHaveCount(3);
  await expect(row(list, "Selectors that match no node")).toContainText("never");
  await expectNoViolations(page);
  await link(list, "See the queue").click();
  await expectAddress(page, "/queues/root.research", {
    partition: "gpu",
    resource: "nvidia.com/gpu",
  });
});

test.describe("on a scheduled cluster", () => {
  test.use({ source: scheduled("waiting") });

  test("the focus stays on its link when the answer changes", async ({ page }) => {
    await open(page, "/apps/detector");
    const step = link(table(page, "Node funnel"), "Ready");
    await page.keyboard.press("Tab");
    await step.focus();
    const added = await page.request.put("/api/v1/nodes/extra", {
      headers: { authorization: `Bearer ${TOKEN}` },
      data: { name: "extra", resources: { cpu: 1 } },
    });
    expect(added.ok()).toBe(true);
    await expect(row(table(page, "Node funnel"), "All nodes")).toContainText("7");
    await expect(step).toBeFocused();
  });
});
