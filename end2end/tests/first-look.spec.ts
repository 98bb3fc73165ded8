// What a server shows when it is started with a source and no other flag.

import { open } from "../support/console.ts";
import { company, demo } from "../support/server.ts";
import { expect, test } from "../support/test.ts";

test.describe("on the company's cluster", () => {
  test.use({ source: company() });

  test("its node groups are its pools, with no empty default", async ({ page }) => {
    await open(page, "/queues");
    const pools = (name: string) => page.locator(`main a[href*="partition=${name}"]`);
    await expect(pools("gpu-h100").first()).toBeVisible();
    await expect(pools("spark-spot").first()).toBeVisible();
    await expect(pools("default")).toHaveCount(0);
  });
});

test.describe("on the demo", () => {
  test.use({ source: demo(25) });

  test("a day of usage is there already", async ({ page }) => {
    await expect(async () => {
      await open(page, "/usage?range=24h");
      expect(await page.getByRole("main").innerText()).toMatch(/Observed for 24 h of 24 h/);
    }).toPass();
  });
});
