// <spc-viewer> shows what spc/files/report/viewing.py describes: from a JSON script inside it, or from `src`.
// Dragging a region fires "region", whose detail is [top, left, height, width] in the picture's pixels.
(() => {
  if (customElements.get("spc-viewer")) return;

  const SIDE = 1024; // of the canvas
  const MARK = "#ff8c1a";
  const HEAT = [[0, 0, 4], [80, 18, 123], [182, 54, 121], [251, 136, 97], [252, 253, 191]];
  const MISSING = [70, 110, 170];
  const PAGE = `
    <style>
      :host { display: block; max-width: 560px; width: 100%; font: 14px/1.4 system-ui, sans-serif; break-inside: avoid; }
      [hidden] { display: none !important; }
      canvas { display: block; width: 100%; cursor: crosshair; }
      .bar { display: flex; flex-wrap: wrap; gap: 4px; align-items: center; margin: 6px 0; }
      .bar input, #ramp { flex: 1; min-width: 80px; }
      .bar output { min-width: 9em; }
      #ramp { height: 10px; border: 1px solid #8886; print-color-adjust: exact; }
      button, select { font: inherit; color: inherit; background: #8882; border: 1px solid #8886; border-radius: 4px; padding: 3px 9px; cursor: pointer; }
      option { color: CanvasText; background: Canvas; }
      button[aria-pressed=true] { background: #1f6feb; color: white; }
      p { margin: 4px 0; min-height: 1.4em; font-variant-numeric: tabular-nums; }
      svg { width: 100%; font-size: 13px; fill: currentColor; }
      @media print { .controls, .idle { display: none; } :host { max-width: 10cm; } }
    </style>
    <div class="bar controls">
      <select id="layer" aria-label="Layer"></select>
      <button data-tool="spot" title="Click for a pixel's value, and its spectrum or history">Spot</button>
      <button data-tool="line" title="Drag for a profile">Line</button>
      <button data-tool="region" title="Drag for a mean">Region</button>
      <button data-tool="move" title="Drag the zoomed picture">Move</button>
      <button id="in" aria-label="Zoom in">+</button><button id="out" aria-label="Zoom out">\u2212</button>
      <button id="curves" aria-pressed="true" title="Thin lines enclose the 95 % band">Outline</button>
    </div>
    <canvas id="canvas" role="img" aria-label="The picture"></canvas>
    <div class="bar"><span id="low"></span><span id="ramp"></span><span id="high"></span></div>
    <div class="bar controls" id="frames"><button id="play">Play</button><input id="frame" type="range" aria-label="Frame"><output id="frameText"></output></div>
    <div class="bar controls" id="bands"><input id="band" type="range" min="-1" value="-1" aria-label="Band"><output id="bandText"></output></div>
    <p id="value"></p>
    <svg id="plot" viewBox="0 0 480 170" role="img" aria-label="Plot" hidden></svg>
    <p id="thinned" hidden></p>
    <div class="bar controls">Save what is shown as <button id="png">PNG</button><button id="csv">CSV</button><button id="curve" hidden>CSV of the plot</button></div>`;

  const clamp = (x, low, high) => Math.min(Math.max(x, low), high);
  const range = (count) => Array.from({ length: count }, (_, i) => i);
  const mean = (numbers) => {
    const known = numbers.filter(Number.isFinite);
    return known.reduce((sum, x) => sum + x, 0) / known.length;
  };
  const extent = (numbers) => numbers.reduce(([low, high], x) => [x < low ? x : low, x > high ? x : high], [Infinity, -Infinity]);
  const digits = (x, count = 4) => (Number.isFinite(x) ? String(Number(x.toPrecision(count))) : "NaN");

  /** Planes of values by frame and channel. One with a single frame stands for the last. */
  class Stack {
    constructor(stored) {
      Object.assign(this, stored);
      [this.frames, this.channels, this.height, this.width] = stored.shape;
      const text = atob(stored.codes), bytes = new Uint8Array(text.length);
      for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
      this.codes = stored.top > 255 ? new Uint16Array(bytes.buffer) : bytes;
    }

    at(frame, channel, pixel) {
      const plane = Math.min(frame, this.frames - 1) * this.channels + channel;
      const code = this.codes[plane * this.height * this.width + pixel];
      const share = code === this.top ? NaN : (code / (this.top - 1)) ** this.power;
      return this.low[plane] + share * (this.high[plane] - this.low[plane]);
    }

    /** The mean over some channels. */
    over(frame, channels, pixel) {
      let sum = 0;
      for (const channel of channels) sum += this.at(frame, channel, pixel);
      return sum / channels.length;
    }
  }

  class Viewer extends HTMLElement {
    async connectedCallback() {
      if (this.shadowRoot) return;
      if (document.readyState === "loading") await new Promise((done) => addEventListener("DOMContentLoaded", done));
      try {
        this.data = await this.load();
      } catch (error) {
        return void this.append(`The picture cannot be shown. ${error.message}`);
      }
      if (this.shadowRoot) return;
      this.attachShadow({ mode: "open" }).innerHTML = PAGE;
      this.ui = Object.fromEntries([...this.shadowRoot.querySelectorAll("[id]")].map((each) => [each.id, each]));
      this.layers = this.data.layers.map(({ name, values, errors }) => ({ name, values: new Stack(values), errors: errors && new Stack(errors) }));
      const { values, errors } = this.layers[0];
      if (errors) this.layers.push({ name: "Error", values: errors, heat: true });
      Object.assign(this, { height: values.height, width: values.width, zoom: 1, top: 0, left: 0, mark: null });
      this.arrange();
      this.listen();
      this.choose("spot");
      this.paint();
    }

    async load() {
      if (!this.hasAttribute("src")) return JSON.parse(this.querySelector("script").textContent);
      const reply = await fetch(this.getAttribute("src"));
      if (!reply.ok) throw new Error(await reply.text());
      return reply.json();
    }

    disconnectedCallback() {
      if (this.playing) this.togglePlay();
    }

    get layer() { return this.layers[this.ui.layer.selectedIndex]; }
    get frame() { return Number(this.ui.frame.value); }
    get channels() {
      const count = this.layer.values.channels, band = Number(this.ui.band.value);
      return band < 0 || count === 1 ? range(count) : [band];
    }

    arrange() {
      const { ui, data } = this, aspect = clamp(this.height / this.width, 1 / 8, 1.25);
      ui.layer.append(...this.layers.map((layer) => new Option(layer.name)));
      ui.canvas.height = SIDE * aspect;
      ui.canvas.width = Math.min(SIDE, Math.max(ui.canvas.height * this.width / this.height, SIDE / 8));
      ui.canvas.style.width = `${100 * ui.canvas.width / SIDE}%`;
      ui.frame.max = data.frames.length - 1;
      ui.frame.value = ui.frame.max;
      ui.band.max = data.bands.length - 1;
      ui.curves.hidden = !data.outlines.length;
      ui.thinned.hidden = !data.thinned;
      ui.thinned.textContent = `To keep the page small, this shows ${data.thinned}.`;
    }

    listen() {
      const { ui } = this;
      ui.layer.onchange = ui.frame.oninput = ui.band.oninput = () => this.paint();
      for (const button of this.shadowRoot.querySelectorAll("[data-tool]")) button.onclick = () => this.choose(button.dataset.tool);
      ui.in.onclick = () => this.zoomBy(2);
      ui.out.onclick = () => this.zoomBy(0.5);
      ui.curves.onclick = () => { ui.curves.ariaPressed = String(ui.curves.ariaPressed !== "true"); this.draw(); };
      ui.play.onclick = () => this.togglePlay();
      ui.png.onclick = () => this.picture.toBlob((blob) => this.save("png", blob));
      ui.csv.onclick = () => this.saveTable(range(this.height).map((row) => range(this.width).map((column) => this.read(row, column)[0])));
      ui.curve.onclick = () => this.saveTable(this.plotted);
      // A plain wheel scrolls the page. A pinch on a touchpad arrives with Ctrl.
      ui.canvas.addEventListener("wheel", (event) => {
        if (!event.ctrlKey && this.zoom === 1) return;
        event.preventDefault();
        this.zoomBy(event.deltaY < 0 ? 1.25 : 0.8, this.place(event));
      }, { passive: false });
      ui.canvas.onpointerdown = (event) => {
        ui.canvas.setPointerCapture(event.pointerId);
        this.grip = this.place(event);
        this.drag(event);
      };
      ui.canvas.onpointermove = (event) => (this.grip ? this.drag(event) : this.tell(this.pixel(this.place(event))));
      ui.canvas.onpointercancel = () => (this.grip = null);
      ui.canvas.onpointerleave = () => this.measure();
      ui.canvas.onpointerup = () => {
        this.grip = null;
        if (this.tool === "region" && this.mark) this.dispatchEvent(new CustomEvent("region", { detail: this.box().map((each) => each * this.data.step) }));
      };
    }

    choose(tool) {
      this.tool = tool;
      this.ui.canvas.style.touchAction = tool === "spot" ? "auto" : "none"; // Or a finger could not scroll past.
      for (const button of this.shadowRoot.querySelectorAll("[data-tool]")) button.ariaPressed = String(button.dataset.tool === tool);
    }

    togglePlay() {
      const { frame, play } = this.ui, step = () => { frame.value = (this.frame + 1) % this.data.frames.length; this.paint(); };
      this.playing = this.playing ? clearInterval(this.playing) : setInterval(step, 80);
      play.textContent = this.playing ? "Pause" : "Play";
    }

    /** Row and column under the pointer, with fractions. */
    place(event) {
      const box = this.ui.canvas.getBoundingClientRect();
      return [
        this.top + (event.clientY - box.top) / box.height * this.height / this.zoom,
        this.left + (event.clientX - box.left) / box.width * this.width / this.zoom,
      ];
    }

    pixel([row, column]) { return [clamp(Math.floor(row), 0, this.height - 1), clamp(Math.floor(column), 0, this.width - 1)]; }

    box() {
      const { from, to } = this.mark;
      return [Math.min(from[0], to[0]), Math.min(from[1], to[1]), Math.abs(to[0] - from[0]) + 1, Math.abs(to[1] - from[1]) + 1];
    }

    zoomBy(factor, centre = this.mark?.to ?? [this.top + this.height / this.zoom / 2, this.left + this.width / this.zoom / 2]) {
      const before = this.zoom;
      this.zoom = clamp(before * factor, 1, Math.max(this.height, this.width, 4) / 4);
      this.moveTo(centre[0] - (centre[0] - this.top) * before / this.zoom, centre[1] - (centre[1] - this.left) * before / this.zoom);
    }

    moveTo(top, left) {
      this.top = clamp(top, 0, this.height * (1 - 1 / this.zoom));
      this.left = clamp(left, 0, this.width * (1 - 1 / this.zoom));
      this.draw();
    }

    drag(event) {
      const here = this.place(event);
      if (this.tool === "move") return this.moveTo(this.top + this.grip[0] - here[0], this.left + this.grip[1] - here[1]);
      this.mark = { tool: this.tool, from: this.pixel(this.grip), to: this.pixel(here) };
      this.draw();
      this.measure();
    }

    /** A pixel's value and error. Over several channels the error is their mean, which is an upper bound. */
    read(row, column, frame = this.frame, channels = this.channels) {
      const { values, errors } = this.layer, pixel = row * this.width + column;
      const hasError = errors && (errors.frames === values.frames || frame === values.frames - 1);
      return [values.over(frame, channels, pixel), hasError ? errors.over(frame, channels, pixel) : NaN];
    }

    /** Work out the picture's colours afresh. */
    paint() {
      const { ui, data, channels, frame } = this, { values, heat } = this.layer, count = this.height * this.width;
      const thirds = [2, 1, 0].map((part) => channels.slice(Math.floor(part * channels.length / 3), Math.floor((part + 1) * channels.length / 3)));
      const inColour = !heat && channels.length > 2 && (data.rgb || data.axis.startsWith("wave"));
      const planes = (inColour ? (data.rgb || data.bands[0] > data.bands.at(-1) ? thirds.reverse() : thirds) : [channels])
        .map((group) => Float64Array.from({ length: count }, (_, pixel) => values.over(frame, group, pixel)));
      // A film keeps one scale, so that it does not flicker.
      let [low, high] = extent(values.frames > 1 ? [...values.low, ...values.high] : planes.flatMap(extent));
      low = heat ? 0 : low;
      const pixels = new ImageData(this.width, this.height);
      for (let pixel = 0; pixel < count; pixel++) {
        const shares = planes.map((plane) => (plane[pixel] - low) / (high - low || 1));
        const colour = Number.isNaN(shares[0]) ? MISSING : heat ? heated(shares[0]) : [0, 1, 2].map((i) => 255 * shares[i % shares.length]);
        pixels.data.set(colour, 4 * pixel);
        pixels.data[4 * pixel + 3] = 255;
      }
      this.picture = Object.assign(document.createElement("canvas"), { width: this.width, height: this.height });
      this.picture.getContext("2d").putImageData(pixels, 0, 0);
      [ui.low.textContent, ui.high.textContent] = [digits(low, 3), digits(high, 3)];
      ui.ramp.style.background = `linear-gradient(to right, ${heat ? HEAT.map((each) => `rgb(${each})`) : "black, white"})`;
      ui.frames.hidden = values.frames < 2;
      ui.bands.hidden = values.channels < 2;
      ui.frameText.textContent = `frame ${data.frames[frame]}`;
      ui.bandText.textContent = channels.length > 1 ? "all bands" : `${data.axis} ${digits(data.bands[channels[0]], 5)}`;
      this.draw();
      this.measure();
    }

    draw() {
      const { canvas, curves } = this.ui, pen = canvas.getContext("2d");
      const across = canvas.width * this.zoom / this.width, down = canvas.height * this.zoom / this.height;
      const x = (column) => (column + 0.5 - this.left) * across, y = (row) => (row + 0.5 - this.top) * down;
      const trace = (points) => {
        pen.beginPath();
        for (const [row, column] of points) pen.lineTo(x(column), y(row));
        pen.stroke();
      };
      pen.imageSmoothingEnabled = across < 1;
      pen.drawImage(this.picture, x(-0.5), y(-0.5), this.width * across, this.height * down);
      for (const [lines, lineWidth] of curves.ariaPressed === "true" ? [[this.data.band, 1], [this.data.outlines, 3]] : []) {
        Object.assign(pen, { strokeStyle: "#20c0ff", lineWidth });
        for (const line of lines) trace(line.map((point) => point.map((each) => each / this.data.step)));
      }
      Object.assign(pen, { strokeStyle: MARK, lineWidth: 4 });
      if (this.mark?.tool === "line") trace([this.mark.from, this.mark.to]);
      else if (this.mark) {
        const [top, left, height, width] = this.mark.tool === "spot" ? [...this.mark.to, 1, 1] : this.box();
        pen.strokeRect(x(left - 0.5), y(top - 0.5), width * across, height * down);
      }
      if (this.data.pixelSize) this.drawScale(pen, this.data.pixelSize * this.data.step / across);
    }

    drawScale(pen, metresPerPoint) {
      const { width, height } = this.ui.canvas, most = metresPerPoint * width / 4, decade = 10 ** Math.floor(Math.log10(most));
      const length = decade * [5, 2, 1].find((each) => each * decade <= most * 1.000001), points = length / metresPerPoint;
      const [unit, size] = [["m", 1], ["mm", 1e-3], ["\u00b5m", 1e-6]].find(([, each]) => length >= 0.999 * each) ?? ["nm", 1e-9];
      Object.assign(pen, { fillStyle: "#000a", font: "28px system-ui, sans-serif" });
      pen.fillRect(12, height - 76, Math.max(points, 110) + 24, 64);
      pen.fillStyle = "white";
      pen.fillRect(24, height - 32, points, 8);
      pen.fillText(`${digits(length / size, 1)} ${unit}`, 24, height - 42);
    }

    tell([row, column]) {
      const [value, error] = this.read(row, column), { step } = this.data, several = this.channels.length > 1;
      const spread = Number.isFinite(error) ? ` \u00b1 ${several ? "at most " : ""}${digits(error, 2)}` : "";
      this.ui.value.textContent = `Row ${row * step}, column ${column * step}: ${several ? "mean " : ""}${digits(value)}${spread}`;
    }

    /** Say what the mark shows, and plot what goes with it. */
    measure() {
      const { mark, data, ui } = this, { values } = this.layer;
      ui.value.classList.toggle("idle", !mark);
      if (!mark) return void (ui.value.textContent = "Point at a pixel for its value and error.");
      if (mark.tool === "line") {
        const offsets = [0, 1].map((axis) => mark.to[axis] - mark.from[axis]), steps = Math.max(...offsets.map(Math.abs), 1);
        const length = Math.hypot(...offsets) * data.step * (data.pixelSize ? 1e3 * data.pixelSize : 1), unit = data.pixelSize ? "mm" : "pixels";
        const points = range(steps + 1).map((i) => [length * i / steps, ...this.read(...offsets.map((offset, axis) => Math.round(mark.from[axis] + offset * i / steps)))]);
        ui.value.textContent = `A line of ${digits(length, 3)} ${unit}`;
        return this.plot(`${unit} along the line`, points);
      }
      const [top, left, height, width] = mark.tool === "spot" ? [...mark.to, 1, 1] : this.box();
      const average = (frame, channels) => {
        const read = range(height * width).map((i) => this.read(top + Math.floor(i / width), left + i % width, frame, channels));
        return [0, 1].map((part) => mean(read.map((each) => each[part])));
      };
      if (mark.tool === "spot") this.tell(mark.to);
      else {
        const [value, error] = average(this.frame, this.channels), bound = Number.isFinite(error) ? ` \u00b1 at most ${digits(error, 2)}` : "";
        ui.value.textContent = `Mean of ${height * data.step}\u00d7${width * data.step} pixels: ${digits(value)}${bound}`;
      }
      if (values.channels > 1) this.plot(data.axis, data.bands.map((band, channel) => [band, ...average(this.frame, [channel])]));
      else if (values.frames > 1) this.plot("frame", data.frames.map((number, frame) => [number, ...average(frame, [0])]));
      else this.plot();
    }

    /** Points are [place, value, error]. */
    plot(label, points) {
      const { plot, curve } = this.ui;
      plot.toggleAttribute("hidden", (curve.hidden = !points));
      if (!points) return;
      this.plotted = [[label, "value", "error"], ...points];
      const known = points.filter((each) => Number.isFinite(each[1])), ends = (sign) => known.map(([place, value, error]) => [place, value + sign * (error || 0)]);
      const [first, last] = extent(points.map((each) => each[0])), [low, high] = extent([...ends(-1), ...ends(1)].map((each) => each[1]));
      const path = (line) => line.map(([place, value]) => [70 + 400 * (place - first) / (last - first || 1), 140 - 130 * (value - low) / (high - low || 1)]).join(" ");
      plot.innerHTML = `
        <polygon points="${path([...ends(-1), ...ends(1).reverse()])}" fill="${MARK}" opacity=".3"/>
        <polyline points="${path(known)}" fill="none" stroke="${MARK}" stroke-width="2"/>
        <polyline points="70,10 70,140 470,140" fill="none" stroke="#888"/>
        <text x="64" y="18" text-anchor="end">${digits(high, 3)}</text><text x="64" y="140" text-anchor="end">${digits(low, 3)}</text>
        <text x="70" y="160">${digits(first)}</text><text x="470" y="160" text-anchor="end">${digits(last)}</text>
        <text x="270" y="160" text-anchor="middle"></text>`;
      plot.lastElementChild.textContent = label;
    }

    saveTable(rows) {
      const text = rows.map((row) => row.map((cell) => (typeof cell === "number" ? digits(cell, 6) : cell)).join(",")).join("\n");
      this.save("csv", new Blob([text, "\n"], { type: "text/csv" }));
    }

    save(suffix, blob) {
      const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: `${this.dataset.name || "picture"}.${suffix}` });
      link.click();
      setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
    }
  }

  function heated(share) {
    const place = clamp(share, 0, 1) * (HEAT.length - 1), below = Math.min(Math.floor(place), HEAT.length - 2);
    return HEAT[below].map((start, i) => start + (place - below) * (HEAT[below + 1][i] - start));
  }

  customElements.define("spc-viewer", Viewer);
})();
