// Allot says what a drain would leave pending and which budgets would block it, and then the nodes
// are drained under the real controllers and scheduler.

import { expect } from "@playwright/test";

import type { Source } from "../support/server.ts";
import { ControlPlane } from "./kubernetes/control-plane.ts";
import { DrainTrial, generateDrain } from "./kubernetes/drain-trial.ts";
import { live, saved, test, withAllot } from "./kubernetes/observed.ts";

const SEEDS = Array.from({ length: 10 }, (_, index) => index + 101);
const FATES = ["stayPending", "comeBack", "blocked", "leftOut"] as const;
const totals = { stayPending: 0, comeBack: 0, blocked: 0, leftOut: 0 };

interface WhatIf {
  displaced: { app: string; stranded: number; reason: string | null }[];
  blockedBy: { app: string }[];
}

function whatIf(source: Source, selector: string): Promise<WhatIf> {
  const query = new URLSearchParams({ change: `drain ${selector}`, limit: "1000" });
  return withAllot(source, (ask) => ask<WhatIf>(`whatif?${query.toString()}`));
}

for (const seed of SEEDS) {
  test(`what-if names what stays pending after drain ${seed}`, async ({ kubernetes }) => {
    const drain = generateDrain(seed);
    await ControlPlane.with(kubernetes, drain.objects, async (plane) => {
      const trial = await DrainTrial.start(plane, drain);
      const answers = {
        live: await whatIf(live(kubernetes), drain.selector),
        file: await whatIf(await saved(kubernetes), drain.selector),
      };
      const fates = await trial.run();

      for (const [how, { displaced, blockedBy }] of Object.entries(answers)) {
        for (const { id, stranded, isBlocked, refusals } of fates) {
          const said = displaced.find(({ app }) => app === id);
          const story = [
            `${id} after draining ${drain.selector}, ${how}`,
            said?.reason,
            ...refusals,
          ].join("\n");
          if (stranded !== undefined) expect.soft(said?.stranded ?? 0, story).toBe(stranded);
          if (isBlocked !== undefined)
            expect
              .soft(
                blockedBy.some(({ app }) => app === id),
                `the budget of ${story}`,
              )
              .toBe(isBlocked);
        }
      }

      const evicted = fates.filter((fate) => fate.evicted > 0);
      const counts = {
        stayPending: evicted.filter(({ stranded }) => stranded).length,
        comeBack: evicted.filter(({ stranded }) => stranded === 0).length,
        blocked: evicted.filter(({ isBlocked }) => isBlocked).length,
        leftOut: evicted.filter(({ stranded }) => stranded === undefined).length,
      };
      console.log(`workloads on ${drain.selector}: ${JSON.stringify(counts)}`);
      for (const fate of FATES) totals[fate] += counts[fate];
    });
  });
}

// The scheduler breaks ties at random, so one drain alone may have only one fate.
test("the drains had every fate, and left out few workloads", () => {
  const { stayPending, comeBack, blocked, leftOut } = totals;
  expect(Math.min(stayPending, comeBack, blocked)).toBeGreaterThanOrEqual(5);
  expect(leftOut).toBeLessThan((stayPending + comeBack) / 2);
});
