// `allot check` and real ResourceManagers judge the same generated capacity-scheduler.xml.

import { mkdirSync } from "node:fs";

import { expect, test } from "@playwright/test";

import { allot, checkFault } from "./yarn/agreement.ts";
import { DrivenPeer, RELEASES } from "./yarn/driven.ts";
import { generateConfiguration } from "./yarn/generated/configuration.ts";
import { writeSettings } from "./yarn/scenario.ts";

/** Two of each of the 51 kinds of edit. */
const CONFIGURATIONS = Array.from({ length: 102 }, (_, seed) => generateConfiguration(seed));

test("check agrees with 3.3.6 and 3.4.1 on 102 configurations", async () => {
  const refusalsByRelease = await Promise.all(
    RELEASES.map((release) =>
      DrivenPeer.with(release, test.info().outputPath(release), async (peer) => {
        const refusals = [];
        for (const { settings } of CONFIGURATIONS) refusals.push(await peer.validate(settings));
        return refusals;
      }),
    ),
  );

  const counts = { accepted: 0, refused: 0, disputed: 0 };
  for (const [seed, { edit, settings }] of CONFIGURATIONS.entries()) {
    // Playwright keeps this folder, so a failure can be tried again by hand.
    const folder = test.info().outputPath(`seed-${seed}`);
    mkdirSync(folder);
    const file = writeSettings(folder, settings);
    const refusals = refusalsByRelease.map((each) => each[seed]);
    const refusedBy = RELEASES.filter((_, index) => refusals[index] !== null);
    const acceptedBy = RELEASES.filter((release) => !refusedBy.includes(release));

    const answer = await allot(["check", file]);
    const story = [`${edit}, in ${file}`, JSON.stringify(refusals), answer.stderr].join("\n");
    expect.soft(checkFault(answer, file, refusedBy, acceptedBy), story).toBeUndefined();
    if (refusedBy.length === 0) counts.accepted++;
    else if (acceptedBy.length === 0) counts.refused++;
    else counts.disputed++;
  }
  console.log(`configurations by the releases' verdicts: ${JSON.stringify(counts)}`);
  expect(Math.min(...Object.values(counts)), "the rarest outcome").toBeGreaterThanOrEqual(10);
});
