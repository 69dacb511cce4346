// The one owner of every setting. Controls write to it and call `redraw`; all else only reads it.

import { stored } from "./storage.js";

// A change to the shape of the state needs a new key.
const kept = stored("sessionStorage", "latentia-1");
const drawings = [];

export const state = kept.read() ?? {
  page: { tab: "edit" },
  edit: {
    photo: null, face: 0, by: {}, refine: 0, tune: 0, past: [], future: [], steps: 5, format: "png",
  },
  explore: { first: null, second: null, seed: 0, variety: 0.8, share: 0.5, layers: "", name: "" },
};

/** What the server says of its model. */
export const model = {};

export const onRedraw = (draw) => drawings.push(draw);

export function redraw() {
  kept.write(state);
  for (const draw of drawings) draw();
}

/** A photo's key, unless the server has let it go. */
export const keyOf = (photo) => (photo && !photo.gone ? photo.key : undefined);

/** The command line's --aligned, --align or neither. */
export const framing = ({ cropped, find }) => (cropped ? true : find ? false : null);
