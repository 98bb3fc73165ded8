// Playwright's `test`, with a server of its own for each test and a watch for problems.

import { test as base, expect } from "@playwright/test";

import { Problems } from "./problems.ts";
import { cluster, findBinary, Server, type Source } from "./server.ts";

interface Fixtures {
  /** What the server shows. Choose it with `test.use({ source })`. */
  source: Source;
  server: Server;
  problems: Problems;
}

export const test = base.extend<Fixtures>({
  source: [cluster("research"), { option: true }],

  server: async ({ source }, use) => {
    const server = await Server.start(findBinary("debug"), source);
    await use(server);
    await server.stop();
  },

  baseURL: async ({ server }, use) => {
    await use(server.url);
  },

  problems: [
    async ({ context, server }, use) => {
      const problems = await Problems.watch(context, server.url);
      await use(problems);
      expect(problems.unexpected(), "problems in the browser").toEqual([]);
    },
    { auto: true },
  ],
});

export { expect };
