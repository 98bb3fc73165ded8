import { expectAddress, heading, link, nav, open, selectorBox } from "../support/console.ts";
import { expectNodes, expectTable, table } from "../support/tables.ts";
import { expect, test } from "../support/test.ts";

test.beforeEach(({ page }) => open(page, "/apps"));

test("waiting applications come first", async ({ page }) => {
  await expectTable(table(page, "Application list"), [
    ["Application", "State", "User", "Running", "Waiting", "Requests"],
    ["detector", "waiting", "bo", "0", "2", "waits for 8 CPU, 32 GiB, 8 GPU"],
    ["segmenter", "running", "ana", "3", "0", "12 CPU, 48 GiB, 6 GPU"],
    ["transcribe", "running", "chi", "3", "0", "6 CPU, 24 GiB, 3 GPU"],
    ["storefront", "running", "deploy", "4", "0", "8 CPU, 32 GiB"],
    ["report", "running", "cron", "1", "0", "4 CPU, 8 GiB"],
  ]);
});

test("a state, named apart from its count, narrows the list", async ({ page }) => {
  const waiting = nav(page, "State").getByRole("link", { name: "waiting" });
  await expect(waiting).toHaveAccessibleName("waiting 1");
  await waiting.click();
  await expect(page.getByRole("rowheader")).toHaveText(["detector"]);
});

test("typing searches ids and users, in any letter case", async ({ page }) => {
  const search = page.getByRole("textbox", { name: "Search by id or user" });
  await search.pressSequentially("STORE");
  await expect(page.getByRole("rowheader")).toHaveText(["storefront"]);
  await search.fill("chi");
  await expect(page.getByRole("rowheader")).toHaveText(["transcribe"]);
  await expectAddress(page, "/apps", { search: "chi" });
});

test("an application's selector leads to the nodes that it matches", async ({ page }) => {
  await link(page, "detector").click();
  await expect(heading(page)).toHaveText("detector");
  await expect(link(table(page, "Task groups"), "2 nodes")).toBeVisible();
  await link(table(page, "Task groups"), "accelerator=a100").click();
  await expectNodes(page, ["a100-0", "a100-1"]);
  await expect(selectorBox(page)).toHaveValue("accelerator=a100");
});
