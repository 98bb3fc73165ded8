import {
  expectAddress,
  heading,
  link,
  nav,
  open,
  reload,
  selectorBox,
} from "../support/console.ts";
import { crowded } from "../support/generated.ts";
import { cluster, demo } from "../support/server.ts";
import { expectNodes, expectTable, row, table } from "../support/tables.ts";
import { expect, test } from "../support/test.ts";

const POOL = "/labels/example.com%2Fpool";

test("every key is listed, among the nodes that match", async ({ page }) => {
  await open(page, "/labels");
  await expectTable(table(page, "Label keys"), [
    ["Key", "Nodes", "Values"],
    ["example.com/pool", "5", "3"],
    ["accelerator", "3", "2"],
    ["zone", "7", "2"],
  ]);
  await selectorBox(page).fill("!accelerator");
  await expectTable(table(page, "Label keys"), [
    ["Key", "Nodes", "Values"],
    ["example.com/pool", "3", "2"],
    ["zone", "4", "2"],
  ]);
});

test("a value, named apart from its count, leads to its nodes", async ({ page }) => {
  await open(page, "/labels");
  const chip = row(table(page, "Label keys"), "accelerator").getByRole("link", { name: "a100" });
  await expect(chip).toHaveAccessibleName("a100 2");
  await chip.click();
  await expectNodes(page, ["a100-0", "a100-1"]);
});

test("a key with a slash has a page, where an empty value is not an absent one", async ({
  page,
}) => {
  await open(page, "/labels");
  await link(page, "example.com/pool").click();
  await expect(heading(page)).toHaveText("example.com/pool");
  await expectAddress(page, POOL);
  await reload(page);
  await expectTable(table(page, "Values"), [
    ["Value", "Nodes", "Requested", "Capacity", "Free"],
    ['""', "1", "0 0% of capacity", "32", "32"],
    ["batch", "2", "12 37.5% of capacity", "32", "20"],
    ["training", "2", "12 18.8% of capacity", "64", "52"],
    ["not set", "2 1 cordoned", "6 37.5% of capacity", "16 +8 unready", "10"],
    ["Total", "7 1 cordoned", "30 20.8% of capacity", "144 +8 unready", "114"],
  ]);

  await link(table(page, "Values"), '""').click();
  await expectNodes(page, ["large"]);
  await page.goBack();
  await link(table(page, "Values"), "not set").click();
  await expectNodes(page, ["spare", "t4"]);
});

test("each value's use is split by queue, for the chosen resource", async ({ page }) => {
  await open(page, "/labels/zone?resource=cpu");
  await expectTable(table(page, "Values"), [
    ["Value", "Requested by queue, on a scale of 96 CPU"],
    ["a", "vision 12 web 8 legacy 4"],
    ["b", "speech 6"],
    ["Total", ""],
  ]);
  await link(nav(page, "Resource"), "GPU").click();
  await expectTable(table(page, "Values"), [
    ["Value", "Requested by queue, on a scale of 16 GPU"],
    ["a", "vision 6"],
    ["b", "speech 3"],
    ["Total", ""],
  ]);
  await link(page, "vision 6").click();
  await expectNodes(page, ["a100-0"]);
});

test("the heat map of a small cluster has a square for each ready node", async ({ page }) => {
  await open(page, POOL);
  await expect(page.locator(".cells a")).toHaveCount(6);
  await page.getByTitle("small-0: 75% requested").click();
  await expect(heading(page)).toHaveText("small-0");
});

test.describe("with 5,000 nodes", () => {
  test.use({ source: demo(5000) });
  // The demo simulates a day before it serves.
  test.slow();

  test("the heat map and the list of values stay bounded", async ({ page }) => {
    // 400 squares, and one that is part-filled for each of the 6 bands of each row.
    const mostSquares = 400 + 3 * 6;
    await open(page, "/labels/topology.kubernetes.io%2Fzone?resource=cpu");
    await expect(page.getByText("A square is up to 13 ready nodes")).toBeVisible();
    await expect(page.locator(".cells")).toHaveCount(3);
    expect(await page.locator(".cells a").count()).toBeLessThanOrEqual(mostSquares);

    await open(page, "/labels/kubernetes.io%2Fhostname");
    await expect(page.getByText("1–50 of 5,000")).toBeVisible();
    await expect(table(page, "Values").locator("tbody th")).toHaveCount(50);
    expect(await page.locator(".cells a").count()).toBeLessThanOrEqual(50);
  });
});

test("a queue's figure leads to rows of its own requests", async ({ page }) => {
  await open(page, "/labels/zone?resource=cpu");
  await link(page, "legacy 4").click();
  // The node has 12 CPU requested in all.
  await expectTable(table(page, "Node list"), [
    ["Node", "CPU"],
    ["small-0", "4 / 16"],
  ]);
});

test("keys and values sort, and the heat map follows", async ({ page }) => {
  await open(page, "/labels");
  await link(table(page, "Label keys"), "Nodes").click();
  await expectTable(table(page, "Label keys"), [
    ["Key"],
    ["zone"],
    ["example.com/pool"],
    ["accelerator"],
  ]);

  await open(page, POOL);
  await link(table(page, "Values"), "Free").click();
  const values = ["training", '""', "batch", "not set"];
  await expect(table(page, "Values").locator("tbody th")).toHaveText(values);
  await expect(page.locator(".strip > :first-child a")).toHaveText(values);
});

test("a queue has the same colour under any key, and on a node", async ({ page }) => {
  const colourOn = async (path: string, mark: string) => {
    await open(page, path);
    return (await page.locator(mark).getAttribute("class"))?.match(/tone-\d+/)?.[0];
  };
  const swatch = '.holders .key:has-text("legacy") rect';
  const colour = await colourOn("/labels/zone", swatch);
  expect(colour).toBeDefined();
  expect(await colourOn(POOL, swatch)).toBe(colour);
  const dot = '[aria-label="Queues on this node"] a:has-text("legacy") .queue-dot';
  expect(await colourOn("/nodes/small-0", dot)).toBe(colour);
});

test.describe("with 3 full and 3 idle nodes in one group of 3,000", () => {
  test.use({ source: cluster("full-and-idle") });

  test("the heat map keeps them apart, and a square leads to its own nodes", async ({ page }) => {
    await open(page, "/labels/rack");
    const squares = page.locator(".strip", { hasText: "r1" }).locator(".cells a");
    await expect(squares).toHaveClass([/heat-5/, /heat-0/]);
    await squares.last().click();
    await expectNodes(page, ["idle-0", "idle-1", "idle-2"]);
  });
});

test.describe("with more of everything than fits", () => {
  test.use({ source: crowded() });

  test("a key with 70 values gives the commonest first", async ({ page }) => {
    await open(page, "/labels");
    await expect(row(table(page, "Label keys"), "rack").locator(".chip").first()).toHaveText(
      "r69 5",
    );
  });

  test("the queues that are left out are counted, and can be shown", async ({ page }) => {
    await open(page, "/labels/k0");
    await expect(page.locator(".holders .key").first()).toHaveText("team25 25");
    await link(page, "19 more").click();
    await expect(page.locator(".holders .key")).toHaveCount(25);
  });
});
