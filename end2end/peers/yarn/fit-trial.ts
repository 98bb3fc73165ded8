// Submits generated requests one by one, and lets a caller ask a question just before each.

import { Random } from "../../support/random.ts";
import type { DrivenPeer, Outcome } from "./driven.ts";
import { GeneratedCluster, type Options } from "./generated/cluster.ts";
import { generateRequest, type Request } from "./generated/request.ts";

const REQUESTS_PER_CLUSTER = 20;

export interface Submission<Answer> {
  request: Request;
  answer: Answer;
  outcome: Outcome;
  /** How many containers it gets on the idle cluster; tried only if none of its tasks started. */
  containersAlone?: number;
}

export function isRefused({ refusal, tasksRefusal }: Outcome): boolean {
  return refusal !== null || tasksRefusal !== null;
}

export async function runTrial<Answer>(
  peer: DrivenPeer,
  seed: number,
  options: Options,
  ask: (request: Request) => Promise<Answer>,
): Promise<Submission<Answer>[]> {
  const random = new Random(seed);
  const cluster = new GeneratedCluster(random, options);
  await peer.start(cluster.scenario);

  const submissions: Submission<Answer>[] = [];
  let alive: string[] = [];
  for (let index = 0; index < REQUESTS_PER_CLUSTER; index++) {
    const name = `app-${seed}-${index}`;
    const request = generateRequest(random, cluster, name);
    const answer = await ask(request);
    const outcome = await peer.submit(request.application);
    submissions.push({ request, answer, outcome });

    // Some waiting work stays, to compete with what follows. Some running work ends, to make room.
    const givesUp = random.oneIn(2) && outcome.containers < request.containers;
    const ended = alive.filter(() => random.oneIn(9));
    if (givesUp || isRefused(outcome)) ended.push(name);
    alive = [...alive, name].filter((each) => !ended.includes(each));
    await peer.kill(ended);
  }

  await peer.kill([...alive, ...cluster.scenario.applications.map(({ name }) => name)]);
  for (const submission of submissions) {
    const { request, outcome } = submission;
    if (isRefused(outcome) || outcome.containers >= Math.min(2, request.containers)) continue;
    submission.containersAlone = (await peer.submit(request.application)).containers;
    await peer.kill([request.application.name]);
  }
  return submissions;
}
