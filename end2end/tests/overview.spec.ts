import { card, expectAddress, expectTotals, link, open, tile } from "../support/console.ts";
import { cluster, company, yarnCapture, yunikornCapture } from "../support/server.ts";
import { expectNodes, expectTable, row, table } from "../support/tables.ts";
import { expect, test } from "../support/test.ts";

test.beforeEach(({ page }) => open(page, "/"));

test("totals cover every partition's ready nodes", async ({ page }) => {
  await expectTotals(page, {
    Nodes: "7",
    CPU: "30 of 144",
    Memory: "112 GiB of 832 GiB",
    GPU: "9 of 20",
    Applications: "4 running",
  });
  await expectTable(table(page, "Partition list"), [
    ["Partition", "Nodes", "CPU requested", "GPU requested", "Waiting"],
    ["default", "4 1 cordoned", "12 of 64 18.8%", "none", "0 tasks"],
    [
      "gpu accelerator in (a100,t4)",
      "3",
      "18 of 80 22.5%",
      "9 of 20 45%",
      "2 tasks 8 CPU, 32 GiB, 8 GPU",
    ],
  ]);
});

test("a count of nodes leads to them", async ({ page }) => {
  await link(tile(page, "Nodes"), "1 cordoned").click();
  await expectNodes(page, ["spare"]);
});

test("waiting demand leads to its applications", async ({ page }) => {
  await link(row(table(page, "Partition list"), "gpu"), "2 tasks").click();
  await expect(table(page, "Application list").getByRole("rowheader")).toHaveText(["detector"]);
});

test("a max that holds work back needs attention", async ({ page }) => {
  await card(page, "Needs attention").getByRole("link", { name: "research" }).click();
  await expectAddress(page, "/queues/root.research", {
    partition: "gpu",
    resource: "nvidia.com/gpu",
  });
});

for (const [system, source, waiting] of [
  ["Kubernetes", company(), 22],
  ["YARN", yarnCapture(), 5],
  ["YuniKorn", yunikornCapture(), 6],
] as const) {
  test.describe(`on ${system}`, () => {
    test.use({ source });

    test("each cause leads to exactly its applications, and none is under two", async ({
      page,
    }) => {
      await open(page, "/?waiting=all");
      const causes = await table(page, "Bottlenecks")
        .locator("tbody td.num a")
        .evaluateAll((links) =>
          links.map((count) => ({
            href: count.getAttribute("href") ?? "",
            apps: Number(count.textContent),
          })),
        );
      const listed = [];
      for (const { href, apps } of causes) {
        await page.goto(href);
        const names = await table(page, "Application list")
          .getByRole("rowheader")
          .allTextContents();
        expect(names).toHaveLength(apps);
        listed.push(...names);
      }
      expect([listed.length, new Set(listed).size]).toEqual([waiting, waiting]);
    });
  });
}

test.describe("on a company's cluster", () => {
  test.use({ source: company() });

  test("one lost spot node is a note, and one full node is not a full pool", async ({ page }) => {
    const attention = card(page, "Needs attention");
    await expect(attention.getByRole("listitem").filter({ hasText: "1 node down" })).toContainText(
      /^Note.*1 of 45 in spark-spot/,
    );
    await expect(attention).toContainText("gpu-a100 is fragmented");
    await expect(attention).not.toContainText("Critical");
    await expect(attention).not.toContainText("gpu-t4");
    // Its only waiting pod is nominated to a node.
    await expect(attention).not.toContainText("gpu-h100");
  });

  test("each pool is drawn on the resource that is scarce there", async ({ page }) => {
    const pools = table(page, "Partition list");
    await expect(pools.getByRole("rowheader")).toHaveCount(10);
    await expect(row(pools, "gpu-a100").locator(".scarce")).toContainText(/^GPU.*88 of 128/);
    await expect(row(pools, "spark-spot").locator(".scarce")).toContainText(/^Memory/);
    await link(pools, "Nodes").click();
    await expect(pools.getByRole("rowheader").first()).toHaveText("spark-spot");
  });

  test("a cut list of causes says so, and leads to the rest", async ({ page }) => {
    const causes = card(page, "Why work waits");
    await expect(causes).toContainText("The first 8 of 22");
    await link(causes, "Show all 22").click();
    await expect(causes.getByRole("rowheader")).toHaveCount(22);
  });
});

test.describe("on YARN", () => {
  test.use({ source: yarnCapture() });

  test("room that is reserved for the waiting work is no shortage", async ({ page }) => {
    const attention = card(page, "Needs attention");
    await expect(attention).toContainText(/Warning\s*fpga has no nodes/);
    await expect(attention).not.toContainText("highmem");
  });
});

test.describe("with two vendors' GPUs", () => {
  test.use({ source: cluster("two-vendors") });

  test("each has its own total and column", async ({ page }) => {
    await expectTotals(page, { "nvidia.com/gpu": "3 of 8", "amd.com/gpu": "5 of 8" });
    await expectTable(table(page, "Partition list"), [
      ["nvidia.com/gpu requested", "amd.com/gpu requested"],
      ["3 of 8 37.5%", "5 of 8 62.5%"],
    ]);
  });
});
