// Measures the frame rate for a half-length mixed reply with 4× CPU throttling.
import { measureStream } from '../lib/measure.mjs';
import { targetTimesMore } from '../lib/table.mjs';
import { generateReply } from '../lib/workload.mjs';

export default async function (bench) {
  const { makeRow } = await bench.compareWithPeers('markdown', (chat) =>
    bench.withOpenChat(chat, (page) => measureStream(page, chat, generateReply('mixed', bench.seed, 5700), { slowdown: 4 })));
  return [makeRow('frame rate while streaming mixed markdown, CPU throttled 4×', 'fps', 'fps', targetTimesMore(2.5))];
}
