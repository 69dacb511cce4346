// The editor's page: it starts the tabs, and keeps in touch with the server.

import { $, $$, bind } from "./controls.js";
import { setUpEditing } from "./editing.js";
import { setUpExploring } from "./exploring.js";
import { Notice } from "./notice.js";
import { address, ask } from "./server.js";
import { keyOf, model, onRedraw, redraw, state } from "./state.js";

const [CHECK_MS, PATIENCE_MS] = [2000, 15_000];
const connection = new Notice($("#connection"));

function start() {
  $("#model").textContent = model.title;
  const has = { ...model, find: !model.faces && model.square };
  for (const part of $$("[data-needs]")) part.classList.toggle("absent", !has[part.dataset.needs]);
  bind($("header"), state.page);
  onRedraw(() => $$("main").forEach((tab) => (tab.hidden = tab.id !== state.page.tab)));
  setUpEditing();
  setUpExploring(check);
}

/** Keep our photos alive, learn of lost ones and of new directions, and retry what has failed. */
async function check() {
  const photos = [state.edit.photo, state.explore.first, state.explore.second].filter(keyOf);
  let status;
  try {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    status = await ask(address("status", { photos: photos.map(keyOf) }), { signal });
  } catch (error) {
    const kept = model.keptMinutes ? ` Photos are kept for ${model.keptMinutes} minutes.` : "";
    return connection.fail(`${error.message} This page keeps trying.${kept}`);
  }
  connection.clear();
  const known = model.fingerprint;
  // After a restart, it may be another model or have fewer directions.
  const lacks = (name) => !status.model.directions.includes(name);
  if (known && (known !== status.model.fingerprint || model.directions.some(lacks))) {
    return location.reload();
  }
  Object.assign(model, status.model);
  for (const photo of photos) photo.gone ||= status.gone.includes(photo.key);
  if (!known) start();
  redraw();
}

for (;;) {
  await check();
  await new Promise((resolve) => setTimeout(resolve, CHECK_MS));
}
