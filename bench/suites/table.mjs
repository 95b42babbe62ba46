// A streamed table: the main thread's CPU time for a delta of one row after 500 and after 5,000 rows, compared with the first rows.
import { setTimeout as sleep } from 'node:timers/promises';
import { waitUntilIdle } from '../lib/measure.mjs';
import { targetWithinRatio } from '../lib/table.mjs';
import { createGenerator } from '../lib/workload.mjs';

export const once = true;
const SAMPLE_ROW_COUNT = 32;
/** Longer than the server's coalescing window, so that each row is one delta. */
const PAUSE_MS = 70;

async function measureDeltaCPUMs(page, chat, startRows) {
  const generator = createGenerator(1);
  const cpuMs = [];
  let rowCount = 0;
  const generateRow = () => `| row${++rowCount} | ${generator.nextMarkerOrNoun()} \`${generator.nextMarkerOrNoun()}\` | ${generator.randomInt(1, 999)} ms |\n`;
  async function waitForLastRow() {
    await page.waitForFunction((text) => document.querySelector('.md[data-writer] tbody:last-child > tr:last-child')?.firstChild.textContent === text,
      `row${rowCount}`, { polling: 200, timeout: 120_000 });
    return (await waitUntilIdle(page)).TaskDuration * 1000;
  }
  async function* generateDeltas() {
    yield '| Row | Note | Time |\n| --- | --- | ---: |\n';
    for (const startRow of startRows) {
      while (rowCount < startRow) yield generateRow();
      const startMs = await waitForLastRow();
      for (let index = 0; index < SAMPLE_ROW_COUNT; index++) {
        yield generateRow();
        await sleep(PAUSE_MS);
        await page.evaluate(() => new Promise(requestAnimationFrame));
      }
      cpuMs.push(((await waitForLastRow()) - startMs) / SAMPLE_ROW_COUNT);
    }
  }
  await (await chat.requestReply())(generateDeltas(), { perSecond: 10_000 });
  return cpuMs;
}

export default async function (bench) {
  const chat = await bench.createChat();
  const [first, ...later] = await bench.withOpenChat(chat, (page) => measureDeltaCPUMs(page, chat, [10, 500, 5000]));
  return ['500', '5,000'].map((size, index) => ({
    measure: `main-thread CPU per delta after ${size} rows of a streamed table`, unit: 'ms', ours: later[index], other: first, versus: 'after 10 rows', target: targetWithinRatio(2),
  }));
}
