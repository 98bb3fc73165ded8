// Figures as Markdown tables, which also read well in a terminal.

import { availableParallelism, cpus, machine, totalmem, type } from "node:os";

import type { Figure } from "./benchmark.ts";

const HEADS = ["Figure", "Measured", "Target", "Met"];

export function describeHardware(): string {
  const memory = Math.round(totalmem() / 2 ** 30);
  const processor = cpus()[0]?.model ?? "an unknown processor";
  return `${availableParallelism()} cores of ${processor}, ${memory} GiB, ${type()} ${machine()}`;
}

function cells({ name, measured, target }: Figure): string[] {
  return target ? [name, measured, target.text, target.met ? "yes" : "NO"] : [name, measured];
}

export function formatTable(figures: readonly Figure[]): string {
  const rows = figures.map(cells);
  const widths = HEADS.map((head, at) =>
    Math.max(head.length, ...rows.map((row) => row[at]?.length ?? 0)),
  );
  const line = (row: string[]) =>
    `| ${widths.map((width, at) => (row[at] ?? "").padEnd(width)).join(" | ")} |`;
  return [HEADS, widths.map((width) => "-".repeat(width)), ...rows].map(line).join("\n");
}
