import {
  expectAddress,
  expectTotals,
  hydrated,
  open,
  reload,
  selectorBox,
} from "../support/console.ts";
import { cluster } from "../support/server.ts";
import { expectNodes } from "../support/tables.ts";
import { expect, test } from "../support/test.ts";

test("typing narrows the rows, the totals and the URL", async ({ page }) => {
  await open(page, "/nodes");
  await selectorBox(page).pressSequentially("zone=a");
  await expectNodes(page, ["a100-0", "a100-1", "small-0", "small-1"]);
  await expectTotals(page, { "Matching nodes": "4 of 7", CPU: "24 of 96", GPU: "6 of 16" });

  await page.keyboard.type(",!accelerator");
  await expectNodes(page, ["small-0", "small-1"]);
  await expectTotals(page, { "Matching nodes": "2 of 7", CPU: "12 of 32", GPU: "none" });
  await expectAddress(page, "/nodes", { selector: "zone=a,!accelerator" });
  await expect(selectorBox(page)).toBeFocused();

  await selectorBox(page).clear();
  await expectTotals(page, { "Matching nodes": "7 of 7", CPU: "30 of 144" });
  await expectAddress(page, "/nodes");
});

test("what is typed before the client loads takes effect once it has", async ({ page }) => {
  let letThrough!: () => void;
  const typed = new Promise<void>((resolve) => (letThrough = resolve));
  await page.route("**/*.wasm", (route) => typed.then(() => route.continue()));
  await page.goto("/nodes");
  await selectorBox(page).fill("accelerator=t4");
  letThrough();
  await hydrated(page);
  await expectNodes(page, ["t4"]);
  await expect(selectorBox(page)).toHaveValue("accelerator=t4");
});

test("a bare word that is no label key finds by name or by label value", async ({ page }) => {
  await open(page, "/nodes");
  await selectorBox(page).fill("SMALL-");
  await expectNodes(page, ["small-0", "small-1"]);
  await expect(page.getByText("No label key is called SMALL")).toBeVisible();
  await selectorBox(page).fill("train,zone=a");
  await expectNodes(page, ["a100-0", "a100-1"]);
  await selectorBox(page).fill("gpu,zone=b");
  await expectNodes(page, ["t4"]);
  await selectorBox(page).fill("accelerator");
  await expectNodes(page, ["a100-0", "a100-1", "t4"]);
  await expect(page.getByText("No label key is called")).toBeHidden();

  const reply = await page.request.get("/api/v1/nodes?selector=SMALL-");
  expect(await reply.json()).toMatchObject({ items: [{ name: "small-0" }, { name: "small-1" }] });
});

test("an underscore in the box is drawn", async ({ page }) => {
  const picture = async (value: string) => {
    await open(page, `/nodes?selector=${encodeURIComponent(`k="a${value}b"`)}`);
    return selectorBox(page).screenshot();
  };
  expect((await picture("_")).equals(await picture(" "))).toBe(false);
});

const BLOCKS = {
  plain: '  nodeSelector:\n    example.com/pool: "batch"\n    zone: a\n',
  "followed by the next key":
    "  nodeSelector:\n    example.com/pool: batch\n    zone: a\n  restartPolicy: Never\n",
  commented: "nodeSelector:\r\n  example.com/pool: batch # the cheap ones\r\n  zone: a\r\n",
};
for (const [kind, block] of Object.entries(BLOCKS)) {
  test(`a nodeSelector block can be pasted, ${kind}`, async ({ page, context }) => {
    await context.grantPermissions(["clipboard-read", "clipboard-write"]);
    await open(page, "/nodes");
    await page.evaluate((text) => navigator.clipboard.writeText(text), block);
    await selectorBox(page).press("ControlOrMeta+V");
    await expectNodes(page, ["small-0", "small-1"]);

    await page.keyboard.press("Enter");
    await expect(selectorBox(page)).toHaveValue("example.com/pool=batch,zone=a");
    await expectAddress(page, "/nodes", { selector: "example.com/pool=batch,zone=a" });
  });
}

test.describe("with a t4 node, an a100 node and an unlabelled one", () => {
  test.use({ source: cluster("three-nodes") });

  test.beforeEach(async ({ page }) => {
    await open(page, "/nodes");
    await selectorBox(page).pressSequentially("gpu!=t4");
    await expectAddress(page, "/nodes", { selector: "gpu!=t4" });
    await expectNodes(page, ["n2", "n3"]);
  });

  test("`!=` keeps the unlabelled node, and the URL can be shared", async ({ page }) => {
    await expectTotals(page, { "Matching nodes": "2 of 3", CPU: "0 of 6" });
    await reload(page);
    await expect(selectorBox(page)).toHaveValue("gpu!=t4");
    await expectNodes(page, ["n2", "n3"]);
    await expectTotals(page, { "Matching nodes": "2 of 3", CPU: "0 of 6" });
  });

  test("a syntax error is pointed at, and the last result stays", async ({ page }) => {
    const fault = page.locator("#selector-fault");
    await selectorBox(page).fill("gpu in (");
    await selectorBox(page).press("Enter");
    await expect(selectorBox(page)).toHaveAttribute("aria-invalid", "true");
    await expect(selectorBox(page)).toHaveAccessibleDescription(/gpu in \(.*expected/);
    await expect(fault.locator("mark")).toBeVisible();
    await expectAddress(page, "/nodes", { selector: "gpu!=t4" });
    await expectNodes(page, ["n2", "n3"]);

    await page.keyboard.type("t4)");
    await expectNodes(page, ["n1"]);
    await expect(fault).toBeEmpty();
    await expect(selectorBox(page)).toHaveAttribute("aria-invalid", "false");
  });
});
