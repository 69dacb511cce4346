// The whole photo before and after, fitted or at full size. The two scroll together.

import { $, $$ } from "./controls.js";
import { redraw } from "./state.js";
import { View } from "./views.js";

/** `focus` gives the place to zoom in on, in shares of the width and height. */
export function comparison(button, wanted, focus) {
  const [dialog, full] = [$("#comparison"), $("#full-size")];
  const panes = $$(".pane", dialog);
  const view = new View(dialog, $(".notices", dialog), "Drawing the whole photo", () =>
    dialog.open && wanted(),
  );

  const place = (pane) => `${pane.scrollLeft} ${pane.scrollTop}`;
  let followed;

  function zoom(zoomed, [x, y] = focus() ?? [0.5, 0.5]) {
    full.checked = zoomed;
    view.element.classList.toggle("zoomed", zoomed);
    for (const pane of panes) {
      const { scrollWidth, scrollHeight, clientWidth, clientHeight } = pane;
      pane.scrollTo(x * scrollWidth - clientWidth / 2, y * scrollHeight - clientHeight / 2);
    }
  }

  for (const pane of panes) {
    const picture = $("img", pane);
    const other = panes.find((x) => x !== pane);
    pane.onscroll = () => {
      // Answering the pane that only follows would halt a smooth scroll of the one that leads.
      if (place(pane) === followed) return;
      other.scrollTo(pane.scrollLeft, pane.scrollTop);
      followed = place(other);
    };
    picture.onload = () => zoom(full.checked);
    picture.onclick = ({ offsetX, offsetY }) =>
      zoom(!full.checked, [offsetX / picture.width, offsetY / picture.height]);
  }
  full.oninput = () => zoom(full.checked);
  button.onclick = () => {
    dialog.showModal();
    redraw();
  };
  $("button", dialog).onclick = () => dialog.close();
  dialog.onclose = redraw;
}
