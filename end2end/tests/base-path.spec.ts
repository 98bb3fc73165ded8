import type { Page } from "@playwright/test";

import { expectAddress, field, heading, link, nav, open, selectorBox } from "../support/console.ts";
import { BASE_PATH, expect, test } from "../support/proxied.ts";
import { demo, scheduled, TOKEN } from "../support/server.ts";

test.use({ source: scheduled() });

const SIGN_IN = `sign-in?token=${encodeURIComponent(TOKEN)}`;

/** Views that only a form leads to. */
const ANSWERS = ["fit?queue=batch&resources=cpu%3D1&count=900", "whatif?change=drain+zone%3Db"];

/** Where the page's links and forms lead, and what it loads. */
function addresses(page: Page): Promise<{ url: string; isPage: boolean }[]> {
  return page.evaluate(() =>
    ["href", "src", "action", "formaction"].flatMap((name) =>
      [...document.querySelectorAll(`[${name}]`)].map((element) => ({
        url: new URL(element.getAttribute(name) ?? "", location.href).href.replace(/#.*/, ""),
        isPage: element.matches("a:not([download], [href*='/api/'])"),
      })),
    ),
  );
}

/** Addresses of one kind differ only in names and values, so one of them stands for all. */
function kind(url: string): string {
  const { pathname, searchParams } = new URL(url);
  const path = pathname.replace(/\/(nodes|labels|queues|apps)\/.+/, "/$1/NAME");
  return [path, searchParams.get("view"), searchParams.has("version")].join(" ");
}

/** Visits a page of every kind that links lead to, and gives their paths. */
async function crawl(page: Page, root: string, visit: (url: string) => Promise<unknown>) {
  const starts = [`${root}/`, ...ANSWERS.map((answer) => `${root}/${answer}`)];
  const found = new Map(starts.map((url) => [url, url]));
  for (const next of found.values()) {
    await visit(next);
    for (const { url, isPage } of await addresses(page)) {
      const isOnce = url.startsWith(`${root}/`) && !url.startsWith(`${root}${BASE_PATH}`);
      if (!isOnce) throw new Error(`${next} leads to ${url}`);
      if (isPage && !found.has(kind(url))) found.set(kind(url), url);
    }
  }
  const paths = [...found.keys()].map((key) => key.split(" ")[0]?.slice(BASE_PATH.length));
  expect(paths).toEqual(expect.arrayContaining(["/nodes/NAME", "/apps/NAME", "/admin/history"]));
}

test("no page that the client draws leads out of the base path", async ({ page, nginx }) => {
  await open(page, SIGN_IN);
  await crawl(page, nginx.url, async (url) => {
    await page.evaluate((href) => {
      const anchor = Object.assign(document.createElement("a"), { href });
      document.body.append(anchor);
      anchor.click();
      anchor.remove();
    }, url);
    await expect(page).toHaveURL(url);
    await expect(page.getByRole("main")).not.toHaveClass("loading");
    await expect(heading(page)).not.toHaveText(/There is no page/);
  });
});

test.describe("without JavaScript", () => {
  test.use({ javaScriptEnabled: false });

  test("no page that the server draws leads out of the base path", async ({ page, nginx }) => {
    await page.goto(SIGN_IN);
    await crawl(page, nginx.url, async (url) => {
      expect((await page.goto(url))?.status(), url).toBe(200);
    });
  });

  test("forms, their redirects and the cookie stay under it", async ({ page, context }) => {
    const press = (name: string) =>
      page.getByRole("main").getByRole("button", { name, exact: true }).click();
    await page.goto("submit?id=mine&queue=batch&partition=wide&resources=cpu%3D1");
    await page.locator("input[name=token]").fill(TOKEN);
    await press("Sign in");
    expect((await context.cookies()).map((cookie) => cookie.path)).toEqual([BASE_PATH]);
    await press("Submit");
    await expectAddress(page, `${BASE_PATH}/apps/mine`);

    await link(nav(page, "Sections"), "What if").click();
    await page.getByRole("radio", { name: "Drain nodes", exact: true }).check();
    await field(page, "Nodes").fill("zone=b");
    await press("Try it");
    await expectAddress(page, `${BASE_PATH}/whatif`, { change: "drain zone=b" });

    await page.goto("sign-in");
    await press("Sign out");
    await expectAddress(page, `${BASE_PATH}/sign-in`);
    expect(await context.cookies()).toEqual([]);
  });
});

test.describe("on a changing cluster", () => {
  test.use({ source: demo(20) });

  test("typing, live updates and downloads work", async ({ page }) => {
    await open(page, "nodes");
    await expect(link(nav(page, "Sections"), "Nodes")).toHaveAttribute("aria-current", "page");
    await selectorBox(page).fill("!nothing");
    await expectAddress(page, `${BASE_PATH}/nodes`, { selector: "!nothing" });
    expect((await page.waitForResponse(/\/fn\/sources/)).status()).toBe(200);

    const download = page.waitForEvent("download");
    await link(page, "Download CSV").click();
    expect(await (await download).failure()).toBeNull();
  });
});
