// Seeded clusters for `fit`, each on one theme.
//
// A partition has either one node, or several nodes and one size of container. Otherwise how many
// containers fit would depend on which node heartbeats first, which no reply tells.

import type { Random } from "../../../support/random.ts";
import type { Release } from "../driven.ts";
import { split } from "../generate.ts";
import type { Size, YarnScenario } from "../scenario.ts";

export const THEMES = [
  "AM limits",
  "AM limits on labels",
  "user limits",
  "queues with no guarantee",
  "exclusive labels",
  "a shared label",
  "minimum and maximum allocations",
  "legacy auto-created queues",
  "flexible auto-created queues, or amounts",
  "leaves that share a name, and application caps",
] as const;
export type Theme = (typeof THEMES)[number];

/** As in conf/core-site.xml. */
export const GROUPS_BY_USER = { ann: "analysts", bob: "analysts,ops", cy: "ops", dee: "" };
export const USERS = Object.keys(GROUPS_BY_USER) as (keyof typeof GROUPS_BY_USER)[];

/** The default partition's label is empty. */
export interface Partition {
  label: string;
  /** The size of every container, where there are several nodes. */
  container?: Required<Size>;
}

export interface Leaf {
  /** `%user` stands for the user's name. */
  path: string;
  labels: string[];
  defaultLabel?: string;
  /** How the ResourceManager comes to make it, if it is not configured. */
  madeBy?: "mapping" | "path";
}

export interface Options {
  theme: Theme;
  release: Release;
  acls: boolean;
  /** Hadoop keeps its resource types in static fields, so one JVM must keep to one value. */
  gpus: boolean;
}

export const DOMINANT = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator";

function labelKey(label: string, key: string): string {
  return label ? `accessible-node-labels.${label}.${key}` : key;
}

export class GeneratedCluster {
  readonly leaves: Leaf[] = [];
  readonly parents: string[] = [];
  readonly partitions: Partition[] = [];
  readonly settings = new Map<string, string>();
  readonly dominant: boolean;
  readonly scenario: YarnScenario;
  private readonly yarnSite: Record<string, string> = {
    // For this long after its start, YARN does not cap the maximum allocation at the largest node.
    "yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms": "0",
  };

  constructor(
    private readonly random: Random,
    readonly options: Options,
  ) {
    const { theme, acls, gpus } = options;
    const { settings, yarnSite } = this;
    this.dominant = gpus || random.oneIn(2);
    this.scenario = { settings, yarnSite, labels: [], nodes: [], applications: [] };
    if (this.dominant) settings.set("resource-calculator", DOMINANT);
    if (gpus) yarnSite["yarn.resource-types"] = "yarn.io/gpu";
    settings.set("maximum-am-resource-percent", theme.startsWith("AM") ? "0.1" : "0.6");

    this.addPartitions();
    this.addQueues();
    for (const leaf of this.leaves) if (!leaf.madeBy) this.limit(leaf);
    if (theme === "minimum and maximum allocations") this.limitAllocations();
    // A reply shows the queues' ACLs even where they are switched off.
    if (acls || theme === "exclusive labels") this.restrictAccess();
  }

  private set(path: string, key: string, value: string | number): void {
    this.settings.set(`${path}.${key}`, String(value));
  }

  private addPartitions(): void {
    const { random, scenario } = this;
    const { theme } = this.options;
    const labelsByTheme: Partial<Record<Theme, string[]>> = {
      "AM limits on labels": ["ssd"],
      "exclusive labels": [this.options.gpus ? "gpu" : "highmem", "ssd"],
      "a shared label": ["spot"],
      "queues with no guarantee": random.oneIn(2) ? ["ssd"] : [],
    };
    const labels = labelsByTheme[theme] ?? [];
    const needsSizes = /^AM|allocations|shared/.test(theme);
    for (const label of ["", ...labels]) {
      const node = { name: label || "worker", label: label || null };
      const gpus = Number(label === "gpu");
      if (label) scenario.labels.push({ name: label, exclusive: label !== "spot" });
      if (needsSizes || !random.oneIn(3)) {
        const gib = random.pick(label ? [24, 40, 64] : [48, 64, 100]);
        const vcores = gib / random.pick([1, 2]);
        scenario.nodes.push({ ...node, memoryMb: gib * 1024, vcores, gpus: gpus * 16 });
        this.partitions.push({ label });
      } else {
        const container = {
          memoryMb: random.pick([2048, 3072]),
          vcores: random.between(1, 2),
          gpus,
        };
        const each = random.between(5, 8);
        // What is left over on a node makes YARN reserve it.
        const spare = random.between(0, 1);
        scenario.nodes.push({
          ...node,
          count: random.between(3, 5),
          memoryMb: container.memoryMb * each + spare * 1024,
          vcores: container.vcores * each + spare,
          gpus: gpus * each,
        });
        this.partitions.push({ label, container });
      }
    }
  }

