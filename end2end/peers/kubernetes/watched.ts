// The objects of one kind, kept current by a watch, on an API server that does not restart.

import type { IncomingMessage } from "node:http";
import { createInterface } from "node:readline";

import type { ApiServer } from "./api-server.ts";
import { collectionPath, type Kind, type Metadata } from "./kube-object.ts";

export class Watched<T extends { metadata: Metadata }> {
  private readonly byNamespace = new Map<string | undefined, Map<string, T>>();

  private constructor(private readonly stream: IncomingMessage) {}

  static async start<T extends { metadata: Metadata }>(
    kubernetes: ApiServer,
    kind: Kind,
    { fields = "", onChange }: { fields?: string; onChange?: (object: T) => void } = {},
  ): Promise<Watched<T>> {
    const path = `${collectionPath(kind)}?watch=true&resourceVersion=0&fieldSelector=${encodeURIComponent(fields)}`;
    const watched = new Watched<T>(await kubernetes.open("GET", path));
    const lines = createInterface(watched.stream).on("error", () => undefined);
    lines.on("line", (line) => {
      const { type, object } = JSON.parse(line) as { type: string; object: T };
      if (type === "ERROR") throw new Error(`the watch on ${kind} failed: ${line}`);
      const { namespace, name } = object.metadata;
      const objects = watched.byNamespace.get(namespace) ?? new Map<string, T>();
      watched.byNamespace.set(namespace, objects.set(name, object));
      if (type === "DELETED") objects.delete(name);
      else onChange?.(object);
    });
    return watched;
  }

  in(namespace: string | undefined): T[] {
    return [...(this.byNamespace.get(namespace)?.values() ?? [])];
  }

  all(): T[] {
    return [...this.byNamespace.keys()].flatMap((namespace) => this.in(namespace));
  }

  stop(): void {
    this.stream.destroy();
  }
}
