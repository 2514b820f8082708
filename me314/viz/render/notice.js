// Stands under a set of sliders, and says so when no kernel answers them.
// player.py defines TAG. Each answer of the kernel replaces this element, and so ends its wait.

const PATIENCE = 2000; // milliseconds
const NO_SLIDERS = "Run this cell to get its sliders.";
const NO_ANSWER =
  "The picture does not match the sliders yet. If the kernel has stopped, run this cell again.";

class Notice extends HTMLElement {
  connectedCallback() {
    // In JupyterLab, the sliders are in the output before this one.
    const controls = this.closest(".jp-OutputArea-child")?.previousElementSibling;
    this.listening = new AbortController();
    if (!controls) return;
    const options = { capture: true, signal: this.listening.signal };
    const readings = () =>
      [...controls.querySelectorAll(".widget-readout, input, select")]
        .map((control) => `${control.value ?? control.textContent} ${control.checked}`)
        .join();
    let shown;
    const wait = () => {
      shown ??= readings();
      clearTimeout(this.timer);
      this.timer = setTimeout(() => this.say(readings() === shown ? "" : NO_ANSWER), PATIENCE);
    };
    for (const name of ["pointerdown", "keydown"]) controls.addEventListener(name, wait, options);
    document.addEventListener("pointerup", () => shown && wait(), options);

    // The player is told only once for each answer, so that a slow model's picture goes on playing.
    let isTold = false;
    const tellPlayer = (event) => {
      if (isTold || !(event.buttons || event.key)) return;
      isTold = true;
      this.closest("[data-explorer]").querySelector(".me314 > :first-child")?.expectUpdate?.();
    };
    for (const name of ["pointerdown", "pointermove", "keydown"]) {
      controls.addEventListener(name, tellPlayer, options);
    }

    // A saved notebook names sliders that went with their kernel. JupyterLab calls that an error.
    const advise = () => {
      const output = controls.querySelector(".jp-OutputArea-output");
      if (/^(Error displaying widget|Loading widget)/.test(output?.textContent ?? "")) {
        output.textContent = NO_SLIDERS;
      }
    };
    this.watcher = new MutationObserver(advise);
    this.watcher.observe(controls, { childList: true, subtree: true });
    advise();
  }

  disconnectedCallback() {
    this.listening.abort();
    this.watcher?.disconnect();
    clearTimeout(this.timer);
  }

  say(text) {
    this.textContent = text;
    this.style.cssText = text && "display:block;border-left:4px solid #d55e00;padding:4px 10px";
  }
}

customElements.define(TAG, Notice);
