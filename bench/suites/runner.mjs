// The delay that a runner adds to a token and to a decision, and 100 runners that stream at once.
import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startCodingAgent, waitForEvent } from '../lib/acp.mjs';
import { startProxy } from '../lib/proxy.mjs';
import { targetMaxExcess, targetZero } from '../lib/table.mjs';
import { computePercentile, now, waitUntil, writeAtFixedRate } from '../lib/time.mjs';
import { BINARY, startWheelhouse } from '../lib/wheelhouse.mjs';

const [ONE_WAY_MS, SAMPLE_COUNT] = [20, 40];
const [RUNNER_COUNT, START_BATCH_SIZE, TOKEN_COUNT, TOKENS_PER_SECOND] = [100, 10, 200, 20];
/** The pause before a sample. It exceeds the server's 50 ms coalescing window, which would otherwise hide the runner's delay. */
const PAUSE_MS = 70;

/** Starts a runner that connects to `origin`, and returns its agent's id once that agent is listed. */
async function startRunner({ server, agent, directory, cleanup }, name, origin) {
  const home = join(directory, name);
  mkdirSync(home);
  writeFileSync(join(home, 'runner.toml'), agent.config);
  const { token } = await server.callAPI('POST', '/v1/tokens', { name, role: 'runner' });
  const runner = spawn(BINARY, ['runner', '--config', join(home, 'runner.toml')],
    { env: { HOME: home, PATH: process.env.PATH, WHEELHOUSE_URL: origin, WHEELHOUSE_TOKEN: token }, stdio: ['ignore', 'ignore', 'pipe'] });
  cleanup.defer(async () => runner.kill('SIGKILL') && once(runner, 'exit'));
  let log = '';
  runner.stderr.on('data', (text) => { log += text; });
  await waitUntil(`the runner ${name} to connect`, () => {
    if (runner.exitCode !== null) throw new Error(`the runner ${name} exited: ${log}`);
    return log.includes('connected to the server');
  });
  return `coder@${name}`;
}

/**
 * Starts a turn in a new session of `agentID`. `frames` emits each event from the session's socket under its type, and each streamed
 * text as "text".
 */
async function startTurn({ server, agent, readerToken, cleanup }, agentID) {
  const { id } = await server.callAPI('POST', '/v1/sessions', { agent_id: agentID });
  const frames = new EventEmitter();
  const socket = new WebSocket(`${server.origin}/v1/stream?topic=session:${id}`, { headers: { authorization: `Bearer ${readerToken}` } });
  cleanup.defer(() => socket.close());
  socket.onmessage = ({ data }) => {
    const { type, event, part, text } = JSON.parse(data);
    if (type === 'part' || type === 'delta') frames.emit('text', text ?? part.data.text);
    else frames.emit(event?.type ?? type, event);
  };
  await waitForEvent(frames, 'subscribed');
  const [turn] = await Promise.all([agent.waitForTurn(id), server.callAPI('POST', `/v1/sessions/${id}/events`, { type: 'input', text: id })]);
  return { ...turn, frames, path: `/v1/sessions/${id}` };
}

/** Returns the time from the agent writing a token until the reader's socket has received that token. */
async function measureToken(turn) {
  await sleep(PAUSE_MS);
  const start = now();
  turn.writeText('token ');
  await waitForEvent(turn.frames, 'text');
  return now() - start;
}

/** Returns the time from sending a decision to the API until the agent has received that decision. */
async function measureDecision(server, turn, callName) {
  const decided = turn.requestPermission(callName).then((option) => ({ option, receivedAt: now() }));
  const request = await waitForEvent(turn.frames, 'approval_requested');
  await sleep(PAUSE_MS);
  const start = now();
  const [{ option, receivedAt }] = await Promise.all([
    decided, waitForEvent(turn.frames, 'tool_result'),
    server.callAPI('POST', `${turn.path}/approvals/${request.call_id}`, { decision: 'allow', args_hash: request.args_hash }),
  ]);
  if (option !== 'allow_once') throw new Error(`the agent received ${option}, expected allow_once`);
  return receivedAt - start;
}

