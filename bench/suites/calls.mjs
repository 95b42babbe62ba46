// A coding agent's turn of 500 and of 5,000 calls with 20 KB of output each: the server's memory, then forking and deleting it.
import { copyFileSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { measureCPUMs } from '../lib/server-cpu.mjs';
import { readProjectSource } from '../lib/source.mjs';
import { targetAtMost, targetWithinRatio } from '../lib/table.mjs';
import { now, waitUntil } from '../lib/time.mjs';
import { startWheelhouse } from '../lib/wheelhouse.mjs';

export const once = true;

const readPeakMemoryMB = (pid) => (readFileSync(`/proc/${pid}/status`, 'utf8').match(/VmHWM:\s+(\d+)/)[1] * 1024) / 1e6;

async function runTurn(server, sessionPath, callCount) {
  await server.callAPI('POST', `${sessionPath}/events`, { type: 'input', text: String(callCount) });
  await waitUntil('the run to end', async () => !(await server.callAPI('GET', sessionPath)).is_running);
}

const createSession = async (server) => `/v1/sessions/${(await server.callAPI('POST', '/v1/sessions', { agent_id: 'coder' })).id}`;

/** Runs a turn in a new session and forks that session. */
async function measureTurnAndFork(server, callCount) {
  const path = await createSession(server);
  const writeMs = await measureCPUMs(server, () => runTurn(server, path, callCount));
  const peakMB = readPeakMemoryMB(server.pid);
  const { events } = await server.callAPI('GET', `${path}/snapshot`);
  if (events.at(-1).type !== 'run_completed') throw new Error(`the run ended with ${JSON.stringify(events.at(-1))}`);
  const { seq } = events.findLast(({ type }) => type === 'message_assistant');
  const forkMs = await measureCPUMs(server, () => server.callAPI('POST', `${path}/fork`, { seq }));
  return { path, writeMs, peakMB, forkMs };
}

/** Deletes the session at `path`, and meanwhile runs one-call turns in the session at `otherPath`. */
async function measureDelete(server, path, otherPath) {
  let longestTurnMs = 0;
  const cpuMs = await measureCPUMs(server, async () => {
    let isDeleted = false;
    const deletion = server.callAPI('DELETE', path).finally(() => { isDeleted = true; });
    do {
      const start = now();
      await runTurn(server, otherPath, 1);
      longestTurnMs = Math.max(longestTurnMs, now() - start);
    } while (!isDeleted);
    await deletion;
  });
  return { cpuMs, longestTurnMs };
}

async function measureCalls(server) {
  const [few, many] = [await measureTurnAndFork(server, 500), await measureTurnAndFork(server, 5000)];
  const otherPath = await createSession(server);
  await runTurn(server, otherPath, 1); // starts the agent's process
  const rows = [
    { measure: "server's peak memory, one turn of 5,000 calls", unit: 'MB', ours: many.peakMB, other: few.peakMB, versus: '500 calls', target: targetWithinRatio(1.5) },
    { measure: 'server CPU per call, fork of 5,000 calls', unit: 'ms', ours: many.forkMs / 5000, other: few.forkMs / 500, versus: '500 calls', target: targetWithinRatio(1.5) },
  ];
  for (const [size, { path, writeMs }] of [['500', few], ['5,000', many]]) {
    const { cpuMs, longestTurnMs } = await measureDelete(server, path, otherPath);
    rows.push(
      { measure: `server CPU, deleting ${size} calls beside 5,000 or more, without the periodic erasure pass`, unit: 'ms', ours: cpuMs, other: writeMs, versus: 'writing them', target: targetWithinRatio(2) },
      { measure: `another session's longest turn while ${size} calls are deleted`, unit: 'ms', ours: longestTurnMs, target: targetAtMost(500, 'ms') },
    );
  }
  return rows;
}

export default async function (bench) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'wheelhouse-bench-')));
  let server;
  try {
    writeFileSync(join(root, 'source.txt'), readProjectSource());
    for (const name of ['reading-agent.mjs', 'source.mjs']) copyFileSync(new URL(`../lib/${name}`, import.meta.url), join(root, name));
    server = await startWheelhouse(bench.browser,
      `[agents.coder]\nkind = "acp"\ncommand = ${JSON.stringify([process.execPath, join(root, 'reading-agent.mjs')])}\nroots = ${JSON.stringify([root])}\n`);
    return await measureCalls(server);
  } finally {
    await server?.close();
    rmSync(root, { recursive: true });
  }
}
