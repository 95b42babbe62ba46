// Many large pending requests in one session: their bytes on an open page's socket, and the dashboard on a slow connection.
import { clearCaches, emulateNetwork, waitUntilIdle } from '../lib/measure.mjs';
import { readProjectSource, sliceSource } from '../lib/source.mjs';
import { targetAtMost, targetWithinRatio } from '../lib/table.mjs';
import { now, waitUntil } from '../lib/time.mjs';
import { startWheelhouse } from '../lib/wheelhouse.mjs';

export const once = true;
const REQUEST_LENGTH = 50_000;
const NETWORK_400KBIT = { latency: 400, downloadThroughput: 400e3 / 8, uploadThroughput: 400e3 / 8 };

/** Creates the requests while a page is open, and returns the kilobytes that the page's socket received per request. */
function measureSocketKBPerRequest(bench, server, requestCount) {
  const source = readProjectSource();
  return bench.withTab(async (page) => {
    let byteCount = 0;
    page.on('websocket', (socket) => socket.on('framereceived', ({ payload }) => { byteCount += Buffer.byteLength(payload); }));
    await page.goto(`${server.origin}/settings`);
    await page.waitForSelector('html[data-connection=live]', { timeout: 120_000 });
    for (let index = 0; index < requestCount; index++) {
      await server.callAPI('POST', '/v1/approvals',
        { tool: 'write_file', key: 'one', arguments: { path: `src/file${index}.go`, content: sliceSource(source, index, REQUEST_LENGTH) } });
    }
    await waitUntil('the last request to arrive', async () => (await page.title()).includes(`(${requestCount})`));
    await waitUntilIdle(page);
    return byteCount / requestCount / 1000;
  });
}

/** Returns the time from the start of navigation until the dashboard has a card that can be allowed. */
function measureFirstCardMs(bench, server) {
  return bench.withTab(async (page) => {
    await emulateNetwork(page, NETWORK_400KBIT);
    const start = now();
    await page.goto(`${server.origin}/approvals`, { waitUntil: 'commit' });
    await page.waitForSelector('.card [value=allow]', { timeout: 120_000 });
    return now() - start;
  });
}

async function measureRequests(bench, requestCount) {
  const server = await startWheelhouse(bench.browser);
  try {
    const socketKB = await measureSocketKBPerRequest(bench, server, requestCount);
    await bench.withTab((page) => clearCaches(page, server.origin));
    return { socketKB, firstCardMs: await measureFirstCardMs(bench, server) };
  } finally {
    await server.close();
  }
}

export default async function (bench) {
  const [few, many] = [await measureRequests(bench, 20), await measureRequests(bench, 200)];
  return [
    { measure: 'socket bytes per request, 200 pending requests of 50 KB', unit: 'KB', ours: many.socketKB, other: few.socketKB, versus: '20 requests', target: targetWithinRatio(1.5) },
    { measure: 'first card on a cold visit at 400 kbit/s, 200 pending requests of 50 KB', unit: 'ms', ours: many.firstCardMs, other: few.firstCardMs, versus: '20 requests', target: targetAtMost(3000, 'ms') },
  ];
}