  private addQueues(): void {
    const { random } = this;
    const { theme, release } = this.options;
    const labels = this.partitions.map(({ label }) => label);
    for (const label of labels) this.set("root", labelKey(label, "capacity"), 100);

    if (theme === "legacy auto-created queues") {
      this.addChildren("root", labels, ["batch", "users"], { users: [] });
      this.addManagedParent("root.users");
    } else if (theme === "flexible auto-created queues, or amounts") {
      if (release === "3.3.6") this.addAmounts();
      else this.addFlexibleParents();
    } else if (theme === "leaves that share a name, and application caps") {
      const children = { prod: ["etl", "web"], dev: ["etl", "lab"] };
      this.addChildren("root", labels, ["prod", "dev"], children);
    } else if (theme.startsWith("AM") || theme === "user limits") {
      this.addChildren("root", labels, ["batch", "web"], {});
    } else {
      const children = random.oneIn(3) ? {} : { org: ["etl", "lab"] };
      this.addChildren("root", labels, ["org", "batch", "web"], children);
    }
  }

  /** A child that has an entry in `grandchildren` is a parent. */
  private addChildren(
    parent: string,
    labels: string[],
    names: string[],
    grandchildren: Partial<Record<string, string[]>>,
  ): void {
    const { random } = this;
    const { theme } = this.options;
    const children = names.map((name, index) => ({
      name,
      path: `${parent}.${name}`,
      // YARN wants all of a parent's capacity given out, so the first child has every label.
      labels: labels.filter((label) => index === 0 || !label || !random.oneIn(3)),
    }));
    this.set(parent, "queues", names.join());

    for (const label of labels) {
      const sharers = children.filter((child) => child.labels.includes(label));
      const lastHasNone = theme === "queues with no guarantee" && sharers.length > 1;
      const percents = split(random, sharers.length - Number(lastHasNone));
      sharers.forEach(({ path }, index) => {
        const percent = percents[index] ?? 0;
        this.set(path, labelKey(label, "capacity"), percent);
        if (random.oneIn(2)) return;
        const max = Math.min(100, percent + random.between(5, 40));
        this.set(path, labelKey(label, "maximum-capacity"), max);
      });
    }

    for (const { name, path, labels } of children) {
      this.set(path, "accessible-node-labels", labels.filter(Boolean).join() || " ");
      const below = grandchildren[name];
      if (!below) this.leaves.push({ path, labels });
      else this.parents.push(path);
      if (below?.length) this.addChildren(path, labels, below, {});
    }
  }

  private addManagedParent(path: string): void {
    const { random } = this;
    const template = `${path}.leaf-queue-template`;
    this.set(path, "auto-create-child-queue.enabled", "true");
    // At 40%, the third and fourth users' queues get no guarantee.
    this.set(template, "capacity", random.pick([20, 25, 40]));
    this.set(template, "maximum-capacity", random.pick([50, 100]));
    if (random.oneIn(2)) this.set(template, "user-limit-factor", random.pick([1.5, 3]));
    if (random.oneIn(2)) this.set(template, "maximum-am-resource-percent", 0.3);
    this.settings.set("queue-mappings", "u:%user:users.%user");
    const leaf = { path: `${path}.%user`, labels: [""], madeBy: "mapping" as const };
    this.leaves.push(leaf, leaf);
  }

  private addFlexibleParents(): void {
    const { random } = this;
    this.set("root", "queues", "batch,teams,users");
    this.set("root.teams", "queues", "listed");
    for (const name of ["batch", "teams", "users", "teams.listed"]) {
      this.set(`root.${name}`, "capacity", `${random.between(1, 4)}w`);
    }
    for (const path of ["root.teams", "root.users"]) {
      const template = `${path}.auto-queue-creation-v2.${random.pick(["leaf-template", "template"])}`;
      this.parents.push(path);
      this.set(path, "auto-queue-creation-v2.enabled", "true");
      if (random.oneIn(2)) this.set(path, "maximum-capacity", random.between(50, 80));
      if (random.oneIn(2)) this.set(template, "capacity", `${random.between(2, 3)}w`);
      if (random.oneIn(2)) this.set(template, "maximum-capacity", random.between(30, 70));
      if (random.oneIn(2)) this.set(template, "user-limit-factor", random.pick([1, 2]));
      if (random.oneIn(3)) this.set(template, "maximum-am-resource-percent", 0.2);
    }
    this.leaves.push(
      { path: "root.batch", labels: [""] },
      { path: "root.teams.listed", labels: [""] },
      { path: "root.teams.made", labels: [""], madeBy: "path" },
      { path: "root.teams.group.%user", labels: [""], madeBy: "path" },
      { path: "root.users.%user", labels: [""], madeBy: "path" },
    );
  }

