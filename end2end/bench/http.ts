// Requests whose bodies stay as they were sent; `fetch` would decompress them.

import { get, type IncomingMessage } from "node:http";
import { buffer } from "node:stream/consumers";

export type Coding = "identity" | "gzip" | "br";

export interface Reply {
  body: Buffer;
  /** From sending the request to the last byte of the body. */
  milliseconds: number;
}

/** Throws unless the reply is a 200 in that coding. */
export async function download(url: string, coding: Coding = "identity"): Promise<Reply> {
  const start = performance.now();
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    get(url, { headers: { "accept-encoding": coding } }, resolve).on("error", reject);
  });
  const body = await buffer(response);
  const milliseconds = performance.now() - start;
  const { statusCode = 0, headers } = response;
  const sent = headers["content-encoding"] ?? "identity";
  if (statusCode !== 200 || sent !== coding) {
    throw new Error(`${url} answered ${statusCode} in ${sent}, not 200 in ${coding}`);
  }
  return { body, milliseconds };
}
