// Paints one instant of a scene on a canvas. marks.py describes the marks, payload.py packs them,
// and projection.py does this same work ahead of time for the SVG image.

const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+_";
const DIGIT_OF = new Uint8Array(128); // by a character's code
for (const [digit, character] of [...DIGITS].entries()) DIGIT_OF[character.charCodeAt(0)] = digit;
const LIGHT = { ink: "#22272e", grey: "#6e7781", faint: "#e3e7eb", paper: "#ffffff" };
const DARK = { ink: "#e6edf3", grey: "#9ea7b3", faint: "#30363d", paper: "#16191d" };
const USUAL = { color: "ink", fill: null, width: 1.5, size: 0, offset: [0, 0], layer: 0 };
const LAMP = [-0.35, 0.75, 0.56];
const FACES = ["0132", "4675", "0451", "2376", "0264", "1573"];
const SERIF = "'STIX Two Text', Cambria, 'Times New Roman', serif";
const TURN = 2 * Math.PI;

const channels = (hex) => [1, 3, 5].map((i) => Number.parseInt(hex.slice(i, i + 2), 16));

function mix(first, second, share) {
  const [a, b] = [channels(first), channels(second)];
  const bytes = plus(a, minus(b, a), share).map((x) => Math.round(x).toString(16).padStart(2, "0"));
  return `#${bytes.join("")}`;
}

function lit(color, light) {
  if (light < 0.5) return mix(color, "#000000", 0.9 * (0.5 - light));
  return mix(color, "#ffffff", 1.4 * (light - 0.5));
}

// The inverse of pack() in payload.py. It multiplies, because JavaScript's shifts have 32 bits.
function unpack(text, count, step) {
  const values = new Float64Array(count);
  let at = 0;
  let slope = 0;
  let value = 0;
  for (let row = 0; row < count; row++) {
    let digit = at < text.length ? DIGIT_OF[text.charCodeAt(at++)] : 0;
    const isNegative = digit & 1;
    let size = ((digit & 31) + isNegative) >> 1;
    for (let weight = 16; digit > 31; weight *= 32) {
      digit = DIGIT_OF[text.charCodeAt(at++)];
      size += (digit & 31) * weight;
    }
    slope += isNegative ? -size : size;
    value += slope;
    values[row] = value * step;
  }
  return values;
}

// biome-ignore lint/correctness/noUnusedVariables: player.js uses it
class Painter {
  constructor(scene, canvas) {
    const unpacked = new Map(); // Shapes on one frame share their columns.
    const column = (id, count, step) => {
      if (unpacked.get(id)?.step !== step) {
        unpacked.set(id, { step, values: unpack(scene.columns[id], count, step) });
      }
      return unpacked.get(id).values;
    };
    const table = ([count, step, ids]) => ids.map((id) => column(id, count, step));
    const read = (packed) => {
      const mark = { ...USUAL, ...packed };
      for (const name of ["points", "corners", "axes", "origin", "opacity"]) {
        mark[name] &&= table(mark[name]);
      }
      mark.corners &&= Array.from(mark.corners[0], (_, row) => mark.corners.map((x) => x[row]));
      return mark;
    };
    this.scene = scene;
    this.canvas = canvas;
    this.pen = canvas.getContext("2d");
    this.times = table(scene.times)[0].map((time) => time + scene.start);
    this.target = table(scene.camera.target);
    this.marks = scene.marks.map(read);
    this.overlay = scene.overlay.map(read);
    // Times are rounded when they are packed. An impact or event takes the time of its own frame.
    const tick = scene.times[1];
    const moment = ([exact, names, number]) => {
      return { exact, names, number, time: this.times[this.rowAt(exact + 0.51 * tick)] };
    };
    this.impacts = scene.impacts.map(moment);
    this.events = scene.events.map(moment);
    this.moments = [...this.impacts, ...this.events].sort((a, b) => a.time - b.time);
  }

