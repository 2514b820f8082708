// The player: an element that replaces the SVG image inside it with a canvas and its controls.
// player.py puts the other scripts before this one, and defines TAG and STYLE.

const FORMAT = 1;
const SPEEDS = [0.05, 0.1, 0.25, 0.5, 1, 2, 4];
const TICKS = 1000;
const SMALLEST_PLOTS = 0.8; // of their own size, below which their text is hard to read
const CLOCK_PERIOD = 70; // ms. A change of the clock lays out the page, which costs more than a frame.
const LONGEST_WAIT = 100; // ms for which the picture stands still, when a new one is on its way
const ICONS = {
  play: "M4 2l10 6-10 6z",
  pause: "M3 2h4v12H3zM9 2h4v12H9z",
  back: "M3 3h2v10H3zM13 3v10L6 8z",
  forward: "M11 3h2v10h-2zM3 3v10l7-5z",
  impact:
    "M8 0l1.4 4.6L13.7 2.3 11.4 6.6 16 8l-4.6 1.4 2.3 4.3-4.3-2.3L8 16l-1.4-4.6-4.3 2.3 2.3-4.3L0 8l4.6-1.4L2.3 2.3l4.3 2.3z",
  home: "M8 1l8 7h-2.5v6h-4v-4h-3v4h-4V8H0z",
};
const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");
const clamp = (x, low, high) => Math.min(Math.max(x, low), high);

const isForThePage = ({ key, ctrlKey, metaKey, altKey, shiftKey }) =>
  ctrlKey || metaKey || altKey || key === "Escape" || (shiftKey && key === "Enter");

// What each key's last player was doing, so that a slider changes the motion and nothing else.
const remembered = new Map();
// The shape of each key's last canvas, so that the page holds still until the next is measured.
const lastShape = new Map();

// Elements are made one by one, never from text, so nothing in a scene can become markup.
function make(parent, name, attributes = {}, text = "") {
  const isDrawing = name === "svg" || name === "path";
  const space = `http://www.w3.org/${isDrawing ? "2000/svg" : "1999/xhtml"}`;
  const element = parent.appendChild(document.createElementNS(space, name));
  for (const pair of Object.entries(attributes)) element.setAttribute(...pair);
  element.textContent = text;
  return element;
}

// Even the same text, written again, would make the browser lay the page out again.
function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

class Player extends HTMLElement {
  connectedCallback() {
    // While a page loads, an element is connected before its children have been parsed.
    if (document.readyState === "loading") {
      document.addEventListener("DOMContentLoaded", () => this.connectedCallback(), { once: true });
      return;
    }
    if (!this.isConnected || (!this.painter && !this.build())) return;
    const sight = new IntersectionObserver((entries) => {
      this.visible = entries.at(-1).isIntersecting;
      this.wake();
    });
    const size = new ResizeObserver(() => this.resized());
    const theme = new MutationObserver(() => this.refresh());
    sight.observe(this.canvas);
    size.observe(this.sheet);
    for (const root of [document.documentElement, document.body]) {
      theme.observe(root, { attributes: true });
    }
    const listening = new AbortController();
    const options = { signal: listening.signal };
    matchMedia("(prefers-color-scheme: dark)").addEventListener(
      "change",
      () => this.refresh(),
      options,
    );
    // JupyterLab loads a theme's colours some time after it names the theme.
    document.addEventListener("load", () => this.refresh(), { ...options, capture: true });
    window.addEventListener("keydown", (event) => this.claim(event), { ...options, capture: true });
    this.watchers = [sight, size, theme, { disconnect: () => listening.abort() }];
  }

  disconnectedCallback() {
    for (const watcher of this.watchers ?? []) watcher.disconnect();
    this.visible = false;
  }

  build() {
    const scene = JSON.parse(this.querySelector("script")?.textContent ?? "{}");
    if (scene.format !== FORMAT) return false;
    const root = this.attachShadow({ mode: "open", delegatesFocus: true });
    // The image has done its job, and would go on moving unseen.
    this.querySelector("img")?.remove();
    make(root, "style", {}, STYLE);
    this.frame = make(root, "div", { class: "player" });
    this.sheet = make(this.frame, "div", { class: "sheet" });
    this.canvas = make(this.sheet, "canvas", { role: "img", tabindex: 0 });
    this.canvas.style.aspectRatio = lastShape.get(scene.key) ?? scene.size.join("/");
    this.controls = make(this.frame, "div");
    this.reset = this.button(this.frame, "home", "Reset the view (0)", () => this.set(this.home));
    this.whole = scene;
    this.load(scene);
    this.listen();
    return true;
  }

