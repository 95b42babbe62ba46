/**
 * Runs in the page, and defines window.__review. It finds markers by their text alone, also in shadow roots, and reads only added
 * nodes, so that its cost does not grow with the size of the DOM.
 */
export function installReviewProbe(markerPattern) {
  const markerRegExp = new RegExp(markerPattern, 'g');
  const elementByMarker = new Map();
  function recordMarkers(node) {
    const markers = node.textContent?.match(markerRegExp); // textContent is null for the doctype
    if (!markers) return;
    if (node.nodeType === Node.TEXT_NODE) markers.forEach((marker) => elementByMarker.set(marker, node.parentElement));
    else node.childNodes.forEach(recordMarkers);
  }
  const mutationObserver = new MutationObserver((records) => records.forEach((record) => record.addedNodes.forEach(recordMarkers)));
  const observeRoot = (root) => (mutationObserver.observe(root, { subtree: true, childList: true }), root);
  observeRoot(document);
  const { attachShadow } = Element.prototype;
  Element.prototype.attachShadow = function (options) { return observeRoot(attachShadow.call(this, options)); };

  /** Reports whether the hunk's marker line is in the viewport and has syntax highlighting. */
  function isHunkReadable(hunkIndex) {
    const elements = ['string', 'comment'].map((kind) => elementByMarker.get(`${kind}${hunkIndex}x`));
    if (!elements.every((element) => element?.checkVisibility({ opacityProperty: true, visibilityProperty: true }))) return false;
    const { top, bottom } = elements[0].getBoundingClientRect();
    const [stringColor, commentColor] = elements.map((element) => getComputedStyle(element).color);
    return top >= 0 && bottom <= innerHeight && stringColor !== commentColor;
  }

  /** Returns the result of `check` in the next frame, once that frame is painted. */
  function checkNextFrame(check) {
    // A ResizeObserver's first callback runs after every animation frame callback and after layout, and before painting.
    return new Promise((resolve) => new ResizeObserver((_, observer) => {
      observer.disconnect();
      const result = check();
      scheduler.postTask(() => resolve(result), { priority: 'user-blocking' });
    }).observe(document.body));
  }

  async function waitUntilReadable(hunkIndex) {
    const deadline = performance.now() + 30_000;
    while (!await checkNextFrame(() => isHunkReadable(hunkIndex))) {
      if (performance.now() > deadline) throw new Error(`timed out after 30 s waiting for hunk ${hunkIndex} to be readable`);
    }
  }

  /** Clicks the Changes button, and returns the time until the first hunk is readable. */
  async function measureOpenMs() {
    const start = performance.now();
    document.querySelector('.changes-button').click();
    await waitUntilReadable(0);
    return performance.now() - start;
  }

  /** Scrolls each hunk from `startIndex` up to `endIndex` into view as soon as the previous hunk is readable, and returns the total time. */
  async function measureScrollMs(startIndex, endIndex) {
    const start = performance.now();
    const scrollContainer = document.querySelector('.panel-body') ?? document.querySelector('.viewport');
    // Markers are about 750 px apart, so with one marker 300 px above the viewport, the next is near the viewport's centre.
    const previousMarkerTop = -300;
    for (let hunkIndex = startIndex; hunkIndex < endIndex; hunkIndex++) {
      scrollContainer.scrollTop += elementByMarker.get(`string${hunkIndex - 1}x`).getBoundingClientRect().top - previousMarkerTop;
      await waitUntilReadable(hunkIndex);
    }
    return performance.now() - start;
  }

  window.__review = { measureOpenMs, measureScrollMs };
}
