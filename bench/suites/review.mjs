// Opening and scrolling through a diff of 50 files and 15,000 changed lines, compared with two React diff viewers.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { disableNetworkInspection, observeLongTasks, setCPUThrottling, waitUntilIdle } from '../lib/measure.mjs';
import { servePeerPages } from '../lib/peers.mjs';
import { runGit, withRepositorySession } from '../lib/repository.mjs';
import { installReviewProbe } from '../lib/review-probe.mjs';
import { FILE_COUNT, HUNK_COUNT, HUNK_MARKER_PATTERN, generateReviewFiles } from '../lib/review-workload.mjs';
import { targetAtMost, targetTimesLess } from '../lib/table.mjs';
import { computePercentile } from '../lib/time.mjs';

export const once = true;
const OURS = 'wheelhouse';
const PEERS = ['pierre-diffs', 'git-diff-view'];
const [CHANGED_LINE_COUNT, SAMPLE_COUNT] = [15_000, 5];
/** The hunks that every page scrolls through in the measured time, which are those of the first five files. */
const TIMED_HUNK_COUNT = HUNK_COUNT / 10;

function writeFiles(root, seed, textKey) {
  for (const file of generateReviewFiles(seed)) {
    mkdirSync(dirname(join(root, file.path)), { recursive: true });
    writeFileSync(join(root, file.path), file[textKey]);
  }
}

function verifyDiffSize(root) {
  const summary = runGit(root, 'diff', '--shortstat').toString();
  const [fileCount, additions, deletions] = summary.match(/\d+/g).map(Number);
  if (fileCount !== FILE_COUNT || additions + deletions !== CHANGED_LINE_COUNT) {
    throw new Error(`expected ${FILE_COUNT} files and ${CHANGED_LINE_COUNT} changed lines, but git reports:${summary}`);
  }
}

/** Runs `callback` on a new tab, once the page of `who` has loaded from `url` and is idle. */
function withLoadedPage(bench, who, url, callback) {
  return bench.withTab(async (page) => {
    await disableNetworkInspection(page);
    await page.addInitScript(installReviewProbe, HUNK_MARKER_PATTERN);
    await page.goto(url);
    await page.waitForSelector(`${who === OURS ? '[data-connection=live] ' : ''}.changes-button:enabled`, { timeout: 120_000 });
    await waitUntilIdle(page, 'ProcessTime'); // includes the workers' startup
    return callback(page);
  });
}

const measureOpenMs = (page) => page.evaluate(() => window.__review.measureOpenMs());

const measureScrollMs = (page, startIndex, endIndex) => page.evaluate((indexes) => window.__review.measureScrollMs(...indexes), [startIndex, endIndex]);

async function measureThrottledReview(page, who) {
  await setCPUThrottling(page, 4);
  await page.evaluate(observeLongTasks);
  await measureOpenMs(page);
  const scrollMs = await measureScrollMs(page, 1, TIMED_HUNK_COUNT);
  if (who === OURS) await measureScrollMs(page, TIMED_HUNK_COUNT, HUNK_COUNT); // a long task may need a large DOM or heap
  await waitUntilIdle(page);
  return { scrollMs, longestTaskMs: await page.evaluate(() => window.__longest) };
}

/** Returns `{ who, readableMs, readableSamplesMs, scrollMs, longestTaskMs }` for Wheelhouse and for each peer. */
async function measurePages(bench, { root, sessionURL, runTurn }, peerOrigin) {
  const results = [OURS, ...PEERS].map((who) => ({ who, readableSamplesMs: [] }));
  let seed = 0;
  // Each pass has new edits, so that the server's cache of highlighted code has no hits.
  async function runPass(callback) {
    writeFiles(root, ++seed, 'newText');
    verifyDiffSize(root);
    await runTurn();
    for (const result of seed % 2 ? results : results.toReversed()) {
      const url = result.who === OURS ? sessionURL : `${peerOrigin}/${result.who}/`;
      await withLoadedPage(bench, result.who, url, (page) => callback(page, result));
    }
  }
  await runTurn(); // records the checkpoint that the Changes panel compares with
  await runPass(measureOpenMs); // unmeasured: fills the browser's HTTP cache
  for (let sample = 0; sample < SAMPLE_COUNT; sample++) {
    await runPass(async (page, result) => result.readableSamplesMs.push(await measureOpenMs(page)));
  }
  await runPass(async (page, result) => Object.assign(result, await measureThrottledReview(page, result.who)));
  return results.map((result) => ({ ...result, readableMs: computePercentile(result.readableSamplesMs, 0.5) }));
}

export default async function (bench) {
  const results = await withRepositorySession(bench.browser, (root) => writeFiles(root, 0, 'oldText'), async (session) => {
    const loadPatch = () => ({ type: 'text/plain; charset=utf-8', cache: 'no-store', encoding: 'identity', body: runGit(session.root, 'diff', 'HEAD') });
    const peerServer = await servePeerPages(PEERS, { '/patch': loadPatch });
    try {
      return await measurePages(bench, session, peerServer.origin);
    } finally {
      peerServer.close();
    }
  });
  bench.details.push(...results.map((result) => ({ suite: bench.suite, round: bench.round, ...result })));
  const [ours, ...peers] = results;
  function makeRow(measure, key, target) {
    const [bestPeer] = peers.toSorted((a, b) => a[key] - b[key]);
    return { measure, unit: 'ms', ours: ours[key], other: bestPeer[key], versus: bestPeer.who, target };
  }
  return [
    makeRow('time until readable, review of 50 files and 15,000 changed lines', 'readableMs', targetTimesLess(2)),
    { measure: 'longest main-thread task while opening and scrolling through the review, CPU throttled 4×', unit: 'ms', ours: ours.longestTaskMs, target: targetAtMost(200, 'ms') },
    makeRow('time to scroll through the first 5 files of the review, CPU throttled 4×', 'scrollMs'),
  ];
}
