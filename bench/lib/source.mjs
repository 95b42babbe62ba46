// Real source code as tool arguments and output.
import { globSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/** Returns the project's Go source as one text of about 2 MB. */
export function readProjectSource() {
  const root = fileURLToPath(new URL('../../', import.meta.url));
  return globSync('{app,client,internal,session}/**/*.go', { cwd: root }).sort().map((path) => readFileSync(root + path, 'utf8')).join('');
}

/** Returns `length` characters of `source`, from an offset that depends on `index`. */
export function sliceSource(source, index, length) {
  const start = (index * 104_729) % (source.length - length);
  return source.slice(start, start + length).toWellFormed();
}
