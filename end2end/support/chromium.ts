// The installed Chromium, so that Playwright need not download a browser of its own.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

import type { LaunchOptions } from "@playwright/test";

// The first has no window to build for each test, and so opens a page in a third of the time.
const NAMES = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"];

// Without these the browser calls its maker's services at every start.
const FLAGS = [
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-gpu",
  "--disable-quic",
  "--disable-sync",
  "--no-first-run",
];

function findChromium(): string {
  const { CHROMIUM: chosen, PATH: path = "" } = process.env;
  if (chosen) return chosen;
  const candidates = NAMES.flatMap((name) => path.split(delimiter).map((dir) => join(dir, name)));
  const found = candidates.find(existsSync);
  if (!found) throw new Error(`none of ${NAMES.join(", ")} is on PATH; set CHROMIUM to its path`);
  return found;
}

export function launchOptions(...flags: string[]): LaunchOptions {
  return { executablePath: findChromium(), args: [...FLAGS, ...flags] };
}
