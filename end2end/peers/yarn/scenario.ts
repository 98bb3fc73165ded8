// A ResourceManager's scenario as data: src/Scenario.java, and capacity-scheduler.xml beside it.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export interface Size {
  memoryMb?: number;
  vcores?: number;
  gpus?: number;
}

export interface Containers extends Size {
  count?: number;
  label?: string;
}

export interface Applications {
  name: string;
  count?: number;
  /** A leaf's path, or its own name if that is unique in the tree. */
  queue: string;
  user: string;
  label?: string | null;
  am?: Containers;
  containers?: Containers[];
}

export interface YarnScenario {
  /** Without the prefix `yarn.scheduler.capacity.`. */
  settings: Map<string, string>;
  yarnSite?: Record<string, string>;
  together?: boolean;
  heartbeatMs?: number;
  labels: { name: string; exclusive?: boolean }[];
  nodes: (Size & { name: string; count?: number; label?: string | null })[];
  applications: Applications[];
}

const PREFIX = "yarn.scheduler.capacity.";

/** Reads only XML that was generated here: one plain property to a line. */
export function readYarnScenario(folder: string): YarnScenario {
  const read = (name: string) => readFileSync(join(folder, name), "utf8");
  const properties = read("capacity-scheduler.xml").matchAll(/<name>(.*)<\/name><value>(.*)<\/v/g);
  const settings = new Map<string, string>();
  for (const [, key = "", value = ""] of properties) settings.set(key.replace(PREFIX, ""), value);
  return { ...(JSON.parse(read("scenario.json")) as YarnScenario), settings };
}

/** Writes capacity-scheduler.xml, and returns its path. */
export function writeSettings(folder: string, settings: YarnScenario["settings"]): string {
  const properties = [...settings].map(
    ([key, value]) => `  <property><name>${PREFIX}${key}</name><value>${value}</value></property>`,
  );
  const xml = ["<configuration>", ...properties, "</configuration>"].join("\n");
  const file = join(folder, "capacity-scheduler.xml");
  writeFileSync(file, xml);
  return file;
}

export function writeYarnScenario(folder: string, { settings, ...rest }: YarnScenario): void {
  writeSettings(folder, settings);
  writeFileSync(join(folder, "scenario.json"), JSON.stringify(rest, null, 2));
}
