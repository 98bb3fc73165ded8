// Allot says how many containers of an application would start, and then a real ResourceManager
// decides. `yarn/generated/cluster.ts` says why no outcome depends on the order of heartbeats.

import { expect, test } from "@playwright/test";

import {
  allot,
  doubtsAmLimit,
  type Explanation,
  type Finished,
  fitFault,
} from "./yarn/agreement.ts";
import { DrivenPeer } from "./yarn/driven.ts";
import { runTrial, type Submission } from "./yarn/fit-trial.ts";
import { DOMINANT, type Theme, THEMES } from "./yarn/generated/cluster.ts";

const RUNS = [
  { release: "3.4.1", acls: false, gpus: false, firstSeed: 100 },
  { release: "3.3.6", acls: false, gpus: false, firstSeed: 200 },
  { release: "3.4.1", acls: true, gpus: true, firstSeed: 300 },
] as const;

test.describe.configure({ timeout: 900_000 });

/** Replies give the minimum allocation that their JVM first saw. */
const OWN_JVM: Theme = "minimum and maximum allocations";

function expectAgreement(theme: Theme, submission: Submission<Finished>): void {
  const { request, answer, outcome } = submission;
  const said = answer.stdout ? (JSON.parse(answer.stdout) as Explanation).summary : answer.stderr;
  const story = [theme, JSON.stringify(request.application), JSON.stringify(outcome), said];
  expect.soft(fitFault(submission), story.join("\n")).toBeUndefined();
}

function fate({ request, outcome }: Submission<Finished>): string {
  const refusal = outcome.refusal ?? outcome.tasksRefusal;
  if (refusal?.includes("maximum allowed allocation")) return "over the maximum allocation";
  if (refusal?.includes("does not have permission to submit")) return "denied by an ACL";
  if (refusal !== null) return "otherwise refused";
  if (outcome.diagnostics.includes("Queue's AM resource limit")) return "at the queue's AM limit";
  if (outcome.diagnostics.includes("User's AM resource limit")) return "at the user's AM limit";
  if (outcome.containers === 0) return "no container";
  return outcome.containers < request.containers ? "some containers" : "all containers";
}

function expectVariety(submissions: Submission<Finished>[], acls: boolean): void {
  const counts = new Map<string, number>();
  for (const name of submissions.map(fate)) counts.set(name, (counts.get(name) ?? 0) + 1);
  console.log(`requests by what YARN did: ${JSON.stringify(Object.fromEntries(counts))}`);
  const fates = [
    ...["all containers", "some containers", "no container", "over the maximum allocation"],
    ...["at the queue's AM limit", "at the user's AM limit", "otherwise refused"],
    ...(acls ? ["denied by an ACL"] : []),
  ];
  expect(
    fates.filter((name) => (counts.get(name) ?? 0) < 2),
    "rare outcomes",
  ).toEqual([]);
}

for (const { firstSeed, ...options } of RUNS) {
  const { release, acls } = options;
  test(`fit agrees with ${release} on 200 requests${acls ? ", with ACLs on" : ""}`, async () => {
    const all: Submission<Finished>[] = [];
    const runThemes = async (peer: DrivenPeer, themes: Theme[]) => {
      const fit = ["fit", "--yarn", peer.url, "--manifest", "-", "-o", "json"];
      for (const theme of themes) {
        const seed = firstSeed + THEMES.indexOf(theme);
        const submissions = await runTrial(peer, seed, { ...options, theme }, ({ manifest }) =>
          allot(fit, { input: JSON.stringify(manifest) }),
        );
        for (const submission of submissions) expectAgreement(theme, submission);
        all.push(...submissions);
      }
    };
    await Promise.all([
      DrivenPeer.with(release, test.info().outputPath("allocations"), (peer) =>
        runThemes(peer, [OWN_JVM]),
      ),
      DrivenPeer.with(release, test.info().outputPath("others"), async (peer) => {
        const others = THEMES.filter((theme) => theme !== OWN_JVM);
        await runThemes(peer, others);
        if (acls) await expectUnknownWithoutViewRights(peer);
      }),
    ]);
    const outdated = all.filter(({ answer }) => doubtsAmLimit(answer)).length;
    console.log(`unknown because YARN's AM limit may be out of date: ${outdated}`);
    expect(outdated).toBeLessThanOrEqual(5);
    expect(all).toHaveLength(200);
    expectVariety(all, acls);
  });
}

/** Only `ann`, who submits, and the admin may view the application, of which 7 tasks wait. */
async function expectUnknownWithoutViewRights(peer: DrivenPeer): Promise<void> {
  await peer.start({
    settings: new Map([
      ["root.queues", "batch"],
      ["root.batch.capacity", "100"],
      ["root.acl_administer_queue", "yarn"],
      ["resource-calculator", DOMINANT],
    ]),
    yarnSite: {
      "yarn.acl.enable": "true",
      "yarn.admin.acl": "yarn",
      "yarn.resource-types": "yarn.io/gpu",
    },
    labels: [],
    nodes: [{ name: "worker", memoryMb: 4096, vcores: 4 }],
    applications: [{ name: "short", queue: "batch", user: "ann", containers: [{ count: 10 }] }],
  });
  const response = await fetch(`${peer.url}/ws/v1/cluster/apps`, {
    headers: { accept: "application/json" },
  });
  const { apps } = (await response.json()) as { apps: { app: [{ id: string }] } };
  const why = ["why", "--yarn", peer.url];

  for (const [user, verdict] of [
    ["yarn", "waits"],
    ["dee", "unknown"],
  ] as const) {
    const { stdout } = await allot([...why, apps.app[0].id, "-o", "json"], { user });
    expect(JSON.parse(stdout), `as ${user}`).toMatchObject({ verdict });
  }
  const overview = await allot(why, { user: "dee" });
  expect(overview.failed, overview.stderr).toBe(false);
  expect(overview.stdout).not.toMatch(/nothing waits/i);
  expect(overview.stdout + overview.stderr).toMatch(/view/i);
}
