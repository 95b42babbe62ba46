// Opening a chat with an empty cache at 10 Mbit/s, then again on loopback, and once more after the app has been used.
import { NETWORK_10MBIT, measureOpen, waitUntilIdle } from '../lib/measure.mjs';
import { targetTimesLess, targetWithinRatio } from '../lib/table.mjs';

export default async function (bench) {
  const { makeRow } = await bench.compareWithPeers('open', async (chat, who) => {
    const cold = await bench.withTab(async (page) => {
      const times = await measureOpen(page, chat, { cold: true, network: NETWORK_10MBIT });
      await waitUntilIdle(page);
      if (chat.live) await page.evaluate(async () => { await navigator.serviceWorker.ready; });
      return times;
    });
    const warm = await bench.withTab((page) => measureOpen(page, chat));
    await bench.warmUpWithReply(await bench.createChat(who));
    const used = await bench.withTab((page) => measureOpen(page, chat));
    return {
      coldMs: cold.readableMs, coldLiveMs: cold.liveMs, warmMs: warm.readableMs, warmLiveMs: warm.liveMs, usedMs: used.readableMs, usedLiveMs: used.liveMs,
    };
  });
  return [
    makeRow('time until readable, cold visit at 10 Mbit/s', 'coldMs', 'ms', targetTimesLess(4)),
    makeRow('time until live (peer: until readable), cold visit at 10 Mbit/s', 'coldLiveMs', 'ms', targetWithinRatio(2.5), 'coldMs'),
    makeRow('time until readable, warm visit', 'warmMs', 'ms', targetTimesLess(2)),
    makeRow('time until live (peer: until readable), warm visit', 'warmLiveMs', 'ms', targetWithinRatio(1), 'warmMs'),
    makeRow('time until readable, warm visit after one streamed reply', 'usedMs', 'ms', targetTimesLess(2)),
    makeRow('time until live (peer: until readable), warm visit after one streamed reply', 'usedLiveMs', 'ms', targetWithinRatio(1), 'usedMs'),
  ];
}
