import { card, heading, link, open } from "../support/console.ts";
import { expectNodes, expectTable, table } from "../support/tables.ts";
import { expect, test } from "../support/test.ts";

test("a node's page has its resources, labels, taints and tasks", async ({ page }) => {
  await open(page, "/nodes");
  await table(page, "Node list").getByRole("rowheader").getByText("t4").click();
  await expect(heading(page)).toHaveText("t4");
  await expect(page).toHaveTitle("t4 · Allot");
  await expectTable(table(page, "Resource list"), [
    ["Resource", "Requested", "Allocatable", "Free"],
    ["CPU", "6 37.5% of allocatable", "16", "10"],
    ["Memory", "24 GiB 37.5% of allocatable", "64 GiB", "40 GiB"],
    ["GPU", "3 75% of allocatable", "4", "1"],
  ]);
  await expect(card(page, "Labels").getByRole("link")).toHaveText(["accelerator=t4", "zone=b"]);
  await expect(card(page, "Taints")).toContainText("spot=true:NoSchedule");
  await expectTable(table(page, "Tasks"), [
    ["Task", "Application", "CPU", "Memory", "GPU"],
    ["decoder-0", "transcribe", "2", "8 GiB", "1"],
    ["decoder-1", "transcribe", "2", "8 GiB", "1"],
    ["decoder-2", "transcribe", "2", "8 GiB", "1"],
  ]);
});

test("its use is split by queue", async ({ page }) => {
  await open(page, "/nodes/small-0");
  await expectTable(table(page, "Queues on this node"), [
    ["Queue", "CPU", "Memory"],
    ["root.web", "8", "32 GiB"],
    ["root.legacy", "4", "8 GiB"],
  ]);
  await link(table(page, "Queues on this node"), "Queue").click();
  await expectTable(table(page, "Queues on this node"), [["Queue"], ["root.legacy"], ["root.web"]]);
});

test("each label leads to the nodes that have it", async ({ page }) => {
  await open(page, "/nodes/t4");
  await link(card(page, "Labels"), "zone=b").click();
  await expectNodes(page, ["large", "spare", "t4"]);
});

test("a taint leads to the nodes that have it", async ({ page }) => {
  await open(page, "/nodes/t4");
  await link(card(page, "Taints"), "spot=true:NoSchedule").click();
  await expectNodes(page, ["t4"]);
});

test("its tasks and its resources sort", async ({ page }) => {
  await open(page, "/nodes/t4?sort=-name");
  await expectTable(table(page, "Tasks"), [["Task"], ["decoder-2"], ["decoder-1"], ["decoder-0"]]);
  await link(table(page, "Resource list"), "Share requested").click();
  await expectTable(table(page, "Resource list"), [["Resource"], ["GPU"], ["CPU"], ["Memory"]]);
});
