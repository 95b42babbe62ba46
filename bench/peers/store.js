// An external store of messages, fed by a WebSocket. Events are applied once per animation frame.

/** `applyEvent(messages, event)` modifies a copy of the list of messages. It must replace a message instead of modifying that message. */
export function createMessageStore(applyEvent) {
  const listeners = new Set();
  let messages = [];
  let events = [];

  function publishMessages(next) {
    messages = next;
    for (const listener of listeners) listener();
  }

  function flushEvents() {
    const next = messages.slice();
    for (const event of events) applyEvent(next, event);
    events = [];
    publishMessages(next);
  }

  const socket = new WebSocket(`ws://${location.host}`);
  socket.onmessage = ({ data }) => {
    if (events.push(JSON.parse(data)) === 1) requestAnimationFrame(flushEvents);
  };
  return { socket, publishMessages, getMessages: () => messages, subscribe: (listener) => (listeners.add(listener), () => listeners.delete(listener)) };
}
