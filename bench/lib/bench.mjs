// The context passed to each suite: the browser, the Wheelhouse server, the peer pages and the current round.
import { setTimeout as sleep } from 'node:timers/promises';
import { launchBrowser } from './browser.mjs';
import { measureOpen, measureStream, waitUntilIdle } from './measure.mjs';
import { BASELINE, PEERS, startPeers } from './peers.mjs';
import { startWheelhouse } from './wheelhouse.mjs';
import { generateReply } from './workload.mjs';

const OURS = 'wheelhouse';
const OUR_MESSAGES = 2000;
/** Chromium writes compiled WebAssembly to its cache about two seconds after the last compilation, and no event reports that. */
const CODE_CACHE_DELAY_MS = 3500;

export class Bench {
  /** The current round number, starting at 1. */
  round = 1;
  /** The name of the running suite. */
  suite;
  /** Every measurement from compareWithPeers, including those that no row shows. */
  details = [];
  #dayNumber = Math.floor(Date.now() / 86_400_000);
  #winners = new Map();
  #peers;

  /** The workloads' random seed. It changes with the round and with the date, so that no optimization is tuned to one workload. */
  get seed() {
    return this.#dayNumber * 100 + this.round;
  }

  static async start() {
    const bench = new Bench();
    bench.browser = await launchBrowser();
    bench.server = await startWheelhouse(bench.browser);
    return bench;
  }

  async close() {
    await this.browser.close();
    (await this.#peers)?.close();
    await this.server.close();
  }

  /** Runs `callback` on a new tab, and fails if the page throws an uncaught error. */
  async withTab(callback) {
    const page = await this.browser.newPage();
    const errors = [];
    page.on('pageerror', (error) => errors.push(error));
    try {
      const result = await callback(page);
      if (errors.length) throw errors[0];
      return result;
    } finally {
      await page.close();
    }
  }

  /** Runs `callback` on a new tab, once `chat` is open and the page is idle. */
  withOpenChat(chat, callback) {
    return this.withTab(async (page) => {
      await measureOpen(page, chat);
      await waitUntilIdle(page);
      return callback?.(page);
    });
  }

  /** Streams one reply in `chat`, because browsers cache compiled JavaScript and WebAssembly only after it has run. */
  warmUpWithReply(chat) {
    return this.withOpenChat(chat, async (page) => {
      await measureStream(page, chat, generateReply('mixed', this.seed, 4000));
      await sleep(CODE_CACHE_DELAY_MS);
    });
  }

  /** Creates a chat with this round's history, on Wheelhouse or on the peer named `who`. */
  async createChat(who = OURS) {
    if (who === OURS) return this.server.createChat(OUR_MESSAGES, this.seed);
    this.#peers ??= this.#startPeers();
    return (await this.#peers).createChat(who, this.seed);
  }

  async #startPeers() {
    const peers = await startPeers();
    for (const peer of [...PEERS, BASELINE]) await this.withOpenChat(peers.createChat(peer, 1)); // unmeasured warm-up: the peers' files are compressed on first request
    return peers;
  }

  /**
   * Runs `measure(chat, who)` on our page and the peers' pages, reversing the order in alternate rounds. Returns `makeRow`,
   * which compares one metric with the peer that is best at it. Later comparisons with the same `name` skip
   * any peer that was best at nothing. If `ours` is given, only the peers are measured.
   */
  async compareWithPeers(name, measure, ours) {
    const peers = [...(this.#winners.get(name) ?? PEERS)];
    const order = ours ? peers : [OURS, ...peers];
    const results = { [OURS]: ours };
    for (const who of this.round % 2 ? order : order.toReversed()) {
      results[who] = await measure(await this.createChat(who), who);
      this.details.push({ suite: this.suite, contest: name, round: this.round, who, ...results[who] });
    }
    const winners = this.#winners.get(name) ?? new Set();
    this.#winners.set(name, winners);
    const makeRow = (text, key, unit, target, peersKey = key) => {
      const [versus] = peers.toSorted((a, b) => (results[a][peersKey] - results[b][peersKey]) * (target?.moreIsBetter ? -1 : 1));
      winners.add(versus);
      return { measure: text, unit, ours: results[OURS][key], other: results[versus][peersKey], versus, target };
    };
    return { makeRow, ours: results[OURS] };
  }
}
