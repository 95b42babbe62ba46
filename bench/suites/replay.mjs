// A recorded coding task (reads, searches, diffs, terminal output and approvals), once and ten times in one turn, beside assistant-ui.
import { fileURLToPath } from 'node:url';
import { setTimeout as sleep } from 'node:timers/promises';
import { computeCPUTimes, disableNetworkInspection, isOnScreen, waitUntilIdle } from '../lib/measure.mjs';
import { startPeerTarget, startWheelhouseTarget } from '../lib/replay-targets.mjs';
import { EXPECTED_LINES, formatEndMarker, loadTaskSteps } from '../lib/replay-workload.mjs';
import { targetTimesLess } from '../lib/table.mjs';
import { now, waitUntil } from '../lib/time.mjs';

const TASK_COUNTS = [1, 10];
/** The time from a step to the next one. UPDATE_MS exceeds a frame, so that a page cannot merge updates that an agent sends far apart. */
const [DELTA_MS, UPDATE_MS, CARD_MS] = [5, 18, 100];

// Runs in the page. Clicks Allow once that button is in the viewport, on a card that contains expectedText.
async function allowCard(expectedText) {
  const deadline = performance.now() + 60_000;
  for (; performance.now() < deadline; await new Promise((resolve) => setTimeout(resolve, 20))) {
    const button = document.querySelector('.card.pending button[value=allow]');
    if (!button?.closest('.card').textContent.includes(expectedText)) continue;
    const isInViewport = await new Promise((resolve) => new IntersectionObserver(([entry], observer) => {
      observer.disconnect();
      resolve(entry.isIntersecting);
    }).observe(button));
    if (isInViewport) return button.click();
  }
  throw new Error(`timed out after 60 s waiting for a card with ${expectedText}`);
}

// Runs in the page. Returns the last lineCount top-level summary lines, or undefined if the page lacks marker. It forces no layout.
function readSummaryLines([marker, lineCount]) {
  if (![...document.querySelectorAll('p')].slice(-10).some((paragraph) => paragraph.textContent.includes(marker))) return;
  return [...document.querySelectorAll('.fold:not(.fold .fold) > summary')].slice(-lineCount).map((summary) => summary.textContent);
}

/** Fails unless the page shows every call of the task at `taskIndex`. Each task is checked at its end, because Wheelhouse unmounts old rows. */
async function verifyTask(page, taskIndex) {
  const marker = formatEndMarker(taskIndex);
  const lines = await waitUntil(marker, () => page.evaluate(readSummaryLines, [marker, EXPECTED_LINES.length]));
  const [actual, expected] = [lines, EXPECTED_LINES].map((list) => list.map((line) => line.replace(/\s/g, '')).join('\n'));
  if (actual !== expected) throw new Error(`${page.url()} shows:\n${lines.join('\n')}\nexpected:\n${EXPECTED_LINES.join('\n')}`);
}

/** Sends the steps on a fixed schedule. A late decision delays the rest of the schedule, because the agent waits for each decision. */
async function replayTask(page, turn, steps) {
  let dueAt = now();
  for (const step of steps) {
    if (dueAt > now()) await sleep(dueAt - now());
    if (step.request) {
      const { command, diff } = step.request.toolCall.rawInput;
      const expectedText = command ?? diff.match(/^\+(?!\+\+)\s*(.+)/m)[1];
      const [isAllowed] = await Promise.all([turn.sendStep(step), sleep(CARD_MS).then(() => page.evaluate(allowCard, expectedText))]);
      if (!isAllowed) throw new Error(`the call ${step.request.toolCall.toolCallId} was not allowed`);
      dueAt = Math.max(dueAt + CARD_MS + UPDATE_MS, now());
    } else {
      await turn.sendStep(step);
      dueAt += step.update ? UPDATE_MS : step.text ? DELTA_MS : 0;
    }
  }
}

/** Returns the page's CPU time from the first step until the page is idle after the turn. */
async function measureTurn(page, target, taskCount) {
  const chat = await target.createChat();
  await disableNetworkInspection(page);
  await page.goto(chat.url);
  await waitUntil(`${chat.url} to be live`, () => page.evaluate(() => document.documentElement.dataset.connection === 'live'));
  const turn = await chat.startTurn();
  const before = await waitUntilIdle(page);
  const start = now();
  for (let taskIndex = 0; taskIndex < taskCount; taskIndex++) {
    turn.startTask();
    await replayTask(page, turn, loadTaskSteps(taskIndex, target.directory));
    await verifyTask(page, taskIndex);
  }
  turn.end();
  const durationMs = now() - start;
  const after = await waitUntilIdle(page);
  await waitUntil(`${chat.url} to scroll to the end of the turn`, () => isOnScreen(page, formatEndMarker(taskCount - 1)));
  await page.screenshot({ path: fileURLToPath(new URL(`../out/replay-${target.name}.png`, import.meta.url)) });
  return { ...computeCPUTimes(before, after), durationMs };
}

export default async function (bench) {
  await using cleanup = new AsyncDisposableStack();
  const targets = [await startWheelhouseTarget(bench.browser, cleanup), await startPeerTarget(cleanup)];
  const rows = [];
  for (const taskCount of TASK_COUNTS) {
    const taskMsByTarget = new Map();
    for (const target of bench.round % 2 ? targets : targets.toReversed()) {
      const result = await bench.withTab((page) => measureTurn(page, target, taskCount));
      bench.details.push({ suite: bench.suite, taskCount, round: bench.round, who: target.name, ...result });
      taskMsByTarget.set(target, result.taskMs);
    }
    const [ours, other] = targets.map((target) => taskMsByTarget.get(target));
    const measure = `main-thread CPU to replay a coding agent's task${taskCount > 1 ? ` ${taskCount} times in one turn` : ''}`;
    rows.push({ measure, unit: 'ms', ours, other, versus: targets[1].name, target: targetTimesLess(3) });
  }
  return rows;
}
