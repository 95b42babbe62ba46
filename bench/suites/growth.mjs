// The server's CPU time per item at two sizes: an AG-UI agent's state deltas, and exporting the history of approvals.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { listenOnFreePort } from '../lib/listen.mjs';
import { measureCPUMs } from '../lib/server-cpu.mjs';
import { targetWithinRatio } from '../lib/table.mjs';
import { waitUntil } from '../lib/time.mjs';
import { startWheelhouse } from '../lib/wheelhouse.mjs';

export const once = true;
/** Each measurement is repeated until it has covered this many items, because CPU time has a resolution of 10 ms. */
const ITEMS_PER_MEASUREMENT = 4000;

/** Returns the server's CPU time per item in µs, for an `action` that handles `itemCount` items. */
async function measureCPUPerItem(server, itemCount, action) {
  const cpuMs = await measureCPUMs(server, async () => {
    for (let total = 0; total < ITEMS_PER_MEASUREMENT; total += itemCount) await action();
  });
  return (cpuMs * 1000) / ITEMS_PER_MEASUREMENT;
}

/** An AG-UI agent that appends items to a list in its state, one in each delta. The user's message is the number of items. */
async function serveAgent(request, response) {
  const { threadId, runId, messages } = await json(request);
  const writeEvent = (event) => response.write(`data: ${JSON.stringify(event)}\n\n`);
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  writeEvent({ type: 'RUN_STARTED', threadId, runId });
  writeEvent({ type: 'STATE_SNAPSHOT', snapshot: { items: [] } });
  for (let id = 0; id < Number(messages.at(-1).content); id++) {
    writeEvent({ type: 'STATE_DELTA', delta: [{ op: 'add', path: '/items/-', value: { id, text: 'A sentence about one item. '.repeat(4) } }] });
  }
  writeEvent({ type: 'RUN_FINISHED', threadId, runId });
  response.end();
}

const measureStateDeltas = (server, deltaCount) => measureCPUPerItem(server, deltaCount, async () => {
  const path = `/v1/sessions/${(await server.callAPI('POST', '/v1/sessions', { agent_id: 'remote' })).id}`;
  await server.callAPI('POST', `${path}/events`, { type: 'input', text: String(deltaCount) });
  await waitUntil('the run to end', async () => !(await server.callAPI('GET', path)).is_running);
  const { events } = await server.callAPI('GET', `${path}/snapshot`);
  if (events.at(-1).type !== 'run_completed') throw new Error(`the run ended with ${JSON.stringify(events.at(-1))}`);
});

/** Allows `requestCount` requests in one session. Every second call reports a result, and the others are never claimed. */
async function addHistory(server, requestCount) {
  for (let index = 0; index < requestCount; index++) {
    const request = await server.callAPI('POST', '/v1/approvals', { tool: 'deploy', key: 'pipeline', arguments: { index } });
    const path = `/v1/sessions/${request.session_id}/approvals/${request.call_id}`;
    await server.callAPI('POST', path, { decision: 'allow' });
    if (index % 2) continue;
    await server.callAPI('POST', `${path}/claim`);
    await server.callAPI('POST', `${path}/result`, { text: 'Deployed.' });
  }
}

const measureHistoryExport = (server, requestCount) => measureCPUPerItem(server, requestCount, async () => {
  const lineCount = (await (await server.fetch('/v1/history?format=jsonl')).text()).trim().split('\n').length;
  if (lineCount !== requestCount) throw new Error(`the history has ${lineCount} lines, expected ${requestCount}`);
});

export default async function (bench) {
  const agent = createServer(serveAgent);
  const server = await startWheelhouse(bench.browser, `[agents.remote]\nkind = "agui"\nurl = "${await listenOnFreePort(agent)}"\n`);
  try {
    const [fewDeltas, manyDeltas] = [await measureStateDeltas(server, 200), await measureStateDeltas(server, 2000)];
    await addHistory(server, 100);
    const shortHistory = await measureHistoryExport(server, 100);
    await addHistory(server, 900);
    const longHistory = await measureHistoryExport(server, 1000);
    const target = targetWithinRatio(1.5);
    return [
      { measure: 'server CPU per state delta, AG-UI response with 2,000', unit: 'µs', ours: manyDeltas, other: fewDeltas, versus: '200 deltas', target },
      { measure: "server CPU per exported decision, 1,000 in one program's session", unit: 'µs', ours: longHistory, other: shortHistory, versus: '100 decisions', target },
    ];
  } finally {
    await server.close();
    agent.close().closeAllConnections();
  }
}
