// What no page may ever do: log an error, throw, break its content security policy, or call
// another host.

import type { BrowserContext } from "@playwright/test";

export class Problems {
  private readonly seen: string[] = [];
  private readonly allowed: RegExp[] = [];

  static async watch(context: BrowserContext, origin: string): Promise<Problems> {
    const problems = new Problems();
    const { seen } = problems;
    context.on("console", (message) => {
      if (message.type() === "error") seen.push(`${message.text()} (${message.location().url})`);
    });
    context.on("weberror", (thrown) => seen.push(`uncaught: ${thrown.error().message}`));
    context.on("request", (request) => {
      if (new URL(request.url()).origin !== origin) seen.push(`another host: ${request.url()}`);
    });
    await context.addInitScript(() => {
      document.addEventListener("securitypolicyviolation", (event) => {
        console.error(`Content Security Policy: ${event.violatedDirective} ${event.blockedURI}`);
      });
    });
    return problems;
  }

  /** For an error that the test itself provokes. */
  allow(pattern: RegExp): void {
    this.allowed.push(pattern);
  }

  /** The browser logs every reply of 400 and above as an error. */
  allowStatus(status: number): void {
    if (status >= 400) this.allow(new RegExp(`responded with a status of ${status} `));
  }

  unexpected(): string[] {
    return this.seen.filter((problem) => !this.allowed.some((pattern) => pattern.test(problem)));
  }
}
