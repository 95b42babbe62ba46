// Runs bin/wheelhouse on temporary data, with a scripted OpenAI-compatible model as its agent.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { listenOnFreePort } from './listen.mjs';
import { writeAtFixedRate, waitUntil } from './time.mjs';
import { generateHistory } from './workload.mjs';

export const BINARY = fileURLToPath(new URL('../../bin/wheelhouse', import.meta.url));
const AGENT = 'scripted';

/** Streams `deltas` as the response to a chat completion request. */
async function streamCompletion(response, deltas, options) {
  const writeChunk = (choice) => response.write(`data: ${JSON.stringify({ choices: [{ index: 0, ...choice }] })}\n\n`);
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  const sentAt = await writeAtFixedRate(deltas, (content) => writeChunk({ delta: { content } }), options);
  writeChunk({ delta: {}, finish_reason: 'stop' });
  response.end('data: [DONE]\n\n');
  return sentAt;
}

async function findFreeOrigin() {
  const server = createServer();
  const origin = await listenOnFreePort(server);
  await once(server.close(), 'close');
  return origin;
}

/** Starts a server, and signs the browser in to it. `extraConfig` is appended to its configuration file. */
export async function startWheelhouse(browser, extraConfig = '') {
  if (!existsSync(BINARY)) throw new Error(`${BINARY} is missing: run make build`);
  const model = createServer();
  const home = mkdtempSync(join(tmpdir(), 'wheelhouse-bench-'));
  const config = join(home, 'wheelhouse.toml');
  writeFileSync(config, `[agents.${AGENT}]\nkind = "openai"\nbase_url = "${await listenOnFreePort(model)}/v1"\nmodel = "scripted"\n${extraConfig}`);
  const [origin, token] = [await findFreeOrigin(), randomUUID()];
  const server = spawn(BINARY, ['serve', '--addr', new URL(origin).host, '--data', join(home, 'data'), '--config', config],
    { env: { HOME: home, PATH: process.env.PATH, WHEELHOUSE_TOKEN: token }, stdio: ['ignore', 'ignore', 'pipe'] });
  process.on('exit', () => server.kill());
  let log = '';
  server.stderr.on('data', (text) => { log += text; });
  await waitUntil('the server to start', () => {
    if (server.exitCode !== null) throw new Error(`the server exited: ${log}`);
    return fetch(`${origin}/healthz`).then((response) => response.ok, () => false);
  });
  const login = await browser.request.post(`${origin}/v1/login`, { data: { token }, failOnStatusCode: true });

  /** Stores the device secret for `pageOrigin`: the server's origin, or that of a proxy to the server. */
  async function storeDeviceSecret(pageOrigin) {
    const page = await browser.newPage();
    await page.goto(`${pageOrigin}/healthz`);
    await page.evaluate((secret) => localStorage.setItem('wheelhouse device', secret), login.headers()['wheelhouse-device-secret']);
    await page.close();
  }
  await storeDeviceSecret(origin);

  /** Sends a request as the owner, and fails unless it succeeds. */
  async function sendRequest(path, options) {
    const response = await fetch(origin + path, { ...options, headers: { authorization: `Bearer ${token}` } });
    if (!response.ok) throw new Error(`${path}: ${response.status} ${await response.text()}`);
    return response;
  }

  /** Calls the API. A body that is not a string is sent as JSON. */
  async function callAPI(method, path, body) {
    const text = await (await sendRequest(path, { method, body: typeof body === 'string' ? body : JSON.stringify(body) })).text();
    return text && JSON.parse(text);
  }

  /** Creates a session with `messages` messages. Its `requestReply` sends input and returns a function that streams the reply. */
  async function createChat(messages, seed) {
    const events = generateHistory(messages, seed).map(({ id, role, text }) =>
      JSON.stringify({ type: `message_${role}`, message: { id, role, content: [{ type: 'text', data: { text } }] } }));
    const { id } = await callAPI('POST', `/v1/sessions/import?agent_id=${AGENT}`, events.join('\n'));
    async function requestReply() {
      const modelResponse = once(model, 'request', { signal: AbortSignal.timeout(120_000) }).then(async ([request, response]) => {
        await once(request.resume(), 'end');
        return response;
      });
      await callAPI('POST', `/v1/sessions/${id}/events`, { type: 'input', text: 'Go on.' });
      const response = await modelResponse;
      return (deltas, options) => streamCompletion(response, deltas, options);
    }
    return { id, url: `${origin}/s/${id}`, live: true, requestReply };
  }

  async function close() {
    model.close().closeAllConnections();
    if (server.kill()) await once(server, 'exit');
    rmSync(home, { recursive: true });
  }
  return { origin, pid: server.pid, fetch: sendRequest, callAPI, createChat, storeDeviceSecret, close };
}
