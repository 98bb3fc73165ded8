import type { Page } from "@playwright/test";

import { card, heading, link, open, reload } from "../support/console.ts";
import { cluster } from "../support/server.ts";
import { expectNodes, table } from "../support/tables.ts";
import { expect, test } from "../support/test.ts";

test.use({ source: cluster("awkward-names") });

const QUEUE = "<b>r&d/50%?#";
const NAMES = {
  markup: "</title></script><b>bold</b><!--",
  quotes: 'it\'s "quoted" &amp; \\',
  "percent signs": "100% a%2Fb %zz",
  "the parts of a URL": "rack/7/../slot?a=b&c+d#e",
  "spaces and other scripts": "größe (α, β) 節点",
};

/** Checks the page as the client drew it, and then as the server does. */
async function expectPageOf(page: Page, name: string, title = name) {
  const check = async () => {
    await expect(heading(page)).toHaveText(name);
    await expect(page).toHaveTitle(`${title} · Allot`);
    await expect(page.locator("b")).toHaveCount(0);
  };
  await check();
  await reload(page);
  await check();
}

for (const [kind, name] of Object.entries(NAMES)) {
  test(`a node and a label with ${kind} stay text, and their links work`, async ({ page }) => {
    await open(page, "/nodes");
    await link(table(page, "Node list").getByRole("rowheader"), name).click();
    await expectPageOf(page, name);

    await link(card(page, "Labels"), `note=${name}`).click();
    await expectNodes(page, [name]);
    await reload(page);
    await expectNodes(page, [name]);
  });

  test(`an application with ${kind} stays text, and its link works`, async ({ page }) => {
    await open(page, "/apps");
    await page.getByRole("textbox").fill(name);
    await expect(page.getByRole("rowheader")).toHaveText([name]);
    await reload(page);
    await expect(page.getByRole("textbox")).toHaveValue(name);

    await link(page, name).click();
    await expectPageOf(page, name);
  });
}

test("a queue's name stays text, and its link works", async ({ page }) => {
  await open(page, "/queues");
  await link(table(page, "Queue tree"), QUEUE).click();
  await expectPageOf(page, QUEUE, `root.${QUEUE}`);
  await link(page, "All its applications").click();
  await expect(heading(page)).toHaveText("Applications");
  await expect(page.getByRole("rowheader")).toHaveCount(5);
});

test("an unknown name from the address stays text", async ({ page, problems }) => {
  problems.allowStatus(404);
  const name = "</title><b>nobody</b>";
  await open(page, `/nodes/${encodeURIComponent(name)}`);
  await expectPageOf(page, `There is no node “${name}”`, name);
});
