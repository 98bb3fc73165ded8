// Follows linked numbers as a reader would: by their text, and the rows on the pages behind them.
//
// No markup tells this what a number means, so a page cannot vouch for itself.

import type { Page } from "@playwright/test";

export interface NumberLink {
  text: string;
  href: string;
}

/** One page of a table: the text of each cell, and the address of the next page. */
interface TablePage {
  label: string;
  rows: string[][];
  next: string | undefined;
}

interface Content {
  status: number;
  links: NumberLink[];
  tables: TablePage[];
}

/** A printed number, and by how much rounding may have moved it. */
interface Amount {
  value: number;
  error: number;
  /** `bytes`, or the word after it. */
  unit: string;
}

const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
const NUMBERS = /(?<=^|[\s(])(\d+(?:,\d{3})*(?:\.\d+)?)(?:$|(?=[),])| (?=([A-Za-z][\w./]*)?))/g;

function amountsIn(text: string): Amount[] {
  return Array.from(text.matchAll(NUMBERS), ([, digits = "", unit = ""]) => {
    const value = Number(digits.replaceAll(",", ""));
    const power = BYTE_UNITS.indexOf(unit);
    if (power >= 0) {
      const size = 1024 ** power;
      return { value: value * size, error: size * (value < 10 ? 0.005 : 0.05), unit: "bytes" };
    }
    return { value, error: value >= 100 ? 0.5 : value >= 10 ? 0.05 : 1e-6, unit };
  });
}

/** Runs in the browser, which parses the page without drawing it. */
async function readContent(url: string): Promise<Content> {
  const reply = await fetch(url);
  const html = new DOMParser().parseFromString(await reply.text(), "text/html");
  for (const hidden of html.querySelectorAll("svg, .unseen")) hidden.remove();
  const words = new Map<Element, string>();
  for (const element of html.querySelectorAll("main :is(a, .count, td)")) {
    const walker = html.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    const pieces = [];
    while (walker.nextNode()) pieces.push(walker.currentNode.textContent);
    words.set(element, pieces.join(" ").replace(/\s+/g, " ").trim());
  }
  const links = Array.from(html.querySelectorAll("main a[href]")).flatMap((link) => {
    const count = link.querySelector(".count");
    // A label's value, or the name of a row, may be a number that counts nothing.
    if (!count && link.matches(".chip, th[scope=row] > a, thead a")) return [];
    // A facet that is in force takes its filter off again.
    if (link.matches(".pick[aria-current]")) return [];
    return [{ text: words.get(count ?? link) ?? "", href: link.getAttribute("href") ?? "" }];
  });
  const tables = Array.from(html.querySelectorAll("main [role=region]:has(table)"), (region) => {
    const steps = region.closest(".card")?.querySelectorAll(".pager a[href]") ?? [];
    return {
      label: region.getAttribute("aria-label") ?? "",
      rows: Array.from(region.querySelectorAll("tbody tr"), (row) =>
        Array.from(row.children, (cell) => words.get(cell) ?? ""),
      ),
      next: Array.from(steps)
        .find((step) => step.textContent === "Next")
        ?.getAttribute("href")
        ?.toString(),
    };
  });
  return { status: reply.status, links, tables };
}

/** What a reader could work out from a table: how many rows it has, and each column's sums. */
function totalsOf(rows: string[][]): Amount[] {
  const sums = new Map<string, Amount>();
  for (const row of rows) {
    row.forEach((cell, column) => {
      // A cell may hold several numbers: by their place in `3 of 8`, by their unit in `4 CPU, 1 GPU`.
      amountsIn(cell).forEach(({ value, error, unit }, place) => {
        for (const key of [`${column} ${place}`, `${column} ${unit}`]) {
          const sum = sums.get(key) ?? { value: 0, error: 0, unit };
          sums.set(key, { value: sum.value + value, error: sum.error + error, unit });
        }
      });
    });
  }
  return [{ value: rows.length, error: 0, unit: "rows" }, ...sums.values()];
}

export class LinkedNumbers {
  private readonly totals = new Map<string, Promise<Amount[]>>();

  /** `page` is on the server's origin. */
  constructor(private readonly page: Page) {}

  /** The links at `path` that are numbers: not `3 more`, which unfolds a list, or a period, `7 d`. */
  async on(path: string): Promise<NumberLink[]> {
    const { links } = await this.page.evaluate(readContent, path);
    const isNumber = (text: string) =>
      /^\d[\d,.]*( |$)/.test(text) && !/more|other| [hdy]$/.test(text);
    return links.filter(({ text }) => isNumber(text));
  }

  /** Whether the rows behind `link` add up to its number. */
  async addsUp({ text, href }: NumberLink): Promise<boolean> {
    const [wanted] = amountsIn(text);
    if (!wanted) return false;
    const totals = this.totals.get(href) ?? this.totalsBehind(href);
    this.totals.set(href, totals);
    return (await totals).some(
      ({ value, error }) => Math.abs(value - wanted.value) <= (error + wanted.error) * 1.000_001,
    );
  }

  private async totalsBehind(href: string): Promise<Amount[]> {
    const url = new URL(href, this.page.url());
    if (!url.searchParams.has("limit")) url.searchParams.set("limit", "500");
    const { status, tables } = await this.page.evaluate(readContent, url.href);
    if (status !== 200) return [];
    // An empty list is drawn without its table.
    if (tables.length === 0) return totalsOf([]);
    const totals = [];
    for (const first of tables) {
      const rows = [...first.rows];
      for (let { next } = first; next !== undefined;) {
        const later: Content = await this.page.evaluate(readContent, next);
        const table = later.tables.find(({ label }) => label === first.label);
        rows.push(...(table?.rows ?? []));
        next = table?.next;
      }
      totals.push(...totalsOf(rows));
    }
    return totals;
  }
}
