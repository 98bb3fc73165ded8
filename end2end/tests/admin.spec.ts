import type { Page } from "@playwright/test";

import { apply, changeNodes, fill, press } from "../support/admin.ts";
import { expectNoViolations } from "../support/axe.ts";
import {
  card,
  expectTotals,
  fact,
  field,
  hydrated,
  link,
  nav,
  open,
  signIn,
} from "../support/console.ts";
import { test as proxied } from "../support/proxied.ts";
import { cluster, scheduled, TOKEN } from "../support/server.ts";
import { expectTable, row, table } from "../support/tables.ts";
import { expect, test } from "../support/test.ts";

const source = scheduled("administered");
test.use({ source });

// A colour that is caught in mid-transition has the contrast of neither scheme.
test.use({ contextOptions: { reducedMotion: "reduce" } });

/** Its addresses have no first slash, so that they hold under a base path too. */
async function expectToMoveNodesAndRollBack(page: Page) {
  await page.goto("sign-in?next=/nodes%3Fselector%3Dpool%253Dspare");
  await page.getByLabel(/token/i).fill(TOKEN);
  await press(page.getByRole("main"), "Sign in");
  await link(page, "Change nodes").click();
  await expect(field(page, "Or a selector")).toHaveValue("pool=spare");
  await changeNodes(page, "Assign", { "To partition": "gpu" });

  await expectTotals(page, { "Would start": "1" });
  await expectTable(table(page, "Changed nodes"), [
    ["Node", "Before", "After"],
    ["spare-0", "nothing", "in gpu"],
    ["spare-1", "nothing", "in gpu"],
  ]);
  await expect(table(page, "Changed queues")).toContainText("4 → 8");

  // A second tab watches the bars, and is never reloaded.
  const watcher = await page.context().newPage();
  await open(watcher, "queues?partition=gpu");
  const research = row(watcher.getByRole("main"), "research");
  await expect(watcher.getByText("Share of 4 GPU")).toBeVisible();
  await expect(research).toContainText("100% of partition");

  await apply(page, 2, "For the launch");
  await expect(row(table(page, "Resized partitions"), "gpu")).toContainText("6 of 8");
  await expect(watcher.getByText("Share of 8 GPU")).toBeVisible();
  await expect(research).toContainText("75% of partition");
  // The one that grew comes first.
  await expect(table(page, "Resized partitions").getByRole("rowheader")).toHaveText([
    "gpu",
    "default",
  ]);
  await link(table(page, "Resized partitions"), "gpu").click();
  await expect(page.getByText("Share of 8 GPU")).toBeVisible();

  await link(nav(page, "Sections"), "Admin").click();
  await link(nav(page, "Admin pages"), "History").click();
  await expect(row(table(page, "Version list"), "Version 2")).toContainText("For the launch");
  await link(page, "Version 1").click();
  await press(page, "Roll back to version 1");
  await expect(table(page, "Changed queues")).toContainText("8 → 4");
  await apply(page, 3);
  await expect(watcher.getByText("Share of 4 GPU")).toBeVisible();
}

test("an admin moves nodes, sees the bars change, and rolls back", async ({ page }) => {
  await expectToMoveNodesAndRollBack(page);
});

proxied.describe("behind nginx under a base path", () => {
  proxied.use({ source });

  proxied("an admin does the same", async ({ page }) => {
    await expectToMoveNodesAndRollBack(page);
  });
});

