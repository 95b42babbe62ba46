// The recorded coding task (recording/opencode.jsonl) as steps that any page can be fed.
import { readFileSync } from 'node:fs';

export const PROMPT = 'Invoice totals are sometimes a cent off. Find out why, and fix it.';
/** The project's directory in the recording. */
export const RECORDED_DIRECTORY = '/project';

/** The summary lines that a page must show for one task. A group's line counts its calls. */
export const EXPECTED_LINES = [
  'Read 6 files invoice.js, tax.js, discount.js, format.js, invoice.test.js, README.md',
  'Plan 0 of 3 done · Convert prices to cents',
  'Wrote money.js +3 src/', 'Edited invoice.js +2 −1 src/', 'Edited invoice.js +1 src/', 'Edited tax.js +1 −1 src/',
  'Edited discount.js +1 −1 src/', 'Edited format.js +1 −1 src/', 'Edited README.md +1 −1',
  'Plan 2 of 3 done · Run the tests',
  'Ran npm test · exit 1', 'Edited tax.js +1 −1 src/', 'Ran npm test',
  'Plan 3 of 3 done',
  'Searched 2 times',
];

/** Returns the word that ends the text of the task at `taskIndex`. */
export const formatEndMarker = (taskIndex) => `EndOfTask${taskIndex}.`;

/**
 * Returns the steps of the task at `taskIndex`, in `directory`. A step has one of `text` (a delta of 4 characters), `update` (an ACP
 * update of a tool call), `request` (the parameters of an ACP permission request) and `file` (a path and its new content).
 */
export function loadTaskSteps(taskIndex, directory) {
  const recording = readFileSync(new URL('../recording/opencode.jsonl', import.meta.url), 'utf8')
    .replaceAll(RECORDED_DIRECTORY, directory).replaceAll('"toolCallId":"', `$&task${taskIndex}_`);
  const steps = recording.trimEnd().split('\n').map((line) => JSON.parse(line)).flatMap(({ method, params }) => {
    if (method === 'session/request_permission') return { request: params };
    if (method === 'fs/write_text_file') return { file: params };
    return params.update.toolCallId ? { update: params.update } : params.update.content.text.match(/.{1,4}/gs).map((text) => ({ text }));
  });
  return [...steps, { text: ` ${formatEndMarker(taskIndex)}\n\n` }];
}
