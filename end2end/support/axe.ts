// The accessibility rules that every page must keep.

import { AxeBuilder } from "@axe-core/playwright";
import { expect, type Page } from "@playwright/test";

/** The schemes differ in colour alone, so the second needs only the rules that look at it. */
const RULES = {
  light: { type: "tag", values: ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "best-practice"] },
  dark: { type: "rule", values: ["color-contrast", "link-in-text-block"] },
} satisfies Record<string, { type: "tag" | "rule"; values: string[] }>;

export async function expectNoViolations(page: Page): Promise<void> {
  for (const colorScheme of ["light", "dark"] as const) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await new AxeBuilder({ page })
      // The console has no frames, and this mode spares a second tab for each run.
      .setLegacyMode()
      // Describing every element that passes would take longer than the checks.
      .options({ runOnly: RULES[colorScheme], resultTypes: ["violations"] })
      .analyze();
    const found = violations.flatMap(({ id, nodes }) =>
      nodes.map((node) => `${id} at ${node.html}: ${node.failureSummary ?? ""}`),
    );
    expect.soft(found, `violations in the ${colorScheme} scheme`).toEqual([]);
  }
}
