// Nodes and labels on a company's cluster, with long names and 45 label keys.

import { card, heading, link, nav, open, selectorBox } from "../support/console.ts";
import { company } from "../support/server.ts";
import { expectNodes, row, table } from "../support/tables.ts";
import { expect, test } from "../support/test.ts";

test.use({ source: company(), viewport: { width: 1280, height: 900 } });

const FAULTY = "ip-10-42-12-182.us-west-2.compute.internal";
const A100_HOLDERS = ["ml-nlp 40", "ml-recsys 16", "ml-vision 16", "ml-research 8", "ml-speech 8"];

test("a row is one line, and nothing is cut off", async ({ page }) => {
  await open(page, "/nodes?limit=150");
  const list = table(page, "Node list");
  const heights = await list
    .locator("tbody tr")
    .evaluateAll((rows) => rows.map((line) => line.getBoundingClientRect().height));
  expect(heights).toHaveLength(150);
  expect(Math.max(...heights)).toBeLessThanOrEqual(40);
  expect(await list.evaluate((frame) => frame.scrollWidth - frame.clientWidth)).toBe(0);
  // Only the domain is shortened: the host's own name tells it from the others.
  await expect(list.getByTitle(FAULTY).locator(".elided")).toHaveText(".us-west-2.compute.");
});

test("facets and columns start with the keys that people look for", async ({ page }) => {
  await open(page, "/nodes");
  const useful = ["Node pool", "GPU model", "Instance type", "Zone", "Capacity type"];
  const facets = nav(page, "Narrow the nodes");
  await expect(facets.getByRole("heading")).toHaveText([...useful, "State", "Taint"]);
  const heads = ["Node", "State, taints", ...useful, "CPU", "Memory", "GPU", "Pods"];
  await expect(page.getByRole("columnheader")).toHaveText(heads);

  await facets.getByText("Other labels").click();
  await expect(facets.getByTitle("example.com/cost-center")).toBeVisible();
  await expect(
    facets.getByTitle(/beta\.|zone-id|kubernetes\.io\/(os|region|hostname)/),
  ).toHaveCount(0);
});

test("taints are named, and filter", async ({ page }) => {
  await open(page, "/nodes");
  await link(nav(page, "Narrow the nodes"), "example.com/gpu-xid-error=79 1").click();
  await expectNodes(page, [FAULTY]);
  await expect(table(page, "Node list")).toContainText("gpu-xid-error=79");

  await open(page, "/nodes?taint=workload");
  await expect(page.getByRole("heading", { name: "51 nodes" })).toBeVisible();
  const reply = await page.request.get("/api/v1/nodes?taint=workload%3Dspark&taint=spot");
  expect(await reply.json()).toMatchObject({ total: 45 });
});

test("the list of labels starts with the useful keys, and says why others are not", async ({
  page,
}) => {
  await open(page, "/labels");
  const keys = table(page, "Label keys");
  expect((await keys.getByRole("rowheader").allTextContents()).slice(0, 5)).toEqual([
    "eks.amazonaws.com/nodegroup",
    "nvidia.com/gpu.product",
    "node.kubernetes.io/instance-type",
    "topology.kubernetes.io/zone",
    "eks.amazonaws.com/capacityType",
  ]);
  await expect(row(keys, "topology.k8s.aws/zone-id")).toContainText("mirrors zone");
  await expect(row(keys, "kubernetes.io/os")).toContainText("same on all");
});

test("the holders of the A100s are two steps from the overview, by nodes or by labels", async ({
  page,
}) => {
  const holders = async (within: string) =>
    (await page.locator(`${within} .holders a`).allTextContents()).sort();
  await open(page, "/");
  await link(page.getByRole("banner"), "Nodes").click();
  await link(nav(page, "Narrow the nodes"), "NVIDIA-A100-SXM4-40GB 16").click();
  await expect.poll(() => holders(".held-by")).toEqual([...A100_HOLDERS].sort());

  await open(page, "/");
  await link(page.getByRole("banner"), "Labels").click();
  await link(page, "nvidia.com/gpu.product").click();
  await expect.poll(() => holders('tr:has-text("SXM4-40GB")')).toEqual([...A100_HOLDERS].sort());
});

test("a word finds nodes by a label's value", async ({ page }) => {
  await open(page, "/nodes");
  await selectorBox(page).fill("h100");
  await expect(table(page, "Node list").getByRole("rowheader")).toHaveCount(6);
});

test("a node's page leads with what runs there, and offers its drain", async ({ page }) => {
  const name = "ip-10-42-75-154.us-west-2.compute.internal";
  await open(page, `/nodes/${name}`);
  await expect(page.locator(".card h2").first()).toHaveText("Running pods");
  const first = card(page, "Running pods").getByRole("rowheader").first();
  await expect(first).toHaveText("llama-sft-master-0");
  await expect(first).toBeInViewport();

  await link(page, "What if it were drained?").click();
  await expect(heading(page)).toContainText("What if");
  expect(new URL(page.url()).searchParams.get("change")).toBe(`drain node ${name}`);
});

test("A100s that are cut into slices lead to the holders of those", async ({ page }) => {
  await open(page, "/labels/nvidia.com%2Fgpu.product");
  const sliced = row(table(page, "Values"), "NVIDIA-A100-SXM4-80GB");
  await link(sliced, "nvidia.com/mig-1g.10gb").click();
  await expect(sliced).toContainText("23.8% of capacity");
  await expect(sliced.locator(".holders a").first()).toBeVisible();
});
