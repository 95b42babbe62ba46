// Each page and panel, opened for the first time in a tab with 4× CPU throttling, on usual data and on ten times as much: checks for long tasks.
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startCodingAgent } from '../lib/acp.mjs';
import { disableNetworkInspection, measureLongestTaskMs } from '../lib/measure.mjs';
import { PROMPT, loadTaskSteps } from '../lib/replay-workload.mjs';
import { targetAtMost } from '../lib/table.mjs';
import { waitUntil } from '../lib/time.mjs';
import { startWheelhouse } from '../lib/wheelhouse.mjs';

export const once = true;
const USUAL_COUNTS = { sessions: 50, pendingRequests: 10, decidedRequests: 50, tokens: 5, messages: 100, codingTasks: 2 };

const repeat = (count, create) => Promise.all(Array.from({ length: count }, (_, index) => create(index)));

/** Runs the recorded coding task `taskCount` times in one turn of a new session, without its permission requests. Returns the session's id. */
async function createCodingSession(server, agent, root, taskCount) {
  const { id } = await server.callAPI('POST', '/v1/sessions', { agent_id: 'coder' });
  const [turn] = await Promise.all([agent.waitForTurn(PROMPT), server.callAPI('POST', `/v1/sessions/${id}/events`, { type: 'input', text: PROMPT })]);
  for (let taskIndex = 0; taskIndex < taskCount; taskIndex++) {
    for (const { text, update } of loadTaskSteps(taskIndex, root)) {
      if (update) turn.sendUpdate(update.sessionUpdate, update);
      else if (text) turn.writeText(text);
    }
  }
  turn.end();
  await waitUntil('the run to end', async () => !(await server.callAPI('GET', `/v1/sessions/${id}`)).is_running);
  return id;
}

async function seedServer(server, agent, root, scale) {
  const counts = Object.fromEntries(Object.entries(USUAL_COUNTS).map(([name, count]) => [name, count * scale]));
  const requestApproval = (index) => server.callAPI('POST', '/v1/approvals', { tool: 'shell', arguments: { command: `./deploy.sh build-${index}` } });
  await repeat(counts.sessions, () => server.callAPI('POST', '/v1/sessions', { agent_id: 'scripted' }));
  await repeat(counts.tokens, (index) => server.callAPI('POST', '/v1/tokens', { name: `script-${index}`, role: 'member' }));
  await repeat(counts.decidedRequests, async (index) => {
    const { session_id, call_id } = await requestApproval(index);
    await server.callAPI('POST', `/v1/sessions/${session_id}/approvals/${call_id}`, { decision: 'allow' });
  });
  await repeat(counts.pendingRequests, requestApproval);
  return { chatID: (await server.createChat(counts.messages, scale)).id, codingID: await createCodingSession(server, agent, root, counts.codingTasks) };
}

/** Returns the steps by name. Each step ends when its content is in the page. Playwright's own actions would add long tasks. */
function listSteps(page, { chatID, codingID }) {
  const waitForSelector = (selector) => waitUntil(selector, () => page.evaluate((selector) => Boolean(document.querySelector(selector)), selector));
  const click = (selector) => page.evaluate((selector) => document.querySelector(selector).click(), selector);
  const clickAndWait = (selector, expectedSelector) => () => click(selector).then(() => waitForSelector(expectedSelector));
  const enterValue = (selector, value) => page.evaluate(([selector, value]) => {
    Object.assign(document.querySelector(selector), { value }).dispatchEvent(new Event('input'));
  }, [selector, value]);
  const readFirstSeq = () => page.evaluate(() => document.querySelector('.acts').dataset.seq);
  async function scrollUp() {
    for (let count = 0; count < 4; count++) {
      const firstSeq = await readFirstSeq();
      await page.evaluate(() => document.querySelector('.viewport').scrollTo(0, 0));
      await waitUntil('earlier rows', async () => await readFirstSeq() !== firstSeq || page.evaluate(() => !document.querySelector('.edge.earlier')));
    }
  }
  return Object.entries({
    'opening a chat': clickAndWait(`nav a[href$="${chatID}"]`, '.row .md'),
    'scrolling up in a chat': scrollUp,
    'opening a coding session': clickAndWait(`nav a[href$="${codingID}"]`, '.row .call'),
    'scrolling up in a coding session': scrollUp,
    'inspecting an earlier event': async () => {
      await clickAndWait('[data-command="Inspect the log"]', '.inspector')();
      await enterValue('.inspector input', 100);
      await waitForSelector('.past .row');
    },
    'opening the dashboard': clickAndWait('nav a[href="/approvals"]', '.dashboard .card'),
    'opening the history': clickAndWait('main a[href="/approvals/history"]', '.records > *'),
    'opening Settings': clickAndWait('nav a[href="/settings"]', '.settings'),
    'searching': async () => {
      await clickAndWait('nav .find', '#palette[open]')();
      await enterValue('#palette input', 'invoice');
      await waitForSelector('#palette mark, #palette b');
    },
  });
}

/** Returns each step's name and longest task, on `scale` times the usual data. */
async function measureSteps(bench, scale) {
  await using cleanup = new AsyncDisposableStack();
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'wheelhouse-bench-')));
  cleanup.defer(() => rmSync(root, { recursive: true }));
  const agent = await startCodingAgent(root);
  cleanup.defer(agent.close);
  const server = await startWheelhouse(bench.browser, agent.config);
  cleanup.defer(server.close);
  const sessionIDs = await seedServer(server, agent, root, scale);
  return await bench.withTab(async (page) => {
    await disableNetworkInspection(page);
    await page.goto(server.origin);
    await page.waitForSelector('[data-connection=live]');
    const results = [];
    for (const [name, runStep] of listSteps(page, sessionIDs)) results.push({ name, longestMs: await measureLongestTaskMs(page, runStep) });
    return results;
  });
}

export default async function (bench) {
  const [usual, large] = [await measureSteps(bench, 1), await measureSteps(bench, 10)];
  return large.map(({ name, longestMs }, index) => ({
    measure: `longest main-thread task while ${name}, CPU throttled 4×`,
    unit: 'ms', ours: longestMs, other: usual[index].longestMs, versus: 'a tenth of the data', target: targetAtMost(200, 'ms'),
  }));
}
