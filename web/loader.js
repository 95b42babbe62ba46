// Starts the Go program. This script is inlined as the last element of the page, so the prerendered content arrives
// before the bundle competes for bandwidth.
(async () => {
  const { bundle, prefix, worker } = document.currentScript.dataset;
  const go = new Go();
  // go-app reads its settings from the environment when its own app.js is absent. GOGC=200 halves the number of
  // garbage collections, which speeds up startup at the cost of a few megabytes.
  go.env = { GOAPP_ROOT_PREFIX: prefix, GOGC: "200" };

  function offerReload() {
    const offer = document.getElementById("reload-offer");
    offer.querySelector("button").onclick = () => location.reload();
    offer.hidden = false;
    delete document.documentElement.dataset.connection;
    // go-app intercepts link clicks with this handler. Clearing it restores normal page loads.
    window.onclick = null;
  }

  async function downloadBundle() {
    for (let retryDelayMs = 250; ; retryDelayMs = Math.min(2 * retryDelayMs, 10000)) {
      try {
        const response = await fetch(bundle);
        if (response.status === 404) {
          throw new Error("the server no longer has this page's bundle");
        }
        // Browsers cache compiled code only if the response is passed on unmodified.
        return (await WebAssembly.instantiateStreaming(response, go.importObject)).instance;
      } catch (error) {
        // A failed transfer or an error page throws a TypeError or AbortError. Other errors
        // are not retryable.
        if (error.name !== "TypeError" && error.name !== "AbortError") throw error;
        await new Promise((resolve) => setTimeout(resolve, retryDelayMs));
      }
    }
  }

  // Chromium postpones a new worker's activation if a reload restarts the old worker at that moment.
  const activateWaitingWorker = (registration) => registration.waiting?.postMessage("activate");

  // Starting Go blocks the main thread, so wait for the first paint. A hidden tab never paints.
  const firstPaint = new Promise((resolve) => {
    if (document.hidden) resolve();
    document.addEventListener("visibilitychange", resolve, { once: true });
    // Chromium defers a new page's first frames, so only a paint entry proves that the content is visible.
    new PerformanceObserver(resolve).observe({ type: "paint", buffered: true });
    setTimeout(resolve, 500); // fallback for a page with no prerendered content to paint
  });

  // A WebAssembly trap inside a callback does not reject go.run's promise.
  addEventListener("error", ({ error }) => {
    if (error instanceof WebAssembly.RuntimeError) offerReload();
  });

  // Browsers fire this event once, usually before the program starts. The Settings page uses the saved event.
  addEventListener("beforeinstallprompt", (event) => (window.installPrompt = event));
  // Ask the service worker to close notifications for anything that the user has just read or decided.
  document.addEventListener("visibilitychange", () => navigator.serviceWorker?.controller?.postMessage("tidy"));

  try {
    const [instance] = await Promise.all([downloadBundle(), firstPaint]);
    // Register after the download, so that the worker finds the bundle in the HTTP cache. A failure is
    // ignored: the page works without the worker, and the next load retries.
    // The sign-in page may navigate away at once, and WebKit does not finish an installation whose page is in the
    // back/forward cache.
    if (!document.querySelector(".sign-in")) navigator.serviceWorker?.register(worker).then(activateWaitingWorker).catch(() => {});
    await go.run(instance);
  } finally {
    offerReload();
  }
})();
