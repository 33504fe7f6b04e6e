// Drives headless Chromium for browser.py. Each line of input is one JSON request, and gets one
// line of answer. Usage: node browser_driver.mjs CHROMIUM
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const browser = await chromium.launch({
  executablePath: process.argv[2],
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking"],
});
const page = await browser.newPage({ viewport: { width: 1400, height: 860 }, offline: true });
// Only there to end a hang, so far above what a loaded machine needs.
page.setDefaultTimeout(120_000);

/** @type {string[]} What a well-behaved page never causes. */
const faults = [];
page.on("pageerror", (error) => faults.push(`error: ${error.stack}`));
page.on("console", (message) => faults.push(`console: ${message.text()}`));
page.on("request", (request) => {
  const local = request.isNavigationRequest() || request.url().startsWith("data:");
  if (!local) faults.push(`request: ${request.url()}`);
});

/** @type {string | null} */
let promptAnswer = null;
page.on("dialog", (dialog) => {
  if (promptAnswer === null) faults.push(`dialog: ${dialog.message()}`);
  dialog.accept(promptAnswer ?? "");
  promptAnswer = null;
});

/** Canvases are drawn in the next animation frame; this yields the time of the one after. */
const drawn = () =>
  page.evaluate(
    () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
  );

const own = {
  drawn,
  /** @param {string} text */
  answerPrompt: (text) => (promptAnswer = text),
};

/** @type {Record<string, any>} */
const targets = { own, page, keyboard: page.keyboard, mouse: page.mouse };

for await (const line of createInterface({ input: process.stdin })) {
  const { target, method, parameters } = JSON.parse(line);
  let result = null;
  try {
    result = (await (targets[target] ?? page.locator(target))[method](...parameters)) ?? null;
  } catch (error) {
    faults.push(`${error}`);
  }
  // The response to a navigation is no plain value.
  if (method === "goto") result = null;
  console.log(JSON.stringify({ result, faults: faults.splice(0) }));
}
await browser.close();
