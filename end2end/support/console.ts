// The parts of the console that many tests work with.

import { expect, type Locator, type Page, type Response } from "@playwright/test";

import { TOKEN } from "./server.ts";

/** Follows the sign-in link. */
export async function signIn(page: Page): Promise<void> {
  await page.goto(`/sign-in?token=${encodeURIComponent(TOKEN)}`);
}

/** Waits until the applications of clusters/scheduled.yaml have reserved and preempted. */
export async function settled(page: Page): Promise<void> {
  for (const query of ["kind=reserved&app=big", "kind=placed&app=urgent"]) {
    const events = async (): Promise<unknown> =>
      (await page.request.get(`/api/v1/events?${query}`)).json();
    await expect.poll(events).toMatchObject({ total: 1 });
  }
}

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

export function field(page: Page, label: string): Locator {
  return page.getByRole("main").getByLabel(label, { exact: true });
}

/** The value beside this name in a list of facts. */
export function fact(within: Page | Locator, name: string): Locator {
  return within.locator(`dt:text-is("${name}") + dd`);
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
