// A text part, rendered as assistant-ui's component kit does.
import { useAuiState } from '@assistant-ui/react';
import { MarkdownTextPrimitive, unstable_memoizeMarkdownComponents as memoize } from '@assistant-ui/react-markdown';
import { memo } from 'react';
import { useShikiHighlighter } from 'react-shiki';
import remarkGfm from 'remark-gfm';

const SHIKI = { outputFormat: 'html' };
const Plain = ({ code }) => <pre><code>{code}</code></pre>;

function Highlighted({ code, language }) {
  const html = useShikiHighlighter(code, language, 'github-light', SHIKI);
  return html ? <div dangerouslySetInnerHTML={{ __html: html }} /> : <Plain code={code} />;
}

// As in assistant-ui's component kit, code is not highlighted until its message has finished streaming.
function SyntaxHighlighter({ code, language }) {
  const Code = useAuiState((s) => s.part.status.type === 'running') ? Plain : Highlighted;
  return <Code code={code.trimEnd()} language={language} />;
}

const tags = 'h1 h2 h3 p a ul ol li table tr th td strong blockquote pre code'.split(' ');
const components = memoize({ ...Object.fromEntries(tags.map((Tag) => [Tag, (props) => <Tag {...props} />])), SyntaxHighlighter });
const plugins = [remarkGfm];
// assistant-ui's component kit enables `defer`. It is off here, because at 200 deltas per second it delays text by
// seconds.
export const MarkdownText = memo(() => <MarkdownTextPrimitive remarkPlugins={plugins} components={components} smooth={false} defer={false} />);
