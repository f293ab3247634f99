// The browser's half of the map: it reports the mouse and keys, and shows the picture and shapes that map_pane.py sends.
const SVG = "http://www.w3.org/2000/svg";

function element({ tag, text, ...attributes }) {
  const made = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text ?? "";
  return made;
}

export default {
  template: `
    <div tabindex="0" @pointerdown="press" @pointermove="report('move', $event)" @pointerup="report('release', $event)"
      @pointercancel="report('release', $event)" @pointerleave="report('leave', $event)"
      @dblclick="report('double', $event)" @wheel.prevent="report('wheel', $event)" @contextmenu.prevent>
      <div ref="backdrop"></div>
      <svg ref="overlay">
        <pattern id="hatch" width="7" height="7" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">
          <rect width="2" height="7" />
        </pattern>
        <g v-for="layer in layers" :class="'layer-' + layer"></g>
      </svg>
    </div>`,
  props: { layers: Array },
  emits: ["mouse", "command", "resized", "painted"],
  mounted() {
    new ResizeObserver(() => this.$emit("resized", [this.$el.clientWidth, this.$el.clientHeight])).observe(this.$el);
    document.addEventListener("keydown", this.key, { capture: true });
  },
  methods: {
    key(event) {
      const key = event.key?.toLowerCase();
      const isTyping = event.target.matches("input, textarea");
      let command;
      if ((event.ctrlKey || event.metaKey) && !event.altKey) {
        command = { z: event.shiftKey ? "redo" : "undo", y: "redo" }[key];
        if (command) event.preventDefault(); // the browser's own undo would change fields, and not the plan
      } else if (key === "escape" || !isTyping) {
        command = { escape: "cancel", delete: "delete", backspace: "delete" }[key];
        if (key === "enter" && event.target === this.$el) command = "finish";
      }
      if (command && !document.querySelector(".q-dialog, .q-menu")) this.$emit("command", command);
    },
    press(event) {
      this.$el.focus(); // a field that is being typed in is applied before the selection changes
      this.report("press", event);
      this.$el.setPointerCapture(event.pointerId);
    },
    report(kind, event) {
      const { left, top } = this.$el.getBoundingClientRect();
      const pressed = ["press", "double"].includes(kind) && document.elementFromPoint(event.clientX, event.clientY);
      this.$emit("mouse", {
        kind,
        pixel: [event.clientX - left, event.clientY - top],
        grip: pressed?.dataset?.grip,
        button: event.button,
        scrolled: event.deltaY * (event.deltaMode ? 40 : 1) || 0,
      });
    },
    show({ backdrop, ...layers }) {
      for (const [layer, shapes] of Object.entries(layers)) {
        this.$refs.overlay.querySelector(".layer-" + layer).replaceChildren(...shapes.map(element));
      }
      this.wanted = backdrop ?? this.wanted;
      this.place();
      this.load();
      requestAnimationFrame(() => this.$emit("painted"));
    },
    // One picture loads at a time, and the last one stays in its place on the map until then.
    async load() {
      const picture = this.wanted?.picture;
      if (this.isLoading || !picture || picture.url === this.shown?.url) return;
      const image = Object.assign(new Image(), { src: picture.url, draggable: false, alt: "" });
      this.isLoading = true;
      const isLoaded = await image.decode().then(() => true, () => false);
      this.isLoading = false;
      if (isLoaded) {
        this.$refs.backdrop.replaceChildren(image);
        this.shown = { ...picture, image };
        this.place();
      }
      if (picture.url !== this.wanted.picture?.url) this.load();
    },
    place() {
      if (!this.shown) return;
      const { image, left, bottom, step } = this.shown;
      const { corner: [x, y], side: [dx, dy] } = this.wanted;
      const matrix = [dx * step, dy * step, dy * step, -dx * step, x + left * dx + bottom * dy, y + left * dy - bottom * dx];
      image.style.transform = `matrix(${matrix})`;
    },
  },
};
