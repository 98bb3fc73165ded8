import type { Page } from "@playwright/test";

import { expectNoViolations } from "../support/axe.ts";
import { card, expectTotals, field, hydrated, link, nav, open, tile } from "../support/console.ts";
import { cluster, company, scheduled } from "../support/server.ts";
import { expectTable, table } from "../support/tables.ts";
import { expect, test } from "../support/test.ts";

test.use({ source: cluster("waiting") });

const FILE = `queues:
  - name: research
    partitions:
      gpu: {max: {nvidia.com/gpu: 2}}
`;

async function add(page: Page, kind: string, values: Record<string, string>) {
  await page.getByRole("radio", { name: kind, exact: true }).check();
  for (const [label, value] of Object.entries(values)) await field(page, label).fill(value);
  const loaded = page.waitForEvent("load");
  await page.getByRole("button", { name: "Try it" }).click();
  await loaded;
}

async function expectChanges(page: Page, changes: string[]) {
  await expect(card(page, "Changes").locator("code")).toHaveText(changes);
}

for (const javaScriptEnabled of [true, false]) {
  test.describe(`${javaScriptEnabled ? "with" : "without"} JavaScript`, () => {
    test.use({ javaScriptEnabled });

    test("each kind of change is built into the address, and comes off", async ({ page }) => {
      await page.goto("/");
      await link(nav(page, "Sections"), "What if").click();
      await add(page, "Max", { Queue: "research", Partition: "gpu", Resource: "gpu", Value: "12" });
      await expect(table(page, "Changed queues")).toContainText("8 → 12");
      await add(page, "Guarantee", { Queue: "batch", Value: "25%" });
      await add(page, "Move nodes", { Nodes: "zone=b", "How many": "1", "To partition": "gpu" });
      await add(page, "Relabel nodes", { Nodes: "t4", Label: "zone=c" });
      await add(page, "Add nodes", { Count: "2", "Like node": "small-0" });
      await add(page, "Drain nodes", { Nodes: "a100-0" });
      await add(page, "Other", { Change: "max-applications web 3" });
      const changes = [
        "max root.research@gpu nvidia.com/gpu=12",
        "guarantee root.batch 25%",
        "move 1 of zone=b to gpu",
        "label node t4 with zone=c",
        "add 2 like small-0",
        "drain node a100-0",
        "max-applications root.web 3",
      ];
      await expectChanges(page, changes);
      expect(new URL(page.url()).searchParams.getAll("change")).toEqual(changes);
      await expectTotals(page, { Displaced: "3" });

      await page.getByRole("button", { name: "Remove drain node a100-0" }).click();
      await expectTotals(page, { "Would start": "2" });
      await expect(tile(page, "Displaced")).toHaveCount(0);
    });

    test("a pasted file stays while changes are added, until it is removed", async ({ page }) => {
      await page.goto("/whatif");
      await add(page, "Paste a file", { File: FILE });
      await expectTable(table(page, "Changed verdicts"), [
        ["Application", "Before", "After"],
        ["detector", "waits", "never"],
      ]);
      await add(page, "Add nodes", { "Like node": "small-0" });
      await expectChanges(page, ["a pasted file of 4 lines", "add 1 like small-0"]);
      await expectTotals(page, { "Would start": "1", "Could never start": "1" });
      await page.getByRole("button", { name: "Remove a pasted file" }).click();
      await expectChanges(page, ["add 1 like small-0"]);
    });
  });
}

test("a pasted file and its answer are there after going back", async ({ page }) => {
  await open(page, "/whatif");
  await add(page, "Paste a file", { File: FILE });
  await link(table(page, "Changed verdicts"), "detector").click();
  await expect(page).toHaveURL(/apps\/detector/);
  await page.goBack();
  await expect(field(page, "File")).toHaveValue(FILE);
  await expectTotals(page, { "Could never start": "1" });
});

test("amounts are taken as the pages print them", async ({ page }) => {
  await open(page, "/whatif");
  await add(page, "Max", { Queue: "web", Resource: "memory", Value: "64 GiB" });
  await add(page, "Other", { Change: "user-max web cpu=1,200 CPU" });
  await expectChanges(page, ["max root.web memory=64Gi", "user-max root.web cpu=1200"]);
});

