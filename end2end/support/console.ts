// The parts of the console that many tests work with.

import { expect, type Locator, type Page, type Response } from "@playwright/test";

export async function hydrated(page: Page): Promise<void> {
  await expect(page.locator("body")).toHaveAttribute("data-hydrated");
}

/** Loads a page, and waits until the client has taken it over. */
export async function open(page: Page, path: string): Promise<Response | null> {
  const response = await page.goto(path);
  await hydrated(page);
  return response;
}

export async function reload(page: Page): Promise<void> {
  await page.reload();
  await hydrated(page);
}

export function heading(page: Page): Locator {
  return page.getByRole("heading", { level: 1 });
}

export function link(within: Page | Locator, name: string): Locator {
  return within.getByRole("link", { name, exact: true });
}

export function nav(page: Page, name: string): Locator {
  return page.getByRole("navigation", { name, exact: true });
}

export function selectorBox(page: Page): Locator {
  return page.getByRole("combobox", { name: "Label selector" });
}

export function card(page: Page, title: string): Locator {
  return page.locator(".card", { has: page.getByRole("heading", { name: title, exact: true }) });
}

export function tile(page: Page, title: string): Locator {
  return page.locator(".tile", { has: page.getByText(title, { exact: true }) });
}

/** Waits until the headline figures with these titles read as given. */
export async function expectTotals(page: Page, totals: Record<string, string>): Promise<void> {
  for (const [title, figure] of Object.entries(totals)) {
    await expect(tile(page, title).locator(".tile-value"), title).toHaveText(figure);
  }
}

/** Waits until the URL has this path and just these parameters, however they are encoded. */
export async function expectAddress(
  page: Page,
  path: string,
  params: Record<string, string> = {},
): Promise<void> {
  const address = () => {
    const url = new URL(page.url());
    return { path: url.pathname, params: Object.fromEntries(url.searchParams) };
  };
  await expect.poll(address).toEqual({ path, params });
}
