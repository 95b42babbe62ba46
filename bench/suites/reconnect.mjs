// Measures reconnecting after a network outage during which a reply was written.
import { startProxy } from '../lib/proxy.mjs';
import { emulateNetwork, isOnScreen } from '../lib/measure.mjs';
import { targetMaxExcess } from '../lib/table.mjs';
import { waitUntil } from '../lib/time.mjs';
import { createGenerator } from '../lib/workload.mjs';

const ROUND_TRIP_MS = 100;

async function measureOutageRecovery(bench, page, proxy, chat, sentences) {
  const getConnectionState = () => page.evaluate(() => document.documentElement.dataset.connection);
  await emulateNetwork(page, { offline: true });
  proxy.disconnect();
  await waitUntil('the page to notice', async () => await getConnectionState() !== 'live');
  const w = createGenerator(bench.seed);
  const end = `Missed${sentences}`;
  const missed = [...w.repeatToArray(sentences, w.randomSentence), end].join('\n\n');
  await (await chat.requestReply())([missed]);
  await waitUntil('the run to end', async () => !(await bench.server.callAPI('GET', `/v1/sessions/${chat.id}/transcript`)).is_running);

  await page.evaluate(() => addEventListener('online', (event) => { window.__open.onlineMs = event.timeStamp; }, { once: true }));
  Object.assign(proxy, { up: true, bytesDown: 0 });
  await emulateNetwork(page, { offline: false });
  await waitUntil('the page to catch up', async () => await getConnectionState() === 'live' && isOnScreen(page, end));
  const { onlineMs, liveMs } = await page.evaluate(() => window.__open);
  return { ms: liveMs - onlineMs, kB: proxy.bytesDown / 1000, missedKB: Buffer.byteLength(missed) / 1000 };
}

export default async function (bench) {
  const proxy = await startProxy(bench.server.origin, ROUND_TRIP_MS);
  await bench.server.storeDeviceSecret(proxy.origin);
  const chat = await bench.createChat();
  try {
    const [shortReply, longReply] = await bench.withOpenChat({ ...chat, url: chat.url.replace(bench.server.origin, proxy.origin) }, async (page) =>
      [await measureOutageRecovery(bench, page, proxy, chat, 5), await measureOutageRecovery(bench, page, proxy, chat, 300)]);
    const makeBytesRow = (measure, { kB, missedKB }) => ({ measure, unit: 'KB', ours: kB, other: missedKB, versus: 'size of the missed text', target: targetMaxExcess(10, 'KB') });
    return [
      { measure: 'time until live after a network outage ends, 100 ms round trip', unit: 'ms', ours: shortReply.ms, other: 4 * ROUND_TRIP_MS, versus: '4 round trips', target: targetMaxExcess(50, 'ms') },
      makeBytesRow('bytes downloaded on reconnect after missing a 5-sentence reply', shortReply),
      makeBytesRow('bytes downloaded on reconnect after missing a 300-sentence reply', longReply),
    ];
  } finally {
    proxy.close();
  }
}
