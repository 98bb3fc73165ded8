import { card, fact, heading, link, open, settled } from "../support/console.ts";
import { scheduled } from "../support/server.ts";
import { expectTable, row, table } from "../support/tables.ts";
import { expect, test } from "../support/test.ts";

test.use({ source: scheduled() });

test.beforeEach(({ page }) => settled(page));

test("a reserved node says for whom and since when, in the list and on its page", async ({
  page,
}) => {
  await open(page, "/nodes");
  const listed = row(table(page, "Node list"), "plain");
  await expect(listed).toContainText(/reserved\s*for big, \d+ s/);
  await expect(listed.locator("rect.reserved")).toHaveCount(1);
  await link(listed, "plain").click();
  const notice = page.locator(".callout", { hasText: /Reserved \d+ s ago for big of root.batch/ });
  await expect(notice).toContainText("8 CPU is held for it");
  await link(notice, "big").click();
  await expect(heading(page)).toHaveText("big");
});

test("an application and its queue list the room that is held for it", async ({ page }) => {
  await open(page, "/apps/big");
  await expectTable(table(page, "Reserved nodes"), [
    ["Node", "Room"],
    ["plain", "8 CPU"],
  ]);
  await expect(fact(page, "Reserved")).toHaveText("8 CPU");
  await link(fact(page, "Queue"), "root.batch").click();
  await expectTable(table(page, "Reserved nodes"), [
    ["Node", "Application"],
    ["plain", "big"],
  ]);
  await expect(row(table(page, "Waiting application list"), "big")).toContainText("8 CPU reserved");
});

test("borrowed room is marked on the task and on its queue's bar", async ({ page }) => {
  await open(page, "/nodes/lender");
  await expect(table(page, "Tasks").getByRole("rowheader")).toHaveText(/^visitor-0\s*borrowed$/);
  await open(page, "/queues?partition=spare");
  const batch = row(table(page, "Queue tree"), "batch");
  await expect(batch).toContainText("2 of it borrowed");
  await expect(batch.locator("rect.borrowed")).toHaveCount(1);
  await expect(fact(page, "Idle room")).toHaveText("lent to default work");
});

test("a victim's page says by whom and why", async ({ page }) => {
  await open(page, "/apps/hog");
  await expect(fact(page, "Preempted")).toHaveText("2 tasks");
  const preemptions = table(page, "Preemption list");
  await expectTable(preemptions, [
    ["Nodes", "Details"],
    ["a100", "2 tasks · 2 GPU by urgent of root.prod , which was below its guarantee"],
  ]);
  await link(preemptions, "urgent").click();
  await expect(heading(page)).toHaveText("urgent");
  await expect(table(page, "Event list")).toContainText("preempted");
});

test("an application shows its lease and preferences", async ({ page }) => {
  await open(page, "/apps/lab");
  await expect(fact(page, "Lease")).toContainText("ends in 4 h");
  await expect(table(page, "Task groups")).toContainText("prefers zone=a weight 10");
});

test("a queue shows its standing, its rules and its users", async ({ page }) => {
  await open(page, "/queues/root.teaching?partition=wide");
  const rules = {
    Share: /^below its guarantee 25%of its CPU guarantee on wide$/,
    Order: /^fair/,
    "Max for each user": /^16 CPU$/,
    "User factor": /^2times/,
    "Minimum for each user": /^25%/,
    "Drivers' share": /^10%they hold 1 CPU; max 4 CPU, 128 GiB$/,
    "Default selector": /^pool=wide$/,
    "Default preferences": /zone=a weight 1$/,
    "Default tolerations": /^spot$/,
  };
  for (const [name, value] of Object.entries(rules)) {
    await expect(fact(card(page, "Scheduling"), name), name).toHaveText(value);
  }
  await expect(fact(page, "Max applications of one user")).toHaveText("3");
  await expectTable(table(page, "Users"), [
    ["User or group", "Uses", "Limit"],
    ["ana", "10 CPU", "16 CPU"],
  ]);
});

test("a rule that is off gets no line", async ({ page }) => {
  await open(page, "/queues/root.users");
  await expect(card(page, "Scheduling").locator("dt")).toHaveText(["Share", "Order", "Children"]);
  await expect(fact(page, "Share")).toContainText("no guarantee");
});

test("a partition shows its packing and delays", async ({ page }) => {
  await open(page, "/queues?partition=gpu");
  await expect(fact(page, "Packing")).toHaveText("pack, fullest node first");
  await expect(fact(page, "Reserves")).toHaveText("never");
  await expect(fact(page, "Preempts")).toHaveText("after 1 s");
});
