// What why, fit and a drain cost on a large Kubernetes cluster, beside its nodes page.

import { ZONE } from "../peers/kubernetes/kube-object.ts";
import type { Objects } from "../peers/kubernetes/objects.ts";
import type { Service } from "../peers/kubernetes/services.ts";
import type { Server } from "../support/server.ts";
import type { Figure } from "./benchmark.ts";
import { againstNodesPage, whole } from "./figures.ts";
import { download } from "./http.ts";
import { median } from "./median.ts";

const ROUNDS = 11;
const DRAINS = 3;

interface Question {
  name: string;
  route: string;
  manifest?: string;
  /** Any other answer would have been another question's. */
  verdicts: string[];
}

async function timed<Answer>(
  server: Server,
  route: string,
  body?: string,
): Promise<[Answer, number]> {
  const post = { method: "POST", headers: { "content-type": "application/json" }, body };
  const start = performance.now();
  const response = await fetch(`${server.url}/api/v1/${route}`, body ? post : {});
  const text = await response.text();
  const milliseconds = performance.now() - start;
  if (!response.ok) throw new Error(`${route} answered ${response.status}: ${text}`);
  return [JSON.parse(text) as Answer, milliseconds];
}

/** Why for each cause, and fit for a new service like the largest of each shape. */
function questions(objects: Objects): Question[] {
  const bySize = objects.services.toSorted((a, b) => a.replicas - b.replicas);
  const examples = new Map(bySize.map((service) => [service.about, service]));
  const copy = (service: Service) => {
    const manifest = JSON.stringify({ ...objects.owner(service), status: undefined });
    return manifest.replaceAll(`"${service.name}"`, '"new-service"');
  };
  return [...examples.values()].flatMap((service) => {
    const { about, namespace, name, replicas, running } = service;
    const verdicts = running < replicas ? ["waits", "never"] : ["starts"];
    const why = { name: `Why: ${about}`, route: `apps/${namespace}/${name}/why`, verdicts };
    const fit = { name: `Fit: ${replicas} × ${about}`, route: "fit", manifest: copy(service) };
    // Where some of its pods start, so does the next.
    const ofFit = running > 0 && running < replicas ? [...verdicts, "starts"] : verdicts;
    return [...(running < replicas ? [why] : []), { ...fit, verdicts: ofFit }];
  });
}

export async function timeDrain(server: Server): Promise<Figure> {
  const route = `whatif?change=${encodeURIComponent(`drain ${ZONE}=eu-west-10`)}`;
  const runs = [];
  for (let run = 0; run < DRAINS; run++)
    runs.push(await timed<{ displacedCount: number }>(server, route));
  const displaced = runs[0]?.[0].displacedCount;
  if (!displaced) throw new Error("the drain displaced nothing");
  const seconds = median(runs.map(([, time]) => time)) / 1000;
  return {
    name: `A zone's drain, of ${whole(displaced)} workloads`,
    measured: `${seconds.toFixed(1)} s`,
  };
}

export async function timeQuestions(server: Server, objects: Objects): Promise<Figure[]> {
  const pages: number[] = [];
  const series = questions(objects).map((question) => ({ ...question, times: [] as number[] }));
  for (let round = 0; round < ROUNDS; round++) {
    for (const { name, route, manifest, verdicts, times } of series) {
      // Interleaved, so that a busy moment on the host weighs on both alike.
      pages.push((await download(`${server.url}/nodes`)).milliseconds);
      const [answer, time] = await timed<{ verdict: string; summary: string }>(
        server,
        route,
        manifest,
      );
      if (!verdicts.includes(answer.verdict)) throw new Error(`${name}: ${answer.summary}`);
      times.push(time);
    }
  }
  const page = median(pages);
  return [
    { name: "The nodes page", measured: `${page.toFixed(1)} ms` },
    ...series
      .toSorted((a, b) => a.name.localeCompare(b.name))
      .map(({ name, times }) => againstNodesPage(name, median(times), page)),
  ];
}
