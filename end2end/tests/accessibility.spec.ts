import { expectNoViolations } from "../support/axe.ts";
import { open, selectorBox } from "../support/console.ts";
import { demo } from "../support/server.ts";
import { expect, test } from "../support/test.ts";
import { VIEWS } from "../support/views.ts";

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
