import type { Page } from "@playwright/test";

import { expectAddress, heading, open, selectorBox } from "../support/console.ts";
import { expectNodes } from "../support/tables.ts";
import { expect, test } from "../support/test.ts";

async function expectOffers(page: Page, offers: Record<string, string>) {
  const pieces = page.getByRole("option").locator("span");
  await expect(pieces).toHaveText(Object.entries(offers).flat());
}

const KEYS = { zone: "7 nodes", "example.com/pool": "5 nodes", accelerator: "3 nodes" };

test.beforeEach(({ page }) => open(page, "/nodes"));

test("a key and then a value are chosen by keyboard", async ({ page }) => {
  await selectorBox(page).fill("acc");
  await expectOffers(page, { accelerator: "3 nodes" });
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Tab");
  await expect(selectorBox(page)).toHaveValue("accelerator=");
  await expectOffers(page, { a100: "2 nodes", t4: "1 node" });

  await page.keyboard.press("ArrowUp");
  await expect(page.getByRole("option", { selected: true })).toContainText("t4");
  await expect(selectorBox(page)).toHaveAttribute("aria-activedescendant", "offer-1");
  await page.keyboard.press("Enter");
  await expectAddress(page, "/nodes", { selector: "accelerator=t4" });
  await expectNodes(page, ["t4"]);
  await expect(selectorBox(page)).toHaveAttribute("aria-expanded", "false");
});

test("a key and then a value are chosen by mouse", async ({ page }) => {
  await selectorBox(page).click();
  await expectOffers(page, KEYS);
  await page.getByRole("option", { name: "example.com/pool" }).click();
  await expectOffers(page, { batch: "2 nodes", training: "2 nodes", '""': "1 node" });
  await page.getByRole("option", { name: "batch" }).click();
  await expectNodes(page, ["small-0", "small-1"]);
  await expect(selectorBox(page)).toHaveValue("example.com/pool=batch");
  await expect(selectorBox(page)).toBeFocused();
});

test("counts are of the nodes that the earlier terms leave", async ({ page }) => {
  await selectorBox(page).fill("accelerator,zone=");
  await expectOffers(page, { a: "2 nodes", b: "1 node" });
});

test("Escape closes the list, and so does leaving the box", async ({ page }) => {
  await selectorBox(page).click();
  await expectOffers(page, KEYS);
  await page.keyboard.press("Escape");
  await expect(page.getByRole("listbox")).toBeHidden();

  await page.keyboard.press("ArrowDown");
  await expectOffers(page, KEYS);
  await heading(page).click();
  await expect(page.getByRole("listbox")).toBeHidden();
});
