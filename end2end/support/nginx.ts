// A real nginx in front of a server, on loopback, with all of its files in a folder of its own.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { chmod, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { freePort } from "./ports.ts";

export interface Proxy {
  /** The console's address through it: with the base path, and with no trailing slash. */
  readonly url: string;
  readonly stop: () => Promise<void>;
}

/** Another process may take a port between our finding it free and nginx's binding it. */
const ATTEMPTS = 3;

function findNginx(): string {
  const installed = resolve(import.meta.dirname, "../../.tools/nginx/bin");
  const folders = [installed, ...(process.env.PATH ?? "").split(delimiter), "/usr/sbin"];
  const found = folders.map((folder) => join(folder, "nginx")).find(existsSync);
  if (!found) throw new Error("there is no nginx on PATH; `scripts/setup browser` installs it");
  return found;
}

/** Under root it serves as `nobody`, whose group has another name on each system. */
function user(): string {
  if (process.getuid?.() !== 0) return "";
  return `user nobody ${execFileSync("id", ["-gn", "nobody"], { encoding: "utf8" }).trim()};`;
}

/** Its `location` is the one in docs/production.md. */
function configuration(folder: string, port: number, upstream: string, basePath: string): string {
  const kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
  return `
    daemon off;
    ${user()}
    pid "${folder}/nginx.pid";
    events {}
    http {
      access_log off;
      ${kinds.map((kind) => `${kind}_temp_path "${folder}/${kind}";`).join("\n")}
      server {
        listen 127.0.0.1:${String(port)};
        location ${basePath}/ {
          proxy_pass ${new URL(upstream).origin};
          proxy_http_version 1.1;
          proxy_set_header Host $http_host;
          proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
          proxy_set_header X-Forwarded-Proto $scheme;
          proxy_buffering off;
          client_max_body_size 16m;
        }
        location / {
          return 404;
        }
      }
    }`;
}

/** Passes what is under `basePath`, such as `/allot`, to a server that has that `--base-path`. */
export async function behindNginx(upstreamUrl: string, basePath: string): Promise<Proxy> {
  const binary = findNginx();
  let log = "";
  for (let attempt = 0; attempt < ATTEMPTS; attempt += 1) {
    const [folder, port] = [await mkdtemp(join(tmpdir(), "allot-nginx-")), await freePort()];
    const file = join(folder, "nginx.conf");
    await chmod(folder, 0o711);
    await writeFile(file, configuration(folder, port, upstreamUrl, basePath));
    const child = spawn(binary, ["-p", folder, "-c", file, "-e", "stderr"], {
      stdio: ["ignore", "ignore", "pipe"],
    });
    child.stderr.setEncoding("utf8").on("data", (text: string) => (log += text));
    const closed = once(child, "close");
    // A crash skips the caller's clean-up. SIGKILL would leave its worker behind.
    const kill = () => child.kill("SIGTERM");
    process.on("exit", kill);
    const stop = async () => {
      process.off("exit", kill);
      kill();
      await closed;
      await rm(folder, { recursive: true, force: true });
    };
    // It writes that file once it listens.
    const isListening = () => existsSync(join(folder, "nginx.pid"));
    while (!isListening() && child.exitCode === null && child.signalCode === null) await sleep(10);
    if (isListening()) return { url: `http://127.0.0.1:${String(port)}${basePath}`, stop };
    await stop();
  }
  throw new Error(`nginx did not start:\n${log}`);
}
