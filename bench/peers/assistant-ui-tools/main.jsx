// assistant-ui with a coding agent's calls: a toolkit of backend tools, grouped parts and approval gates.
import {
  AssistantRuntimeProvider, AuiConfig, MessagePrimitive, ThreadPrimitive, Tools, groupPartByType, useExternalStoreRuntime,
} from '@assistant-ui/react';
import { useSyncExternalStore } from 'react';
import { createRoot } from 'react-dom/client';
import { MarkdownText } from '../assistant-ui/markdown.jsx';
import { createMessageStore } from '../store.js';
import { ReadGroup, SearchGroup, toolkit } from './tools.jsx';
import '../shared.css';
import '../assistant-ui/style.css';
import './style.css';

/** Text after a call starts a new message. Short messages are cheaper, because the runtime converts a whole message on each change. */
function applyEvent(messages, { type, text, part }) {
  if (type === 'prompt') {
    messages.push({ id: 'prompt', role: 'user', content: [{ type: 'text', text }] });
    return;
  }
  if (type === 'delta' && (messages.at(-1).role === 'user' || messages.at(-1).content.length > 1)) {
    messages.push({ id: `r${messages.length}`, role: 'assistant', content: [{ type: 'text', text: '' }] });
  }
  const last = messages.pop();
  const content = last.content.slice();
  if (type === 'delta') content[0] = { type: 'text', text: content[0].text + text };
  if (type === 'call') {
    const index = content.findIndex(({ toolCallId }) => toolCallId === part.toolCallId);
    if (index < 0) content.push({ type: 'tool-call', ...part });
    else content[index] = { ...content[index], ...part };
  }
  messages.push({ ...last, content, endsRun: type === 'end' });
}

const { socket, getMessages, subscribe } = createMessageStore(applyEvent);
socket.onopen = () => { document.documentElement.dataset.connection = 'live'; };

const groupBy = groupPartByType({ 'tool-call:read': ['group-read'], 'tool-call:glob': ['group-search'], 'tool-call:grep': ['group-search'] });

function renderPart({ part, children }) {
  switch (part.type) {
    case 'group-read': return <ReadGroup group={part}>{children}</ReadGroup>;
    case 'group-search': return <SearchGroup group={part}>{children}</SearchGroup>;
    case 'text': return <MarkdownText />;
    default: return part.toolUI;
  }
}

const User = () => <MessagePrimitive.Root className="message user"><MessagePrimitive.Parts /></MessagePrimitive.Root>;
const Assistant = () => (
  <MessagePrimitive.Root className="message">
    <MessagePrimitive.GroupedParts groupBy={groupBy} indicator="never">{renderPart}</MessagePrimitive.GroupedParts>
  </MessagePrimitive.Root>
);
const roles = { UserMessage: User, AssistantMessage: Assistant };

const thread = (
  <ThreadPrimitive.Root>
    <ThreadPrimitive.Viewport className="viewport" autoScroll>
      <ThreadPrimitive.Messages components={roles} />
    </ThreadPrimitive.Viewport>
  </ThreadPrimitive.Root>
);

const config = AuiConfig({ tools: Tools({ toolkit }) });
const convertMessage = ({ id, role, content }) => ({ id, role, content });
const onNew = async () => {};
const onRespondToToolApproval = (response) => socket.send(JSON.stringify(response));

function App() {
  const messages = useSyncExternalStore(subscribe, getMessages);
  const isRunning = messages.length > 0 && !messages.at(-1).endsRun;
  const runtime = useExternalStoreRuntime({ messages, isRunning, convertMessage, onNew, onRespondToToolApproval });
  return <AssistantRuntimeProvider runtime={runtime} config={config}>{thread}</AssistantRuntimeProvider>;
}

createRoot(document.getElementById('root')).render(<App />);