async function measureAddedDelay(fixture) {
  const link = await startProxy(fixture.server.origin, 2 * ONE_WAY_MS);
  fixture.cleanup.defer(link.close);
  const [remote, local] = [await startTurn(fixture, await startRunner(fixture, 'remote', link.origin)), await startTurn(fixture, 'coder')];
  async function compareDelays(subject, measure) {
    const [ours, other] = [[], []];
    for (let sample = 0; sample < SAMPLE_COUNT; sample++) {
      ours.push(await measure(remote, sample));
      other.push(await measure(local, sample));
    }
    return [50, 95].map((percent) => ({
      measure: `p${percent} delay of ${subject}, through a runner with ${ONE_WAY_MS} ms of latency each way`, unit: 'ms', versus: 'local agent',
      ours: computePercentile(ours, percent / 100), other: computePercentile(other, percent / 100), target: targetMaxExcess(ONE_WAY_MS + 10, 'ms'),
    }));
  }
  return [
    ...await compareDelays('a token from agent to socket', measureToken),
    ...await compareDelays('a decision from API to agent', (turn, sample) => measureDecision(fixture.server, turn, `call${sample}`)),
  ];
}

/** Streams TOKEN_COUNT tokens that name `turn`'s session. Returns their delays, and whether the socket and the log have exactly that text. */
async function streamAndVerifyReply(server, turn) {
  const tokens = Array.from({ length: TOKEN_COUNT }, (_, index) => `${turn.path.slice(-6)}.${index} `);
  const receivedAt = [];
  let receivedText = '';
  turn.frames.on('text', (text) => {
    receivedText += text;
    receivedAt.push(...text.match(/ /g).fill(now()));
  });
  const sentAt = await writeAtFixedRate(tokens, turn.writeText, { perSecond: TOKENS_PER_SECOND });
  turn.end();
  await Promise.race(['run_completed', 'run_failed'].map((type) => waitForEvent(turn.frames, type)));
  const { items } = await server.callAPI('GET', `${turn.path}/events?order=asc`);
  const replies = items.filter(({ type }) => type === 'message_assistant').map(({ message }) => message.content.map(({ data }) => data.text).join(''));
  const expected = tokens.join('');
  // The logged reply can replace the last deltas on the socket.
  const isCorrect = items.at(-1).type === 'run_completed' && replies.length === 1 && replies[0] === expected && receivedText !== '' && expected.startsWith(receivedText);
  return { isCorrect, delays: receivedAt.map((time, index) => time - sentAt[index]) };
}

async function measureConcurrentRunners(fixture) {
  const turns = [];
  while (turns.length < RUNNER_COUNT) {
    const names = Array.from({ length: START_BATCH_SIZE }, (_, index) => `machine${turns.length + index}`);
    turns.push(...await Promise.all(names.map(async (name) => startTurn(fixture, await startRunner(fixture, name, fixture.server.origin)))));
  }
  const results = await Promise.all(turns.map((turn) => streamAndVerifyReply(fixture.server, turn)));
  const workload = `${RUNNER_COUNT} runners streaming at once`;
  return [
    { measure: `sessions with a wrong log or stream, ${workload}`, unit: 'sessions', ours: results.filter(({ isCorrect }) => !isCorrect).length, target: targetZero },
    { measure: `p99 delay from agent to socket, ${workload}`, unit: 'ms', ours: computePercentile(results.flatMap(({ delays }) => delays), 0.99) },
  ];
}

export default async function (bench) {
  await using cleanup = new AsyncDisposableStack();
  const directory = realpathSync(mkdtempSync(join(tmpdir(), 'wheelhouse-bench-')));
  cleanup.defer(() => rmSync(directory, { recursive: true }));
  const root = join(directory, 'project');
  mkdirSync(root);
  const agent = await startCodingAgent(root);
  cleanup.defer(agent.close);
  const server = await startWheelhouse(bench.browser, agent.config);
  cleanup.defer(server.close);
  const { token: readerToken } = await server.callAPI('POST', '/v1/tokens', { name: 'reader', role: 'owner' });
  const fixture = { server, agent, directory, readerToken, cleanup };
  return [...await measureAddedDelay(fixture), ...await measureConcurrentRunners(fixture)];
}
