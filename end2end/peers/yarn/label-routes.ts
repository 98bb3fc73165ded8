// A client of the label routes that cannot tell a ResourceManager from Allot. It reads the replies
// of any release: a scalar may be quoted, a list of one may be its item, and an empty one absent.

export interface LabelRequest {
  /** Under `/ws/v1/cluster/`, with its query. */
  route: string;
  /** Text is sent as it is, and anything else as JSON. */
  body?: unknown;
}

/** Each server reads its own half: YARN the name, and Allot the token. */
export interface Sender {
  name?: string;
  token?: string;
}

export interface Outcome {
  status: number;
  exception?: string;
  message?: string;
}

type List<T> = T | T[] | null | undefined;

interface Label {
  name: string;
  exclusivity: string | boolean;
  activeNMs?: string | number;
  partitionInfo?: { resourceAvailable: Record<"memory" | "vCores", string | number> };
}

interface Labels {
  nodeLabelInfo?: List<Label>;
}

type Entries<Key, Value> = { entry?: List<{ key: Key; value: Value | null }> } | null | undefined;

function list<T>(items: List<T>): T[] {
  return items === null || items === undefined ? [] : Array.isArray(items) ? items : [items];
}

function names(labels: Labels | null): string {
  return list(labels?.nodeLabelInfo)
    .map(({ name }) => name)
    .join();
}

export class LabelRoutes {
  constructor(private readonly origin: string) {}

  async post({ route, body = "" }: LabelRequest, { name, token }: Sender): Promise<Outcome> {
    const url = new URL(`${this.origin}/ws/v1/cluster/${route}`);
    const headers = new Headers({ accept: "application/json", "content-type": "application/json" });
    if (name !== undefined) url.searchParams.set("user.name", name);
    if (token !== undefined) headers.set("authorization", `Bearer ${token}`);
    const sent = typeof body === "string" ? body : JSON.stringify(body);
    const response = await fetch(url, { method: "POST", headers, body: sent });
    const [status, text] = [response.status, await response.text()];
    if (text === "") return { status };
    const { exception, message = "" } = (JSON.parse(text) as { RemoteException: Outcome })
      .RemoteException;
    return { status, exception, message: message.replace("java.io.IOException: ", "") };
  }

  /** All that `get-node-labels` or `get-rm-node-labels` says of each label, by its name. */
  async labels(route: string): Promise<Record<string, string>> {
    const labels = list((await this.get<Labels | null>(route))?.nodeLabelInfo);
    return Object.fromEntries(
      labels.map(({ name, exclusivity, activeNMs, partitionInfo }) => {
        const size = partitionInfo?.resourceAvailable;
        return [name, [exclusivity, activeNMs, size?.memory, size?.vCores].join()];
      }),
    );
  }

  /** Empty if it has none. */
  async labelOf(node: string): Promise<string> {
    return names(await this.get<Labels | null>(`nodes/${node}/get-labels`));
  }

  /** The label of each node that has one, by `get-node-to-labels`. */
  async byNode(): Promise<Record<string, string>> {
    const reply = await this.get<{ nodeToLabels: Entries<string, Labels> }>("get-node-to-labels");
    const entries = list(reply.nodeToLabels?.entry);
    return Object.fromEntries(entries.map(({ key, value }) => [key, names(value)]));
  }

  /** The same, by `label-mappings`. */
  async byLabel(): Promise<Record<string, string>> {
    interface Reply {
      labelsToNodes: Entries<Label, { nodes: List<string> }>;
    }
    const entries = list((await this.get<Reply>("label-mappings")).labelsToNodes?.entry);
    return Object.fromEntries(
      entries.flatMap(({ key, value }) => list(value?.nodes).map((node) => [node, key.name])),
    );
  }

  private async get<Reply>(route: string): Promise<Reply> {
    const headers = { accept: "application/json" };
    const response = await fetch(`${this.origin}/ws/v1/cluster/${route}`, { headers });
    if (!response.ok) throw new Error(`${route}: ${response.status} ${await response.text()}`);
    return (await response.json()) as Reply;
  }
}
