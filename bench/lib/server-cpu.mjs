// The CPU time of a server's process.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { waitUntil } from './time.mjs';

const MS_PER_CLOCK_TICK = 10;

function readCPUMs(pid) {
  const [userTicks, systemTicks] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 13);
  return (Number(userTicks) + Number(systemTicks)) * MS_PER_CLOCK_TICK;
}

/** Returns the server's CPU time from the start of `action` until the server is idle. */
export async function measureCPUMs(server, action) {
  const start = readCPUMs(server.pid);
  await action();
  await waitUntil('the server to become idle', async () => {
    const before = readCPUMs(server.pid);
    await sleep(500);
    return readCPUMs(server.pid) - before <= MS_PER_CLOCK_TICK;
  });
  return readCPUMs(server.pid) - start;
}
