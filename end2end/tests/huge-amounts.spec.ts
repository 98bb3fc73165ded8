import { expectTotals, link, nav, open } from "../support/console.ts";
import { cluster } from "../support/server.ts";
import { expectTable, table } from "../support/tables.ts";
import { test } from "../support/test.ts";

test.use({ source: cluster("huge-amounts") });

const USED = "9,007,199,254,740,993";
const CAPACITY = "9,007,199,254,740,995";

test("amounts above 2^53 are exact after hydration and after navigation", async ({ page }) => {
  await open(page, "/");
  await expectTotals(page, { "example.com/token": `${USED} of ${CAPACITY}` });

  await link(nav(page, "Sections"), "Nodes").click();
  await expectTotals(page, {
    "Matching nodes": "1 of 1",
    "example.com/token": `${USED} of ${CAPACITY}`,
  });

  await link(page, "vast").click();
  await expectTable(table(page, "Resource list"), [
    ["Requested", "Allocatable", "Free"],
    [`${USED} >99.9% of allocatable`, CAPACITY, "2"],
  ]);
});