test("Enter in a field adds a change, and removes none", async ({ page }) => {
  await open(page, "/whatif?change=drain+node+t4");
  await field(page, "Queue").fill("web");
  await field(page, "Value").fill("50%");
  await field(page, "Value").press("Enter");
  await expectChanges(page, ["drain node t4", "max root.web 50%"]);
});

test("a faulty change goes back to its fields", async ({ page, problems }) => {
  problems.allowStatus(422);
  await open(page, "/whatif?change=drain+node+t4");
  await add(page, "Max", { Queue: "web", Value: "40" });
  await expect(field(page, "Value")).toHaveAccessibleDescription(/which resource/);
  await add(page, "Add nodes", { "Like node": "smal-0" });
  await expect(page.getByRole("alert")).toContainText("did you mean `small-0`");
  await expect(field(page, "Like node")).toHaveValue("smal-0");
  await expectChanges(page, ["drain node t4"]);

  const pasted = "queues: [</textarea><b>";
  await add(page, "Paste a file", { File: pasted });
  await expect(field(page, "File")).toHaveAttribute("aria-invalid", "true");
  await expect(field(page, "File")).toHaveValue(pasted);
  await hydrated(page);
  await expectNoViolations(page);
});

test("a faulty change in the address can be removed", async ({ page, problems }) => {
  problems.allowStatus(400);
  await open(page, "/whatif?change=drain+node+t4&change=%3Cb%3Egrow");
  await expect(page.getByRole("alert")).toContainText("`<b>grow` is not one of");
  await page.getByRole("button", { name: "Remove <b>grow" }).click();
  await expectChanges(page, ["drain node t4"]);
});

test.describe("on a scheduled cluster", () => {
  test.use({ source: scheduled("waiting") });

  test("a beat does not ask for the answer again", async ({ page }) => {
    const asked: string[] = [];
    page.on("request", (request) => asked.push(new URL(request.url()).pathname));
    await open(page, "/whatif?change=drain+node+t4");
    await expect
      .poll(() => asked.filter((path) => path === "/fn/sources").length)
      .toBeGreaterThan(1);
    expect(asked).not.toContain("/fn/whatif");
  });
});

test.describe("on a company's cluster", () => {
  test.use({ source: company() });

  test("a zone's drain opens with its harm, and folds the rest", async ({ page }) => {
    await open(page, "/whatif?change=drain+topology.kubernetes.io/zone%3Dus-west-2a");
    await expect(table(page, "Outcome")).toContainText("15 disruption budgets would block");
    const budgets = table(page, "Would block the drain");
    await expect(budgets).toBeInViewport();
    await expect(budgets.getByRole("rowheader")).toHaveCount(5);
    await expect(table(page, "Changed queues")).toBeHidden();
    await expect(table(page, "Work displaced from drained nodes")).toBeHidden();

    await link(card(page, "Would block the drain"), "Show all 15").click();
    await expect(budgets.getByRole("rowheader")).toHaveCount(15);
    await link(budgets, "Disruption budget").click();
    await expect(budgets.locator("[aria-sort=ascending]")).toBeVisible();
    await link(budgets, "Disruption budget").click();
    await expect(budgets.getByRole("rowheader").first()).toHaveText("support/support-api");
    await expectNoViolations(page);
  });

  test("a workload in a namespace whose quota is cut says so", async ({ page }) => {
    await open(page, "/whatif?app=search/search-api&change=max+search+memory%3D8Gi");
    await expect(table(page, "The work")).toContainText("search would be over requests.memory");
  });

  test("a quota cut opens with who would be over it", async ({ page }) => {
    await open(page, "/whatif");
    await add(page, "Quota", { Namespace: "search", Resource: "memory", Value: "8 GiB" });
    await expect(table(page, "Outcome")).toContainText("The namespace search would be over");
    await expect(table(page, "Over the limit")).toBeInViewport();
    await expect(table(page, "Over the limit")).toContainText("→ 8 GiB");
    await expect(table(page, "Changed queues")).toBeHidden();
  });
});