  // The last stored instant that is not after this time.
  rowAt(time) {
    let [low, high] = [0, this.times.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if (this.times[middle] <= time) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  // A table's values now: on the straight line between two stored instants.
  now(columns, share = this.share) {
    const row = this.row;
    return columns.map((x) =>
      row + 1 < x.length ? x[row] + share * (x[row + 1] - x[row]) : x[x.length - 1],
    );
  }

  paint(time, { view, zoom, pan }, dark, [picture, plots], density) {
    const { pen, scene, times } = this;
    const { size, scale, upright } = scene.camera;
    this.time = time;
    this.row = this.rowAt(time);
    this.share = (time - times[this.row]) / (times[this.row + 1] - times[this.row]) || 0;
    this.theme = dark ? DARK : LIGHT;
    this.scale = scale * zoom;
    this.axes = upright;
    if (view) {
      const [ca, ce, sa, se] = [Math.cos, Math.sin].flatMap((f) =>
        view.map((degrees) => f((degrees * TURN) / 360)),
      );
      const rows = chunks([ca, 0, -sa, -se * sa, ce, -se * ca, ce * sa, se, ce * ca], 3);
      const columns = [0, 1, 2].map((j) => upright.map((row) => row[j]));
      this.axes = rows.map((row) => columns.map((column) => dot(row, column)));
    }
    const target = this.now(this.target);
    const [right, up, near] = this.axes;
    const along = (axis, point) =>
      this.scale *
      (axis[0] * (point[0] - target[0]) +
        axis[1] * (point[1] - target[1]) +
        axis[2] * (point[2] - target[2]));
    this.project = (point) => [
      size[0] / 2 + pan[0] + along(right, point),
      size[1] / 2 + pan[1] - along(up, point),
      along(near, point),
    ];

    const drawIn = ({ left, top, shrink }) => {
      const dots = density * shrink;
      pen.setTransform(dots, 0, 0, dots, -left * dots, top * density);
    };
    pen.resetTransform();
    pen.clearRect(0, 0, this.canvas.width, this.canvas.height);
    drawIn(picture);
    pen.lineCap = pen.lineJoin = "round";
    pen.save();
    pen.beginPath();
    pen.rect(0, 0, ...size);
    pen.clip();
    const seen = this.marks.map((mark) => {
      const radius = ["ball", "tube"].includes(mark.kind) ? mark.size * this.scale : 0;
      return { mark, points: this.place(mark), radius };
    });
    const bodies = seen.filter(({ mark }) => mark.layer === 0);
    const others = seen.filter(({ mark }) => mark.layer !== 0);
    const ordered = [...others, ...(view ? farToNear(bodies) : bodies)];
    ordered.sort((a, b) => a.mark.layer - b.mark.layer);
    for (const { mark, points } of ordered) this.draw(mark, points);
    pen.restore();
    // A plot's dot waits for an impact, and never shows halfway up the jump.
    const nextTime = times[this.row + 1];
    const dotShare = this.impacts.some((impact) => impact.time === nextTime) ? 0 : this.share;
    for (const mark of this.overlay) {
      const share = mark.kind === "dot" ? dotShare : this.share;
      const points = mark.corners ?? chunks(this.now(mark.points, share), 2);
      drawIn(points[0][0] < size[0] ? picture : plots);
      this.draw(mark, points);
    }
  }

  // A mark's points on the screen, each with its nearness to the viewer.
  place(mark) {
    const points = mark.corners ?? chunks(this.now(mark.points), 3);
    if (mark.kind === "trace") {
      const first = mark.size ? this.rowAt(this.time - mark.size) : 0;
      const stored = (_, i) => mark.points.map((x) => x[first + i]);
      return [...Array.from({ length: this.row - first + 1 }, stored), ...points].map(this.project);
    }
    if (!mark.origin) return points.map(this.project);
    // Interpolating shortens an axis that turns, so each gets its length back.
    const [before, between, after] = [0, this.share, 1].map((s) =>
      chunks(this.now(mark.axes, s), 3),
    );
    const axes = between.map((axis, i) => {
      const length = norm(before[i]) + this.share * (norm(after[i]) - norm(before[i]));
      return unit(axis).map((x) => x * length);
    });
    if (mark.facing) axes[1] = unit(cross(this.axes[2], axes[0]));
    const [origin, [x, y, z]] = [this.now(mark.origin), axes];
    return points.map((p) =>
      this.project(origin.map((start, i) => start + x[i] * p[0] + y[i] * p[1] + z[i] * p[2])),
    );
  }

  draw(mark, points) {
    const { pen, theme } = this;
    pen.globalAlpha = mark.opacity ? this.now(mark.opacity)[0] : 1;
    if (pen.globalAlpha < 0.01) return;
    const lift = theme === DARK && !["ball", "tube", "block"].includes(mark.kind) ? 0.2 : 0;
    const color = theme[mark.color] ?? mix(mark.color, "#ffffff", lift);
    pen.lineWidth = mark.width;
    pen.setLineDash(mark.dashed ? [5, 4] : []);
    pen.strokeStyle = mark.fill === null ? color : mix(color, theme.ink, 0.45);
    pen.fillStyle = mix(theme.paper, color, mark.fill ?? 1);
    pen.beginPath();
    const [x, y] = points[0];
    switch (mark.kind) {
      case "text":
        return this.text(mark, x + mark.offset[0], y + mark.offset[1]);
      case "arrow":
        return this.arrow(mark, ...points.map((point) => point.slice(0, 2)));
      case "ball":
        return this.ball(color, x, y, mark.size * this.scale);
      case "tube":
        return this.tube(color, ...points, mark.size * this.scale);
      case "block":
        return this.block(color, points);
      case "dot":
      case "disc":
        pen.arc(x, y, mark.size * (mark.kind === "disc" ? this.scale : 1), 0, TURN);
        break;
      case "flash":
        for (let angle = 0.2; angle < TURN; angle += TURN / 8) {
          this.path([8, 17].map((r) => [x + r * Math.cos(angle), y + r * Math.sin(angle)]));
        }
        break;
      case "strokes":
        for (const ends of chunks(points, 2)) this.path(ends);
        break;
      default:
        this.path(points, mark.kind === "area");
    }
    if (mark.fill !== null) pen.fill();
    if (mark.width) pen.stroke();
  }

  path(points, closed) {
    this.pen.moveTo(points[0][0], points[0][1]);
    for (const [x, y] of points.slice(1)) this.pen.lineTo(x, y);
    if (closed) this.pen.closePath();
  }

  arrow(mark, tail, tip) {
    const along = unit(minus(tip, tail));
    const head = Math.min(3.5 + 3.5 * mark.width, norm(minus(tip, tail)));
    const [neck, barb] = [plus(tip, along, -head), [-along[1], along[0]]];
    this.path([tail, neck]);
    this.pen.stroke();
    this.pen.beginPath();
    this.path([tip, plus(neck, barb, 0.36 * head), plus(neck, barb, -0.36 * head)], true);
    this.pen.fill();
  }

  shade(gradient, color, lights) {
    for (const [i, light] of lights.entries()) gradient.addColorStop(i / 2, lit(color, light));
    this.pen.fillStyle = gradient;
    this.pen.fill();
  }

  ball(color, x, y, radius) {
    const glint = [x - 0.34 * radius, y - 0.44 * radius];
    this.pen.arc(x, y, radius, 0, TURN);
    this.shade(this.pen.createRadialGradient(...glint, 0, x, y, radius), color, [0.95, 0.54, 0.15]);
  }

  tube(color, start, end, radius) {
    const { pen } = this;
    const [far, near] = start[2] < end[2] ? [start, end] : [end, start];
    const squash = radius * Math.abs(unit(minus(near, far))[2]);
    const angle = Math.atan2(near[1] - far[1], near[0] - far[0]);
    const side = [-Math.sin(angle), Math.cos(angle)];
    const edges = [-radius, radius].flatMap((reach) => plus(far.slice(0, 2), side, reach));
    pen.ellipse(far[0], far[1], squash, radius, angle, TURN / 4, (3 * TURN) / 4);
    pen.ellipse(near[0], near[1], squash, radius, angle, -TURN / 4, TURN / 4);
    this.shade(pen.createLinearGradient(...edges), color, [0.2, 0.75, 0.2]);
    pen.beginPath();
    pen.ellipse(near[0], near[1], squash, radius, angle, 0, TURN);
    pen.fillStyle = lit(color, 0.7);
    pen.fill();
  }

  block(color, points) {
    const { pen } = this;
    pen.lineWidth = 1;
    pen.strokeStyle = mix(color, LIGHT.ink, 0.45);
    for (const face of FACES) {
      const corners = [...face].map((i) => points[i]);
      const [a, b, , d] = corners.map(([x, y, z]) => [x, -y, z]);
      const normal = unit(cross(minus(b, a), minus(d, a)));
      if (normal[2] <= 0) continue;
      pen.beginPath();
      this.path(corners, true);
      pen.fillStyle = lit(color, 0.5 + 0.32 * dot(normal, LAMP));
      pen.fill();
      pen.stroke();
    }
  }

  text(mark, x, y) {
    const { pen } = this;
    const pieces = mark.text.map(([letters, level, font]) => {
      const size = mark.size * (level ? 0.82 : font === "plain" ? 1 : 1.15);
      const family = font === "plain" ? "'Helvetica Neue', Arial, sans-serif" : SERIF;
      pen.font = `${font === "italic" ? "italic " : ""}${size}px ${family}`;
      return { letters, level, font: pen.font, width: pen.measureText(letters).width };
    });
    const width = pieces.reduce((sum, piece) => sum + piece.width, 0);
    pen.lineWidth = 3;
    pen.strokeStyle = `${this.theme.paper}c0`;
    for (const method of ["strokeText", "fillText"]) {
      let left = x - width * ({ start: 0, end: 1 }[mark.align] ?? 0.5);
      for (const piece of pieces) {
        pen.font = piece.font;
        pen[method](piece.letters, left, y + mark.size * (0.33 - 0.3 * piece.level));
        left += piece.width;
      }
    }
  }
}
