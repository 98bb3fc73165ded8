import type { Page } from "@playwright/test";

import {
  card,
  expectAddress,
  fact,
  field,
  heading,
  hydrated,
  link,
  open,
  signIn,
} from "../support/console.ts";
import { demo, scheduled, TOKEN } from "../support/server.ts";
import { table } from "../support/tables.ts";
import { expect, test } from "../support/test.ts";

const WORK = { id: "mine", queue: "batch", partition: "wide", resources: "cpu=1" };

function formWith(values: Record<string, string>): string {
  return `/submit?${new URLSearchParams({ ...WORK, ...values }).toString()}`;
}

async function fill(page: Page, values: Record<string, string>) {
  for (const [label, value] of Object.entries(values)) await field(page, label).fill(value);
}

function press(page: Page, name: string) {
  return page.getByRole("button", { name, exact: true }).click();
}

async function expectNothingSubmitted(page: Page) {
  expect((await page.request.get("/api/v1/apps/mine")).status()).toBe(404);
}

test.use({ source: scheduled() });

for (const javaScriptEnabled of [true, false]) {
  test.describe(`${javaScriptEnabled ? "with" : "without"} JavaScript`, () => {
    test.use({ javaScriptEnabled });

    test("from a queue, through the token, to the running application", async ({ page }) => {
      await page.goto("/queues/root.batch?partition=wide");
      await link(page, "Submit work").click();
      await field(page, "Token").fill("a guess");
      await press(page, "Sign in");
      await expect(field(page, "Token")).toHaveAccessibleDescription(/not this server's/);
      await field(page, "Token").fill(TOKEN);
      await press(page, "Sign in");

      await expect(field(page, "Queue")).toHaveValue("root.batch");
      await fill(page, {
        Resources: "cpu=2",
        Count: "3",
        Selector: "zone=b",
        Tolerations: "spot",
        Priority: "7",
        User: "bo",
      });
      await field(page, "Gang").check();
      await press(page, "Submit");
      await expectAddress(page, "/apps/console-1");
      await expect(page.locator(".subject .badge")).toHaveText(["running", "gang"]);
      await expect(fact(page, "Priority")).toHaveText("7");
      await expect(fact(page, "User")).toHaveText("bo");
      await expect(link(table(page, "Tasks"), "spot")).toHaveCount(3);
    });

    test("every fault stands beside its field, and the input stays", async ({ page, problems }) => {
      problems.allowStatus(422);
      const faults = [
        ["Partition", "wyde", /did you mean `wide`/],
        ["Resources", "cpu=1, memory=4GB", /unknown suffix/],
        ["Count", "0", /from 1 to 1,000,000/],
        ["Selector", 'zone in ("><b>', /character \d+/],
        ["Tolerations", "spot:Never", /Never/],
        ["Priority", "high", /integer/],
        ["Duration", "soon", /not a time/],
        ["Application id", "swarm", /already/],
      ] as const;
      await signIn(page);
      await page.goto("/submit");
      for (const [label, value] of faults) await field(page, label).fill(value);
      await field(page, "Gang").check();
      await press(page, "Submit");
      await expect(page.getByRole("alert")).toContainText("Nothing was submitted");
      for (const [label, value, cause] of faults) {
        await expect(field(page, label)).toHaveValue(value);
        await expect(field(page, label)).toHaveAccessibleDescription(cause);
      }
      await expect(field(page, "Gang")).toBeChecked();
      await expect(field(page, "Resources")).toBeFocused();
    });
  });
}

test.describe("signed in", () => {
  test.beforeEach(({ page }) => signIn(page));

  test("the scheduler's refusals stand beside their fields too", async ({ page, problems }) => {
    problems.allowStatus(422);
    const refusals = [
      [{ queue: "nowhere" }, "Queue", /nowhere/],
      [{ queue: "" }, "Queue", /no placement rule/],
      [{ queue: "retired" }, "Queue", /stopped/],
      [{ queue: "teaching", partition: "gpu" }, "Partition", /gpu/],
      [{ queue: "teaching", count: "101", gang: "true" }, "Gang", /101.*100/],
      [{ resources: "cpus=1" }, "Resources", /did you mean `cpu`/],
      [{ resources: "" }, "Resources", /what each task needs/],
    ] as const;
    for (const [values, label, cause] of refusals) {
      await page.goto(formWith(values));
      await press(page, "Submit");
      await expect(field(page, label)).toHaveAttribute("aria-invalid", "true");
      await expect(field(page, label)).toHaveAccessibleDescription(cause);
    }
    await expectNothingSubmitted(page);
  });

  test("live updates leave a refused form alone", async ({ page, problems }) => {
    problems.allowStatus(422);
    await open(page, formWith({ count: "many" }));
    await press(page, "Submit");
    await expect(page.getByRole("alert")).toBeVisible();
    await hydrated(page);
    await page.waitForResponse(/\/fn\/sources/);
    await page.waitForResponse(/\/fn\/sources/);
    await expect(field(page, "Count")).toHaveValue("many");
    await field(page, "Count").fill("2");
    await press(page, "Submit");
    await expect(heading(page)).toHaveText("mine");
  });

  test("tasks end after their duration, in a queue made on demand", async ({ page }) => {
    await open(page, formWith({ queue: "users.bo", duration: "1s" }));
    await press(page, "Submit");
    await expect(fact(page, "Queue")).toHaveText("root.users.bo");
    await expect(page.locator(".subject .badge")).toHaveText("finished");
    await expect(card(page, "Events")).toContainText("released");
  });

  test("an awkward id stays text, and leads to its page", async ({ page }) => {
    for (const id of ["</script><b>bold</b><!--", 'it\'s "100%" a%2Fb \\', "a/../b?c=d&e#f 節点"]) {
      await open(page, formWith({ id, user: id }));
      await press(page, "Submit");
      await expect(heading(page)).toHaveText(id);
      await expect(table(page, "Event list")).toContainText("placed");
      await open(page, "/events");
      await link(table(page, "Event list"), id).first().click();
      await expect(fact(page, "User")).toHaveText(id);
    }
  });

  test("the link leaves a guarded cookie, and no token in the address", async ({
    page,
    context,
  }) => {
    await expectAddress(page, "/");
    expect(await context.cookies()).toMatchObject([{ httpOnly: true, sameSite: "Strict" }]);
    await open(page, "/sign-in");
    await press(page, "Sign out");
    await expect(field(page, "Token")).toBeVisible();
    expect(await context.cookies()).toEqual([]);
  });

  test("a form sent after signing out comes back after signing in", async ({
    page,
    context,
    problems,
  }) => {
    problems.allowStatus(403);
    await open(page, formWith({}));
    await field(page, "Count").fill("9");
    await context.clearCookies();
    await press(page, "Submit");
    await expect(page.getByRole("alert")).toContainText("Nothing was submitted");
    await expectNothingSubmitted(page);
    await field(page, "Token").fill(TOKEN);
    await press(page, "Sign in");
    await expect(field(page, "Count")).toHaveValue("9");
  });

  test("the cookie alone writes nothing", async ({ page, server }) => {
    const post = (headers: Record<string, string>) =>
      page.request.post("/submit", { form: WORK, headers });
    const elsewhere: Record<string, string>[] = [
      {},
      { origin: "null" },
      { origin: "http://other.invalid" },
      { origin: server.url, "sec-fetch-site": "same-site" },
    ];
    for (const headers of elsewhere) expect((await post(headers)).status()).toBe(403);
    await page.request.get(formWith({}));
    expect((await page.request.delete("/api/v1/apps/swarm")).status()).toBe(401);
    await expectNothingSubmitted(page);
    await expect(await post({ origin: server.url })).toBeOK();
  });
});

test("a wrong token gets no cookie, and a made-up cookie no write", async ({
  page,
  context,
  server,
}) => {
  await page.goto("/sign-in?token=a-guess");
  await expectAddress(page, "/sign-in", { refused: "true" });
  expect(await context.cookies()).toEqual([]);
  for (const value of ["", "a-guess"]) {
    const headers = {
      origin: server.url,
      cookie: `allot-sign-in-${new URL(server.url).port}=${value}`,
    };
    expect((await page.request.post("/submit", { form: WORK, headers })).status()).toBe(403);
  }
  await expectNothingSubmitted(page);
});

test("signing in leads only to this server's own pages", async ({ request }) => {
  for (const next of ["//other.invalid", "/\\other.invalid", "https://other.invalid", "/\n"]) {
    const reply = await request.get("/sign-in", {
      params: { token: TOKEN, next },
      maxRedirects: 0,
    });
    expect(reply.headers().location).toBe("/");
  }
});

test.describe("on the demo", () => {
  test.use({ source: demo() });

  test("work is taken beside the demo's own", async ({ page }) => {
    await signIn(page);
    await open(page, "/apps");
    await link(page, "Submit work").click();
    const queue = await page.locator("#choices-queue option").first().getAttribute("value");
    await fill(page, { Queue: queue ?? "", Resources: "cpu=1, memory=1Gi" });
    await press(page, "Submit");
    await expect(heading(page)).toHaveText("console-1");
    await expect(table(page, "Event list")).toContainText("submitted");
  });
});
