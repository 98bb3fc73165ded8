// A preemption by the real kube-scheduler, as Allot foretells it and then explains it.

import { expect } from "@playwright/test";

import { ControlPlane } from "./kubernetes/control-plane.ts";
import { barePod, container, priorityClasses } from "./kubernetes/generated/cluster.ts";
import { object } from "./kubernetes/kube-object.ts";
import { type Explanation, live, test, withAllot } from "./kubernetes/observed.ts";
import { isAnswered, readyNode } from "./kubernetes/pods.ts";

function pod(name: string, cpu: string, priorityClassName: string, spec: object = {}) {
  const containers = [container("main", { cpu })];
  return barePod(`default/${name}`, { containers, priorityClassName, ...spec });
}

const CLUSTER = [
  ...priorityClasses(false),
  ...["n1", "n2", "n3"].map((name) => object("Node", name, readyNode(name, {}, { cpu: "4" }))),
  pod("victim", "2", "low", { nodeName: "n1", terminationGracePeriodSeconds: 600 }),
  pod("spared", "1", "low", { nodeName: "n1" }),
  pod("dearer", "4", "normal", { nodeName: "n2" }),
  pod("equal", "4", "urgent", { nodeName: "n3" }),
];

test("a pod preempts, is nominated, and has its room kept", async ({ kubernetes }) => {
  await ControlPlane.with(kubernetes, CLUSTER, (plane) =>
    withAllot(live(kubernetes), async (ask) => {
      const { pods } = plane;
      const why = (name: string) =>
        ask<Explanation>(`apps/default/${name}/why`).catch(() => undefined);
      const [urgent, polite] = [pod("urgent", "3", "urgent"), pod("polite", "3", "polite")];
      const small = pod("small", "1", "normal");
      expect(await ask("fit", polite)).toMatchObject({ verdict: "waits", preemption: null });
      expect(await ask("fit", small)).toMatchObject({ verdict: "starts" });
      expect(await ask("fit", urgent)).toMatchObject({
        starts: { tasks: 0 },
        preemption: { starts: 1, victims: [{ app: "default/victim" }] },
      });

      await plane.create([urgent]);
      await pods.until("a nomination", () => pods.get("urgent")?.status.nominatedNodeName === "n1");
      await pods.until("a victim", () => !!pods.get("victim")?.metadata.deletionGracePeriodSeconds);
      await expect.poll(async () => (await why("urgent"))?.reasons[0]?.code).toBe("nominated");
      expect((await why("urgent"))?.summary).toContain("n1");

      // The node has the CPU free, but keeps it.
      const late = pod("late", "1", "low");
      expect(await ask("fit", late)).toMatchObject({ verdict: "waits", starts: { tasks: 0 } });
      await plane.create([late]);
      await pods.until("an answer", () => isAnswered(pods.get("late")));
      expect(pods.get("late")?.spec.nodeName).toBeUndefined();

      await kubernetes.call("DELETE", "/api/v1/namespaces/default/pods/victim", {
        gracePeriodSeconds: 0,
      });
      await pods.until("the nominee to be bound", () => pods.get("urgent")?.spec.nodeName === "n1");
      expect(pods.get("spared")?.status.phase).toBe("Running");
      await expect.poll(async () => (await why("urgent"))?.verdict).toBe("none");
    }),
  );
});
