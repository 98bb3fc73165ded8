import type { Page } from "@playwright/test";

import { expectNoViolations } from "../support/axe.ts";
import { card, heading, link, open, tile } from "../support/console.ts";
import { cluster } from "../support/server.ts";
import { row, table } from "../support/tables.ts";
import { expect, test } from "../support/test.ts";

function sampledEvery(interval: string) {
  return { args: [...cluster("research").args, "--history-interval", interval] };
}

async function sampled(page: Page): Promise<void> {
  const observed = async () => {
    const reply = await page.request.get("/api/v1/usage");
    return ((await reply.json()) as { period: { observedSeconds: number } }).period.observedSeconds;
  };
  await expect.poll(observed).toBeGreaterThan(0);
}

test.describe("before the first sample", () => {
  test.use({ source: sampledEvery("5m") });

  test("there is no chart, and no figure reads 0", async ({ page }) => {
    await open(page, "/usage?to=2020-01-01");
    await expect(page.getByText("Nothing was recorded in this period")).toBeVisible();
    await expect(page.getByText("its history is lost when it stops")).toBeVisible();
    await expect(page.getByText("CPU-hours")).toHaveCount(0);
  });
});

test.describe("with stored history", () => {
  test.use({
    source: async ({}, use, testInfo) => {
      await use({ args: [...sampledEvery("1s").args, "--data", testInfo.outputPath("data")] });
    },
  });

  test("queues, partitions and labels have charts, with their gaps", async ({ page }) => {
    await sampled(page);
    await open(page, "/queues/root.research.vision?partition=gpu&range=5m");
    const history = card(page, "GPU over time");
    await expect(history.getByRole("img")).toHaveAccessibleName(/^GPU requested.*max 12/);
    await history.getByRole("img").hover();
    await expect(history.locator(".spot text:visible")).toHaveText(/UTC, for .*: not observed$/);
    await link(history, "7 d").click();
    await expect(page).toHaveURL(/range=7d/);
    await expect(history).toContainText("of 7 d");

    await open(page, "/queues/root.research?resource=memory");
    await expect(card(page, "Memory over time").locator(".legend")).toContainText("max N/A");
    await open(page, "/queues?partition=gpu");
    await expect(history.locator(".legend")).toContainText(/root\.research.*capacity/);
    await open(page, "/labels/accelerator");
    await expect(history.locator(".legend")).toContainText("t4");
  });
});

test.describe("once sampled", () => {
  test.use({ source: sampledEvery("1s") });

  test("a file's pages have no chart unless its history is stored", async ({ page }) => {
    await sampled(page);
    await open(page, "/queues/root.research.vision?partition=gpu");
    await expect(table(page, "Figures by resource")).toBeVisible();
    await expect(card(page, "GPU over time")).toHaveCount(0);
  });

  test("from a date until the same date is that day", async ({ page }) => {
    await sampled(page);
    await open(page, "/usage");
    const today = new Date().toISOString().slice(0, 10);
    await page.getByLabel("From").fill(today);
    await page.getByLabel("until").fill(today);
    await page.getByRole("button", { name: "Show" }).click();
    await expect(page.getByRole("main")).toContainText("of 24 h");
    await expect(row(table(page, "Resource-hours"), "root.web")).toBeVisible();
  });

  test("resource-hours sort by any column", async ({ page }) => {
    await sampled(page);
    await open(page, "/usage");
    const names = table(page, "Resource-hours").getByRole("rowheader");
    const sorted = (await names.allTextContents()).sort();
    await link(table(page, "Resource-hours"), "Queue").click();
    await expect(names).toHaveText(sorted);
    await link(table(page, "Resource-hours"), "Queue").click();
    await expect(names).toHaveText(sorted.reverse());
  });

  test.describe("in another time zone", () => {
    test.use({ timezoneId: "Asia/Tokyo" });

    test("the period is in local time", async ({ page }) => {
      await sampled(page);
      await open(page, "/usage");
      await expect(tile(page, "Observed").locator("time").first()).toHaveText(/UTC\+9$/);
    });
  });

  test("resource-hours lead from a label to its queues, and to a download", async ({ page }) => {
    await sampled(page);
    await open(page, "/");
    await link(page, "Usage").click();
    await expect(heading(page)).toHaveText("Usage");
    const hours = table(page, "Resource-hours");
    await expect(row(hours, "root.web")).toBeVisible();
    await page.getByText("Label", { exact: true }).click();
    await link(page, "accelerator").click();
    await expect(row(hours, "t4")).toContainText("75% of capacity");
    await expectNoViolations(page);

    await link(hours, "t4").click();
    await expect(page.getByText("Only the nodes with accelerator=t4")).toBeVisible();
    await expect(row(hours, "root.research.speech")).toContainText("100%");
    const href = await link(page, "CSV of the usage").getAttribute("href");
    const csv = await (await page.request.get(href ?? "")).text();
    expect(csv).toMatch(/^name,kind,cpu_hours.*\nroot\.research\.speech,named,/);
  });
});
