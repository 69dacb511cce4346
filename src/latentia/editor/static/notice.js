// Waits, results and failures, each shown beside its cause. Text is only ever set as text.

export const make = (tag, properties = {}, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};

export class Notice {
  element = make("p", { className: "notice" });
  #shown;

  constructor(parent) {
    parent.append(this.element);
  }

  wait(text) {
    this.#show("wait", text, make("progress"));
  }

  say(text) {
    this.#show("done", text);
  }

  /** `mend` is a button that gets past the failure. */
  fail(text, ...mend) {
    this.#show("failure", text, ...mend);
  }

  clear() {
    this.#show("", "");
  }

  #show(kind, text, ...more) {
    // A screen reader would read the same words again.
    if (this.#shown === kind + text) return;
    this.#shown = kind + text;
    Object.assign(this.element, {
      className: `notice ${kind}`,
      role: kind === "failure" ? "alert" : "status",
      ariaBusy: kind === "wait",
    });
    this.element.replaceChildren(...(text ? [text, ...more] : []));
  }
}
