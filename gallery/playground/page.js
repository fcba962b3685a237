const $ = (id) => document.getElementById(id);
const { model, gallery, view } = $("playground").elements;
const SECONDS = Number($("playground").dataset.seconds);
const PAUSE = 300; // milliseconds without a key before a derivation starts
const PATIENCE = 5000; // milliseconds to wait for work on an old model before ending it
const VERDICTS = {
  exponential_family: "A conjugate prior exists.",
  moving_support: "A conjugate prior exists.",
  hierarchical: "The full conditionals are derived.",
  no_statistic: "No statistic of fixed size exists.",
  undecided: "Undecided.",
};

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const say = (words) => ($("status").textContent = words);
const current = () => ({ model: model.value, view: view.value });

// The worker

// A worker made from a blob obeys this page's Content-Security-Policy. One from a file does not.
const entry = `import ${JSON.stringify(new URL("worker.js", import.meta.url))};`;
const entryURL = URL.createObjectURL(new Blob([entry], { type: "text/javascript" }));
let worker, started, settle, running;
let edits = 0;
let queue = Promise.resolve();
const reply = () => new Promise((resolve) => (settle = resolve));

function start() {
  worker?.terminate();
  worker = new Worker(entryURL, { type: "module" });
  worker.onmessage = ({ data }) => settle(data);
  worker.onerror = ({ message }) => settle({ error: message ?? "a script failed", restart: true });
  started = reply();
}

// Requests take turns. One that an edit has overtaken gives null.
function ask(want, words) {
  const request = { want, ...current() }, edit = edits;
  const isStale = () => edit !== edits;
  return (queue = queue.then(async () => {
    if (edit > 1) say("Starting Python…"); // replaced at once if it has started
    const { error } = await started;
    if (isStale()) return null;
    if (error) return { error: `Python could not start: ${error}\nReload the page to try again.` };
    say(words);
    running = request;
    worker.postMessage(request);
    const late = `The work passed the limit of ${SECONDS} seconds, and was stopped.`;
    const limit = setTimeout(() => settle({ error: late, restart: true }), SECONDS * 1000);
    const answer = await reply();
    clearTimeout(limit);
    running = null;
    if (answer.restart) start();
    return isStale() ? null : answer;
  }));
}

// The result

let pause;

function changed(delay = 0) {
  const old = running;
  edits += 1;
  const isWasted = () => running === old && old.model !== model.value;
  if (old) setTimeout(() => isWasted() && settle({ restart: true }), PATIENCE);
  gallery.value = model.value;
  if (gallery.selectedIndex < 0) gallery.value = "";
  $("result").ariaBusy = $("latex").disabled = $("module").disabled = true;
  clearTimeout(pause);
  pause = setTimeout(async () => {
    if (edits > 1) history.replaceState(null, "", link());
    const answer = model.value.trim() ? await ask("html", "Deriving…") : {};
    if (answer) show(answer);
  }, delay);
}

function show({ text = "", verdict, hasModule, error = "", corrections = [] }) {
  // conjsym escapes the model in its report. Everything else goes in as text.
  $("report").innerHTML = text;
  // The line at fault and its carets must not wrap, so they get an element of their own.
  const [before, excerpt = "", ...after] = error.split(/\n(.*\n *\^+)(?:\n|$)/);
  const place = element("span", { textContent: excerpt });
  $("message").replaceChildren(before, place, after.join("\n"));
  $("corrections").replaceChildren(...corrections.map(buttonFor));
  $("offer").textContent = ["", "This can be read:"][corrections.length] ?? "Choose one of these:";
  $("fault").hidden = !error;
  $("sheet").hidden = !text;
  $("result").ariaBusy = $("latex").disabled = false;
  $("module").disabled = !hasModule;
  model.ariaInvalid = Boolean(error);
  say(error.split("\n")[0] || VERDICTS[verdict] || "Type a model, or pick one from the gallery.");
}

function buttonFor(correction) {
  const button = element("button", { type: "button", textContent: correction });
  button.onclick = () => {
    model.value = correction;
    model.focus();
    changed();
  };
  return button;
}

// Taking it away

const link = () => new URL(`#${new URLSearchParams(current())}`, location).href;

function followLink() {
  const fields = new URLSearchParams(location.hash.slice(1));
  model.value = fields.get("model") ?? model.value;
  view.value = fields.get("view"); // a name that no radio button has changes nothing
  changed();
}

async function fileOf(want, words) {
  const { text, error } = (await ask(want, words)) ?? { error: "the model has changed" };
  if (error) throw new Error(error);
  return new Blob([text], { type: "text/plain" });
}

const onClick = (id, action) =>
  ($(id).onclick = () => action().then(say, (error) => say(`That failed: ${error.message}`)));

function clipboard() {
  if (navigator.clipboard) return navigator.clipboard;
  throw new Error("the clipboard needs a page served over HTTPS or from localhost");
}

onClick("share", async () => {
  history.replaceState(null, "", link());
  await clipboard().writeText(link());
  return "The link is copied.";
});

onClick("latex", async () => {
  // Safari lets only the click itself write, so the item is a promise of the text.
  await clipboard().write([new ClipboardItem({ "text/plain": fileOf("latex", "Writing LaTeX…") })]);
  return "The LaTeX is copied.";
});

onClick("module", async () => {
  const href = URL.createObjectURL(await fileOf("module", "Writing the module…"));
  element("a", { href, download: "prior.py" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return "Downloaded prior.py, which needs only NumPy and SciPy.";
});

model.oninput = () => changed(PAUSE);
$("views").onchange = () => changed();
gallery.onchange = () => {
  model.value = gallery.value;
  changed();
};
onhashchange = followLink;
start();
followLink();
