import { resolve } from "node:path";

import type { Page } from "@playwright/test";

import { expectNoViolations } from "../support/axe.ts";
import { card, expectAddress, expectTotals, link, nav, open } from "../support/console.ts";
import { row, table } from "../support/tables.ts";
import { test as base, expect } from "../support/test.ts";
import { CAPTURES, CapturedYuniKorn } from "../support/yunikorn.ts";
import { findBinary, Server } from "../support/server.ts";

const SAVED_YARN = ["scheduler", "nodes", "apps"].map((reply) =>
  resolve(CAPTURES, "yarn", "3.4.1", `${reply}.json`),
);

// One server with two clusters: `batch`, a live YuniKorn, and `files`, saved from YARN.
const test = base.extend<{ yunikorn: CapturedYuniKorn; startsLocked: boolean }>({
  startsLocked: [false, { option: true }],

  yunikorn: async ({ startsLocked }, use) => {
    const yunikorn = await CapturedYuniKorn.start();
    yunikorn.asksToSignIn = startsLocked;
    await use(yunikorn);
    yunikorn.stop();
  },

  server: async ({ yunikorn }, use) => {
    const args = ["--yunikorn", `batch=${yunikorn.url}`, "--file", ...SAVED_YARN];
    const server = await Server.start(findBinary("debug"), { args });
    await use(server);
    await server.stop();
  },
});

/** Opens a page of the live cluster, once that has been read. */
async function openBatch(page: Page, path: string) {
  const status = async () => (await page.request.get("/api/v1/nodes?cluster=batch")).status();
  await expect.poll(status).toBe(200);
  await open(page, `${path}?cluster=batch`);
}

test("the switcher keeps the section, and links keep the cluster", async ({ page }) => {
  await openBatch(page, "/nodes");
  await expectTotals(page, { "Matching nodes": "8 of 8" });
  await expect(page.getByRole("banner")).toContainText(/read \d+ s ago/);

  await page.getByRole("banner").locator("summary").click();
  await page.getByRole("link", { name: "files snapshot" }).click();
  await expectAddress(page, "/nodes", { cluster: "files" });
  await expectTotals(page, { "Matching nodes": "10 of 10" });

  await link(nav(page, "Sections"), "Queues").click();
  await link(table(page, "Queue tree"), "root").click();
  await expectAddress(page, "/queues/root", { cluster: "files" });
});

test("the switcher keeps filters and changes the nouns, and the logo keeps the cluster", async ({
  page,
}) => {
  await openBatch(page, "/nodes");
  await open(page, "/nodes?cluster=batch&selector=%21spot&state=ready&sort=-name&offset=1");
  await expect(table(page, "Node list").locator("thead")).toContainText("Pods");
  await page.getByRole("banner").locator("summary").click();
  await page.getByRole("link", { name: "files snapshot" }).click();
  const filters = { selector: "!spot", state: "ready", sort: "-name" };
  await expectAddress(page, "/nodes", { ...filters, cluster: "files" });
  await expect(table(page, "Node list").locator("thead")).toContainText("Containers");

  await link(page.getByRole("banner"), "Allot").click();
  await expectAddress(page, "/", { cluster: "files" });
});

test("a paused tab still says that its source has failed", async ({ page, yunikorn }) => {
  const status = page.getByRole("banner").locator(".status");
  await openBatch(page, "/nodes");
  await page.getByRole("button", { name: "Pause" }).click();
  await expect(status).toHaveText("paused");
  yunikorn.asksToSignIn = true;
  await expect(page.getByRole("alert")).toContainText(/stale.*login page/);
  await expect(status).toHaveText("stale");
  yunikorn.asksToSignIn = false;
  await expect(status).toHaveText("paused");
});

test("the summary has a row for each cluster", async ({ page }) => {
  await openBatch(page, "/clusters");
  const clusters = table(page, "Cluster list");
  await expect(row(clusters, "batch")).toContainText("live");
  await expect(row(clusters, "files")).toContainText("snapshot");
  await expectNoViolations(page);
  await link(row(clusters, "files"), "10").click();
  await expectAddress(page, "/nodes", { cluster: "files" });
});

test("a queue shows YuniKorn's own headroom, and a max that limits nothing", async ({ page }) => {
  await openBatch(page, "/queues/root.research.vision.training");
  const reported = card(page, "As YuniKorn reports it on all node pools");
  await expect(reported).toContainText(/Headroom, GPU\s*2/);
  await expect(row(table(page, "Figures by resource"), "GPU")).toContainText("from research");
  await expectNoViolations(page);

  await openBatch(page, "/queues/root.sandbox");
  await expect(page.getByRole("main")).toContainText("limits nothing");
});

test("a queue shows YARN's figures on its partition, and its users", async ({ page }) => {
  await open(page, "/apps?cluster=files&search=runs-on-gpu");
  await table(page, "Application list")
    .getByRole("link", { name: /\.nlp$/ })
    .click();
  await link(nav(page, "Partition"), "gpu").click();
  await expect(card(page, "As YARN reports it on gpu")).toContainText("AM limit");
  await expect(table(page, "Users").getByRole("rowheader")).toHaveText(/^bob/);
  await expectNoViolations(page);
});

test("a login page leaves the last reading up as stale, until it is gone", async ({
  page,
  yunikorn,
}) => {
  await openBatch(page, "/nodes");
  yunikorn.asksToSignIn = true;
  await expect(page.getByRole("alert")).toContainText(/stale.*login page/);
  await expectTotals(page, { "Matching nodes": "8 of 8" });
  await expectNoViolations(page);
  yunikorn.asksToSignIn = false;
  await expect(page.getByRole("alert")).toBeHidden();
});

test.describe("a cluster that has never been read", () => {
  test.use({ startsLocked: true });

  test("shows the cause and no zeros, and fills in by itself", async ({
    page,
    problems,
    yunikorn,
  }) => {
    problems.allowStatus(503);
    expect((await open(page, "/nodes?cluster=batch"))?.status()).toBe(503);
    await expect(page.getByRole("main")).toContainText("login page");
    await expect(page.locator(".tile")).toHaveCount(0);
    yunikorn.asksToSignIn = false;
    await expectTotals(page, { "Matching nodes": "8 of 8" });
  });
});

test("an unknown cluster is a 404 that leads to the others", async ({ page, problems }) => {
  problems.allowStatus(404);
  expect((await open(page, "/nodes?cluster=other"))?.status()).toBe(404);
  await link(page, "See all clusters").click();
  await expectAddress(page, "/clusters");
});

test("an answer is an estimate beside its scheduler's own, and keeps the cluster", async ({
  page,
}) => {
  await open(page, "/?cluster=files");
  await link(table(page, "Bottlenecks"), "application_1798199029814_0002").click();
  const answer = table(page, "Answer");
  await expect(answer.getByText("estimate", { exact: true })).toBeVisible();
  await expect(answer).toContainText(/YARN says.*AM resource limit/i);
  await link(card(page, "What would start it"), "See what it changes").first().click();
  await expectTotals(page, { "Would start": "1" });
  await page.getByRole("button", { name: /^Remove/ }).click();
  await expectAddress(page, "/whatif", { app: "application_1798199029814_0002", cluster: "files" });
});
