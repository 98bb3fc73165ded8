// What surrounds every page: the header, menus, the browser's history, times and the manual.

import type { Page } from "@playwright/test";

import { expectNoViolations } from "../support/axe.ts";
import {
  expectAddress,
  heading,
  link,
  nav,
  open,
  selectorBox,
  settled,
} from "../support/console.ts";
import { company, scheduled, TOKEN } from "../support/server.ts";
import { table } from "../support/tables.ts";
import { expect, test } from "../support/test.ts";

function scrollTop(page: Page) {
  return page.evaluate(() => Math.round(window.scrollY));
}

test("a menu closes on Escape and on a click outside, but not on one inside", async ({ page }) => {
  await open(page, "/nodes");
  const menu = page.getByRole("main").locator("details.menu").first();
  const [button, list] = [menu.locator("summary"), menu.locator(".menu-list")];
  await button.click();
  await list.getByRole("link").first().click();
  await expect(page).toHaveURL(/\?./);
  await expect(list).toBeVisible();
  await page.keyboard.press("Escape");
  await expect(list).toBeHidden();
  await expect(button).toBeFocused();

  await button.click();
  await expect(list).toBeVisible();
  await heading(page).click();
  await expect(list).toBeHidden();
});

test("an underscore shows in the selector box", async ({ page }) => {
  await page.goto("/nodes");
  const picture = async (text: string) => {
    await selectorBox(page).evaluate((input: HTMLInputElement, value) => {
      input.value = value;
    }, text);
    return selectorBox(page).screenshot();
  };
  expect((await picture("ON_DEMAND")).equals(await picture("ON DEMAND"))).toBe(false);
});

test("Back returns to a facet that was clicked between two edits", async ({ page }) => {
  await open(page, "/nodes");
  await selectorBox(page).fill("zone");
  await expectAddress(page, "/nodes", { selector: "zone" });
  await page.keyboard.press("Escape");
  await page.locator('main a[href^="/nodes?"][href*="partition=gpu"]').first().click();
  await expectAddress(page, "/nodes", { selector: "zone", partition: "gpu" });
  await selectorBox(page).fill("zone=a");
  await expectAddress(page, "/nodes", { selector: "zone=a", partition: "gpu" });

  await page.goBack();
  await expectAddress(page, "/nodes", { selector: "zone", partition: "gpu" });
  await expect(selectorBox(page)).toHaveValue("zone");
  await page.goBack();
  await expectAddress(page, "/nodes", { selector: "zone" });
  await page.goForward();
  await page.goForward();
  await expect(selectorBox(page)).toHaveValue("zone=a");
});

test("a link that is followed after Back and Forward is a step of its own", async ({ page }) => {
  const visit = async (title: string, step: () => Promise<unknown>) => {
    await step();
    await expect(heading(page)).toHaveText(title);
  };
  const tab = (title: string) => visit(title, () => link(nav(page, "Sections"), title).click());
  await open(page, "/");
  await tab("Nodes");
  await tab("Labels");
  await visit("Nodes", () => page.goBack());
  await visit("Labels", () => page.goForward());
  await tab("Nodes");
  await expectAddress(page, "/nodes");
  await visit("Labels", () => page.goBack());
  await visit("Nodes", () => page.goBack());
  await visit("Overview", () => page.goBack());
});

test("the manual is served by Allot itself, with its links and its sections", async ({ page }) => {
  await open(page, "/");
  await link(page.getByRole("banner"), "Help").click();
  await expect(heading(page)).toHaveText("The console");
  await expectNoViolations(page);
  await page.locator('article a[href^="/help/explain"]').first().click();
  await expect(heading(page)).toHaveText("Why, fit and what-if");
  await open(page, "/help/concepts#applications");
  await expect(page.getByRole("heading", { name: "Applications" })).toBeInViewport();
});

test.describe("on a company's cluster", () => {
  test.use({ source: company(), viewport: { width: 1280, height: 720 } });

  test("the header speaks Kubernetes, on the server and in the browser", async ({ page }) => {
    const served = await (await page.request.get("/")).text();
    expect(served).toMatch(/>Namespaces<.*>Workloads</s);
    await open(page, "/");
    await expect(nav(page, "Sections")).toContainText(/Namespaces\s*Workloads/);
    expect((await page.getByRole("banner").boundingBox())?.height).toBeLessThan(85);
  });

  test("Back from a node returns to the same place in the list", async ({ page }) => {
    await open(page, "/nodes");
    const node = table(page, "Node list").getByRole("rowheader").getByRole("link").nth(45);
    await node.scrollIntoViewIfNeeded();
    const top = await scrollTop(page);
    expect(top).toBeGreaterThan(720);
    await node.click();
    await expect(heading(page)).toHaveText(/^ip-10-/);
    await expect.poll(() => scrollTop(page)).toBe(0);

    await page.goBack();
    await expect(heading(page)).toHaveText("Nodes");
    await expect.poll(() => scrollTop(page)).toBe(top);
    await page.goForward();
    await expect(heading(page)).toHaveText(/^ip-10-/);
    await expect.poll(() => scrollTop(page)).toBe(0);
  });
});

test.describe("on a scheduled cluster, seen from India", () => {
  test.use({ source: scheduled(), timezoneId: "Asia/Kolkata" });

  test.beforeEach(({ page }) => settled(page));

  async function submit(page: Page, id: string) {
    const tasks = [{ count: 1, resources: { cpu: "1m" } }];
    const data = { id, queue: "batch", partition: "wide", tasks };
    const headers = { authorization: `Bearer ${TOKEN}` };
    await expect(await page.request.post("/api/v1/apps", { headers, data })).toBeOK();
  }

  test("times are local, also in rows that come later", async ({ page }) => {
    const expectLocal = async () => {
      const time = table(page, "Event list").locator("tbody time").first();
      const moment = new Date(String(await time.getAttribute("datetime")));
      const clock = moment.toLocaleTimeString("en-GB", { timeZone: "Asia/Kolkata" });
      await expect(time).toContainText(clock);
    };
    await open(page, "/events");
    await expect(table(page, "Event list").getByRole("columnheader").first()).toContainText(
      "UTC+5:30",
    );
    await expectLocal();
    await submit(page, "newcomer");
    await expect(link(table(page, "Event list"), "newcomer")).toHaveCount(2);
    await expectLocal();
  });

  test("a refresh of the server's HTML keeps the selected text", async ({ page }) => {
    await open(page, "/events");
    await link(nav(page, "Kind"), "placed").selectText();
    await submit(page, "newcomer");
    await expect(link(table(page, "Event list"), "newcomer")).toHaveCount(2);
    expect(await page.evaluate(() => String(getSelection()))).toBe("placed");
  });
});
