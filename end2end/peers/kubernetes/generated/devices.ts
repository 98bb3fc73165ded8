// Devices that pods get through dynamic resource allocation. Each belongs to one node.

import type { Random } from "../../../support/random.ts";
import { type KubeObject, object } from "../kube-object.ts";
import type { Draft } from "./draft.ts";

const DRIVER = "accel.example.com";
const MODELS = ["small", "large"];
export const DEVICE_CLASS = "accel";

function selectors(expression: string) {
  return [{ cel: { expression } }];
}

function isModel(model: string): string {
  return `device.attributes["${DRIVER}"].model == "${model}"`;
}

export function deviceClasses(): KubeObject[] {
  const ofDriver = `device.driver == "${DRIVER}"`;
  return Object.entries({
    [DEVICE_CLASS]: ofDriver,
    "accel-large": `${ofDriver} && ${isModel("large")}`,
    other: `device.driver == "other.example.com"`,
  }).map(([name, test]) => object("DeviceClass", name, { spec: { selectors: selectors(test) } }));
}

export function deviceSlice(random: Random, nodeName: string): KubeObject {
  const devices = Array.from({ length: random.between(1, 4) }, (_, index) => ({
    name: `device-${index}`,
    attributes: { model: { string: random.pick(MODELS) } },
  }));
  const pool = { name: nodeName, generation: 1, resourceSliceCount: 1 };
  return object("ResourceSlice", nodeName, { spec: { driver: DRIVER, nodeName, pool, devices } });
}

export function deviceClaim(count: number | "All", fields: object = {}): object {
  const amount = count === "All" ? { allocationMode: "All" } : { count };
  const exactly = { deviceClassName: DEVICE_CLASS, ...amount, ...fields };
  return { devices: { requests: [{ name: "devices", exactly }] } };
}

export function addDevices(draft: Draft): void {
  const { random, namespace, objects, rules } = draft;
  const which = random.pick([
    ...[{}, {}, {}, { deviceClassName: "accel-large" }],
    ...[{ selectors: selectors(isModel(random.pick(MODELS))) }],
    ...(random.oneIn(3) ? [{ deviceClassName: random.pick(["other", "absent"]) }] : []),
  ]);
  const spec = deviceClaim(random.pick([1, 1, 1, 2, 2, 3, "All"] as const), which);
  const id = `${namespace}/devices`;
  if (random.oneIn(12) && draft.purpose === "fit") {
    const field = random.pick(["resourceClaimName", "resourceClaimTemplateName"]);
    draft.spec.resourceClaims = [{ name: "devices", [field]: "absent" }];
    draft.isIgnored = true;
    rules.add("missing device claim");
  } else if (random.oneIn(5) && draft.kind !== "DaemonSet" && draft.purpose === "fit") {
    // A second pod would have to fit on whichever node the first one took.
    draft.replicas = 1;
    draft.spec.resourceClaims = [{ name: "devices", resourceClaimName: "devices" }];
    objects.push(object("ResourceClaim", id, { spec }));
    rules.add("named device claim");
  } else {
    draft.spec.resourceClaims = [{ name: "devices", resourceClaimTemplateName: "devices" }];
    objects.push(object("ResourceClaimTemplate", id, { spec: { spec } }));
    rules.add("device claim template");
  }
}
