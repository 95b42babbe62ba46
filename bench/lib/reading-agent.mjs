// An ACP agent whose turn reads slices of source.txt, in its working directory. The prompt is the number of calls.
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { once } from 'node:events';
import { sliceSource } from './source.mjs';

const OUTPUT_LENGTH = 20_000;

async function sendMessage(message) {
  if (!process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`)) await once(process.stdout, 'drain');
}

const sendUpdate = (update) => sendMessage({ method: 'session/update', params: { sessionId: 's', update } });

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (method === 'session/prompt') {
    const source = readFileSync('source.txt', 'utf8');
    for (let index = 0; index < Number(params.prompt.at(-1).text); index++) {
      const [toolCallId, path] = [`call-${id}-${index}`, `src/file${index}.go`];
      await sendUpdate({ sessionUpdate: 'tool_call', toolCallId, kind: 'read', title: `Read ${path}`, status: 'in_progress', rawInput: { path } });
      const content = [{ type: 'content', content: { type: 'text', text: sliceSource(source, index, OUTPUT_LENGTH) } }];
      await sendUpdate({ sessionUpdate: 'tool_call_update', toolCallId, status: 'completed', content });
    }
    await sendUpdate({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text: 'Done.' } });
  }
  if (id === undefined) continue;
  const agentCapabilities = { sessionCapabilities: { fork: {}, resume: {} } };
  await sendMessage({ id, result: { protocolVersion: 1, agentCapabilities, sessionId: method === 'session/fork' ? `fork-${process.pid}` : 's', stopReason: 'end_turn' } });
}
