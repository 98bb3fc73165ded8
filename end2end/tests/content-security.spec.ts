import { open } from "../support/console.ts";
import { expect, test } from "../support/test.ts";
import { VIEWS } from "../support/views.ts";

test("every page has a strict policy, with a nonce of its own", async ({ request }) => {
  const nonces = new Set<string | undefined>();
  for (const { path } of VIEWS) {
    const policy = (await request.get(path)).headers()["content-security-policy"] ?? "";
    expect(policy.split("; "), path).toEqual(
      expect.arrayContaining(["default-src 'none'", "base-uri 'none'", "frame-ancestors 'none'"]),
    );
    expect(policy, path).not.toMatch(/'unsafe-|\*|https?:/);
    nonces.add(/'nonce-([^']+)'/.exec(policy)?.[1]);
  }
  expect(nonces).not.toContain(undefined);
  expect(nonces.size).toBe(VIEWS.length);
});

test("an inline handler does not run, and the watch for problems notices", async ({
  page,
  problems,
}) => {
  await open(page, "/");
  await page.locator("body").evaluate((body: HTMLElement) => {
    body.setAttribute("onclick", "document.title = 'ran'");
    body.click();
  });
  await expect.poll(() => problems.unexpected().join()).toContain("Content Security Policy");
  await expect(page).toHaveTitle("Overview · Allot");
  problems.allow(/Content Security Policy/);
});
