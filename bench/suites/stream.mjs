// A reply of mixed markdown, at 200 deltas a second.
import { measureMemory, measureStream } from '../lib/measure.mjs';
import { BASELINE } from '../lib/peers.mjs';
import { targetMaxExcess, targetTimesLess, targetWithinRatio } from '../lib/table.mjs';
import { generateReply } from '../lib/workload.mjs';

const FRAME_MS = 17;
const OUR_COALESCING_MS = 50;

export default async function (bench) {
  const mixed = generateReply('mixed', bench.seed);
  const { makeRow, ours } = await bench.compareWithPeers('mixed', (chat) =>
    bench.withOpenChat(chat, async (page) => ({ ...await measureStream(page, chat, mixed), ...await measureMemory(page) })));
  const measureCoalesced = (chat) => bench.withOpenChat(chat, (page) => measureStream(page, chat, mixed, { coalesceMs: OUR_COALESCING_MS }));
  const coalesced = await bench.compareWithPeers('markdown', measureCoalesced, ours);
  const baseline = await measureCoalesced(await bench.createChat(BASELINE));
  return [
    makeRow('main-thread CPU to stream mixed markdown', 'taskMs', 'ms', targetTimesLess(4)),
    coalesced.makeRow('main-thread CPU to stream mixed markdown (peer: deltas also coalesced for 50 ms)', 'taskMs', 'ms', targetTimesLess(2)),
    { measure: 'main-thread CPU to stream mixed markdown (baseline: a page that only appends plain text)', unit: 'ms', ours: ours.taskMs, other: baseline.taskMs, versus: BASELINE },
    makeRow('renderer process CPU to stream mixed markdown', 'processMs', 'ms', targetTimesLess(2)),
    makeRow('p99 delay from model to DOM while streaming mixed markdown', 'delayP99Ms', 'ms', targetWithinRatio(1)),
    makeRow('p50 delay from model to DOM while streaming mixed markdown', 'delayP50Ms', 'ms', targetMaxExcess(FRAME_MS, 'ms')),
    makeRow('delay from model to DOM for the first token of a reply', 'delayFirstMs', 'ms', targetMaxExcess(FRAME_MS, 'ms')),
    makeRow('renderer memory after streaming mixed markdown', 'rendererMB', 'MB', targetWithinRatio(1.2)),
  ];
}
