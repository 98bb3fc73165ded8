// Allot says how many pods of a workload would start, and then the real API server, controllers and
// scheduler decide. `generated/workload.ts` says why no outcome depends on the order.

import { expect } from "@playwright/test";

import type { Source } from "../support/server.ts";
import { ControlPlane } from "./kubernetes/control-plane.ts";
import { generateTrial, type Outcome, runRounds } from "./kubernetes/fit-trial.ts";
import type { Workload } from "./kubernetes/generated/workload.ts";
import { type Explanation, live, saved, test, withAllot } from "./kubernetes/observed.ts";

const SEEDS = Array.from({ length: 10 }, (_, index) => index + 1);
/** The kinds that the first release did not read, as an `unknown` answer would name them. */
const FURTHER_KIND =
  /LimitRange|Namespace|PersistentVolume|CSINode|(Storage|Priority|Runtime|Device) ?Class|Resource(Claim|Slice)/i;

function fitAll(source: Source, workloads: readonly Workload[]): Promise<Explanation[]> {
  return withAllot(source, async (ask) => {
    const answers = [];
    for (const { manifest } of workloads) answers.push(await ask<Explanation>("fit", manifest));
    return answers;
  });
}

function started({ verdict, starts, preemption }: Explanation): number | "unknown" {
  return verdict === "unknown" ? verdict : starts.tasks + (preemption?.starts ?? 0);
}

/** What Kubernetes has left waiting must not be said to start, and the rest must not wait. */
function checkWhy(source: Source, round: [Workload, Outcome][]): Promise<void> {
  return withAllot(source, async (ask) => {
    for (const [{ namespace, name, manifest }, real] of round) {
      // A DaemonSet that matches no node is no work.
      if (real.started === 0 && !real.isShort) continue;
      const answer = await ask<Explanation>(`apps/${namespace}/${name}/why`);
      const story = [
        `why ${name}: ${answer.summary}`,
        ...real.refusals,
        JSON.stringify(manifest),
      ].join("\n");
      expect.soft(real.isShort ? ["waits", "never"] : ["none"], story).toContain(answer.verdict);
      expect.soft(started(answer), story).toBe(0);
    }
  });
}

test("the 500 workloads have every rule", () => {
  const workloads = SEEDS.flatMap((seed) => generateTrial(seed).rounds.flat());
  const rules = workloads.flatMap((workload) => [...workload.rules]);
  const count = (rule: string) => rules.filter((each) => each === rule).length;
  expect(workloads).toHaveLength(500);
  const common = [
    ...["Deployment", "StatefulSet", "Job", "DaemonSet", "node selector", "taint", "host port"],
    ...["affinity", "anti-affinity", "anti-affinity to its own pods", "namespace selector"],
    ...["spread", "minDomains", "matchLabelKeys", "spread policies", "runtime class", "preemption"],
    ...["bound volume", "claim template", "attach limit", "class with topologies", "local volumes"],
    ...["device claim template", "quota", "scoped quota", "quota on claims", "LimitRange"],
  ];
  expect(common.filter((rule) => count(rule) < 10)).toEqual([]);
  expect(count("gate")).toBeGreaterThan(2);
});

for (const seed of SEEDS) {
  test(`fit gives the number of pods that start, on cluster ${seed}`, async ({ kubernetes }) => {
    const { objects, rounds } = generateTrial(seed);
    const workloads = rounds.flat();
    await ControlPlane.with(kubernetes, objects, async (plane) => {
      const answers = await fitAll(live(kubernetes), workloads);
      const fromFile = await fitAll(await saved(kubernetes), workloads);
      const withFewRights = await fitAll(live(kubernetes, "old"), workloads);
      const outcomes = await runRounds(plane, rounds, (round) => checkWhy(live(kubernetes), round));

      for (const [at, { name, manifest, rules }] of workloads.entries()) {
        const [answer, file, limited] = [answers[at], fromFile[at], withFewRights[at]];
        const real = outcomes.get(name);
        if (!answer || !file || !limited || !real) throw new Error(`${name} was not tried`);
        const story = (how: string, { summary }: Explanation) =>
          [`${name}, ${how}: ${summary}`, ...real.refusals, JSON.stringify(manifest)].join("\n");
        expect.soft(started(answer), story("live", answer)).toBe(real.started);
        if (real.isShort)
          expect.soft(answer.starts.tasks, story("live", answer)).toBeLessThan(answer.starts.of);
        expect
          .soft([started(file), file.verdict, file.reasons[0]?.code], story("from a file", file))
          .toEqual([started(answer), answer.verdict, answer.reasons[0]?.code]);
        const doubt = limited.reasons.find(({ code }) => code === "notModelled");
        const limitedStory = story("with few rights", limited);
        if (doubt) expect.soft(doubt.message, limitedStory).toMatch(FURTHER_KIND);
        // An unread LimitRange casts no doubt on a pod that states its own requests.
        else if (!rules.has("LimitRange"))
          expect.soft(started(limited), limitedStory).toBe(real.started);
        // A doubt leaves `waits` or `never` only if not all would start, or some must preempt.
        const startsWhole = real.started > 0 && !real.isShort && !rules.has("preemption");
        if (doubt && startsWhole) expect.soft(limited.verdict, limitedStory).toBe("unknown");
      }

      const certain = withFewRights.filter(({ verdict }) => verdict !== "unknown").length;
      console.log(
        `with the first release's rights, ${certain} of ${workloads.length} verdicts are certain`,
      );
      expect(certain).toBeGreaterThan(workloads.length / 4);

      const all = [...outcomes.values()];
      const counts = {
        none: all.filter((real) => real.started === 0).length,
        some: all.filter((real) => real.started > 0 && real.isShort).length,
        all: all.filter((real) => real.started > 0 && !real.isShort).length,
      };
      console.log(`workloads by how many of their pods started: ${JSON.stringify(counts)}`);
      expect(Math.min(...Object.values(counts)), "the rarest outcome").toBeGreaterThanOrEqual(5);
    });
  });
}
