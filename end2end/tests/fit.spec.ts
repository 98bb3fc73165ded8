import type { Page } from "@playwright/test";

import { expectNoViolations } from "../support/axe.ts";
import {
  card,
  fact,
  field,
  heading,
  hydrated,
  link,
  nav,
  open,
  signIn,
} from "../support/console.ts";
import { cluster, scheduled } from "../support/server.ts";
import { expectTable, table } from "../support/tables.ts";
import { expect, test } from "../support/test.ts";

test.use({ source: cluster("waiting") });

const JOB = `apiVersion: batch/v1
kind: Job
metadata: {name: resize, namespace: batch}
spec:
  parallelism: 2
  template:
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{key: zone, operator: In, values: [a]}]
              - matchExpressions: [{key: zone, operator: In, values: [c]}]
      containers:
        - {name: main, resources: {requests: {cpu: 3}}}
`;

async function ask(page: Page, values: Record<string, string>) {
  for (const [label, value] of Object.entries(values)) await field(page, label).fill(value);
  await page.getByRole("button", { name: "Try it" }).click();
}

test.describe("a queue with a max of its own", () => {
  test.use({ source: cluster("research") });

  test("work that holds a part of the limit has no page to link to", async ({ page }) => {
    await page.goto("/fit?queue=research.speech&resources=gpu%3D1&count=5");
    await expect(page.locator(".holders").first()).toContainText("this work");
    await expect(page.locator(".holders").first().getByRole("link")).toHaveText(["transcribe"]);
  });
});

for (const javaScriptEnabled of [true, false]) {
  test.describe(`${javaScriptEnabled ? "with" : "without"} JavaScript`, () => {
    test.use({ javaScriptEnabled });

    test("the form says how many start, where, and whom the rest preempt", async ({ page }) => {
      await page.goto("/");
      await link(nav(page, "Sections"), "Fit").click();
      await ask(page, { Queue: "web", Resources: "cpu=4", Count: "3" });
      await expect(page).toHaveURL(/\/fit\?queue=web&.*resources=cpu%3D4&count=3/);
      await expect(table(page, "Answer")).toContainText("2 of 3 tasks would start now");
      await expectTable(table(page, "Landings"), [
        ["Node", "Tasks"],
        ["small-0", "1"],
        ["small-1", "1"],
      ]);
      await expect(table(page, "Victims").getByRole("rowheader")).toContainText(["crunch"]);
      await expect(page.getByRole("button", { name: "Submit work" })).toHaveCount(0);
    });

    test("a pasted Job is answered, and carries over to the form", async ({ page }) => {
      await page.goto("/fit?from=manifest");
      await ask(page, { Manifest: JOB });
      await expect(table(page, "Answer")).toContainText("Both pods would start now");
      await expect(field(page, "Manifest")).toHaveValue(JOB);

      await link(nav(page, "Describe it by"), "Form").click();
      await expect(field(page, "Count")).toHaveValue("2");
      await ask(page, { Count: "1" });
      await expect(table(page, "Answer")).toContainText("It would start now");
      await expect(fact(page, "Node affinity")).toHaveText("zone=a or zone=c");
    });
  });
}

test("a suggestion alters the form", async ({ page }) => {
  await open(page, "/fit?queue=research.speech&resources=gpu%3D1&selector=accelerator%3Dt4");
  await link(card(page, "What would start it"), "Try it").first().click();
  await expect(field(page, "Tolerations")).toHaveValue(/^spot/);
  await expect(table(page, "Answer")).toContainText("It would start now, on t4.");
});

test("amounts are taken as the pages print them", async ({ page }) => {
  await open(page, "/fit");
  for (const typed of ["cpu=1, memory=64 GiB", "1 CPU, 64 GiB", "cpu=1,memory=65,536 MiB"]) {
    await page.goto(`/fit?${new URLSearchParams({ queue: "web", resources: typed }).toString()}`);
    await expect(table(page, "Answer")).toContainText("1 task of 1 CPU, 64 GiB");
  }
});

test("each fault stands beside its field", async ({ page, problems }) => {
  problems.allowStatus(400);
  await open(page, "/fit");
  await ask(page, { Queue: "web", Resources: "cpus=1", Selector: "zone in (" });
  await expect(field(page, "Resources")).toHaveAccessibleDescription(/did you mean `cpu`/);
  await expect(field(page, "Selector")).toHaveAccessibleDescription(/expected/i);
  await ask(page, { Resources: "cpu=1", Selector: "", Count: "10001" });
  await expect(field(page, "Count")).toHaveAccessibleDescription(/10,000 tasks/);
  await ask(page, { Queue: "wbe", Count: "" });
  await expect(field(page, "Queue")).toHaveAccessibleDescription(/no queue/);
});

test("a faulty manifest comes back as it was pasted, as text", async ({ page, problems }) => {
  problems.allowStatus(422);
  const pasted = "\n</textarea><b>bold</b> &amp; [";
  await open(page, "/fit?from=manifest");
  await ask(page, { Manifest: pasted });
  await expect(page.getByRole("alert")).toBeVisible();
  await hydrated(page);
  await expect(field(page, "Manifest")).toHaveValue(pasted);
  await expect(field(page, "Manifest")).toHaveAttribute("aria-invalid", "true");
  await expect(page.locator("b")).toHaveCount(0);
  await expectNoViolations(page);
});

test.describe("on a scheduled cluster", () => {
  test.use({ source: scheduled("waiting") });

  test("work goes on to be submitted as the form has it now", async ({ page }) => {
    await signIn(page);
    await open(page, "/fit?queue=research.speech&resources=gpu%3D1&count=1");
    await field(page, "Count").fill("2");
    await page.getByRole("button", { name: "Submit work" }).click();
    await page.getByRole("button", { name: "Submit", exact: true }).click();
    await expect(heading(page)).toHaveText("console-1");
    await expect(table(page, "Tasks").getByRole("rowheader")).toHaveCount(2);
  });
});

test.describe("with awkward names", () => {
  test.use({ source: cluster("awkward-names") });

  test("they stay text, and their links work", async ({ page }) => {
    await open(page, "/fit");
    await ask(page, { Queue: "<b>r&d/50%?#", Resources: "cpu=1", Count: "6", User: "<b>" });
    await expect(table(page, "Landings").getByRole("rowheader")).toHaveCount(5);
    await hydrated(page);
    await expect(page.locator("b")).toHaveCount(0);
    await link(table(page, "Landings"), "100% a%2Fb %zz").click();
    await expect(heading(page)).toHaveText("100% a%2Fb %zz");
  });
});
