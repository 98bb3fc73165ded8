// Fit and what-if when they start from work that exists, or from each other.

import type { Page } from "@playwright/test";

import { fill, press } from "../support/admin.ts";
import { expectNoViolations } from "../support/axe.ts";
import { card, fact, field, heading, link, nav, open } from "../support/console.ts";
import { cluster, company, scheduled, TOKEN, yarnCapture } from "../support/server.ts";
import { table } from "../support/tables.ts";
import { expect, test } from "../support/test.ts";

/** Each of its rules alone allows one pod on each of the two small nodes. */
const SPREAD_OUT = `apiVersion: apps/v1
kind: Deployment
metadata: {name: edge, namespace: batch}
spec:
  replicas: 3
  template:
    metadata: {labels: {app: edge}}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: zone, labelSelector: {matchLabels: {app: other}}}
      topologySpreadConstraints:
        - {maxSkew: 5, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: edge}}}
      containers:
        - {name: main, ports: [{containerPort: 80, hostPort: 80}], resources: {requests: {cpu: 1}}}
`;

function answer(page: Page) {
  return table(page, "Answer");
}

async function paste(page: Page, manifest: string) {
  await open(page, "/fit?from=manifest");
  await fill(page, { Manifest: manifest });
  await press(page, "Try it");
}

/** The verdict on the page that a suggestion leads to. */
function outcomeAt(page: Page, address: string) {
  return address.startsWith("/fit") ? answer(page) : fact(page, "After");
}

test.describe("a manifest", () => {
  test.use({ source: scheduled("waiting") });

  test("keeps its ports, affinity and spread in the form", async ({ page }) => {
    await paste(page, SPREAD_OUT);
    await expect(answer(page)).toContainText("2 of 3 pods would start now");
    await link(nav(page, "Describe it by"), "Form").click();
    await expect(fact(page, "Host ports")).toHaveText("80/TCP");
    await expect(fact(page, "Pod anti-affinity")).toHaveText("by zone");
    await expect(fact(page, "Topology spread")).toHaveText("by zone, skew 5");
    await fill(page, { Count: "4" });
    await press(page, "Try it");
    await expect(answer(page)).toContainText("2 of 4 pods would start now");

    await fill(page, { Count: "2" });
    await press(page, "Try it");
    await expect(answer(page)).toContainText("Both pods would start now");
    await expect(page.getByText("Submit's form cannot hold all of this work.")).toBeVisible();
    await expect(page.getByRole("button", { name: "Submit work" })).toHaveCount(0);
    await expectNoViolations(page);
  });

  test("of two workloads is refused by the form", async ({ page, problems }) => {
    problems.allowStatus(422);
    await paste(page, `${SPREAD_OUT}---\n${SPREAD_OUT.replaceAll("edge", "second")}`);
    await link(nav(page, "Describe it by"), "Form").click();
    await expect(field(page, "Manifest")).toHaveAccessibleDescription(/has 2 workloads/);
    await expect(answer(page)).toHaveCount(0);
  });

  test("and its answer are there after going back", async ({ page }) => {
    await paste(page, SPREAD_OUT);
    await link(table(page, "Landings"), "small-0").click();
    await expect(heading(page)).toHaveText("small-0");
    await page.goBack();
    await expect(field(page, "Manifest")).toHaveValue(SPREAD_OUT);
    await expect(answer(page)).toContainText("2 of 3 pods would start now");
  });

  test("that the server no longer has is asked for again", async ({ page, problems }) => {
    problems.allowStatus(422);
    await open(page, "/fit?from=manifest&paste=0123");
    await expect(field(page, "Manifest")).toHaveAccessibleDescription(/Paste it again/);
  });
});

test.describe("a suggestion", () => {
  test.use({ source: cluster("waiting") });

  for (const app of ["detector", "typo", "wide"]) {
    test(`for ${app} starts it, whichever is followed`, async ({ page }) => {
      await page.goto(`/apps/${app}`);
      const links = card(page, "What would start it").locator("li a.button");
      const targets = await links.evaluateAll((all) => all.map((a) => a.getAttribute("href")));
      expect(targets.length).toBeGreaterThan(0);
      for (const target of targets) {
        await page.goto(target ?? "");
        await expect(outcomeAt(page, target ?? ""), target ?? "").toContainText(/^starts/);
      }
    });
  }

  test("of a what-if for new work shows that work starting", async ({ page }) => {
    await open(page, "/fit?queue=research.speech&resources=gpu%3D4&selector=accelerator%3Da100");
    await link(card(page, "What would start it"), "See what it changes").first().click();
    await expect(fact(page, "Now")).toContainText(/^waits/);
    await expect(fact(page, "After")).toContainText("It would start now");
    await link(page, "The whole answer").click();
    await expect(page.getByText("Tried after: max root.research")).toBeVisible();
    await expect(answer(page)).toContainText(/^starts/);
  });
});

