import { card, expectAddress, expectTotals, link, open, tile } from "../support/console.ts";
import { expectNodes, expectTable, row, table } from "../support/tables.ts";
import { expect, test } from "../support/test.ts";

test.beforeEach(({ page }) => open(page, "/"));

test("totals cover every partition's ready nodes", async ({ page }) => {
  await expectTotals(page, {
    Nodes: "7",
    CPU: "30 of 144",
    Memory: "112 GiB of 832 GiB",
    GPU: "9 of 20",
    Applications: "4 running",
  });
  await expectTable(table(page, "Partition list"), [
    ["Partition", "Nodes", "CPU requested", "GPU requested", "Waiting"],
    ["default", "4 1 cordoned", "12 of 64 18.8%", "none", "0 tasks"],
    [
      "gpu accelerator in (a100,t4)",
      "3",
      "18 of 80 22.5%",
      "9 of 20 45%",
      "2 tasks 8 CPU, 32 GiB, 8 GPU",
    ],
  ]);
});

test("a count of nodes leads to them", async ({ page }) => {
  await link(tile(page, "Nodes"), "1 cordoned").click();
  await expectNodes(page, ["spare"]);
});

test("waiting demand leads to its applications", async ({ page }) => {
  await link(row(table(page, "Partition list"), "gpu"), "2 tasks").click();
  await expect(table(page, "Application list").getByRole("rowheader")).toHaveText(["detector"]);
});

test("a max that holds work back needs attention", async ({ page }) => {
  await card(page, "Needs attention").getByRole("link", { name: "research" }).click();
  await expectAddress(page, "/queues/root.research", {
    partition: "gpu",
    resource: "nvidia.com/gpu",
  });
});
