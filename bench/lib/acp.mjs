// Lets a suite act as a coding agent. The agent's process only relays its standard streams to this process, so both ends of a measured
// delay use one clock.
import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:net';
import { createInterface } from 'node:readline';
import { listenOnFreePort } from './listen.mjs';

const PERMISSION_OPTIONS = ['allow_once', 'reject_once'].map((kind) => ({ optionId: kind, name: kind, kind }));

/** Returns the first argument of the next event `name`, and fails after two minutes without one. */
export const waitForEvent = async (emitter, name) => (await once(emitter, name, { signal: AbortSignal.timeout(120_000) }))[0];

/** Serves one agent process. For each prompt, it emits the turn on `turns`, with the prompt's text as the event name. */
function serveProcess(socket, turns) {
  const responses = new EventEmitter();
  const sendMessage = (fields) => socket.write(`${JSON.stringify({ jsonrpc: '2.0', ...fields })}\n`);
  const sendUpdate = (sessionUpdate, fields) => sendMessage({ method: 'session/update', params: { sessionId: 's', update: { sessionUpdate, ...fields } } });
  /** Sends a permission request whose id is that of its call, and returns the selected option. */
  async function sendPermissionRequest(params) {
    sendMessage({ id: params.toolCall.toolCallId, method: 'session/request_permission', params: { ...params, sessionId: 's' } });
    return (await waitForEvent(responses, params.toolCall.toolCallId)).outcome.optionId;
  }
  const createTurn = (promptID) => ({
    sendUpdate,
    sendPermissionRequest,
    writeText: (text) => sendUpdate('agent_message_chunk', { content: { type: 'text', text } }),
    /** Returns the selected option, and then completes the call. */
    async requestPermission(toolCallId) {
      const toolCall = { toolCallId, title: toolCallId, kind: 'execute', rawInput: { command: toolCallId } };
      const optionId = await sendPermissionRequest({ toolCall, options: PERMISSION_OPTIONS });
      setImmediate(sendUpdate, 'tool_call_update', { toolCallId, status: 'completed' });
      return optionId;
    },
    end: () => sendMessage({ id: promptID, result: { stopReason: 'end_turn' } }),
  });
  createInterface({ input: socket.setNoDelay() }).on('error', () => {}).on('line', (line) => { // the socket is reset when its process is stopped
    const { id, method, params, result } = JSON.parse(line);
    if (method === 'session/prompt') turns.emit(params.prompt[0].text, createTurn(id));
    else if (!method) responses.emit(id, result);
    else if (id !== undefined) sendMessage({ id, result: { protocolVersion: 1, sessionId: 's' } });
  });
}

/** Returns `config`, the TOML table of an agent `coder` that works in `root`, and `waitForTurn(promptText)`. */
export async function startCodingAgent(root) {
  const turns = new EventEmitter();
  const server = createServer((socket) => serveProcess(socket, turns));
  const { port } = new URL(await listenOnFreePort(server));
  const command = ['bash', '-c', `exec 3<>/dev/tcp/127.0.0.1/${port}; cat <&3 & exec cat >&3`];
  return {
    config: `[agents.coder]\nkind = "acp"\ncommand = ${JSON.stringify(command)}\nroots = ${JSON.stringify([root])}\n`,
    waitForTurn: (promptText) => waitForEvent(turns, promptText),
    close: () => server.close(),
  };
}
