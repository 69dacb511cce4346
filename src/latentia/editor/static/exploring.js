// The Explore tab.

import { $, $$, bind } from "./controls.js";
import { Notice } from "./notice.js";
import { photoSlot } from "./photos.js";
import { address, ask } from "./server.js";
import { framing, keyOf, model, onRedraw, state } from "./state.js";
import { download, sweepView, View } from "./views.js";

const settings = state.explore;
const [tab, notices] = [$("#explore"), $("#explore .notices")];
const ENDS = ["first", "second"];

// Codes are blended at the model's own size, so without faces it sees the central part.
const aligned = () => (model.faces ? framing(settings) : !settings.find);
const showing = (tool) => !tab.hidden && settings.tool === tool;

/** The address of an answer that depends on these settings. */
function url(what, ...names) {
  const known = { ...settings, first: keyOf(settings.first), second: keyOf(settings.second) };
  const query = Object.fromEntries(names.map((name) => [name, known[name]]));
  return address(`explore/${what}`, { ...query, aligned: aligned(), seed: settings.seed });
}

function pictures(tool, file, parts) {
  const element = $(`#${tool}`);
  const view = new View(element, notices, "Drawing", () => showing(tool) && parts());
  download($(`#download-${tool}`), notices, () => [file(), view.answer(parts()[tool])]);
}

function between(tool, setting) {
  pictures(tool, () => `${tool}.png`, () => ({
    first: url("first", "first"),
    second: url("second", "second"),
    [tool]: url(tool, ...ENDS, setting),
  }));
}

function setUpSaving(refresh) {
  const notice = new Notice($("#saving"));
  $("#saving").onsubmit = async (event) => {
    event.preventDefault();
    notice.wait("Saving");
    try {
      const done = await ask(url("direction", "component", "layers", "name"), { method: "POST" });
      await refresh();
      notice.say(done);
    } catch (error) {
      notice.fail(error.message);
    }
    $("#saving").scrollIntoView({ block: "nearest" });
  };
}

/** `refresh` asks the server for its directions. */
export function setUpExploring(refresh) {
  Object.assign($("[data-sets=row]").dataset, { max: model.rows, start: (model.rows * 3) >> 2 });
  $("[data-sets=component]").dataset.max = model.components - 1;
  const tools = $$("[data-sets=tool]").filter((x) => !x.closest(".absent")).map((x) => x.value);
  if (!tools.includes(settings.tool)) settings.tool = tools[0];
  if (!model.rows) settings.layers = "";
  bind(tab, settings);
  for (const end of ENDS) photoSlot($(`#${end}`), settings, end, aligned);
  onRedraw(() => {
    for (const part of $$("[data-tools]", tab)) {
      part.hidden = !part.dataset.tools.split(" ").includes(settings.tool);
    }
    for (const end of ENDS) {
      const absent = model.samples ? `a sample of seed ${settings.seed}` : "no photo";
      const source = keyOf(settings[end]) ? settings[end].name : absent;
      for (const caption of $$(`[data-end=${end}]`)) caption.textContent = source;
    }
    $("#sweep-blend").ariaPressed = Boolean(settings.sweeps);
  });

  const samples = () => ({ samples: url("samples", "variety") });
  pictures("samples", () => `seed${settings.seed}.png`, samples);
  between("blend", "share");
  between("mix", "row");
  const blends = () => showing("blend") && settings.sweeps && url("blend_sweep", ...ENDS);
  const sweep = sweepView($("#blend-sweep"), notices, "blend", blends);
  $("#sweep-blend").onclick = () => {
    settings.sweeps = !settings.sweeps;
    sweep.reveal();
  };
  const along = () =>
    showing("component") && url("component", "first", "component", "strength", "layers");
  sweepView($("#component"), notices, "component", along);
  setUpSaving(refresh);
}
