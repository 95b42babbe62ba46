// assistant-ui, set up as its own component kit does.
import { AssistantRuntimeProvider, MessagePrimitive, ThreadPrimitive, useExternalStoreRuntime } from '@assistant-ui/react';
import { useSyncExternalStore } from 'react';
import { createRoot } from 'react-dom/client';
import { getMessages, subscribe } from '../session.js';
import { MarkdownText } from './markdown.jsx';
import '../shared.css';
import './style.css';

const parts = { Text: MarkdownText };
const User = () => <MessagePrimitive.Root className="message user"><MessagePrimitive.Parts /></MessagePrimitive.Root>;
const Assistant = () => <MessagePrimitive.Root className="message"><MessagePrimitive.Parts components={parts} /></MessagePrimitive.Root>;
const roles = { UserMessage: User, AssistantMessage: Assistant };

const thread = (
  <ThreadPrimitive.Root>
    <ThreadPrimitive.Viewport className="viewport" autoScroll>
      <ThreadPrimitive.Messages components={roles} />
    </ThreadPrimitive.Viewport>
  </ThreadPrimitive.Root>
);

const convertMessage = ({ id, role, text }) => ({ id, role, content: [{ type: 'text', text }] });
const onNew = async () => {};

function App() {
  const messages = useSyncExternalStore(subscribe, getMessages);
  const runtime = useExternalStoreRuntime({ messages, isRunning: !!messages.at(-1)?.running, convertMessage, onNew });
  return <AssistantRuntimeProvider runtime={runtime}>{thread}</AssistantRuntimeProvider>;
}

createRoot(document.getElementById('root')).render(<App />);
