// The places where photos are dropped.

import { $, $$ } from "./controls.js";
import { make, Notice } from "./notice.js";
import { address, ask, NO_FACE } from "./server.js";
import { keyOf, model, onRedraw, redraw } from "./state.js";

/** A photo that cannot be removed now runs out of time instead. */
function forget(photo) {
  if (!keyOf(photo)) return;
  ask(address("photos", { photos: [photo.key] }), { method: "DELETE" }).catch(() => {});
}

/**
 * Keeps a photo in `settings[name]`. One that is refused leaves the one before it in place.
 * `aligned` gives the framing, and `onChange` gets the new photo and the one before.
 */
export function photoSlot(element, settings, name, aligned, onChange = () => {}) {
  element.append($("#slot").content.cloneNode(true));
  const [input, remove, notice] = [$("input", element), $("button", element), new Notice(element)];
  const lost = new Notice(element);
  const { label } = element.dataset;
  let latest;

  function put(photo) {
    const before = settings[name];
    forget(before);
    settings[name] = photo;
    notice.clear();
    onChange(photo, before);
    redraw();
  }

  async function take(file, cropped = false) {
    const mine = (latest = {});
    if (file.size > model.uploadBytes) {
      return notice.fail(`${file.name} has over ${model.uploadBytes >> 20} MB. Save it as JPEG.`);
    }
    notice.wait(`Reading ${file.name}`);
    try {
      const url = address("photos", { name: file.name, aligned: cropped || aligned() });
      const photo = await ask(url, { method: "PUT", body: file });
      if (mine !== latest) return forget(photo);
      if (cropped) Object.assign(settings, { cropped, find: false });
      put(photo);
    } catch (error) {
      if (mine !== latest) return;
      const onclick = () => {
        input.focus();
        take(file, true);
      };
      const mend = make("button", { onclick }, "Take it as already cropped");
      notice.fail(error.message, ...(error.status === NO_FACE ? [mend] : []));
    }
  }

  input.ariaLabel = label;
  remove.ariaLabel = `Remove the ${label.toLowerCase()}`;
  input.onchange = () => {
    if (input.files[0]) take(input.files[0]);
    // Otherwise the same file could not be chosen twice.
    input.value = "";
  };
  remove.onclick = () => {
    latest = null;
    input.focus();
    put(null);
  };
  onRedraw(() => {
    const photo = settings[name];
    $("strong", element).textContent = keyOf(photo) ? photo.name : label;
    remove.hidden = !photo;
    if (!photo?.gone) return lost.clear();
    lost.fail(
      `${photo.name} is gone: Latentia was restarted, needed the room, or did not hear from this ` +
        `page for ${model.keptMinutes} minutes. Drop it again to carry on with your settings.`,
    );
  });
}

// A browser would leave the page to show a file that is dropped beside its place.
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  const slot = event.target.closest?.(".slot") ?? $$(".slot").find((x) => x.offsetParent);
  if (!slot) return;
  Object.assign($("input", slot), { files: event.dataTransfer.files }).onchange();
});
