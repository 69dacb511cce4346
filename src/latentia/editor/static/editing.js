// The Edit tab.

import { comparison } from "./comparison.js";
import { $, $$, bind, Slider } from "./controls.js";
import { make } from "./notice.js";
import { photoSlot } from "./photos.js";
import { address, ask } from "./server.js";
import { framing, keyOf, model, onRedraw, redraw, state } from "./state.js";
import { download, sweepView, View } from "./views.js";

const MOST_UNDONE = 100;
const TUNING_STEPS = 100;
const settings = state.edit;
const [tab, notices] = [$("#edit"), $("#edit .notices")];
// The slider that is being dragged or typed in. All of that is one step to undo.
let gesture = null;

const strength = (face, name) => settings.by[face]?.find(([own]) => own === name)?.[1] ?? 0;
const moved = (face) =>
  model.directions.map((name) => [name, strength(face, name)]).filter(([, x]) => x);
const snapshot = ({ face, by, refine, tune } = settings) => ({ face, by, refine, tune });

/** Make a change that can be undone. Each face's strengths are pairs of a name and a number. */
function change(changes, by = null) {
  if (!by || by !== gesture) settings.past = [...settings.past, snapshot()].slice(-MOST_UNDONE);
  gesture = by;
  Object.assign(settings, changes, { future: [] });
  redraw();
}

function travel(from, to) {
  if (!settings[from].length) return;
  settings[to].push(snapshot());
  Object.assign(settings, settings[from].pop());
  gesture = null;
  redraw();
}

/** The strengths of the faces that pass the test, as the server takes them. */
function edits(test = () => true) {
  const faces = Object.keys(settings.by).filter((face) => test(+face) && moved(face).length);
  return Object.fromEntries(faces.map((face) => [face, Object.fromEntries(moved(face))]));
}

const photo = () => ({ photo: keyOf(settings.photo), aligned: framing(settings) });

function url(what, more) {
  const { face, refine, tune } = settings;
  return address(`edit/${what}`, { ...photo(), face, refine, tune, by: edits(), ...more });
}

function setUpSliders() {
  const sliders = new Map();
  const add = (name) => {
    const move = (value) => {
      if (value === strength(settings.face, name)) return;
      const own = [...moved(settings.face).filter(([other]) => other !== name), [name, value]];
      change({ by: { ...settings.by, [settings.face]: own } }, name);
    };
    const element = $("#sliders").appendChild(make("div"));
    const max = Math.ceil(10 * model.ranges[model.directions.indexOf(name)]) / 10;
    const range = { min: -max, max, step: 0.1, start: 0 };
    sliders.set(name, new Slider(element, { label: name, ...range }, move, () => (gesture = null)));
  };
  onRedraw(() => {
    for (const name of model.directions) {
      if (!sliders.has(name)) add(name);
      sliders.get(name).value = strength(settings.face, name);
    }
    $("#undo").ariaDisabled = !settings.past.length;
    $("#redo").ariaDisabled = !settings.future.length;
  });
  $("#undo").onclick = () => travel("past", "future");
  $("#redo").onclick = () => travel("future", "past");
  $("#reset").onclick = () =>
    moved(settings.face).length && change({ by: { ...settings.by, [settings.face]: [] } });
  addEventListener("keydown", (event) => {
    const pressed = (event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "z";
    if (!pressed || tab.hidden || !keyOf(settings.photo)) return;
    event.preventDefault();
    $(event.shiftKey ? "#redo" : "#undo").click();
  });
}

function facesView() {
  const choice = ({ thumbnail }, face) => {
    const oninput = () => {
      [settings.face, gesture] = [face, null];
      redraw();
    };
    const ariaLabel = `Face ${face + 1}`;
    const input = make("input", { type: "radio", name: "face", ariaLabel, oninput });
    const picture = make("img", { src: thumbnail, alt: "" });
    return make("label", {}, input, picture, make("span", {}, face + 1));
  };
  const wanted = () => keyOf(settings.photo) && { faces: address("edit/faces", photo()) };
  const view = new View($("#faces"), notices, "Finding the faces", wanted, ({ faces = [] }) => {
    view.found = faces;
    $("#faces").replaceChildren(...(faces.length > 1 ? faces.map(choice) : []));
  });
  onRedraw(() => {
    $$("#faces input").forEach((input, face) => {
      input.checked = face === settings.face;
      input.parentElement.classList.toggle("edited", moved(face).length > 0);
    });
  });
  return view;
}

function setUpPreview(faces) {
  const refining = () =>
    faces.ready && settings.refine + settings.tune > 0 && { done: url("refinement", { by: {} }) };
  const refinement = new View($("#refined"), notices, "Refining", refining, () => {});
  const wanted = () => {
    // Until its code is refined, the face follows the sliders as it is.
    const plain = refinement.ready ? {} : { refine: 0, tune: 0 };
    const others = edits((face) => face !== settings.face);
    const before = url("before", { ...plain, by: others });
    return faces.ready && { before, after: url("after", plain) };
  };
  new View($("#preview"), notices, "Drawing", wanted);
  $("#refine").onclick = () =>
    settings.refine !== settings.steps && change({ refine: settings.steps });
  $("#tune").onclick = () => settings.tune || change({ tune: TUNING_STEPS });
  onRedraw(() => {
    const painted = model.painter && faces.found?.length;
    const done = settings.tune ? "tuned" : "refined";
    const note = painted ? `; the code is ${done}, and a painter's picture stays` : `, ${done}`;
    $("#refined").textContent = refinement.ready ? note : "";
  });
}

function setUpResults(faces) {
  const stem = () => settings.photo.name.replace(/(.)\.[^.]*$/, "$1");
  download($("#download-picture"), notices, () => {
    const { format } = settings;
    return [`${stem()}-edited.${format}`, ask(url("picture", { format }))];
  });
  download($("#download-code"), notices, () => [`${stem()}.safetensors`, ask(url("code"))]);
  comparison(
    $("#compare"),
    () => faces.ready && { before: url("original", { by: {} }), after: url("result") },
    () => faces.found?.[settings.face]?.centre,
  );

  // A sweep is too slow to follow a slider, so it goes with the settings that it was asked for.
  let asked = null;
  const wanted = () => (asked === url("sweep") ? asked : (asked = null));
  const sweep = sweepView($("#edit-sweep"), notices, "sweep", wanted);
  $("#sweep-edit").onclick = () => {
    asked = url("sweep");
    sweep.reveal();
  };
}

export function setUpEditing() {
  if (!model.refines) settings.refine = 0;
  if (!model.tunes) settings.tune = 0;
  bind(tab, settings);
  const begin = (next, before) => {
    if (before?.gone && next?.digest === before.digest) return;
    const fresh = { by: {}, refine: 0, tune: 0, past: [], future: [] };
    Object.assign(settings, { face: next?.largest ?? 0, ...fresh });
  };
  photoSlot($("#photo"), settings, "photo", () => framing(settings), begin);
  onRedraw(() => {
    const absent = !keyOf(settings.photo);
    for (const part of $$("fieldset.needs-photo", tab)) part.disabled = absent;
    $("#welcome").hidden = !absent;
  });
  setUpSliders();
  const faces = facesView();
  setUpPreview(faces);
  setUpResults(faces);
}
