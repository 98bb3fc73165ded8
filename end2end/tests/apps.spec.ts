import type { Page } from "@playwright/test";

import { expectNoViolations } from "../support/axe.ts";
import { card, expectAddress, heading, link, nav, open, selectorBox } from "../support/console.ts";
import { company, yarnCapture, yunikornCapture } from "../support/server.ts";
import { expectNodes, expectTable, row, table } from "../support/tables.ts";
import { expect, test } from "../support/test.ts";

const names = (page: Page) => table(page, "Application list").getByRole("rowheader");

async function choose(page: Page, menu: string, choice: RegExp): Promise<void> {
  const details = page.locator(".menu", { has: page.getByText(menu, { exact: true }) });
  if ((await details.getAttribute("open")) === null) await details.locator("summary").click();
  await details.getByRole("link", { name: choice }).click();
}

test("waiting applications come first", async ({ page }) => {
  await open(page, "/apps");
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
  await open(page, "/apps");
  const waiting = nav(page, "State").getByRole("link", { name: "waiting" });
  await expect(waiting).toHaveAccessibleName("waiting 1");
  await waiting.click();
  await expect(page.getByRole("rowheader")).toHaveText(["detector"]);
});

test("typing searches ids and users, in any letter case", async ({ page }) => {
  await open(page, "/apps");
  const search = page.getByRole("textbox", { name: "Search by id or user" });
  await search.pressSequentially("STORE");
  await expect(page.getByRole("rowheader")).toHaveText(["storefront"]);
  await search.fill("chi");
  await expect(page.getByRole("rowheader")).toHaveText(["transcribe"]);
  await expectAddress(page, "/apps", { search: "chi" });
});

test("an application's selector leads to the nodes that it matches", async ({ page }) => {
  await open(page, "/apps");
  await link(page, "detector").click();
  await expect(heading(page)).toHaveText("detector");
  await link(table(page, "Task groups"), "accelerator=a100").click();
  await expectNodes(page, ["a100-0", "a100-1"]);
  await expect(selectorBox(page)).toHaveValue("accelerator=a100");
});

test("a filter by partition gives each application's figures there", async ({ page }) => {
  await open(page, "/apps?partition=gpu&resource=nvidia.com/gpu&sort=-used:nvidia.com/gpu");
  await expectTable(table(page, "Application list"), [
    ["Application", "GPU used", "GPU pending"],
    ["segmenter", "6", "0"],
    ["transcribe", "3", "0"],
    ["detector", "0", "8"],
  ]);
});

test("an unknown cause or sort key is refused", async ({ page }) => {
  for (const query of ["cause=room", "sort=size"]) {
    expect((await page.request.get(`/apps?${query}`)).status()).toBe(400);
    expect((await page.request.get(`/api/v1/apps?${query}`)).status()).toBe(400);
  }
});

for (const [system, source, waiting] of [
  ["Kubernetes", company(), 22],
  ["YARN", yarnCapture(), 5],
  ["YuniKorn", yunikornCapture(), 6],
] as const) {
  test.describe(`on ${system}`, () => {
    test.use({ source, javaScriptEnabled: false });

    test("each waiting row has the sentence with which its page opens", async ({ page }) => {
      test.slow();
      await page.goto("/apps?state=waiting");
      const rows = await table(page, "Application list")
        .locator("tbody tr")
        .evaluateAll((lines) =>
          lines.map((line) => ({
            href: line.querySelector("a")?.href ?? "",
            sentence: line.querySelector(".reason")?.textContent ?? "",
          })),
        );
      expect(rows).toHaveLength(waiting);
      for (const { href, sentence } of rows) {
        await page.goto(href);
        await expect(
          page.getByRole("main").locator(".card").first().locator(".sentence"),
        ).toHaveText(sentence);
      }
    });

    test("the nodes that waiting work can use are exactly those behind the number", async ({
      page,
    }) => {
      const json = async <T>(path: string) =>
        (await (await page.request.get(`/api/v1/${path}`)).json()) as T;
      const { items } = await json<{ items: { id: string }[] }>("apps?state=waiting");
      expect(items).toHaveLength(waiting);
      for (const { id } of items) {
        const { groups } = await json<{ groups: { usableNodes: number; usableFilter: string }[] }>(
          `apps/${id}`,
        );
        for (const { usableNodes, usableFilter } of groups) {
          expect(await json(`nodes?limit=0&${usableFilter}`), id).toMatchObject({
            total: usableNodes,
          });
        }
      }
    });
  });
}