  load(scene) {
    this.scene = scene;
    this.frame.style.width = `${scene.size[0]}px`;
    this.canvas.setAttribute("aria-label", scene.description);
    this.canvas.classList.toggle("spatial", Boolean(scene.camera.view));
    this.canvas.title = scene.camera.view ? "Drag to turn; click, then scroll to zoom" : "";
    this.painter = new Painter(scene, this.canvas);
    this.waitsUntil = 0;
    [this.start, this.end] = [this.painter.times[0], this.painter.times.at(-1)];
    const playing = this.end > this.start && !reducedMotion.matches;
    this.state = remembered.get(scene.key) ?? { time: this.start, playing, speed: 1, ...this.home };
    this.state.time = clamp(this.state.time, this.start, this.end);
    if (!this.state.view !== !scene.camera.view) Object.assign(this.state, this.home);
    if (scene.key) remembered.set(scene.key, this.state);
    this.controls.hidden = !(this.end > this.start);
    if (this.controls.hidden) return;
    if (!this.slider) this.buildControls(make(this.controls, "div", { class: "controls" }));
    this.labelControls();
  }

  // Shows a later scene, given as its changes from the one that this player was built with.
  // Changes from any other are refused: the scene comes whole once the slider rests.
  update(changes) {
    const { whole, scene } = this;
    if (whole?.edition !== changes.since || !(changes.edition > scene.edition)) return false;
    const columns = changes.columns.map((x) => (typeof x === "number" ? whole.columns[x] : x));
    this.load({ ...whole, ...changes, columns });
    const sizes = ({ size, camera }) => `${size} ${camera.size}`;
    if (sizes(this.scene) === sizes(scene)) this.show();
    else this.refresh();
    return true;
  }

  // A slider has moved. Painting the old scene would only take the processor from the kernel.
  expectUpdate() {
    this.waitsUntil = performance.now() + LONGEST_WAIT;
  }

  get home() {
    return { view: this.scene.camera.view, zoom: 1, pan: [0, 0] };
  }

  button(parent, icon, label, action) {
    const button = make(parent, "button", { class: icon, title: label, "aria-label": label });
    make(make(button, "svg", { viewBox: "0 0 16 16", "aria-hidden": true }), "path", {
      d: ICONS[icon],
    });
    button.onclick = action;
    return button;
  }

  buildControls(bar) {
    this.toggle = this.button(bar, "play", "Play", () => this.playOrPause());
    this.button(bar, "back", "Step back (Left)", () => this.step(-1));
    this.button(bar, "forward", "Step forward (Right)", () => this.step(1));
    this.next = this.button(bar, "impact", "", (event) => this.jump(event.shiftKey ? -1 : 1));
    const track = make(bar, "div", { class: "track" });
    const ticks = make(track, "svg", { viewBox: `0 0 ${TICKS} 1`, preserveAspectRatio: "none" });
    this.ticks = ["events", "impacts"].map((kind) => make(ticks, "path", { class: kind }));
    this.slider = make(track, "input", { type: "range", max: TICKS, "aria-label": "Time" });
    this.slider.oninput = () => this.seek(this.slider.value / TICKS);
    this.clock = make(bar, "span", { class: "clock" });
    this.speeds = make(bar, "select", { "aria-label": "Speed", title: "Speed" });
    for (const speed of SPEEDS) make(this.speeds, "option", { value: speed });
    this.speeds.value = this.state.speed;
    this.speeds.onchange = () => this.set({ speed: Number(this.speeds.value) });
    this.news = make(bar.parentNode, "div", { class: "news", role: "status" });
  }

  // Gives the controls what depends on the scene: its impacts, its events and its speed.
  labelControls() {
    const { impacts, events } = this.painter;
    const what = [impacts.length && "impact", events.length && "event"].filter(Boolean);
    this.next.hidden = !what.length;
    this.next.title = `Next ${what.join(" or ")} (N; P for the one before)`;
    this.next.setAttribute("aria-label", this.next.title);
    for (const [i, marked] of [events, impacts].entries()) {
      const places = new Set(marked.map(({ time }) => Math.round(TICKS * this.share(time))));
      this.ticks[i].setAttribute("d", [...places].map((x) => `M${x} 0v1`).join(""));
    }
    for (const option of this.speeds.options) {
      write(option, `${Number((option.value * this.scene.speed).toPrecision(3))}×`);
    }
  }

