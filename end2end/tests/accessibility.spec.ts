import { expectNoViolations } from "../support/axe.ts";
import { hydrated, open, selectorBox, settled, signIn } from "../support/console.ts";
import { demo, scheduled } from "../support/server.ts";
import { expect, test } from "../support/test.ts";
import { SCHEDULED_VIEWS, VIEWS } from "../support/views.ts";

// A colour that is caught in mid-transition has the contrast of neither scheme.
test.use({ contextOptions: { reducedMotion: "reduce" } });

for (const { path, status } of VIEWS) {
  test(`${path} has no violations`, async ({ page, problems }) => {
    problems.allowStatus(status);
    await open(page, path);
    await expectNoViolations(page);
  });
}

test("the open menu and completions have no violations", async ({ page }) => {
  await open(page, "/nodes");
  await page.getByText("Label columns").click();
  await selectorBox(page).click();
  await expect(page.getByRole("listbox")).toBeVisible();
  await page.keyboard.press("ArrowDown");
  await expectNoViolations(page);
});

test("the first Tab offers a way past the header", async ({ page }) => {
  await open(page, "/nodes");
  await page.keyboard.press("Tab");
  await expect(page.getByRole("link", { name: "Skip to content" })).toBeInViewport();
  await page.keyboard.press("Enter");
  await page.keyboard.press("Tab");
  await expect(selectorBox(page)).toBeFocused();
});

test.describe("on a scheduled cluster", () => {
  test.use({ source: scheduled() });

  test.beforeEach(({ page }) => signIn(page));

  for (const { path } of SCHEDULED_VIEWS) {
    test(`${path} has no violations`, async ({ page }) => {
      await settled(page);
      await open(page, path);
      await expectNoViolations(page);
    });
  }

  test("a refused form has no violations", async ({ page, problems }) => {
    problems.allowStatus(422);
    await open(page, "/submit?count=many");
    await page.getByRole("button", { name: "Submit" }).click();
    await expect(page.getByRole("alert")).toBeVisible();
    await hydrated(page);
    await expectNoViolations(page);
  });
});

test.describe("on the demo", () => {
  test.use({ source: demo() });

  for (const path of ["/", "/labels/pool", "/apps?limit=20"]) {
    test(`${path} has no violations`, async ({ page }) => {
      await open(page, path);
      await page.getByRole("button", { name: "Pause" }).click();
      await expectNoViolations(page);
    });
  }
});
