// Pictures and downloads. Each is the answer at an address that is made from the state.

import { $, $$ } from "./controls.js";
import { make, Notice } from "./notice.js";
import { ask, GONE } from "./server.js";
import { onRedraw, redraw } from "./state.js";

/** A part of the page that follows the state, and is marked busy for as long as it lags. */
export class View {
  #answers = new Map();
  #shown = "null";
  #running = false;
  #revealing = false;
  #failure;

  /**
   * `wanted` gives an address for each of its parts, or nothing while it should be empty.
   * `show` gets the answers by part, and by default puts each in the picture of that name.
   */
  constructor(element, notices, doing, wanted, show = (parts) => showPictures(element, parts)) {
    Object.assign(this, { element, doing, wanted, show, notice: new Notice(notices) });
    onRedraw(() => this.#update());
  }

  /** It shows what the state says. */
  get ready() {
    return this.#shown !== "null" && this.#shown === this.#key() && !this.#failure;
  }

  /** An answer that it has, or is waiting for, is not asked for again. */
  answer(url) {
    if (!this.#answers.has(url)) {
      const answer = ask(url);
      this.#answers.set(url, answer);
      answer.catch(() => this.#answers.delete(url));
    }
    return this.#answers.get(url);
  }

  /** Follow the state, and scroll into sight once there is something to see. */
  reveal() {
    this.#revealing = true;
    redraw();
  }

  #key() {
    return JSON.stringify(this.wanted() || null);
  }

  #update() {
    const key = this.#key();
    if (key === "null" && this.#shown !== key) this.#settle(key, {});
    const busy = key !== this.#shown;
    this.element.ariaBusy = busy;
    if (busy) this.notice.wait(this.doing);
    else if (this.#failure) this.notice.fail(this.#failure.message);
    else this.notice.clear();
    if (this.#revealing && this.ready) this.element.scrollIntoView({ block: "nearest" });
    this.#revealing &&= busy;
    // With one request at a time, a drag leaves no queue, and the last answer is the last shown.
    if (busy && !this.#running) this.#fetch(key);
  }

  async #fetch(key) {
    const [wanted, parts] = [JSON.parse(key), {}];
    let failure;
    for (const url of this.#answers.keys()) {
      if (!Object.values(wanted).includes(url)) this.#answers.delete(url);
    }
    this.#running = true;
    try {
      for (const [name, url] of Object.entries(wanted)) parts[name] = await this.answer(url);
    } catch (error) {
      failure = error;
    }
    // The page's next check on the server explains these, and tries again.
    const postponed = failure?.passing || failure?.status === GONE;
    if (!postponed && this.wanted()) await this.#settle(key, parts, failure);
    this.#running = false;
    if (postponed) return;
    // The signs of a wait appear late. Starting them anew keeps them off a drag that is followed.
    const signs = [this.element, this.notice.element];
    for (const sign of signs.flatMap((x) => x.getAnimations({ subtree: true }))) {
      sign.currentTime = 0;
    }
    redraw();
  }

  #settle(key, parts, failure) {
    [this.#shown, this.#failure] = [key, failure];
    return this.show(parts);
  }
}

/** A part is a file, or the address of one. Pictures without a part are emptied. */
export function showPictures(element, parts) {
  element.classList.toggle("empty", !Object.keys(parts).length);
  const loads = $$("img[data-part]", element).map((picture) => {
    const part = parts[picture.dataset.part];
    URL.revokeObjectURL(picture.src);
    if (!part) return picture.removeAttribute("src");
    picture.src = part instanceof Blob ? URL.createObjectURL(part) : part;
    return picture.decode();
  });
  return Promise.allSettled(loads);
}

/** `file` gives a name and the promise of its content, from the state at the click. */
export function download(button, notices, file) {
  button.onclick = async () => {
    const [name, content] = file();
    const own = make("div");
    const notice = new Notice(own);
    notices.append(own);
    notice.wait(`Preparing ${name}`);
    try {
      const href = URL.createObjectURL(await content);
      make("a", { href, download: name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      own.remove();
    } catch (error) {
      notice.fail(`${name} was not downloaded. ${error.message}`);
      // It lies over the picture, so it goes with whatever is done next.
      for (const type of ["input", "click"]) {
        addEventListener(type, () => own.remove(), { once: true, capture: true });
      }
    }
  };
}

/** A strip and an animation with their downloads. `wanted` gives the address of both. */
export function sweepView(element, notices, name, wanted) {
  element.append($("#sweep").content.cloneNode(true));
  const parts = () => wanted() && { files: wanted() };
  const show = ({ files }) => showPictures(element, files ?? {});
  const view = new View(element, notices, "Drawing the sweep", parts, show);
  for (const button of $$("button", element)) {
    const { part, suffix } = button.dataset;
    const content = async () => ask((await view.answer(wanted()))[part]);
    download(button, notices, () => [name + suffix, content()]);
  }
  return view;
}
