// The service worker: it lets the app start offline, and shows push notifications.
// The server prepends `version` to this file: {build, prefix, files, icon, badge}.
// Only those files and the empty HTML shell are cached, and only during install.

const { prefix } = version;
const cachePrefix = `wheelhouse ${prefix}/ `;
const cacheName = cachePrefix + version.build;
const shell = prefix + "/offline";
// How long a navigation waits for the network before falling back to the cached shell.
const navigationTimeoutMs = 3000;

// Versions

addEventListener("install", (event) => {
  // Where static routing is supported, API calls bypass this worker and do not wait for it to start.
  event.addRoutes?.({ condition: { urlPattern: "v1/*" }, source: "network" });
  event.waitUntil(installVersion());
});

// installVersion fails unless it caches every file of this build. On failure the previous worker stays active.
async function installVersion() {
  const page = await fetch(shell, { redirect: "error" });
  if (!page.ok || !(await page.clone().text()).includes(`data-build="${version.build}"`)) {
    throw new Error("the server has no shell of this version");
  }
  const cache = await caches.open(cacheName);
  await cache.addAll(version.files);
  await cache.put(shell, page);
  // Activating immediately is safe, because an open page already has all of its own build in memory.
  await skipWaiting();
}

addEventListener("activate", (event) => event.waitUntil(activateVersion()));

async function activateVersion() {
  await registration.navigationPreload?.enable();
  for (const name of await caches.keys()) {
    const successor = registration.installing || registration.waiting;
    if (name.startsWith(cachePrefix) && name !== cacheName && !successor) await caches.delete(name);
  }
  await clients.claim();
}

// Requests

const matchCached = (path) => caches.match(path, { cacheName, ignoreVary: true });

addEventListener("fetch", (event) => {
  const { request } = event;
  const { pathname } = new URL(request.url);
  if (request.method !== "GET") return;
  if (request.mode === "navigate") {
    event.respondWith(handleNavigation(event, pathname.slice(prefix.length)));
  } else if (version.files.includes(pathname)) {
    event.respondWith(matchCached(pathname).then((file) => file ?? fetch(request)));
  }
});

async function handleNavigation(event, route) {
  const network = Promise.resolve(event.preloadResponse).then((page) => page ?? fetch(event.request));
  if (route.startsWith("/v1/")) return network;
  // A sign-in request consumes its single-use secret, so it has no timeout.
  const timeout = new Promise((resolve) => route.startsWith("/login") || setTimeout(resolve, navigationTimeoutMs));
  const page = await Promise.race([network.catch(() => {}), timeout]);
  // Firefox resolves a failed preload with an error response, and a proxy whose server is down responds with 502, 503 or 504.
  if (page && page.type !== "error" && ![502, 503, 504].includes(page.status)) return page;
  return (await matchCached(shell)) ?? network;
}

// Notifications

// A service worker has no localStorage, so it reads the device secret from the header value that credential.js has set.
async function sendRequest(route, timeoutMs, options) {
  const { headerValue } = await registration.navigationPreload.getState();
  // "true" is the browser's default value.
  const headers = { "Content-Type": "application/json", "Wheelhouse-Device-Secret": headerValue === "true" ? "none" : headerValue };
  return fetch(prefix + route, { ...options, headers, signal: AbortSignal.timeout(timeoutMs) });
}

const sendGet = (route) => sendRequest(route, 5000);
const sendPost = (route, body) => sendRequest(route, 15000, { method: "POST", body: JSON.stringify(body) });

// showNotification displays a push.Message from the server.
function showNotification(message) {
  const { title, body, tag, navigate, decisions = [] } = message;
  const actions = decisions.map((action) => ({ action, title: { allow: "Allow", deny: "Deny" }[action] }));
  return registration.showNotification(title, {
    body,
    tag,
    navigate,
    // If the browser allows only one action button, keep the Deny button.
    actions: actions.slice(0, Notification.maxActions),
    data: message,
    icon: version.icon,
    badge: version.badge,
    renotify: true,
    requireInteraction: actions.length > 0,
  });
}

const setBadgeCount = (pending) => navigator.setAppBadge?.(pending).catch(() => {});

// readDeclarativeMessage returns the push.Message of a declarative push, whose event has a notification and no data.
const readDeclarativeMessage = ({ title, body, tag, navigate, data }) => ({ ...data, title, body, tag, navigate });

// Browsers require every push to show a notification. Stale notifications are closed at the same time.
addEventListener("push", (event) => {
  const message = event.notification ? readDeclarativeMessage(event.notification) : event.data.json();
  event.waitUntil(Promise.all([showNotification(message).then(() => closeStaleNotifications(message.tag)), setBadgeCount(message.pending)]));
});

async function closeStaleNotifications(except) {
  const others = (await registration.getNotifications()).filter(({ tag, data }) => tag !== except && data?.about);
  await Promise.allSettled(others.map(async (shown) => (await isNotificationStale(shown.data)) && shown.close()));
}

async function isNotificationStale({ about, args_hash, seq }) {
  const response = await sendGet(about);
  if (!response.ok) return [401, 403, 404].includes(response.status);
  const now = await response.json();
  return args_hash ? now.state !== "pending" : now.read_seq >= seq;
}

addEventListener("notificationclick", (event) => {
  const { action, notification } = event;
  notification.close();
  event.waitUntil(action ? sendDecision(notification.data, action) : openPage(prefix + notification.data.page));
});

// sendDecision posts an allow or deny decision once. It never retries, because a delayed decision may no longer be
// what the user intends.
async function sendDecision(message, decision) {
  let problem = "The server did not confirm your decision. Open the request to see where it stands.";
  try {
    const response = await sendPost(message.about, { decision, args_hash: message.args_hash });
    problem = response.ok ? "" : (await response.json()).error.message;
  } catch {
    // Keep the default message in `problem`.
  }
  if (problem) return showNotification({ ...message, body: problem, decisions: [] });
  const { counts, waiting } = await (await sendGet("/v1/inbox")).json();
  const others = waiting.items.filter((row) => row.onlooker).flatMap((row) => row.approvals);
  await setBadgeCount(counts.approvals - others.length);
}

// openPage focuses a window that already shows path, or opens a new window. Other windows may have unsaved input.
async function openPage(path) {
  const url = new URL(path, location);
  const open = (await clients.matchAll()).find((client) => new URL(client.url).pathname === url.pathname);
  if (!open) return clients.openWindow(url);
  await open.focus();
  return open.navigate(url);
}

// A push subscription belongs to one sign-in, so it is sent to the server again after each new sign-in.
async function registerSubscription(subscription) {
  if (!subscription) return;
  const { endpoint, keys } = subscription.toJSON();
  await sendPost("/v1/push", { endpoint, keys });
}

// pushsubscriptionchange may carry neither the new subscription nor the old one, so subscribe from scratch.
async function renewSubscription() {
  const { public_key } = await (await sendGet("/v1/push")).json();
  return registration.pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: public_key });
}

addEventListener("pushsubscriptionchange", (event) => {
  event.waitUntil(Promise.resolve(event.newSubscription ?? renewSubscription()).then(registerSubscription));
});

addEventListener("message", (event) => {
  if (event.data === "activate") skipWaiting();
  if (event.data === "tidy") event.waitUntil(closeStaleNotifications());
  if (event.data === "register") event.waitUntil(registration.pushManager?.getSubscription().then(registerSubscription));
});