test.describe("without JavaScript", () => {
  test.use({ javaScriptEnabled: false });

  test.beforeEach(({ page }) => signIn(page));

  test("partitions come and go, and a refusal keeps what was typed", async ({ page, problems }) => {
    problems.allow(/status of (409|422)/);
    await link(nav(page, "Sections"), "Admin").click();
    await expect(page.getByText("Nothing is kept")).toBeVisible();
    await fill(page, { Name: "spare", Claims: "pool in (" });
    await field(page, "Shared").check();
    await press(card(page, "Add a partition"), "Preview");
    await expect(field(page, "Claims")).toHaveAttribute("aria-invalid", "true");
    await fill(page, { Claims: "pool=spare" });
    await press(card(page, "Add a partition"), "Preview");
    await press(page, "Back");
    await expect(field(page, "Shared")).toBeChecked();
    await press(card(page, "Add a partition"), "Preview");
    await expect(page.locator("ins")).toContainText(["spare", "pool=spare", "exclusive: false"]);
    await apply(page, 2);

    await page.goto("/admin");
    await press(page, "Remove gpu");
    await expect(page.getByRole("alert")).toContainText("root.research");
    await press(page, "Remove spare");
    await apply(page, 3);
  });

  test("a node's page tells an admin's facts from its own", async ({ page, context, problems }) => {
    problems.allowStatus(422);
    await page.goto("/nodes/spare-0");
    await link(page, "Label").click();
    await changeNodes(page, "Label", { Names: "spare-0, later", Labels: "zone" });
    await expect(field(page, "Labels")).toHaveAccessibleDescription(/KEY=VALUE/);
    await changeNodes(page, "Label", { Labels: "zone=b, pool-" });
    await field(page, "Comment").press("Enter");
    await expect(page.getByRole("status").getByText("Version 2")).toBeVisible();
    await page.goto("/nodes/spare-0");
    await press(page, "Cordon spare-0");
    await apply(page, 3);

    await page.goto("/admin");
    await expectTable(table(page, "Set on nodes"), [
      ["Node", "Set"],
      ["later not registered", "zone=b"],
      ["spare-0", "cordoned pool- zone=b"],
    ]);
    await page.goto("/nodes?selector=zone&state=ready");
    await link(page, "Change nodes").click();
    await expect(field(page, "Names")).toHaveValue("plain\nspare-1");

    await context.clearCookies();
    await page.goto("/nodes/spare-0");
    await expectTable(table(page, "Set by admins"), [
      ["What", "An admin's", "The node's own"],
      ["State", "cordoned", "ready"],
      ["pool", "removed", "spare"],
      ["zone", "b", "a"],
    ]);
    await expect(page.getByRole("main").getByRole("button")).toHaveCount(0);
  });

  test("a queue is edited, closed, given a child and removed", async ({ page, problems }) => {
    problems.allowStatus(422);
    await page.goto("/queues/root.research");
    await link(page, "Edit").click();
    await expect(field(page, "Guarantee of every resource on gpu")).toHaveValue("50%");
    await fill(page, { "Max of CPU across the cluster": "lots", Access: "gpus", Groups: "ml" });
    await field(page, "Ordering").selectOption("fair");
    await press(page, "Preview");
    await expect(field(page, "Max of CPU across the cluster")).toHaveAccessibleDescription(/lots/);
    await expect(field(page, "Access")).toHaveAccessibleDescription(/did you mean `gpu`/);
    await fill(page, { "Max of CPU across the cluster": "20", Access: "gpu" });
    await press(page, "Preview");
    // Its `defaults`, for which the form has no field, are not among them.
    await expect(page.locator("del")).toHaveText([/cpu: 100/]);
    await apply(page, 2);

    await link(table(page, "Queues with new limits"), "root.research").first().click();
    await expect(fact(page, "May submit")).toHaveText("groups ml");
    await expect(fact(page, "Order")).toContainText("fair");
    await press(page, "Close root.research");
    await apply(page, 3);
    await page.goto("/queues/root.research");
    await expect(page.locator(".callout")).toHaveText(/^Closed\..*it has been closed/);
    await press(page, "Reopen root.research");
    await apply(page, 4);

    await page.goto("/admin/queue");
    await link(page, "Add a child to root").click();
    await fill(page, { Name: "web" });
    await press(page, "Preview");
    await expect(field(page, "Name")).toHaveAccessibleDescription(/has a child of this name/);
    await fill(page, { Name: "ci", "Max applications": "3" });
    await press(page, "Preview");
    await apply(page, 5);
    await page.goto("/admin/queue?path=ci");
    await expect(field(page, "Max applications")).toHaveValue("3");
    await press(page, "Remove root.ci");
    await apply(page, 6);
  });

  test("a whole file and a what-if are applied", async ({ page, problems }) => {
    problems.allowStatus(422);
    await page.goto("/admin/config");
    const file = await field(page, "File").inputValue();
    await press(page, "Preview");
    await expect(page.getByText("There is nothing to apply")).toBeVisible();
    await press(page, "Back");
    await fill(page, { File: file.replace("guaranteed", "guarantee") });
    await press(page, "Preview");
    await expect(field(page, "File")).toHaveAccessibleDescription(/:\d+: unknown key `guarantee`/);
    await fill(page, { File: file.replace("50%", "75%") });
    await press(page, "Preview");
    await apply(page, 2);
    await expect(page.locator("ins")).toHaveText([/75%/]);

    await page.goto("/whatif?change=max+web+cpu%3D4");
    await press(page, "Review and apply");
    await apply(page, 3);
    await expect(page.locator("ins")).toContainText(["cpu: 4"]);
  });
});

