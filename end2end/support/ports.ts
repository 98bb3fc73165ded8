// Ports on loopback for programs that cannot be asked to pick their own.

import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";

/** All are held until the last is known, so they differ. */
export async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

export async function freePort(): Promise<number> {
  return Number((await freePorts(1))[0]);
}
