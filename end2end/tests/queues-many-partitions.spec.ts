import { card, heading, link, nav, open } from "../support/console.ts";
import { cluster } from "../support/server.ts";
import { expectTable, table } from "../support/tables.ts";
import { expect, test } from "../support/test.ts";

test.use({ source: cluster("many-partitions") });

test("a leaf held by a cluster-wide max shows who holds it, wherever", async ({ page }) => {
  await open(page, "/queues/root.org.starved?partition=p01");
  await expect(page.locator(".callout")).toContainText("org holds 12 CPU of its max of 12 across");
  const holders = card(page, "Who holds the max of root.org, on all partitions");
  await expectTable(holders, [
    ["Queue", "Max"],
    ["hog on p02 on p03", "12 from org"],
    ["starved this one", "12 from org"],
  ]);
  await expect(holders.getByRole("row").nth(1)).toContainText("100% of max");
  await link(holders, "on p02").click();
  await expect(heading(page)).toHaveText("hog on p02");
});

test("the tiles and the matrix say where they are cut, and lead on", async ({ page }) => {
  const pager = page.locator(".partition-pager");
  await open(page, "/queues");
  await expect(pager).toContainText("Partitions1–12 of 14");
  await link(pager, "Next").click();
  await expect(nav(page, "Partition").getByRole("link")).toHaveText([/^Cluster/, /^p13/, /^p14/]);

  await open(page, "/queues?view=matrix");
  await expect(pager).toContainText("1–12 of 14");
  await link(pager, "Next").click();
  await expect(table(page, "Queues by partition").getByRole("columnheader")).toHaveText([
    "Queue",
    /^p13/,
    /^p14/,
  ]);
});

test("a queue's page reaches every one of its partitions", async ({ page }) => {
  await open(page, "/queues/root.everywhere?resource=cpu");
  await expect(card(page, "Where it uses CPU")).toContainText("1–12 of 14");
  await page.getByText("9 more").click();
  await link(page.locator(".menu-list"), "p13").click();
  await expect(heading(page)).toHaveText("everywhere on p13");
});

test("two vendors' GPUs are each named in full, and the scarcer is first", async ({ page }) => {
  await open(page, "/queues?partition=p14");
  await expect(nav(page, "Resource").getByRole("link")).toHaveText([
    "CPU",
    "amd.com/gpu",
    "nvidia.com/gpu",
  ]);
  const bars = table(page, "Queue tree").getByRole("columnheader").nth(1);
  await expect(bars).toHaveText("Share of 4 amd.com/gpu");
  await link(nav(page, "Resource"), "nvidia.com/gpu").click();
  await expect(bars).toHaveText("Share of 8 nvidia.com/gpu");
  await link(table(page, "Queue tree"), "everywhere").click();
  await expect(page.locator(".callout")).toContainText("Can get 6 nvidia.com/gpu more");
});
