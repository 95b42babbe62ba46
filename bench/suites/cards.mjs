// A large approval card and a large tool output, each at two sizes, with 4× CPU throttling: checks for long tasks.
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { disableNetworkInspection, measureLongestTaskMs, waitUntilIdle } from '../lib/measure.mjs';
import { targetAtMost } from '../lib/table.mjs';
import { waitUntil } from '../lib/time.mjs';
import { startWheelhouse } from '../lib/wheelhouse.mjs';
import { createGenerator } from '../lib/workload.mjs';

export const once = true;
const [FILE_COUNTS, LINES_PER_FILE, OUTPUT_MEGABYTES] = [[5, 50], 300, [2, 20]];
const END_MARKER = 'EndOfContent';
const generator = createGenerator(1);

/** An ACP agent that answers a prompt with the content of message.json, and leaves the turn open. */
const AGENT_SCRIPT = String.raw`while read -r request; do
  case $request in
  *'"session/prompt"'*) cat message.json ;;
  *'"method"'*) echo '{"jsonrpc":"2.0","id":'$(printf '%s' "$request" | sed 's/.*"id":\([0-9]*\).*/\1/')',"result":{"protocolVersion":1,"sessionId":"s"}}' ;;
  esac
done`;

/** Returns a permission request for a patch that adds `fileCount` files. Its last line has END_MARKER. */
function buildEditRequest(fileCount) {
  const patches = Array.from({ length: fileCount }, (_, index) => {
    const lines = generator.randomCodeBlock('typescript', LINES_PER_FILE).split('\n').slice(1, LINES_PER_FILE);
    lines.push(index === fileCount - 1 ? `// ${END_MARKER}` : '');
    return `Index: file${index}.ts\n--- /dev/null\n+++ file${index}.ts\n@@ -0,0 +1,${lines.length} @@\n${lines.map((line) => `+${line}\n`).join('')}`;
  });
  const options = [{ optionId: 'yes', name: 'Allow', kind: 'allow_once' }, { optionId: 'no', name: 'Deny', kind: 'reject_once' }];
  const toolCall = { toolCallId: 'edit', kind: 'edit', title: 'Add files', rawInput: { diff: patches.join('') } };
  return { id: 1, method: 'session/request_permission', params: { sessionId: 's', options, toolCall } };
}

/** Returns a finished command with coloured output. END_MARKER is near the end of the part that is folded. */
function buildCommandUpdate(megabytes) {
  const block = generator.repeatToArray(1000, () => `\x1b[32mok\x1b[0m ${generator.randomSentence()}\n`).join('');
  const text = `${block.repeat(Math.ceil((megabytes * 2 ** 20) / block.length))}${END_MARKER}\n${'done\n'.repeat(25)}`;
  const update = {
    sessionUpdate: 'tool_call', toolCallId: 'command', kind: 'execute', status: 'completed', rawInput: { command: 'npm test' },
    content: [{ type: 'content', content: { type: 'text', text } }],
  };
  return { method: 'session/update', params: { sessionId: 's', update } };
}

/** Scrolls the last element that matches `selector` to its end, until END_MARKER is on screen. */
async function scrollToEndMarker(page, selector) {
  await waitUntil(`${END_MARKER} to be on screen`, async () => {
    await page.evaluate((selector) => {
      const box = [...document.querySelectorAll(selector)].at(-1);
      box?.scrollIntoView({ block: 'center' });
      box?.scrollTo(0, box.scrollHeight);
    }, selector);
    await waitUntilIdle(page);
    return isEndMarkerOnScreen(page, selector);
  });
}

/** Hit-tests the lower part of the box, because a search of the whole text would itself be a long task. */
const isEndMarkerOnScreen = (page, selector) => page.evaluate(([selector, marker]) => {
  const box = [...document.querySelectorAll(selector)].at(-1)?.getBoundingClientRect();
  return box && document.elementFromPoint(box.right - 40, box.bottom - 12)?.textContent.slice(-200).includes(marker);
}, [selector, END_MARKER]);

async function measureCard(page, sendPrompt) {
  return measureLongestTaskMs(page, async () => {
    await sendPrompt();
    await waitUntil('the card', () => page.evaluate(() => Boolean(document.querySelector('.card .tall'))));
    await waitUntilIdle(page);
    await scrollToEndMarker(page, '.card .arguments > .tall');
    await page.evaluate(() => document.querySelector('.card .arguments-raw > summary').click());
    await waitUntil('the raw JSON', () => page.evaluate(() => Boolean(document.querySelector('.card .arguments-raw pre'))));
    await page.evaluate(() => document.querySelector('.card .arguments-raw pre').scrollIntoView());
  });
}

async function measureOutput(page, sendPrompt) {
  await sendPrompt();
  await page.click('.call > summary');
  return measureLongestTaskMs(page, async () => {
    await page.evaluate(() => document.querySelector('.terminal summary').click());
    await scrollToEndMarker(page, '.terminal details pre');
  });
}

export default async function (bench) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'wheelhouse-bench-')));
  const server = await startWheelhouse(bench.browser,
    `[agents.coder]\nkind = "acp"\ncommand = ${JSON.stringify(['sh', '-c', AGENT_SCRIPT])}\nroots = ${JSON.stringify([root])}\n`);

  /** Opens a new session whose agent will send `message`, and returns the row for the result of `measure`. */
  async function measureRow(subject, message, measure) {
    writeFileSync(join(root, 'message.json'), `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
    const { id } = await server.callAPI('POST', '/v1/sessions', { agent_id: 'coder' });
    const ours = await bench.withTab(async (page) => {
      await disableNetworkInspection(page);
      await page.goto(`${server.origin}/s/${id}`);
      await page.waitForSelector('[data-connection=live]');
      return measure(page, () => server.callAPI('POST', `/v1/sessions/${id}/events`, { type: 'input', text: 'Go on.' }));
    });
    await server.callAPI('DELETE', `/v1/sessions/${id}`);
    return { measure: `longest main-thread task ${subject}, CPU throttled 4×`, unit: 'ms', ours, target: targetAtMost(200, 'ms') };
  }
  try {
    const rows = [];
    for (const fileCount of FILE_COUNTS) {
      rows.push(await measureRow(`while showing a card with ${fileCount} files of ${LINES_PER_FILE} lines, and its raw JSON`, buildEditRequest(fileCount), measureCard));
    }
    for (const megabytes of OUTPUT_MEGABYTES) {
      rows.push(await measureRow(`after "Show all" on ${megabytes} MB of output`, buildCommandUpdate(megabytes), measureOutput));
    }
    return rows;
  } finally {
    await server.close();
    rmSync(root, { recursive: true });
  }
}
