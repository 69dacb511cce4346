// The page of a preference study. The server says which pair comes next.

import { Notice } from "./notice.js";
import { address, ask } from "./server.js";
import { stored } from "./storage.js";

const kept = stored("localStorage", "latentia-voter-name");
const $ = (id) => document.getElementById(id);
const notice = new Notice($("notices"));
let [voter, ticket, waiting] = [kept.read() ?? newVoter(), "", false];

function newVoter() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  const name = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  kept.write(name);
  return name;
}

async function show(ballot) {
  const sides = ballot.ticket ? ["left", "right"] : [];
  await Promise.all(sides.map((side) => Object.assign($(side), { src: ballot[side] }).decode()));
  ticket = ballot.ticket;
  $("question").textContent = ballot.question;
  $("count").textContent = ticket
    ? `Pair ${ballot.number} of ${ballot.count}`
    : "That was the last pair. Thank you.";
  $("pair").hidden = !ticket;
  $("another").hidden = Boolean(ticket);
  $("take-back").hidden = ballot.number === 1;
}

/** Presses count only while a pair is on the screen and nothing is under way. */
async function send(path, query, method) {
  if (waiting) return;
  $("pair").ariaBusy = waiting = true;
  notice.wait("One moment");
  try {
    await show(await ask(address(path, { voter, ...query }), { method }));
    notice.clear();
  } catch (error) {
    notice.fail(error.message);
  }
  $("pair").ariaBusy = waiting = false;
}

/** A held key, or the second half of a double click, would act on a pair that nobody has seen. */
function onPress(button, act) {
  button.onkeydown = (event) => {
    if (event.repeat && event.key === "Enter") event.preventDefault();
  };
  button.onclick = (event) => event.detail > 1 || act();
}

for (const button of document.querySelectorAll("#pair button")) {
  onPress(button, () => send("vote", { ticket, side: button.value }, "POST"));
}
onPress($("take-back"), () => send("vote", { ticket }, "DELETE"));
onPress($("another"), () => {
  if (waiting) return;
  voter = newVoter();
  send("ballot");
});
send("ballot");
