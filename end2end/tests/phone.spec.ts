import type { Locator, Page } from "@playwright/test";

import { open, selectorBox, settled, signIn } from "../support/console.ts";
import { demo, scheduled } from "../support/server.ts";
import { expect, test } from "../support/test.ts";
import { ADMIN_VIEWS, SCHEDULED_VIEWS, VIEWS } from "../support/views.ts";

const WIDTH = 390;

test.use({ viewport: { width: WIDTH, height: 844 } });

/** A table may scroll sideways within its own frame; the page may not. */
async function expectToFit(page: Page) {
  const overflow = await page
    .locator("html")
    .evaluate((html) => html.scrollWidth - html.clientWidth);
  expect.soft(overflow, `pixels by which ${page.url()} is too wide`).toBe(0);
}

/** What hangs over the left edge does not widen the page, and cannot be scrolled to. */
async function expectWithinWidth(popup: Locator) {
  await expect(popup).toBeVisible();
  const { left, right } = await popup.evaluate((element) => {
    const box = element.getBoundingClientRect();
    return { left: box.left, right: box.right };
  });
  expect(left).toBeGreaterThanOrEqual(0);
  expect(right).toBeLessThanOrEqual(WIDTH);
}

test("every page fits", async ({ page, problems }) => {
  for (const { path, status } of VIEWS) {
    problems.allowStatus(status);
    await open(page, path);
    await expectToFit(page);
  }
});

test("a long name with nowhere to break wraps", async ({ page, problems }) => {
  problems.allowStatus(404);
  await open(page, `/nodes/${"w".repeat(63)}`);
  await expectToFit(page);
});

test.describe("on a scheduled cluster", () => {
  test.use({ source: scheduled() });

  test("the timelines and forms fit", async ({ page }) => {
    await signIn(page);
    await settled(page);
    for (const { path } of [...SCHEDULED_VIEWS, ...ADMIN_VIEWS]) {
      await open(page, path);
      await expectToFit(page);
    }
  });
});

test.describe("on the demo", () => {
  test.use({ source: demo() });

  test("its longer names and wider tables fit", async ({ page }) => {
    const nodes = await page.request.get("/api/v1/nodes?partition=a100&limit=1");
    const { items } = (await nodes.json()) as { items: { name: string }[] };
    const label = "/labels/node.kubernetes.io%2Finstance-type";
    for (const path of [
      "/",
      `/nodes/${items[0]?.name}`,
      "/labels",
      label,
      "/queues",
      "/queues?view=matrix",
      "/apps",
      "/events",
    ]) {
      await open(page, path);
      await expectToFit(page);
    }
  });

  test("the menu and the completions open within the screen", async ({ page }) => {
    await open(page, "/nodes");
    await page.getByText("Label columns").click();
    await expectWithinWidth(page.locator("details[open] > .menu-list"));
    await selectorBox(page).click();
    await expectWithinWidth(page.getByRole("listbox"));
    await expectToFit(page);
  });
});