test.describe("as a submitter", () => {
  test.use({ source: scheduled("limited") });

  test("fit says what submit then does", async ({ page, problems }) => {
    problems.allowStatus(403);
    const made = await page.request.post("/api/v1/admin/tokens", {
      headers: { Authorization: `Bearer ${TOKEN}` },
      data: { user: "ann", role: "submitter", groups: ["scientists"] },
    });
    const { secret } = (await made.json()) as { secret: string };
    await page.goto(`/sign-in?token=${encodeURIComponent(secret)}`);

    const outcomes = [
      ["open", /^waits.*ann holds 4 of the 4 CPU/, /ann holds 4 of the 4 CPU/],
      ["lab", /^starts/, /running/],
      ["vault", /^never.*refused.*ACL/, /Nothing was submitted/],
    ] as const;
    for (const [queue, fit, submitted] of outcomes) {
      const work = `queue=${queue}&resources=cpu%3D1&user=bo`;
      await page.goto(`/fit?${work}`);
      await expect(field(page, "User")).toHaveValue("ann");
      await expect(answer(page)).toContainText(fit);
      await page.goto(`/submit?${work}`);
      await press(page, "Submit");
      await expect(page.getByRole("main")).toContainText(submitted);
    }
  });
});

test.describe("on a company's cluster", () => {
  test.use({ source: company() });

  test("a workload that is picked is copied with its constraints", async ({ page }) => {
    await open(page, "/fit");
    await fill(page, { Workload: "billing/billing-api" });
    await press(page, "Start from it");
    await expect(field(page, "Namespace")).toHaveValue("billing");
    await expect(fact(page, "Topology spread")).toContainText("topology.kubernetes.io/zone");
    await fill(page, { Count: "1" });
    await press(page, "Try it");
    await expect(answer(page)).toContainText("1 pod of");
    await expect(fact(page, "Topology spread")).toBeVisible();
    await expectNoViolations(page);
  });

  test("a what-if that is suggested for waiting pods shows them starting", async ({ page }) => {
    for (const app of ["ml-vision%2Fsam-finetune", "ml-fraud%2Fgnn-train"]) {
      await open(page, `/apps/${app}`);
      await link(card(page, "What would start it"), "See what it changes").first().click();
      await expect(fact(page, "After")).toContainText(/^starts/);
    }
  });

  test("a misspelt workload is corrected in the picker", async ({ page, problems }) => {
    problems.allowStatus(400);
    for (const address of ["/fit?like=ads/ads-apj", "/whatif?app=ads/ads-apj"]) {
      await open(page, address);
      await expect(field(page, "Workload")).toHaveAccessibleDescription(/ads\/ads-api/);
    }
  });

  test("a workload's page leads to fit and to what-if", async ({ page }) => {
    await open(page, "/apps/messaging%2Fkafka");
    await page.locator('main a[href^="/fit?like="]').click();
    await expect(fact(page, "Volume claims")).toContainText("data-kafka-0");
    await page.goBack();
    await page.locator('main a[href^="/whatif?app="]').first().click();
    await expect(field(page, "Namespace")).toHaveValue("messaging");
    await link(table(page, "The work"), "Add this change").first().click();
    await expect(fact(page, "After")).toContainText("1 pod would stop");
    await expectNoViolations(page);
  });
});

test.describe("on YARN", () => {
  test.use({ source: yarnCapture() });

  test("the form has YARN's words, and no field that YARN lacks", async ({ page }) => {
    await open(page, "/fit");
    await expect(field(page, "Node label")).toBeVisible();
    await expect(field(page, "Count")).toHaveAccessibleDescription("How many containers.");
    await expect(field(page, "Tolerations")).toHaveCount(0);
  });
});