  listen() {
    const { canvas, state } = this;
    this.shadowRoot.addEventListener("keydown", (event) => this.press(event));
    canvas.onpointerdown = (down) => {
      // Where an event happened, in the pixels of the part of the scene that was pressed.
      const [picture, plots] = this.parts;
      const { left, top, shrink } = plots.top && down.offsetY >= plots.top ? plots : picture;
      const at = (event) => [left + event.offsetX / shrink, (event.offsetY - top) / shrink];
      let last = at(down);
      const within = ([x, y, w, h]) =>
        last[0] >= x && last[0] <= x + w && last[1] >= y && last[1] <= y + h;
      const plot = this.scene.timeAxes.find(within);
      canvas.setPointerCapture(down.pointerId);
      canvas.onpointermove = (event) => {
        const move = minus(at(event), last);
        last = at(event);
        if (plot) this.seek((last[0] - plot[0]) / plot[2]);
        else if (state.view && !event.shiftKey) this.orbit(-0.5 * move[0], 0.5 * move[1]);
        else if (state.view || state.zoom !== 1) this.set({ pan: plus(state.pan, move) });
      };
      canvas.onpointermove(down);
    };
    canvas.onlostpointercapture = () => {
      canvas.onpointermove = null;
    };
    canvas.ondblclick = () => this.set(this.home);
    // The wheel scrolls the notebook, unless the picture was clicked first or this is a pinch.
    const zoom = (event) => {
      if (!event.ctrlKey && !(state.view && this.shadowRoot.activeElement === canvas)) return;
      event.preventDefault();
      this.zoom(Math.exp(-clamp(event.deltaY, -40, 40) / 250));
    };
    canvas.addEventListener("wheel", zoom, { passive: false });
  }

  // JupyterLab must not add a cell for the A that turns the view, but must still save and run.
  claim(event) {
    if (event.composedPath().includes(this)) {
      this.toggleAttribute("data-lm-suppress-shortcuts", !isForThePage(event));
    }
  }

