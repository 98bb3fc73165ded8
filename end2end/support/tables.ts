// Tables, found by their names and read by their column heads.

import { expect, type Locator, type Page } from "@playwright/test";

export function table(page: Page, name: string): Locator {
  return page.getByRole("region", { name, exact: true });
}

/** The row whose head holds exactly this text, whatever badges stand beside it. */
export function row(within: Locator, subject: string): Locator {
  const head = within.page().getByRole("rowheader").getByText(subject, { exact: true });
  return within.getByRole("row").filter({ has: head });
}

/** Every cell's text, with one space between its pieces, so that styles make no difference. */
function readCells(within: Locator): Promise<string[][]> {
  return within.locator("tr").evaluateAll((rows) =>
    rows.map((line) =>
      Array.from(line.children, (cell) => {
        const walker = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT);
        const pieces = [];
        while (walker.nextNode()) pieces.push(walker.currentNode.textContent);
        return pieces.join(" ").replace(/\s+/g, " ").trim();
      }),
    ),
  );
}

/** Waits until the table has just these rows. The first names the columns that are compared. */
export async function expectTable(
  within: Locator,
  expected: [heads: string[], ...rows: string[][]],
): Promise<void> {
  const chosenColumns = async () => {
    const cells = await readCells(within);
    const places = expected[0].map((head) => cells[0]?.indexOf(head) ?? -1);
    return cells.map((line) => places.map((place) => line[place]));
  };
  await expect.poll(chosenColumns).toEqual(expected);
}

/** Waits until the list of nodes has just these, in this order. */
export async function expectNodes(page: Page, names: string[]): Promise<void> {
  await expect(table(page, "Node list").getByRole("rowheader")).toHaveText(names);
}
