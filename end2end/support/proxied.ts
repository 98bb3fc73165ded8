// `test`, with the server behind nginx under a base path. A request that leaves it is a problem.
//
// `baseURL` ends in that path, so write addresses without their first slash: `page.goto("nodes")`.

import { behindNginx, type Proxy } from "./nginx.ts";
import { Problems } from "./problems.ts";
import { findBinary, Server } from "./server.ts";
import { expect, test as direct } from "./test.ts";

export const BASE_PATH = "/tools/allot";

export const test = direct.extend<{ nginx: Proxy }>({
  server: async ({ source }, use) => {
    const args = [...source.args, "--base-path", BASE_PATH];
    const server = await Server.start(findBinary("debug"), { args });
    await use(server);
    await server.stop();
  },

  nginx: async ({ server }, use) => {
    const nginx = await behindNginx(server.url, BASE_PATH);
    await use(nginx);
    await nginx.stop();
  },

  baseURL: async ({ nginx }, use) => {
    await use(`${nginx.url}/`);
  },

  problems: async ({ context, nginx }, use) => {
    const problems = await Problems.watch(context, new URL(nginx.url).origin);
    const strays: string[] = [];
    context.on("request", (request) => {
      if (!request.url().startsWith(`${nginx.url}/`)) strays.push(request.url());
    });
    await use(problems);
    expect(strays, "requests outside the base path").toEqual([]);
    expect(problems.unexpected(), "problems in the browser").toEqual([]);
  },
});

export { expect };
