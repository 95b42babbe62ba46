// The time that `wheelhouse hook claude` adds to a call that a rule allows, from the start of its shell until its exit.
import { spawnSync } from 'node:child_process';
import { targetAtMost } from '../lib/table.mjs';
import { computePercentile, now } from '../lib/time.mjs';
import { BINARY, startWheelhouse } from '../lib/wheelhouse.mjs';

export const once = true;
const SAMPLE_COUNT = 100;
const call = { command: 'npm test', description: 'Run the tests' };
const input = JSON.stringify({ hook_event_name: 'PermissionRequest', session_id: 'bench', cwd: '/project', tool_name: 'Bash', tool_input: call });

/** Runs the binary as an agent does, through a shell. Returns the elapsed time, and fails unless the output has `expectedOutput`. */
function measureCommandMs(args, env, expectedOutput) {
  const start = now();
  const { stdout, stderr } = spawnSync('/bin/sh', ['-c', `"$0" ${args}`, BINARY], { input, env, encoding: 'utf8', timeout: 10_000 });
  const elapsedMs = now() - start;
  if (!stdout.includes(expectedOutput)) throw new Error(`wheelhouse ${args} printed "${stdout}${stderr}", expected ${expectedOutput}`);
  return elapsedMs;
}

/** Creates a rule that allows `call` for the token with this secret. */
async function createRule(server, secret) {
  const body = JSON.stringify({ program: 'claude', key: 'bench', directory: '/project', server: 'agent', tool: 'execute', arguments: call });
  const request = await (await fetch(`${server.origin}/v1/terminal/approvals`, { method: 'POST', body, headers: { authorization: `Bearer ${secret}` } })).json();
  await server.callAPI('POST', `/v1/sessions/${request.session_id}/approvals/${request.call_id}`, { decision: 'allow', always: { ...request.grants[0], reach: 'agent' } });
}

export default async function (bench) {
  const server = await startWheelhouse(bench.browser);
  try {
    const { token: secret } = await server.callAPI('POST', '/v1/tokens', { name: 'hook', role: 'agent' });
    await createRule(server, secret);
    const [env, hookTimes, startupTimes] = [{ WHEELHOUSE_URL: server.origin, WHEELHOUSE_TOKEN: secret }, [], []];
    for (let sample = 0; sample < SAMPLE_COUNT; sample++) {
      hookTimes.push(measureCommandMs('hook claude', env, '"behavior":"allow"'));
      startupTimes.push(measureCommandMs('--version', env, 'wheelhouse'));
    }
    return [{
      measure: 'terminal hook for a call that a rule allows, 95th percentile', unit: 'ms',
      ours: computePercentile(hookTimes, 0.95), other: computePercentile(startupTimes, 0.95), versus: 'wheelhouse --version', target: targetAtMost(50, 'ms'),
    }];
  } finally {
    await server.close();
  }
}
