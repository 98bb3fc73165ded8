import type { Page } from "@playwright/test";

import { expectNoViolations } from "../support/axe.ts";
import { expectAddress, heading, link, nav, open, selectorBox } from "../support/console.ts";
import { company, yarnCapture } from "../support/server.ts";
import { table } from "../support/tables.ts";
import { expect, test } from "../support/test.ts";

function box(page: Page) {
  return page.getByRole("combobox", { name: "Find anything" });
}

function suggestions(page: Page) {
  return page.getByRole("listbox", { name: "Suggestions" }).getByRole("option");
}

test("/ and Ctrl-K reach the box, but a / that is typed into a field stays there", async ({
  page,
}) => {
  await open(page, "/nodes");
  await page.keyboard.press("/");
  await expect(box(page)).toBeFocused();
  await expect(box(page)).toHaveValue("");
  await page.keyboard.press("Escape");
  await expect(box(page)).not.toBeFocused();

  await selectorBox(page).pressSequentially("example.com/pool");
  await expect(selectorBox(page)).toHaveValue("example.com/pool");
  await page.keyboard.press("Control+k");
  await expect(box(page)).toBeFocused();
});

test("what is typed stays text, and finding nothing says so", async ({ page }) => {
  await open(page, "/");
  await box(page).fill("<b>é</b>");
  await expect(suggestions(page)).toHaveText(["Nothing has “<b>é</b>” in its name"]);
  await page.keyboard.press("Enter");
  await expectAddress(page, "/search", { q: "<b>é</b>" });
  await expect(page.getByRole("main")).toContainText("Nothing has “<b>é</b>” in its name");
  await expect(box(page)).toHaveValue("<b>é</b>");
});

test.describe("on a company's cluster", () => {
  test.use({ source: company() });

  test("part of a pod's name leads to its reason, by the keyboard alone", async ({ page }) => {
    await open(page, "/");
    await page.keyboard.press("/");
    await page.keyboard.type("HFL9X");
    await expect(suggestions(page).first()).toHaveText(
      /Pod\s*identity\/vault-69cb86bfbc-hfl9x\s*waiting/,
    );
    await page.keyboard.press("ArrowDown");
    await expect(suggestions(page).first()).toHaveAttribute("aria-selected", "true");
    await expectNoViolations(page);
    await page.keyboard.press("Enter");
    await expectAddress(page, "/apps/identity%2Fvault", { pod: "identity/vault-69cb86bfbc-hfl9x" });
    await expect(page.getByRole("main")).toContainText("vault-69cb86bfbc-hfl9x");
    await expect(page.getByRole("main")).toContainText(/anti-affinity/i);
    await expect(suggestions(page)).toHaveCount(0);
    await expect(box(page)).toHaveValue("");
  });

  test("a100 leads to those who hold the A100s, as a pool and as a label", async ({ page }) => {
    for (const [place, name] of [
      [0, "gpu-a100"],
      [6, "nvidia.com/gpu.product=NVIDIA-A100-SXM4-40GB"],
    ] as const) {
      await open(page, "/help");
      await box(page).fill("a100");
      await expect(suggestions(page).nth(place).locator(".found-name")).toHaveText(name);
      await suggestions(page).nth(place).click();
      for (const team of ["ml-nlp", "ml-research", "ml-recsys"]) {
        await expect(page.getByRole("main").getByText(team).first()).toBeVisible();
      }
    }
  });

  test("a cut list says so, and leads to every result, by kind and in order", async ({ page }) => {
    await open(page, "/labels");
    await box(page).fill("ip-10-");
    await expect(suggestions(page)).toHaveCount(9);
    await page.keyboard.press("ArrowUp");
    await expect(suggestions(page).last()).toHaveText("The best 8 of 150. Show all");
    await page.keyboard.press("Enter");
    await expect(heading(page)).toHaveText("Search");
    await expect(page.getByText("1–50 of 150")).toBeVisible();

    await box(page).fill("search");
    await page.keyboard.press("Enter");
    const names = table(page, "Results").getByRole("rowheader");
    await expect(names.first()).toHaveText("root.search");
    await nav(page, "Kind").getByRole("link", { name: "Namespaces" }).click();
    await expect(names).toHaveText(["root.search", "root.ml-research"]);
    await link(table(page, "Results"), "Name").click();
    await expect(names).toHaveText(["root.ml-research", "root.search"]);
  });

  test("the API gives each result's kind, name and page", async ({ request }) => {
    const found = async (query: string): Promise<unknown> =>
      (await request.get(`/api/v1/search?${query}`)).json();
    expect(await found("q=a100&limit=1")).toMatchObject({
      total: 8,
      kinds: [
        { kind: "partition", count: 2 },
        { kind: "label", count: 6 },
      ],
      items: [{ kind: "partition", name: "gpu-a100", url: "/queues?partition=gpu-a100" }],
    });
    expect(await found("q=gpu.product%3Dsxm4-80")).toMatchObject({
      items: [{ name: "nvidia.com/gpu.product=NVIDIA-A100-SXM4-80GB", detail: "3 nodes" }],
    });
    expect(await found("q=ads/clickhouse-0")).toMatchObject({ total: 1, items: [{ kind: "pod" }] });
    expect(await found("q=edge/clickhouse-0")).toMatchObject({ total: 0 });
    expect((await request.get("/api/v1/search")).status()).toBe(400);
    expect((await request.get("/api/v1/search?q=a&kind=nope")).status()).toBe(400);
  });

  test.describe("without JavaScript", () => {
    test.use({ javaScriptEnabled: false });

    test("the box is a plain form, which keeps the cluster", async ({ page }) => {
      await page.goto("/queues?cluster=files");
      await box(page).fill("10-42-10-222");
      await page.keyboard.press("Enter");
      await expectAddress(page, "/search", { q: "10-42-10-222", cluster: "files" });
      await table(page, "Results").getByRole("rowheader").getByRole("link").click();
      await expect(heading(page)).toHaveText("ip-10-42-10-222.us-west-2.compute.internal");
    });
  });
});

test.describe("on YARN", () => {
  test.use({ source: yarnCapture() });

  test("an application is found by its name as well as by its id", async ({ page }) => {
    await open(page, "/search?q=runs-on-gpu");
    await expect(table(page, "Results").getByRole("row").nth(1)).toContainText(
      /application_\d+_\d+\s*Application\s*runs-on-gpu/,
    );
  });
});
