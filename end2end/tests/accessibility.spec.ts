import { AxeBuilder } from "@axe-core/playwright";
import type { Page } from "@playwright/test";

import { open, selectorBox } from "../support/console.ts";
import { demo } from "../support/server.ts";
import { expect, test } from "../support/test.ts";
import { VIEWS } from "../support/views.ts";

const RULES = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "best-practice"];

// A colour that is caught in mid-transition has the contrast of neither scheme.
test.use({ contextOptions: { reducedMotion: "reduce" } });

async function expectNoViolations(page: Page) {
  for (const colorScheme of ["light", "dark"] as const) {
    await page.emulateMedia({ colorScheme });
    // The console has no frames, and this mode spares a second tab for each run.
    const { violations } = await new AxeBuilder({ page }).setLegacyMode().withTags(RULES).analyze();
    const found = violations.flatMap(({ id, nodes }) =>
      nodes.map((node) => `${id} at ${node.html}: ${node.failureSummary ?? ""}`),
    );
    expect.soft(found, `violations in the ${colorScheme} scheme`).toEqual([]);
  }
}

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