test.describe("on a company's cluster", () => {
  test.use({ source: company() });

  test("a row has its kind, its age and Allot's sentence, not the scheduler's message", async ({
    page,
  }) => {
    await open(page, "/apps");
    await expect(heading(page)).toHaveText("Workloads");
    const waiting = row(table(page, "Application list"), "identity/vault");
    await expect(waiting).toContainText(/Deployment.*its anti-affinity to pods matching app=vault/);
    await expect(waiting.locator(".age")).toHaveText(/^\d/);
    await expect(table(page, "Application list")).not.toContainText("nodes are available");
    await expectNoViolations(page);
  });

  for (const javaScriptEnabled of [true, false]) {
    test.describe(`${javaScriptEnabled ? "with" : "without"} JavaScript`, () => {
      test.use({ javaScriptEnabled });

      test("menus filter by kind, cause and namespace, and chips undo them", async ({ page }) => {
        await page.goto("/apps?state=waiting");
        await choose(page, "Kind", /^DaemonSet 1$/);
        await expect(names(page)).toHaveText(["monitoring/falco"]);
        await link(page, "Remove filter kind: DaemonSet").click();
        await choose(page, "Cause", /^No room on gpu-a100 1$/);
        await expect(names(page)).toHaveText(["ml-vision/sam-finetune"]);
        await link(page, "Remove filter cause: No room on gpu-a100").click();
        await choose(page, "Namespace", /^ml-robotics 2$/);
        await expect(names(page)).toHaveText(["ml-robotics/gated-train", "ml-robotics/sim-render"]);
      });

      test("a header sorts the whole list, not its first page", async ({ page }) => {
        await page.goto("/apps?limit=2");
        await link(table(page, "Application list"), "Waiting").click();
        await expect(names(page)).toHaveText(["data-marketing/attribution", "monitoring/falco"]);
      });
    });
  }

  test("a pod's name leads to that pod's own reason", async ({ page }) => {
    await open(page, "/apps/monitoring%2Ffalco");
    const last = table(page, "Waiting tasks").getByRole("rowheader").last();
    const pod = await last.innerText();
    const answer = await page.request.get(`/api/v1/apps/monitoring/${pod}/why`);
    const { summary } = (await answer.json()) as { summary: string };
    // Each of a DaemonSet's pods waits for another node.
    await expect(page.locator(".sentence")).not.toHaveText(summary);
    await last.getByRole("link").click();
    await expect(page.locator(".sentence")).toHaveText(summary);
    await open(page, `/apps/monitoring%2Ffalco?pod=${pod}`);
    await expect(page.locator(".sentence")).toHaveText(summary);
  });

  test("a workload leads to the nodes that it can use, and to fit and what-if", async ({
    page,
  }) => {
    await open(page, "/apps/ml-vision%2Fsam-finetune");
    await expect(link(page, "Would a copy fit?")).toHaveAttribute("href", /^\/fit\?like=ml-vision/);
    await expect(link(page, "What if…")).toHaveAttribute("href", /^\/whatif\?app=ml-vision/);
    await expectNoViolations(page);
    await link(card(page, "What it asks for"), "16").first().click();
    await expect(table(page, "Node list").getByRole("rowheader")).toHaveCount(16);
  });

  test("a pod that a quota refuses is set against the whole cluster's usage", async ({ page }) => {
    await open(page, "/apps/ml-fraud%2Fgnn-train");
    await expect(card(page, "Limits of ml-fraud across the cluster")).toContainText("75%");
  });

  test("a workload's pods sort across their pages", async ({ page }) => {
    await open(page, "/apps/monitoring%2Fnode-exporter?limit=3");
    const all = await page.request.get("/api/v1/apps/monitoring/node-exporter?limit=1000");
    const { tasks } = (await all.json()) as { tasks: { items: { partition: string }[] } };
    const last =
      tasks.items
        .map((task) => task.partition)
        .sort()
        .at(-1) ?? "";
    await link(table(page, "Tasks"), "Node pool").click();
    await expectAddress(page, "/apps/monitoring%2Fnode-exporter", {
      limit: "3",
      sort: "partition",
    });
    await link(table(page, "Tasks"), "Node pool").click();
    await expect(link(table(page, "Tasks"), last)).toHaveCount(3);
  });
});
