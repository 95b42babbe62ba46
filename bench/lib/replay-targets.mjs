// The two pages of the suite "replay". Each target has `createChat()`, which returns the page's `url` and `startTurn()`.
// A turn has `startTask()`, `sendStep(step)` and `end()`. For a request, `sendStep` resolves to whether the page allowed the call.
import { cpSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { WebSocketServer } from 'ws';
import { startCodingAgent, waitForEvent } from './acp.mjs';
import { servePeerPages } from './peers.mjs';
import { PROMPT, RECORDED_DIRECTORY } from './replay-workload.mjs';
import { runGit } from './repository.mjs';
import { startWheelhouse } from './wheelhouse.mjs';

const PEER_PAGE = 'assistant-ui-tools';

/** Starts a server whose coding agent works in a git repository with the task's project. `cleanup` is an AsyncDisposableStack. */
export async function startWheelhouseTarget(browser, cleanup) {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), 'wheelhouse-bench-')));
  cleanup.defer(() => rmSync(directory, { recursive: true }));
  cpSync(new URL('../../internal/testutil/codingtask/testdata/project', import.meta.url), directory, { recursive: true });
  runGit(directory, 'init', '-q');
  runGit(directory, 'add', '.');
  runGit(directory, '-c', 'user.name=bench', '-c', 'user.email=bench@example.com', 'commit', '-qm', 'Add the project');
  const agent = await startCodingAgent(directory);
  cleanup.defer(agent.close);
  const server = await startWheelhouse(browser, agent.config);
  cleanup.defer(server.close);

  function restoreProject() {
    runGit(directory, 'checkout', '-q', '.');
    runGit(directory, 'clean', '-qf');
  }

  async function startTurn(sessionID) {
    const [turn] = await Promise.all([agent.waitForTurn(PROMPT), server.callAPI('POST', `/v1/sessions/${sessionID}/events`, { type: 'input', text: PROMPT })]);
    async function sendStep({ text, update, request, file }) {
      if (request) return await turn.sendPermissionRequest(request) === 'once';
      if (file) writeFileSync(file.path, file.content);
      else if (update) turn.sendUpdate(update.sessionUpdate, update);
      else turn.writeText(text);
    }
    return { startTask: restoreProject, sendStep, end: turn.end };
  }

  async function createChat() {
    const { id } = await server.callAPI('POST', '/v1/sessions', { agent_id: 'coder' });
    return { url: `${server.origin}/s/${id}`, startTurn: () => startTurn(id) };
  }
  return { name: 'wheelhouse', directory, createChat };
}

/** Converts an ACP tool call, or an update of one, to the fields of an assistant-ui part. `previousPart` is undefined for a new call. */
function convertToolCall(previousPart, { title, status, rawInput, rawOutput, content }) {
  const { cwd, filepath, ...args } = { ...previousPart?.args, ...rawInput };
  args.filePath = (filepath ?? args.filePath)?.replace(`${RECORDED_DIRECTORY}/`, '');
  const fields = { toolName: previousPart?.toolName ?? title, args };
  const text = content?.find(({ type }) => type === 'content')?.content.text;
  if (text === undefined) return fields;
  return { ...fields, result: { text, exitStatus: rawOutput?.metadata?.exit }, isPreliminary: status !== 'completed' };
}

function startPeerTurn(socket) {
  const sendEvent = (event) => socket.send(JSON.stringify(event));
  const partByCallID = new Map();

  /** Sends only the fields that changed, so that a repeated update costs the page nothing. */
  function updatePart(toolCallId, fields) {
    const previousPart = partByCallID.get(toolCallId);
    const changes = Object.entries(fields).filter(([key, value]) => JSON.stringify(value) !== JSON.stringify(previousPart?.[key]));
    partByCallID.set(toolCallId, { ...previousPart, ...fields });
    if (changes.length) sendEvent({ type: 'call', part: { toolCallId, ...Object.fromEntries(changes) } });
  }

  async function sendStep({ text, update, request }) {
    if (text) sendEvent({ type: 'delta', text });
    const toolCall = update ?? request?.toolCall;
    if (!toolCall) return;
    const id = toolCall.toolCallId;
    updatePart(id, { ...convertToolCall(partByCallID.get(id), toolCall), ...request && { approval: { id } } });
    if (!request) return;
    const { approvalId, approved } = JSON.parse(await waitForEvent(socket, 'message'));
    updatePart(id, { approval: { id, approved } });
    return approvalId === id && approved;
  }
  sendEvent({ type: 'prompt', text: PROMPT });
  return { startTask() {}, sendStep, end: () => sendEvent({ type: 'end' }) };
}

/** Serves the assistant-ui page. This process converts ACP messages to message parts, as a backend would. */
export async function startPeerTarget(cleanup) {
  const { http, origin, close } = await servePeerPages([PEER_PAGE], {});
  cleanup.defer(close);
  let newestSocket;
  new WebSocketServer({ server: http }).on('connection', (socket) => { newestSocket = socket; });
  const createChat = () => ({ url: `${origin}/${PEER_PAGE}/`, startTurn: () => startPeerTurn(newestSocket) });
  return { name: 'assistant-ui', directory: RECORDED_DIRECTORY, createChat };
}
