// The steps that every change in the console takes.

import { expect, type Locator, type Page } from "@playwright/test";

import { card, field } from "./console.ts";

/** Presses a button, and waits for the page that its form leads to. */
export async function press(within: Page | Locator, name: string): Promise<void> {
  const loaded = ("page" in within ? within.page() : within).waitForEvent("load");
  await within.getByRole("button", { name, exact: true }).click();
  await loaded;
}

export async function fill(page: Page, values: Record<string, string>): Promise<void> {
  for (const [label, value] of Object.entries(values)) await field(page, label).fill(value);
}

/** Fills in the form that changes nodes, and asks for its preview. */
export async function changeNodes(page: Page, action: string, values: Record<string, string>) {
  await page.getByRole("radio", { name: action, exact: true }).check();
  await fill(page, values);
  await press(card(page, "Change nodes"), "Preview");
}

/** Applies the preview that is on the page, which must make this version. */
export async function apply(page: Page, version: number, comment = ""): Promise<void> {
  await field(page, "Comment").fill(comment);
  await press(page, "Apply");
  await expect(page.getByRole("main").getByRole("status")).toHaveText(
    `Applied. Version ${String(version)} is in force.`,
  );
}
