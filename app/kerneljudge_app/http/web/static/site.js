// Keeps a page up to date, and shows its times in the reader's zone. Every page works without it.
"use strict";

const main = () => document.querySelector("main");
const rendered = new WeakMap(); // each live part's HTML as the server sent it
// The browser's own way of writing dates, such as en-GB's, if it is of the page's language.
const locale = navigator.languages.find((tag) => tag.startsWith(document.documentElement.lang)) ?? document.documentElement.lang;
const RETRY_MS = 15000;
let events, timer, isLoading, isDue;

function start() {
  for (const part of main().querySelectorAll("[data-live]")) rendered.set(part, essence(part.innerHTML));
  localize(main());
  follow();
}

// It names the page's language, since the switch may since have been used in another tab.
function address() {
  const url = new URL(main().dataset.page, location.href);
  url.searchParams.set("lang", document.documentElement.lang);
  return url;
}

// A hidden tab follows nothing, since a browser opens only six connections to a host.
function follow() {
  events?.close();
  clearInterval(timer);
  if (document.hidden) return;
  if (main().dataset.every) timer = setInterval(refresh, main().dataset.every * 1000);
  if (!("events" in main().dataset)) return;
  events = new EventSource(address());
  events.onmessage = ({ data }) => {
    const { stage, parts } = JSON.parse(data);
    if (stage !== main().dataset.stage) refresh();
    else for (const [id, html] of Object.entries(parts)) swap(document.getElementById(id), html);
  };
  events.onerror = () => events.readyState === EventSource.CLOSED && followLater();
}

function followLater() {
  clearInterval(timer);
  timer = setInterval(follow, RETRY_MS);
}

async function refresh() {
  if ((isDue = isLoading)) return;
  isLoading = true;
  try {
    const response = await fetch(address(), { redirect: "error", headers: { "X-Refresh": "yes" } });
    if (!response.ok) throw new Error(response.statusText);
    update(new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main"));
  } catch {
    if (!main().dataset.every) followLater(); // The service is away. A new stream begins by saying the stage.
  }
  isLoading = false;
  if (isDue) refresh();
}

function update(next) {
  if (next.dataset.stage !== main().dataset.stage && !main().dataset.isEdited) {
    for (const fallback of next.querySelectorAll("noscript")) fallback.remove();
    main().replaceWith(next);
    start();
    return;
  }
  for (const part of main().querySelectorAll("[data-live]")) swap(part, next.querySelector(`#${part.id}`)?.innerHTML);
}

function swap(part, html) {
  if (!part || html === undefined || essence(html) === rendered.get(part)) return;
  const focused = [...part.querySelectorAll("a, button, [tabindex]")].indexOf(document.activeElement);
  const scrolled = part.querySelector(".scroll")?.scrollLeft;
  rendered.set(part, essence(html));
  part.innerHTML = html;
  localize(part);
  for (const row of part.querySelectorAll("[data-team]")) row.classList.toggle("own", row.dataset.team === part.dataset.ownTeam);
  part.querySelector(".scroll")?.scrollTo(scrolled, 0);
  part.querySelectorAll("a, button, [tabindex]")[focused]?.focus({ preventScroll: true });
}

// Every rendering gives its forms a new `once`, which is no change.
function essence(html) {
  return html.replace(/name="once" value="[^"]*"/g, "").trim();
}

function localize(root) {
  const [day, hour] = [{ month: "short", day: "numeric" }, { hour: "2-digit", minute: "2-digit" }];
  for (const time of root.querySelectorAll("time")) {
    time.title = time.textContent;
    time.textContent = new Date(time.dateTime).toLocaleString(locale, { year: "numeric", ...day, ...hour, timeZoneName: "short" });
  }
  for (const tick of root.querySelectorAll("[data-at]")) {
    const style = tick.dataset.unit === "day" ? day : { weekday: "short", ...hour, hourCycle: "h23" };
    tick.textContent = new Date(tick.dataset.at).toLocaleString(locale, style);
  }
  for (const zone of root.querySelectorAll("[data-zone]")) zone.textContent = Intl.DateTimeFormat().resolvedOptions().timeZone;
  for (const input of root.querySelectorAll("[type=datetime-local][value]:not([value=''])")) {
    const moment = new Date(input.defaultValue + "Z");
    input.value = new Date(moment - moment.getTimezoneOffset() * 60000).toISOString().slice(0, 19);
    input.dataset.shown = input.value;
  }
  countDown();
}

function countDown() {
  for (const clock of document.querySelectorAll("[data-until]")) {
    const left = Math.max(Math.ceil((new Date(clock.dataset.until) - Date.now()) / 1000), 0);
    const days = left >= 86400 ? clock.dataset.days.replace("{days}", Math.floor(left / 86400)) + " " : "";
    clock.textContent = "· " + clock.dataset.text.replace("{time}", days + new Date(left * 1000).toISOString().slice(11, 19));
  }
}

// Says so beside the largest field, before anything is sent.
function isTooLarge(form) {
  const bytes = (field) => [...(field.files ?? [new Blob([field.value])])].reduce((sum, file) => sum + file.size, 0);
  const fields = [...form.querySelectorAll("[type=file], textarea")].sort((a, b) => bytes(b) - bytes(a));
  if (!(fields.reduce((sum, field) => sum + bytes(field), 0) > form.dataset.mostBytes)) return false;
  fields[0].setCustomValidity(form.dataset.tooLarge);
  fields[0].reportValidity();
  form.addEventListener("input", () => fields[0].setCustomValidity(""), { once: true });
  return true;
}

document.addEventListener("formdata", ({ target, formData }) => {
  for (const input of target.querySelectorAll("[type=datetime-local]")) {
    // One that was left alone goes back as it came: an hour of local time occurs twice when the clocks go back.
    const isSame = input.value === input.dataset.shown;
    if (input.value) formData.set(input.name, isSame ? input.defaultValue : new Date(input.value).toISOString());
  }
}, true);
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (isTooLarge(form) || (form.dataset.confirm && !confirm(form.dataset.confirm))) event.preventDefault();
});
document.addEventListener("input", () => (main().dataset.isEdited = "yes"));
document.addEventListener("visibilitychange", () => {
  follow();
  if (!document.hidden && main().dataset.every) refresh();
});
setInterval(countDown, 1000);
start();
