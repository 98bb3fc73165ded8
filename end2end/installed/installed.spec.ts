// What scripts/check-install asks of each installed binary.

import { expect, test } from "@playwright/test";

import { open } from "../support/console.ts";
import { cluster, demo, findBinary, Server } from "../support/server.ts";

for (const [name, source, node] of [
  ["the demo", demo(), "ip-10-"],
  ["a file", cluster("waiting"), "a100-0"],
] as const) {
  test(`it serves ${name}, hydrated`, async ({ page }) => {
    const server = await Server.start(findBinary("release"), source);
    try {
      await open(page, `${server.url}/search?q=${node}&kind=node`);
      await page.getByRole("rowheader").getByRole("link").first().click();
      await expect(page.getByRole("heading", { level: 1 })).toContainText(node);
    } finally {
      await server.stop();
    }
  });
}