  private addAmounts(): void {
    const amount = (gib: number) => `[memory=${gib * 1024},vcores=${Math.ceil(gib / 2)}]`;
    const names = ["batch", "web", "lab"];
    this.set("root", "queues", names.join());
    for (const name of names) {
      const path = `root.${name}`;
      // Together they may exceed the cluster, and YARN then scales them down.
      const gib = this.random.between(6, 24);
      this.set(path, "capacity", amount(gib));
      if (this.random.oneIn(2)) this.set(path, "maximum-capacity", amount(gib + 8));
      this.leaves.push({ path, labels: [""] });
    }
  }

  private limit(leaf: Leaf): void {
    const { random } = this;
    const { theme, release } = this.options;
    const { path, labels } = leaf;
    const sometimes = (odds: number, key: string, values: (string | number)[]) => {
      if (random.oneIn(odds)) this.set(path, key, random.pick(values));
    };

    const aboutUsers = /user limits|no guarantee|^AM/.test(theme);
    sometimes(1, "user-limit-factor", aboutUsers ? [0.5, 1, 1, 1.5, 2, -1] : [1, 2, 10]);
    if (aboutUsers)
      sometimes(theme === "user limits" ? 1 : 2, "minimum-user-limit-percent", [20, 25, 50, 100]);
    if (theme === "user limits" && random.oneIn(3)) {
      this.set(path, "user-settings.ann.weight", random.pick([0.5, 0.75]));
      // A reply has a user's weight only while the user has an application in the queue.
      const am = this.partitions[0]?.container;
      this.scenario.applications.push({ name: `resident-${path}`, queue: path, user: "ann", am });
    }
    if (theme.startsWith("AM")) {
      for (const label of labels)
        sometimes(2, labelKey(label, "maximum-am-resource-percent"), [0.05, 0.2, 0.3]);
    }
    if (theme.endsWith("application caps")) {
      sometimes(2, "maximum-applications", [2, 3]);
      // 3.3.6 applies this cap too, but none of its replies has it.
      if (release !== "3.3.6") sometimes(2, "max-parallel-apps", [1, 2]);
      sometimes(3, "minimum-user-limit-percent", [50]);
      if (path.endsWith("lab")) sometimes(2, "state", ["STOPPED"]);
    }
    // By default a queue takes applications in proportion to its guarantee, so perhaps none.
    if (theme === "queues with no guarantee" && !random.oneIn(6))
      this.set(path, "maximum-applications", 100);
    sometimes(5, "ordering-policy", ["fair"]);

    const label = labels.at(-1);
    if (label && random.oneIn(3)) {
      leaf.defaultLabel = label;
      this.set(path, "default-node-label-expression", label);
    }
  }

  private limitAllocations(): void {
    const { random, yarnSite } = this;
    yarnSite["yarn.scheduler.minimum-allocation-mb"] = random.pick(["512", "1536", "2048"]);
    yarnSite["yarn.scheduler.minimum-allocation-vcores"] = random.pick(["1", "2"]);
    yarnSite["yarn.scheduler.maximum-allocation-mb"] = random.pick(["7000", "8192"]);
    yarnSite["yarn.scheduler.maximum-allocation-vcores"] = "4";
    for (const path of [...this.parents, ...this.leaves.map((leaf) => leaf.path)]) {
      const megabytes = random.pick([3072, 4096, 5000]);
      const form = random.between(1, 3);
      if (form === 1) this.set(path, "maximum-allocation-mb", megabytes);
      if (form === 2) this.set(path, "maximum-allocation", `memory-mb=${megabytes},vcores=2`);
    }
  }

  /** An ACL is users, a space, and groups. Root's admits everybody unless it is set. */
  private restrictAccess(): void {
    const { random, yarnSite } = this;
    yarnSite["yarn.acl.enable"] = String(this.options.acls);
    yarnSite["yarn.admin.acl"] = "yarn";
    this.set("root", "acl_submit_applications", random.pick([" ", " ", "ann"]));
    this.set("root", "acl_administer_queue", "yarn");
    const configured = this.leaves.filter((leaf) => !leaf.madeBy).map((leaf) => leaf.path);
    for (const path of [...this.parents, ...configured]) {
      const acls = ["*", "*", "ann,bob,cy", "bob,cy,dee", "ann,dee ops", "dee analysts"];
      this.set(path, "acl_submit_applications", random.pick(acls));
      if (random.oneIn(4)) this.set(path, "acl_administer_queue", random.pick(USERS));
    }
  }

  /** Whether only a group could admit the user. No reply has a user's groups. */
  accessDependsOnGroups(path: string, user: string): boolean {
    const names = path.split(".");
    const acls = names.flatMap((_, depth) =>
      ["acl_submit_applications", "acl_administer_queue"].map(
        (key) => this.settings.get(`${names.slice(0, depth + 1).join(".")}.${key}`) ?? " ",
      ),
    );
    const lists = acls.map((acl) => acl.split(" "));
    const admitted = lists.some(([users = ""]) => users === "*" || users.split(",").includes(user));
    return !admitted && lists.some(([, groups]) => groups);
  }
}
