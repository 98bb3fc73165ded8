import type { Route } from "@playwright/test";

import {
  expectAddress,
  expectTotals,
  heading,
  link,
  nav,
  open,
  selectorBox,
} from "../support/console.ts";
import { expectNodes, table } from "../support/tables.ts";
import { expect, test } from "../support/test.ts";

test("back and forward restore each section and its title, with no page load", async ({ page }) => {
  await open(page, "/");
  const loads: string[] = [];
  page.on("load", () => loads.push(page.url()));
  const expectSection = async (name: string) => {
    await expect(heading(page)).toHaveText(name);
    await expect(page).toHaveTitle(`${name} · Allot`);
    await expect(nav(page, "Sections").locator("[aria-current=page]")).toHaveText(name);
  };

  for (const name of ["Nodes", "Labels", "Queues", "Applications"]) {
    await link(nav(page, "Sections"), name).click();
    await expectSection(name);
  }
  for (const name of ["Queues", "Labels", "Nodes", "Overview"]) {
    await page.goBack();
    await expectSection(name);
  }
  await page.goForward();
  await expectSection("Nodes");
  expect(loads).toEqual([]);
});

test("a spell of typing is one step, and the box follows the history", async ({ page }) => {
  await open(page, "/nodes");
  await selectorBox(page).pressSequentially("zone=a");
  await expectTotals(page, { "Matching nodes": "4 of 7" });
  await page.keyboard.type(",accelerator=a100");
  await expectAddress(page, "/nodes", { selector: "zone=a,accelerator=a100" });

  await page.goBack();
  await expectAddress(page, "/nodes");
  await expect(selectorBox(page)).toHaveValue("");
  await expectTotals(page, { "Matching nodes": "7 of 7" });

  await page.goForward();
  await expect(selectorBox(page)).toHaveValue("zone=a,accelerator=a100");
  await expectNodes(page, ["a100-0", "a100-1"]);
});

test("Enter ends a step", async ({ page }) => {
  await open(page, "/nodes");
  for (const selector of ["zone=b", "accelerator=t4"]) {
    await selectorBox(page).fill(selector);
    await selectorBox(page).press("Enter");
    await expectAddress(page, "/nodes", { selector });
  }
  await page.goBack();
  await expect(selectorBox(page)).toHaveValue("zone=b");
  await expectNodes(page, ["large", "spare", "t4"]);
});

test("coming back from a node restores the filtered list", async ({ page }) => {
  await open(page, "/nodes?sort=-name");
  await selectorBox(page).fill("zone=b");
  await selectorBox(page).press("Enter");
  await expectNodes(page, ["t4", "spare", "large"]);
  await link(table(page, "Node list"), "large").click();
  await expect(heading(page)).toHaveText("large");

  await page.goBack();
  await expect(selectorBox(page)).toHaveValue("zone=b");
  await expectNodes(page, ["t4", "spare", "large"]);
  await page.goForward();
  await expect(heading(page)).toHaveText("large");
});

test("back and forward move between queues and partitions", async ({ page }) => {
  await open(page, "/queues/root.research");
  await link(nav(page, "Partition"), "gpu").click();
  await expect(heading(page)).toHaveText("research on gpu");
  await link(table(page, "Children"), "speech").click();
  await expect(heading(page)).toHaveText("speech on gpu");

  await page.goBack();
  await expect(heading(page)).toHaveText("research on gpu");
  await page.goBack();
  await expect(heading(page)).toHaveText("research");
  await page.goForward();
  await expect(heading(page)).toHaveText("research on gpu");
});

test("a page that is left while it loads gives way to the next", async ({ page }) => {
  const held = (name: string) =>
    new Promise<Route>((resolve) => void page.route(`**/fn/${name}?*`, resolve));
  const [labels, queues] = [held("labels"), held("queues")];
  await open(page, "/nodes/t4");
  await link(page, "transcribe").first().click();
  await expect(page).toHaveTitle("transcribe · Allot");

  await link(nav(page, "Sections"), "Labels").click();
  const first = await labels;
  await link(nav(page, "Sections"), "Queues").click();
  const second = await queues;
  await first.continue();
  await expect(page.getByRole("main")).not.toHaveClass("loading");
  await second.continue();
  await expect(heading(page)).toHaveText("Queues");
  await expect(page).toHaveTitle("Queues · Allot");
});
