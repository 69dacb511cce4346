// Controls that show a part of the state, and write to it.

import { make } from "./notice.js";
import { onRedraw, redraw } from "./state.js";

export const $ = (selector, parent = document) => parent.querySelector(selector);
export const $$ = (selector, parent = document) => [...parent.querySelectorAll(selector)];

/** A slider with a box to type in. The slider keeps what is typed within its range and steps. */
export class Slider {
  #range;
  #box;

  /** `onInput` gets each value, and `onDone` is called when a drag or an entry ends. */
  constructor(element, { label, min, max, step = 1, start }, onInput, onDone = () => {}) {
    const limits = { min, max, step };
    const range = make("input", { type: "range", ariaLabel: label, ...limits });
    const box = make("input", { type: "number", ariaLabel: `${label}, as a number`, ...limits });
    const title = `Reset ${label}`;
    const reset = make("button", { title, ariaLabel: title, tabIndex: -1 }, "↺");
    const report = () => onInput(range.valueAsNumber);
    range.oninput = () => {
      box.value = range.value;
      report();
    };
    box.oninput = () => {
      if (!box.value) return;
      range.value = box.valueAsNumber;
      report();
    };
    range.onchange = box.onchange = box.onblur = () => {
      box.value = range.value;
      onDone();
    };
    reset.onclick = () => {
      onInput(Number(start));
      onDone();
    };
    range.value = box.value = start;
    element.classList.add("slider");
    element.replaceChildren(make("span", {}, label), box, reset, range);
    [this.#range, this.#box] = [range, box];
  }

  get value() {
    return this.#range.valueAsNumber;
  }

  set value(value) {
    // What is being typed, such as "-" or "1.", must stay.
    if (value === this.value) return;
    this.#range.value = value;
    this.#box.value = this.#range.value;
  }
}

/** Tie each control in `parent` that has a `data-sets` to that key of `settings`. */
export function bind(parent, settings) {
  for (const element of $$("[data-sets]", parent)) {
    const key = element.dataset.sets;
    const set = (value) => {
      settings[key] = value;
      redraw();
    };
    if (element.dataset.label) {
      const slider = new Slider(element, element.dataset, set);
      // What was stored may be from a model with other limits.
      slider.value = settings[key] ?? slider.value;
      settings[key] = slider.value;
      onRedraw(() => (slider.value = settings[key]));
    } else if (element.type === "checkbox") {
      element.oninput = () => set(element.checked);
      onRedraw(() => (element.checked = Boolean(settings[key])));
    } else if (element.type === "radio") {
      element.oninput = () => set(element.value);
      onRedraw(() => (element.checked = element.value === settings[key]));
    } else {
      element.oninput = () => set(element.value);
      onRedraw(() => element.value !== settings[key] && (element.value = settings[key]));
    }
  }
}
