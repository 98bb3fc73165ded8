import { card, expectAddress, heading, link, nav, open } from "../support/console.ts";
import { expectNodes, expectTable, table } from "../support/tables.ts";
import { expect, test } from "../support/test.ts";

const VISION = "/queues/root.research.vision";

test("drilling from the root to a leaf, and back up, stays on the partition", async ({ page }) => {
  await open(page, "/queues?partition=gpu");
  await link(table(page, "Queue tree"), "root").click();
  await expect(heading(page)).toHaveText("root on gpu");
  for (const child of ["research", "vision"]) {
    await link(table(page, "Children"), child).click();
    await expect(heading(page)).toHaveText(`${child} on gpu`);
  }
  await expectAddress(page, VISION, { partition: "gpu" });
  await expect(page).toHaveTitle("root.research.vision · Allot");
  await expect(table(page, "Children")).toBeHidden();
  await expect(card(page, "Waiting applications").getByRole("rowheader")).toHaveText(["detector"]);
  await expect(card(page, "Running applications").getByRole("rowheader")).toHaveText(["segmenter"]);

  await link(nav(page, "Breadcrumb"), "research").click();
  await expect(heading(page)).toHaveText("research on gpu");
});

test("a parent's max is marked as binding, with the siblings that share it", async ({ page }) => {
  await open(page, `${VISION}?partition=gpu`);
  await expect(page.locator(".callout")).toHaveText(
    "Can get 3 GPU more, because research holds 9 GPU of its max of 12 on gpu.",
  );
  await expectTable(table(page, "Limits"), [
    ["Limit", "Held", "Max", "Left"],
    ["vision", "6", "N/A", "N/A"],
    ["research binding", "9", "12", "3"],
    ["root", "9", "N/A", "N/A"],
    ["Ready nodes", "9", "20", "11"],
  ]);
  await expectTable(table(page, "Siblings"), [
    ["Queue", "Used"],
    ["vision this one", "6 30% of partition"],
    ["speech", "3 15% of partition"],
  ]);
});

test("the mark moves to a queue's own max, or to the nodes, where those bind", async ({ page }) => {
  const binding = table(page, "Limits")
    .getByRole("rowheader", { name: "binding" })
    .getByRole("link");
  await open(page, "/queues/root.research.speech?partition=gpu");
  await expect(binding).toHaveText("speech");
  await link(nav(page, "Resource"), "CPU").click();
  await expect(binding).toHaveText("Ready nodes");
  await expect(page.locator(".callout")).toContainText("Can get 62 CPU more");
});

test("figures on the partition stand beside those across the cluster", async ({ page }) => {
  await open(page, `${VISION}?partition=gpu`);
  await expectTable(table(page, "Figures by resource"), [
    ["Resource", "Used", "Max", "Headroom", "Tainted headroom", "Pending"],
    ["GPU", "6", "12 from research", "3 by research", "0", "8"],
    ["CPU", "12", "N/A", "62 free on nodes", "10", "8"],
    ["Memory", "48 GiB", "N/A", "504 GiB free on nodes", "40 GiB", "32 GiB"],
  ]);
  await expectTable(table(page, "Figures across the cluster"), [
    ["Resource", "Used", "Max", "Headroom"],
    ["CPU", "12", "N/A", "114"],
    ["Memory", "48 GiB", "N/A", "720 GiB"],
    ["GPU", "6", "N/A", "3"],
  ]);
  await link(page, "Nodes it runs on").click();
  await expectNodes(page, ["a100-0"]);
});
