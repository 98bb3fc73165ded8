import type { Page, Request } from "@playwright/test";

import { expectTotals, link, nav, open, selectorBox } from "../support/console.ts";
import { demo } from "../support/server.ts";
import { table } from "../support/tables.ts";
import { expect, test } from "../support/test.ts";

function status(page: Page) {
  return page.getByRole("banner").locator(".status");
}

/** Waits until the headline figures differ from what they are now. */
async function expectUpdate(page: Page) {
  const figures = page.locator(".tiles");
  const before = (await figures.textContent()) ?? "";
  await expect(figures).not.toHaveText(before);
}

/** What the page asks for while its installed clock is wound on by a minute. */
async function requestsInAMinute(page: Page): Promise<string[]> {
  // Requests are reported in order, so those before one of our own have all been seen.
  const drain = () =>
    Promise.all([
      page.waitForRequest("/healthz"),
      page.evaluate(async () => (await fetch("/healthz")).ok),
    ]);
  const paths: string[] = [];
  const note = (request: Request) => paths.push(new URL(request.url()).pathname);
  await drain();
  page.on("request", note);
  await page.clock.runFor("01:00");
  await drain();
  page.off("request", note);
  return paths.filter((path) => path.startsWith("/fn/"));
}

test("a page of a file asks for nothing", async ({ page }) => {
  await page.clock.install();
  await open(page, "/nodes");
  await expect(status(page)).toHaveText("snapshot");
  await expect(page.getByRole("button", { name: "Pause" })).toBeHidden();
  expect(await requestsInAMinute(page)).toEqual([]);
});

test.describe("on a changing cluster", () => {
  test.use({ source: demo() });

  test("an update keeps the focus, the caret and half-typed text", async ({ page }) => {
    await open(page, "/nodes");
    await selectorBox(page).fill("pool in (4");
    await page.keyboard.press("ArrowLeft");
    await expectUpdate(page);
    await expect(selectorBox(page)).toBeFocused();
    await page.keyboard.type("t");
    await expect(selectorBox(page)).toHaveValue("pool in (t4");
  });

  test("an update keeps the focus on a link, and the scroll position", async ({ page }) => {
    await open(page, "/nodes");
    const node = table(page, "Node list").getByRole("rowheader").getByRole("link").nth(40);
    await node.focus();
    await expect(selectorBox(page)).not.toBeInViewport();
    await expectUpdate(page);
    await expect(node).toBeFocused();
    // Not the exact offset: the browser adjusts that when a figure above gains a line.
    await expect(node).toBeInViewport();
    await expect(selectorBox(page)).not.toBeInViewport();
  });

  test("an update leaves a menu and the completions open", async ({ page }) => {
    await open(page, "/nodes");
    const menu = page.locator("details.menu");
    await menu.getByText("Label columns").click();
    await selectorBox(page).press("ArrowDown");
    await expect(page.getByRole("listbox")).toBeVisible();
    await expectUpdate(page);
    await expect(link(menu, "rack")).toBeVisible();
    await expect(page.getByRole("listbox")).toBeVisible();
  });

  test("Pause stops the updates, on later pages too, until Resume", async ({ page }) => {
    await page.clock.install();
    await open(page, "/");
    await expect(status(page)).toHaveText("live");
    await page.getByRole("button", { name: "Pause" }).click();
    await link(nav(page, "Sections"), "Nodes").click();
    await expectTotals(page, { "Matching nodes": "200 of 200" });
    await expect(status(page)).toHaveText("paused");
    // The header goes on asking how the source is.
    expect((await requestsInAMinute(page)).filter((path) => path !== "/fn/sources")).toEqual([]);

    await page.getByRole("button", { name: "Resume" }).click();
    await expect(status(page)).toHaveText("live");
    await expectUpdate(page);
  });

  test("a hidden tab asks for nothing until it is shown", async ({ page }) => {
    // A headless browser shows every tab, so the page is told otherwise.
    const setHidden = (hidden: boolean) =>
      page.evaluate((value) => {
        Object.defineProperty(document, "hidden", { value, configurable: true });
      }, hidden);
    await page.clock.install();
    await open(page, "/nodes");
    await setHidden(true);
    expect(await requestsInAMinute(page)).toEqual([]);

    await setHidden(false);
    await expect.poll(() => requestsInAMinute(page)).toContain("/fn/nodes");
  });

  test("a stopped server leaves its figures under a notice until it is back", async ({
    page,
    server,
    problems,
  }) => {
    problems.allow(/net::ERR_/);
    const notice = page.getByRole("status").filter({ hasText: "The server does not answer" });
    await open(page, "/nodes");
    await server.stop();
    await expect(notice).toBeVisible();
    await expect(status(page)).toHaveText("offline");
    await expectTotals(page, { "Matching nodes": "200 of 200" });
    await expect(table(page, "Node list").getByRole("rowheader")).toHaveCount(50);

    await server.restart();
    await expect(notice).toBeHidden();
    await expect(status(page)).toHaveText("live");
    await expectTotals(page, { "Matching nodes": "200 of 200" });
    await expectUpdate(page);
  });
});

test("a page opened while the server is down fills in once it is back", async ({
  page,
  server,
  problems,
}) => {
  problems.allow(/net::ERR_/);
  await open(page, "/");
  await server.stop();
  await link(nav(page, "Sections"), "Nodes").click();
  await expect(page.getByRole("heading", { name: "Allot does not answer" })).toBeVisible();
  await server.restart();
  await expectTotals(page, { "Matching nodes": "7 of 7" });
  await expect(status(page)).toHaveText("snapshot");
});