  press(event) {
    const control = event.target.localName;
    const isItsOwn =
      control === "select" || (control === "button" && [" ", "Enter"].includes(event.key));
    if (isForThePage(event)) return;
    if (isItsOwn) return event.stopPropagation();
    const action = {
      " ": () => this.playOrPause(),
      ArrowLeft: () => this.step(event.shiftKey ? -10 : -1),
      ArrowRight: () => this.step(event.shiftKey ? 10 : 1),
      Home: () => this.seek(0),
      End: () => this.seek(1),
      n: () => this.jump(1),
      p: () => this.jump(-1),
      a: () => this.orbit(-10, 0),
      d: () => this.orbit(10, 0),
      w: () => this.orbit(0, 10),
      s: () => this.orbit(0, -10),
      "+": () => this.zoom(1.25),
      "=": () => this.zoom(1.25),
      "-": () => this.zoom(0.8),
      0: () => this.set(this.home),
    }[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    if (!action) return;
    event.preventDefault();
    event.stopPropagation();
    action();
  }

  share(time) {
    return (time - this.start) / (this.end - this.start);
  }

  playOrPause() {
    const { playing, time } = this.state;
    const from = !playing && time >= this.end ? this.start : time;
    this.set({ playing: !playing && this.end > this.start, time: from });
  }

  seek(share) {
    this.set({ playing: false, time: this.start + clamp(share, 0, 1) * (this.end - this.start) });
  }

  step(count) {
    const { time } = this.state;
    const times = [...new Set(this.painter.times)]; // Impacts can be too close to tell apart.
    const ahead =
      count > 0 ? times.filter((x) => x > time) : times.filter((x) => x < time).reverse();
    this.set({ playing: false, time: ahead[Math.abs(count) - 1] ?? ahead.at(-1) ?? time });
  }

  jump(direction) {
    const moments = direction > 0 ? this.painter.moments : [...this.painter.moments].reverse();
    const next = moments.find(({ time }) => direction * (time - this.state.time) > 0) ?? moments[0];
    if (next) this.set({ playing: false, time: next.time });
  }

  orbit(around, up) {
    const { view } = this.state;
    if (view) this.set({ view: [view[0] + around, clamp(view[1] + up, -90, 90)] });
  }

  zoom(factor) {
    const zoom = clamp(this.state.zoom * factor, 0.02, 20);
    this.set({ zoom, pan: this.state.pan.map((x) => (x * zoom) / this.state.zoom) });
  }

  set(changes) {
    Object.assign(this.state, changes);
    this.show();
    this.wake();
  }

  // Frames are asked for only while the player is both playing and in sight.
  wake() {
    if (this.waiting || !this.visible || !this.state.playing) return;
    const advance = (last) => (now) => {
      const { state, scene } = this;
      this.waiting = this.visible && state.playing;
      if (!this.waiting) return;
      const seconds = Math.min((now - (last ?? now)) / 1000, 0.25);
      this.held = state.time < this.end ? 0 : (this.held ?? 0) + seconds;
      const time = Math.min(state.time + seconds * state.speed * scene.speed, this.end);
      const startsAgain = this.held > scene.pause;
      state.time = startsAgain ? this.start : time;
      if (now >= this.waitsUntil) {
        if (startsAgain || now >= this.shownAt + CLOCK_PERIOD) this.show();
        else this.paint();
      }
      requestAnimationFrame(advance(now));
    };
    this.waiting = true;
    requestAnimationFrame(advance(null));
  }

  // Places the picture and the plots in a width, and returns the canvas's size. For each part,
  // the scene's pixels from its left go at its top on the canvas, and shrink by a factor.
  layOut(room) {
    const [width, height] = this.scene.size;
    const [pictureWidth] = this.scene.camera.size;
    const part = (left, top, shrink) => ({ left, top, shrink });
    let shrink = room / width;
    if (shrink < SMALLEST_PLOTS && pictureWidth > 0 && pictureWidth < width) {
      const picture = part(0, 0, Math.min(room / pictureWidth, 1));
      const plotsShrink = Math.min(room / (width - pictureWidth), 1);
      const plots = part(pictureWidth, height * picture.shrink, plotsShrink);
      this.parts = [picture, plots];
      return [room, plots.top + height * plots.shrink];
    }
    if (pictureWidth === 0) shrink = Math.max(shrink, SMALLEST_PLOTS); // Plots alone scroll.
    this.parts = [part(0, 0, shrink), part(0, 0, shrink)];
    return [width * shrink, height * shrink];
  }

  // Laying out changes the height, which must not start it again.
  resized() {
    if (this.sheet.clientWidth !== this.room) this.refresh();
  }

  // Light text around the player means a dark page, whichever notebook or site this is.
  refresh() {
    const ink = getComputedStyle(this).color.match(/[\d.]+/g) ?? [0, 0, 0];
    this.dark = dot([0.3, 0.6, 0.1], ink) > 140;
    this.frame.classList.toggle("dark", this.dark);
    this.room = this.sheet.clientWidth;
    const [width, height] = this.layOut(this.room || this.scene.size[0]);
    this.canvas.style.minWidth = width > this.room + 1 ? `${width}px` : "";
    this.canvas.style.aspectRatio = `${width}/${height}`;
    if (this.scene.key) lastShape.set(this.scene.key, this.canvas.style.aspectRatio);
    this.density = devicePixelRatio;
    this.canvas.width = Math.round(width * devicePixelRatio);
    this.canvas.height = Math.round(height * devicePixelRatio);
    this.show();
  }

  paint() {
    const { state } = this;
    if (this.parts) this.painter.paint(state.time, state, this.dark, this.parts, this.density);
  }

  // Paints the picture, and brings the controls up to date.
  show() {
    const { state } = this;
    this.paint();
    this.shownAt = performance.now();
    this.reset.hidden = Object.entries(this.home).every(([name, x]) => `${state[name]}` === `${x}`);
    if (this.controls.hidden) return;
    const digits = clamp(3 - Math.floor(Math.log10(this.end - this.start)), 0, 12);
    const reading = `t = ${state.time.toFixed(digits)} s`;
    write(this.clock, reading);
    this.clock.style.minWidth = `${this.end.toFixed(digits).length + 4}ch`;
    this.slider.value = TICKS * this.share(state.time);
    // A screen reader would read out every frame.
    if (!state.playing) this.slider.setAttribute("aria-valuetext", reading);
    const verb = state.playing ? "Pause" : "Play";
    if (this.toggle.title !== `${verb} (Space)`) {
      this.toggle.title = `${verb} (Space)`;
      this.toggle.setAttribute("aria-label", verb);
      this.toggle.querySelector("path").setAttribute("d", ICONS[verb.toLowerCase()]);
    }
    write(this.news, state.playing ? "" : this.whatHappens(digits + 2));
  }

  // Names the impact and the events of this very instant.
  whatHappens(digits) {
    const isNow = ({ time }) => time === this.state.time;
    const impact = this.painter.impacts.find(isNow);
    const events = this.painter.events.filter(isNow);
    const first = impact ?? events[0];
    if (!first) return "";
    const title = impact ? `Impact ${impact.number}` : "Event";
    const names = new Set([first, ...events].map(({ names }) => names).filter(Boolean));
    const when = `${title} at t = ${first.exact.toFixed(digits)} s`;
    return names.size ? `${when}: ${[...names].join(", ")}` : when;
  }
}

customElements.define(TAG, Player);
