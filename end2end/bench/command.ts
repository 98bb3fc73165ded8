// One command, run to its end under GNU time.

import { spawnSync } from "node:child_process";

import { median } from "./median.ts";

export interface Ended {
  status: number | null;
  stdout: string;
  stderr: string;
  seconds: number;
  /** Its greatest resident set. */
  megabytes: number;
}

export function runOnce(...words: string[]): Ended {
  const start = performance.now();
  const ended = spawnSync("time", ["--format=peak %M", ...words], { encoding: "utf8" });
  if (ended.error) throw new Error(`cannot run GNU time: ${ended.error.message}`);
  const megabytes = (Number(/peak (\d+)\n$/.exec(ended.stderr)?.[1]) * 1024) / 1e6;
  return { ...ended, seconds: (performance.now() - start) / 1000, megabytes };
}

/** Runs each command in turn, `rounds` times over, and gives each one's run of median time. */
export function race(rounds: number, ...commands: string[][]): Ended[] {
  const series = commands.map((words) => ({ words, runs: [] as Ended[] }));
  for (let round = 0; round < rounds; round++) {
    for (const { words, runs } of series) {
      const ended = runOnce(...words);
      if (ended.status !== 0) throw new Error(`${words.join(" ")} failed:\n${ended.stderr}`);
      runs.push(ended);
    }
  }
  return series.flatMap(({ runs }) => {
    const middle = median(runs.map(({ seconds }) => seconds));
    return runs.filter(({ seconds }) => seconds === middle).slice(0, 1);
  });
}
