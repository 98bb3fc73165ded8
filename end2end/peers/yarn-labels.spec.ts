// The same label requests to a real ResourceManager and to Allot. `ALLOT_SEED` chooses others.

import { join } from "node:path";

import { expect, test } from "@playwright/test";

import { Random } from "../support/random.ts";
import { findBinary, Server, TOKEN } from "../support/server.ts";
import { CHOSEN, generate, NODES, ONE_OF_EACH } from "./yarn/label-requests.ts";
import { type LabelRequest, LabelRoutes, type Sender } from "./yarn/label-routes.ts";
import { ResourceManager, scenario } from "./yarn/manager.ts";

const SEED = Number(process.env.ALLOT_SEED ?? 1);
const GENERATED = 400;
const ADMIN = { name: "yarn", token: TOKEN };

let manager: ResourceManager;
let server: Server;

// Each test goes on from the labels that the one before left.
test.describe.configure({ mode: "serial" });

test.beforeAll(async () => {
  test.setTimeout(300_000);
  const args = ["--schedule", "--file", join(scenario("idle"), "allot.yaml")];
  server = await Server.start(findBinary("debug"), { args });
  manager = await ResourceManager.start(scenario("idle"));
});

test.afterAll(async () => {
  await server.stop();
  await manager.stop();
});

/** YARN goes on listing a port that never registered after its host's label has wiped its own. */
function withoutGhosts(labels: Record<string, string>): Record<string, string> {
  const isGhost = (node: string) =>
    !/^worker-\d:8041$|:0$/.test(node) && labels[node] === labels[node.replace(/\d+$/, "0")];
  return Object.fromEntries(Object.entries(labels).filter(([node]) => !isGhost(node)));
}

async function state(routes: LabelRoutes, node: string) {
  return {
    labels: await routes.labels("get-node-labels"),
    sizes: await routes.labels("get-rm-node-labels"),
    nodes: withoutGhosts(await routes.byNode()),
    [node]: await routes.labelOf(node),
  };
}

/** Sends it to both, and expects the same status, exception and mappings. Gives both outcomes. */
async function expectAlike(request: LabelRequest, sender: Sender, node = "worker-0:8041") {
  const [theirRoutes, ourRoutes] = [new LabelRoutes(manager.url), new LabelRoutes(server.url)];
  const what = JSON.stringify(request);
  const [theirs, ours] = await Promise.all([
    theirRoutes.post(request, sender),
    ourRoutes.post(request, sender),
  ]);
  expect([ours.status, ours.exception], what).toEqual([theirs.status, theirs.exception]);
  const [expected, found] = await Promise.all([state(theirRoutes, node), state(ourRoutes, node)]);
  expect(found, what).toEqual(expected);
  // YARN's own `label-mappings` keeps a node under the label that its host had before.
  expect(withoutGhosts(await ourRoutes.byLabel()), what).toEqual(expected.nodes);
  return { theirs, ours };
}

test("nobody but an admin changes a label", async ({ request: api }) => {
  const made = await api.post(`${server.url}/api/v1/admin/tokens`, {
    headers: { authorization: `Bearer ${TOKEN}` },
    data: { user: "u1", role: "submitter" },
  });
  const { secret } = (await made.json()) as { secret: string };
  for (const sender of [{}, { name: "u1", token: secret }]) {
    for (const request of ONE_OF_EACH) {
      const { theirs, ours } = await expectAlike(request, sender);
      expect(ours.status).toBe(401);
      expect(ours.message).toContain(theirs.message?.replace("...//", ".../"));
    }
  }
});

test("chosen requests get YARN's statuses, messages and mappings", async () => {
  for (const request of CHOSEN) {
    const { theirs, ours } = await expectAlike(request, ADMIN);
    // For a body that cannot be read, YARN quotes its parser.
    const words = [ours, theirs].map(({ exception, message }) =>
      exception === "WebApplicationException" ? "" : message,
    );
    expect(words[0], JSON.stringify(request)).toBe(words[1]);
  }
});

test("generated requests get YARN's statuses and mappings", async () => {
  const random = new Random(SEED);
  const statuses = [];
  for (let count = 0; count < GENERATED; count++) {
    statuses.push((await expectAlike(generate(random), ADMIN, random.pick(NODES))).ours.status);
  }
  for (const status of [200, 400]) {
    expect(statuses.filter((it) => it === status).length).toBeGreaterThan(GENERATED / 8);
  }
});
