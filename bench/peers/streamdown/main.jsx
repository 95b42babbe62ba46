// Streamdown inside use-stick-to-bottom, the two parts that AI Elements wraps.
import { code } from '@streamdown/code';
import { memo, useSyncExternalStore } from 'react';
import { createRoot } from 'react-dom/client';
import { Streamdown } from 'streamdown';
import { useStickToBottom } from 'use-stick-to-bottom';
import { getMessages, subscribe } from '../session.js';
import './style.css';
import '../shared.css';

const plugins = { code };

// Fetched history takes the cheaper static mode. Code blocks are full height, as on the other pages.
const Message = memo(({ message: { role, text, streamed, running } }) => (
  <div className={`message ${role}`}>
    {role === 'user' ? text : (
      <Streamdown plugins={plugins} mode={streamed ? 'streaming' : 'static'} isAnimating={!!running} codeBlockMaxHeight={0}>
        {text}
      </Streamdown>
    )}
  </div>
));

function App() {
  const messages = useSyncExternalStore(subscribe, getMessages);
  const { scrollRef, contentRef } = useStickToBottom({ initial: 'instant', resize: 'instant' });
  return (
    <div className="viewport" ref={scrollRef}>
      <div ref={contentRef}>{messages.map((m) => <Message key={m.id} message={m} />)}</div>
    </div>
  );
}

createRoot(document.getElementById('root')).render(<App />);
