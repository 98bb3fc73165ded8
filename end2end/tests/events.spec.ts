import type { Page } from "@playwright/test";

import {
  card,
  expectAddress,
  field,
  heading,
  link,
  nav,
  open,
  settled,
} from "../support/console.ts";
import { scheduled, TOKEN } from "../support/server.ts";
import { expectTable, table } from "../support/tables.ts";
import { expect, test } from "../support/test.ts";

const headers = { authorization: `Bearer ${TOKEN}` };

function events(page: Page) {
  return table(page, "Event list");
}

async function submit(page: Page, id: string, count = 1) {
  const data = {
    id,
    queue: "batch",
    partition: "wide",
    tasks: [{ count, resources: { cpu: "1m" } }],
  };
  await expect(await page.request.post("/api/v1/apps", { headers, data })).toBeOK();
}

test("a file that is only shown has no timelines", async ({ page }) => {
  await open(page, "/apps/segmenter");
  await expect(card(page, "Summary")).toBeVisible();
  await expect(card(page, "Events")).toHaveCount(0);
});

test.describe("on a scheduled cluster", () => {
  test.use({ source: scheduled() });

  test.beforeEach(({ page }) => settled(page));

  test("tasks placed at once are one row, which unfolds", async ({ page }) => {
    await open(page, "/apps/swarm");
    await expectTable(events(page), [
      ["Event", "Nodes"],
      ["placed", "wide-0 wide-1 +3 more"],
      ["submitted", ""],
    ]);
    await expect(events(page)).toContainText("200 tasks started · 200 CPU");
    await link(events(page), "200 tasks").click();
    await expect(heading(page)).toHaveText("Events");
    await expect(events(page).getByRole("rowheader")).toHaveCount(200);
  });

  test("a run that has outgrown the log says so", async ({ page }) => {
    await submit(page, "flood", 25_000);
    await open(page, "/apps/flood");
    await expect(link(events(page), "At least 20,000 tasks")).toBeVisible();
    await expect(events(page)).toContainText("with 25,000 tasks");
  });

  test("every name is a link", async ({ page }) => {
    for (const [name, title] of [
      ["hog", "hog"],
      ["root.batch", "batch"],
      ["a100", "a100"],
      ["root.prod", "prod"],
    ] as const) {
      await open(page, "/events?kind=preempted");
      await link(events(page), name).click();
      await expect(heading(page)).toHaveText(title);
    }
  });

  test("a queue's and a node's timelines hold their own events", async ({ page }) => {
    await open(page, "/queues/root.prod");
    await expect(link(events(page), "urgent").first()).toBeVisible();
    await expect(link(events(page), "swarm")).toHaveCount(0);
    await open(page, "/nodes/plain");
    await expect(events(page).getByRole("row").nth(1)).toContainText(/reserved\s*big/);
    await card(page, "Events")
      .getByRole("link", { name: /^\d+ events?$/ })
      .click();
    await expectAddress(page, "/events", { node: "plain" });
    await expect(field(page, "Node")).toHaveValue("plain");
  });

  test("the filters narrow the log, and can be cleared", async ({ page }) => {
    await open(page, "/events");
    await link(nav(page, "Kind"), "placed").click();
    await expectAddress(page, "/events", { kind: "placed" });
    await field(page, "Queue").fill("teaching");
    await page.keyboard.press("Enter");
    await expect(page.getByRole("heading", { name: "4 events" })).toBeVisible();
    await field(page, "Node").fill("plain");
    await page.keyboard.press("Enter");
    await link(page, "Clear the filters").click();
    await expect(link(events(page), "200 tasks")).toBeVisible();
    await expect(field(page, "Node")).toHaveValue("");
  });

  test("pages neither skip nor repeat an event while others are logged", async ({ page }) => {
    const details = events(page).locator("td.details");
    await open(page, "/events?kind=placed&partition=wide&each=true&limit=150");
    await page.getByRole("button", { name: "Pause" }).click();
    await expect(details).toHaveCount(150);
    await submit(page, "newcomer");
    await link(page, "Older").click();
    await expect(details).toHaveCount(54);
    await expect(link(page, "Older")).toBeDisabled();
    await link(page, "Newest").click();
    await expect(link(events(page), "newcomer")).toBeVisible();
  });

  test("new events come in by themselves, and leave a half-typed filter alone", async ({
    page,
  }) => {
    await open(page, "/events");
    await field(page, "Node").fill("wi");
    await submit(page, "newcomer");
    await expect(link(events(page), "newcomer")).toHaveCount(2);
    await expect(field(page, "Node")).toHaveValue("wi");
  });

  test("a forgotten application's page keeps its events", async ({ page, problems }) => {
    problems.allowStatus(404);
    await expect(await page.request.delete("/api/v1/apps/swarm", { headers })).toBeOK();
    const response = await open(page, "/apps/swarm");
    expect(response?.status()).toBe(404);
    await expect(heading(page)).toHaveText("swarm");
    await expect(page.getByText("has ended and been forgotten")).toBeVisible();
    await expect(events(page)).toContainText("placed");
  });

  test("a bad parameter is named, with a way out", async ({ page, problems }) => {
    problems.allowStatus(400);
    await open(page, "/events?before=yesterday");
    await expect(page.getByText("The before in this address is not valid")).toBeVisible();
    await link(page, "Leave it out").click();
    await expect(events(page)).toBeVisible();
  });
});
