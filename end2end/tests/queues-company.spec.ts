import type { Locator } from "@playwright/test";

import { card, heading, link, nav, open, selectorBox } from "../support/console.ts";
import { company, yarnCapture } from "../support/server.ts";
import { row, table } from "../support/tables.ts";
import { expect, test } from "../support/test.ts";

const names = (within: Locator) => within.locator(".branch > a[title]");

/** The width of a bar's fill, as a share of its track. */
async function fill(line: Locator): Promise<number> {
  const [used, track] = await Promise.all(
    [".used", ".track"].map((part) => line.locator(`rect${part}`).boundingBox()),
  );
  return (used?.width ?? NaN) / (track?.width ?? NaN);
}

test.describe("on a company's Kubernetes cluster", () => {
  test.use({ source: company(), viewport: { width: 1280, height: 800 } });

  test("the list opens on GPUs, with the waiting and the fullest first", async ({ page }) => {
    await open(page, "/queues");
    await expect(heading(page)).toHaveText("Namespaces");
    await expect(link(nav(page, "Resource"), "GPU")).toHaveAttribute("aria-current", "true");
    const tree = table(page, "Queue tree");
    await expect(names(tree)).toHaveText([
      "All namespaces",
      ...["recsys", "vision", "fraud", "nlp", "speech", "research", "forecast", "robotics"].map(
        (team) => `ml-${team}`,
      ),
      "ml-serving",
    ]);
    await expect(row(tree, "ml-serving")).toBeInViewport();
    await page.getByRole("link", { name: /^Show 34 namespaces with no GPU \(10 waiting/ }).click();
    await expect(names(tree)).toHaveCount(44);
  });

  test("bars are drawn against each quota, say so, and give its percent", async ({ page }) => {
    await open(page, "/queues?resource=cpu");
    const tree = table(page, "Queue tree");
    await expect(tree.getByRole("columnheader")).toHaveText([
      "Namespace",
      "Each against its own quota",
      "Used",
      "Quota",
      "Headroom",
      "Tainted headroom",
      "Pending",
    ]);
    // 19 CPU run and 16 wait, and a quota counts both.
    const edge = row(tree, "edge");
    await expect(edge).toContainText("58.3% of quota");
    expect(await fill(edge)).toBeCloseTo(19 / 60);
    expect((await row(tree, "ml-serving").boundingBox())?.height).toBeLessThanOrEqual(40);
    await expect(row(tree, "kube-system")).toContainText("0.4% of cluster");

    await link(nav(page, "Scale"), "Capacity").click();
    await expect(tree.getByRole("columnheader").nth(1)).toHaveText("Share of 5,735 CPU");
    expect(await fill(row(tree, "ml-nlp"))).toBeCloseTo(980 / 5735);
  });

  test("a percent of quota shows its total where that is not what is used", async ({ page }) => {
    await open(page, "/queues?partition=gpu-a100");
    const tree = table(page, "Queue tree");
    await expect(row(tree, "ml-recsys")).toContainText("24 counted, with other node pools");
    await expect(row(tree, "ml-vision")).toContainText("32 counted, with pending pods");
    await open(page, "/queues?resource=cpu");
    await expect(row(tree, "checkout")).toContainText(
      "24 counted, with pending pods and unready nodes",
    );
    await expect(row(tree, "ml-serving")).not.toContainText("counted");
  });

  test("room on tainted nodes has its own column", async ({ page }) => {
    await open(page, "/queues?resource=cpu");
    const cells = row(table(page, "Queue tree"), "data-etl").getByRole("cell");
    await expect(cells.nth(3)).toHaveText("399");
    await expect(cells.nth(4)).toHaveText("154");
  });

  test("the tree sorts by a column, both ways, under its root", async ({ page }) => {
    await open(page, "/queues?resource=cpu");
    const tree = table(page, "Queue tree");
    await link(tree, "Used").click();
    await expect(names(tree)).toContainText([
      "All namespaces",
      "ml-nlp",
      "ml-serving",
      "ml-recsys",
    ]);
    await link(tree, "Used").click();
    await expect(names(tree).nth(1)).toHaveText("ml-forecast");
    await link(tree, "Namespace").click();
    await expect(names(tree).nth(1)).toHaveText("ads");
  });

  test("a bare word finds namespaces by name, or else nodes by label value", async ({ page }) => {
    await open(page, "/queues");
    const tree = table(page, "Queue tree");
    await selectorBox(page).fill("api");
    await expect(names(tree)).toHaveText(["All namespaces", /-api$/, /-api$/]);
    await selectorBox(page).fill("h100");
    await expect(link(page, "6 matching nodes")).toBeVisible();
    await expect(names(tree)).toContainText(["All namespaces", "ml-nlp"]);
    await expect(row(tree, "All namespaces").getByRole("cell").nth(1)).toHaveText(/^40/);
    await selectorBox(page).fill("zzzz");
    await expect(page.getByText("No namespace or node matches")).toBeVisible();
  });

  test("the matrix fits ten pools, and hides empty rows and columns", async ({ page }) => {
    await open(page, "/queues?view=matrix");
    const matrix = table(page, "Queues by partition");
    await expect(matrix.getByRole("columnheader")).toHaveCount(11);
    expect(await matrix.evaluate((frame) => frame.scrollWidth - frame.clientWidth)).toBe(0);
    // Quotas are slivers of the general pool, but not of the A100s.
    await expect(matrix.getByRole("columnheader").nth(1)).toContainText("own limits");
    await expect(matrix.getByRole("columnheader").nth(3)).toHaveText("gpu-a100 128 GPU");

    await link(nav(page, "Resource"), "GPU").click();
    await expect(matrix.getByRole("columnheader")).toHaveText([
      "Namespace",
      /^gpu-a10g/,
      /^gpu-a100/,
      /^gpu-h100/,
      /^gpu-t4/,
    ]);
    await expect(row(matrix, "ads")).toHaveCount(0);
    await matrix.getByRole("link", { name: /^gpu-a10g/ }).click();
    await expect(names(matrix).nth(1)).toHaveText("ml-serving");
    await page.getByRole("link", { name: /^Show \d+ namespaces .* and 6 node pools/ }).click();
    await expect(matrix.getByRole("columnheader")).toHaveCount(11);
    await expect(row(matrix, "ads")).toHaveCount(1);
  });

  test("a namespace's waiting work and limits are on its first screen", async ({ page }) => {
    await open(page, "/queues/root.ml-vision");
    const waiting = card(page, "Waiting workloads");
    await expect(waiting.getByRole("rowheader")).toHaveText([/^ml-vision\//]);
    await expect(waiting).toBeInViewport({ ratio: 1 });
    const first = table(page, "Figures by resource").locator("tbody tr").first();
    await expect(first).toContainText(/^GPU80% of quota/);
    await expect(first).toBeInViewport({ ratio: 1 });
    await expect(page.getByRole("main")).not.toContainText(
      /Guaranteed|Preemptible|partition|application/,
    );
  });

  test("its quota terms are fullest first, and sort", async ({ page }) => {
    await open(page, "/queues/root.search");
    const terms = table(page, "Quota terms");
    await expect(terms.getByRole("rowheader").first()).toHaveText("limits.memory");
    await link(terms, "Term").click();
    await expect(terms.getByRole("rowheader").first()).toHaveText("limits.cpu");
  });

  test("a namespace has one colour in the list and on every label's page", async ({ page }) => {
    await open(page, "/queues");
    const dot = row(table(page, "Queue tree"), "ml-nlp").locator(".queue-dot");
    const colour = await dot.evaluate((element) => getComputedStyle(element).backgroundColor);
    for (const key of ["nvidia.com%2Fgpu.product", "topology.kubernetes.io%2Fzone"]) {
      await open(page, `/labels/${key}?resource=nvidia.com%2Fgpu`);
      const legend = page.locator(".holders").filter({ hasText: "ml-nlp" }).first();
      const swatch = legend.locator(".key", { hasText: "ml-nlp" }).locator("rect");
      await expect(swatch).toHaveCSS("fill", colour);
      const looks = await legend
        .locator("rect")
        .evaluateAll((samples) => samples.map((sample) => sample.getAttribute("class")));
      expect(new Set(looks).size).toBe(looks.length);
    }
  });
});

test.describe("on YARN", () => {
  test.use({ source: yarnCapture() });

  test("partitions are node labels, and a word finds a queue at any depth", async ({ page }) => {
    await open(page, "/queues");
    const tree = table(page, "Queue tree");
    await expect(row(tree, "nlp")).toContainText("per node label");
    await selectorBox(page).fill("train");
    await expect(names(tree)).toHaveText(["root", "research", "vision", "training"]);
  });
});