test("two admins cannot overwrite each other unawares", async ({ page, context, problems }) => {
  problems.allowStatus(409);
  await signIn(page);
  await page.goto("/admin/queue?path=web");
  await fill(page, { "Max applications": "7" });
  await press(page, "Preview");

  const other = await context.newPage();
  await other.goto("/admin/queue?path=web");
  await fill(other, { "Max applications": "2", "Max of CPU across the cluster": "4" });
  await press(other, "Preview");
  await apply(other, 2, "Mine first");

  await press(page, "Apply");
  await expect(page.getByRole("alert")).toContainText("Nothing was changed");
  await expect(row(table(page, "Version list"), "Version 2")).toContainText("Mine first");
  await hydrated(page);
  await expectNoViolations(page);
  await press(page, "Preview again");
  await expect(page.locator("del")).toHaveText([/maxApplications: 2/]);
  await apply(page, 3);
  await page.goto("/admin/queue?path=web");
  await expect(field(page, "Max of CPU across the cluster")).toHaveValue("4");
});

test("a token is shown once, admits its role only, and is revoked", async ({ page, problems }) => {
  problems.allow(/status of 40[13]/);
  await signIn(page);
  await page.goto("/admin/tokens");
  await fill(page, { User: "u1", Lifetime: "90d" });
  await press(page, "Create");
  const secret = await page.locator(".secret").innerText();
  await expectNoViolations(page);
  await link(nav(page, "Admin pages"), "Tokens").click();
  await expect(page.locator(".secret")).toHaveCount(0);

  // The form is drawn for an admin, and sent by a viewer.
  await page.goto("/admin?names=plain&action=cordon");
  const tab = await page.context().newPage();
  await tab.goto(`/sign-in?token=${encodeURIComponent(secret)}`);
  await expect(link(nav(tab, "Sections"), "Admin")).toHaveCount(0);
  await press(card(page, "Change nodes"), "Preview");
  await expect(page.getByRole("main")).toContainText("`u1` is a viewer");
  await signIn(tab);
  await press(page, "Send it again");
  await apply(page, 2);

  await page.goto("/admin/tokens");
  await page.getByRole("link", { name: "Revoke" }).click();
  await press(page, "Revoke it");
  await expect(page.getByText("No tokens")).toBeVisible();

  await link(nav(page, "Admin pages"), "Audit log").click();
  await field(page, "Outcome").selectOption("refused");
  await press(page, "Filter");
  await expectTable(table(page, "Audit entries"), [
    ["Who", "Outcome"],
    ["u1 viewer", "refused"],
  ]);
  const csv = await page.request.get((await link(page, "Download CSV").getAttribute("href")) ?? "");
  expect((await csv.text()).trim().split("\n")).toHaveLength(2);
});

