// The pages on a captured Kubernetes cluster of 150 nodes and 40 teams.

import { readFile, writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { gunzipSync } from "node:zlib";

import { expectNoViolations } from "../support/axe.ts";
import { card, expectTotals, field, heading, link, open } from "../support/console.ts";
import { expectTable, row, table } from "../support/tables.ts";
import { test as base, expect } from "../support/test.ts";
import { CAPTURES } from "../support/yunikorn.ts";

const COMPANY = resolve(CAPTURES, "kubernetes", "company");

const test = base.extend({
  source: async ({}, use, testInfo) => {
    const file = testInfo.outputPath("cluster.json");
    await writeFile(file, gunzipSync(await readFile(resolve(COMPANY, "cluster.json.gz"))));
    await use({ args: ["--file", file] });
  },
});

test("a namespace shows the use of each quota term, and its LimitRange", async ({ page }) => {
  await open(page, "/queues/root.ml-fraud");
  const gpus = row(table(page, "Quota terms"), "requests.nvidia.com/gpu");
  await expect(gpus.getByRole("cell")).toContainText(["compute", "6", "8", "2"]);
  await open(page, "/queues/root.ci-runners");
  await expect(row(table(page, "Quota terms"), "limits.memory")).toBeVisible();
  await expect(row(table(page, "LimitRange bounds"), "CPU")).toContainText("8");
  await expectNoViolations(page);
});

for (const [app, cause] of Object.entries({
  "devtools/metrics-agent": "9100",
  "identity/vault": "anti-affinity",
  "edge/edge-proxy": "spread",
  "ml-speech/asr-eval": "dataset",
})) {
  test(`each step of the funnel of ${app} lists the nodes that it counts`, async ({ page }) => {
    await open(page, `/apps/${app}`);
    await expect(table(page, "Answer")).toContainText(cause);
    await expect(table(page, "Node funnel")).toContainText(cause);
    const steps = await table(page, "Node funnel")
      .locator("tbody tr")
      .evaluateAll((rows) =>
        rows.map((line) => ({
          href: line.querySelector("a")?.href ?? "",
          left: line.children[3]?.textContent ?? "",
        })),
      );
    expect([steps[0]?.left, steps.at(-1)?.left]).toEqual(["150", "0"]);
    for (const { href, left } of steps) {
      await page.goto(href);
      await expectTotals(page, { "Matching nodes": `${left} of 150` });
    }
  });
}

test("a pod's name is an address of its workload", async ({ page }) => {
  await open(page, "/apps/identity/vault-6bdd49f7b8-lxh6f");
  await expect(heading(page)).toContainText("identity/vault");
  await expect(table(page, "Answer")).toContainText("pod vault-6bdd49f7b8-lxh6f of");
  await expect(table(page, "Answer")).toContainText("anti-affinity");
  await expect(card(page, "Waiting pods")).toContainText("vault-6bdd49f7b8-lxh6f");
  await expect(card(page, "Running pods")).toContainText("3 pods");
  await expectNoViolations(page);
});

test("a near miss of a name suggests the workload", async ({ page, problems }) => {
  problems.allowStatus(404);
  expect((await open(page, "/apps/identity/valt"))?.status()).toBe(404);
  await expect(page.getByRole("main")).toContainText("identity/vault");
});

test("a drain leads with its budgets, then with what would not come back", async ({ page }) => {
  await open(page, "/whatif?change=drain+topology.kubernetes.io/zone%3Dus-west-2c");
  await link(card(page, "Would block the drain"), "Show all 15").click();
  await expect(page).toHaveURL(/blockedSort/);
  await expect(table(page, "Would block the drain").getByRole("rowheader")).toHaveCount(15);
  await card(page, "Would not come back").getByRole("link", { name: "Show all" }).click();
  await expect(page.getByRole("heading", { level: 2 })).toContainText([
    "Would block the drain",
    "Would not come back",
    "No controller would make these again",
  ]);
  await expectTotals(page, { "Blocked by": "15" });
  await expect(table(page, "Would block the drain")).toContainText("payments/payments-api");
  const stranded = table(page, "Would not come back");
  await expect(row(stranded, "messaging/kafka")).toContainText("data-kafka");
  await expect(row(stranded, "ads/ads-api")).toHaveCount(0);
  await expectNoViolations(page);
  await link(stranded, "kube-system/coredns").click();
  await expect(heading(page)).toContainText("kube-system/coredns");
});

test("a pasted quota says who would be over it", async ({ page }) => {
  await open(page, "/whatif");
  await page.getByRole("radio", { name: "Paste a file", exact: true }).check();
  await field(page, "File").fill(await readFile(`${COMPANY}/quotas/billing-compute.yaml`, "utf8"));
  await page.getByRole("button", { name: "Try it" }).click();
  await expectTable(table(page, "Over the limit"), [
    ["Namespace", "On"],
    ["billing", "limits.cpu of quota compute"],
  ]);
});
