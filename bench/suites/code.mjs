// A reply that is one 400-line code block.
import { measureStream } from '../lib/measure.mjs';
import { targetTimesLess } from '../lib/table.mjs';
import { generateReply } from '../lib/workload.mjs';

export default async function (bench) {
  const { makeRow } = await bench.compareWithPeers('code', (chat) => bench.withOpenChat(chat, (page) => measureStream(page, chat, generateReply('code', bench.seed))));
  return [makeRow('main-thread CPU to stream a 400-line code block', 'taskMs', 'ms', targetTimesLess(5))];
}