test("markup in names stays text, and no page has violations", async ({ page }) => {
  const name = `</textarea><b>"a",&amp;`;
  await signIn(page);
  await page.goto("/admin");
  await fill(page, { Name: name });
  await press(card(page, "Add a partition"), "Preview");
  await apply(page, 2, name);
  await page.goto("/admin");
  await changeNodes(page, "Assign", { Names: "plain <b>later", "To partition": name });
  await expect(row(table(page, "Changed nodes"), "<b>later")).toContainText(`in ${name}`);
  await expectNoViolations(page);
  await field(page, "Comment").press("Enter");
  await expect(link(table(page, "Resized partitions"), name)).toBeVisible();
  await page.goto("/admin/queue?path=research");
  await fill(page, { [`Max of CPU on ${name}`]: "2" });
  await press(page, "Preview");
  await apply(page, 4);
  await expectNoViolations(page);

  const pages = ["", "/queue", "/queue?path=research", "/config", "/history", "/audit"];
  for (const path of [...pages.map((page) => `/admin${page}`), "/nodes/plain"]) {
    await open(page, path);
    await expect(page.locator("b"), path).toHaveCount(0);
    await expectNoViolations(page);
  }
});

test.describe("on a cluster that is only read", () => {
  test.use({ source: cluster("research") });

  test("a visitor and an admin are each told why there is no form", async ({ page, problems }) => {
    problems.allowStatus(401);
    await open(page, "/admin/history");
    await expect(page.getByRole("heading", { name: "These pages are for admins" })).toBeVisible();
    await expect(link(nav(page, "Sections"), "Admin")).toHaveCount(0);
    await signIn(page);
    await open(page, "/admin");
    await expect(page.getByRole("heading", { name: "Allot only reads" })).toBeVisible();
    await link(nav(page, "Sections"), "Nodes").click();
    await expect(link(page, "Download CSV")).toBeVisible();
    await expect(link(page, "Change nodes")).toHaveCount(0);
  });
});

test("the admin's lists sort, and its forms take amounts as they are printed", async ({ page }) => {
  await signIn(page);
  await page.goto("/whatif?change=max+web+memory%3D64+GiB");
  await press(page, "Review and apply");
  await apply(page, 2);
  await page.goto("/admin/history");
  const versions = table(page, "Version list");
  await link(versions, "Version").click();
  await expect(versions.getByRole("rowheader")).toContainText(["Version 1", "Version 2"]);

  for (const [address, name, title] of [
    ["/admin", "Partition list", "Partition"],
    ["/admin/audit", "Audit entries", "What"],
  ] as const) {
    await page.goto(address);
    const rows = table(page, name).locator("tbody tr");
    const subject = rows.locator(name === "Audit entries" ? ".what" : "th");
    await link(table(page, name), title).click();
    await expect(table(page, name).locator("[aria-sort=ascending]")).toBeVisible();
    const ascending = await subject.allTextContents();
    expect(ascending.length).toBeGreaterThan(1);
    await link(table(page, name), title).click();
    await expect(subject).toHaveText(ascending.reverse());
  }
});

test("a version's changed nodes sort", async ({ page }) => {
  await signIn(page);
  await page.goto("/admin");
  await changeNodes(page, "Assign", { Names: "spare-0 spare-1", "To partition": "gpu" });
  await apply(page, 2);
  await page.goto("/admin/history?version=2&sort=name");
  const nodes = table(page, "Changed nodes");
  await expect(nodes.getByRole("rowheader")).toHaveText(["spare-0", "spare-1"]);
  await link(nodes, "Node").click();
  await expect(nodes.getByRole("rowheader")).toHaveText(["spare-1", "spare-0"]);
});
