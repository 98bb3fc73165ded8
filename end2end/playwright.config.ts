import { defineConfig } from "@playwright/test";

import { launchOptions } from "./support/chromium.ts";

export default defineConfig({
  projects: [
    { name: "console", testDir: "tests" },
    // Each starts a JVM or an API server, and stops and restarts it.
    { name: "peers", testDir: "peers", fullyParallel: false, timeout: 300_000 },
    { name: "installed", testDir: "installed" },
  ],
  fullyParallel: true,
  workers: 2,
  forbidOnly: Boolean(process.env.CI),
  reporter: "list",
  // No test measures time. These only bound a failure, with room for a debug build on a busy host.
  timeout: 90_000,
  expect: { timeout: 20_000 },
  use: {
    // A test runs little of the large debug client, and not for long: checking and optimising all
    // of it at each page load would be wasted.
    launchOptions: launchOptions(
      "--js-flags=--wasm-lazy-validation --no-wasm-dynamic-tiering --no-wasm-tier-up",
    ),
    viewport: { width: 1400, height: 900 },
    screenshot: "only-on-failure",
  },
});
