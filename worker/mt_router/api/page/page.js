"use strict";
// All that a document or an engine says goes into the page as text, never as HTML.
const MOST_ROWS = 500;
const element = (id) => document.getElementById(id);
const show = (id, text) => Object.assign(element(id), { textContent: text, hidden: !text });

async function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  if (element("key").value) headers.Authorization = `Bearer ${element("key").value}`;
  const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(body) });
  if (response.status === 401) {
    element("key-label").hidden = false;
    element("key").focus();
  }
  return response.json();
}

function showChoice(choice) {
  const engines = new Set((choice.parts ?? [choice]).map((part) => part.engine));
  show("engine", [...engines].join(" + "));
  show("reason", choice.reason + (choice.preferred_engine ? ` from ${choice.preferred_engine}` : ""));
}

function showDecision(decision) {
  showChoice(decision);
  show("domain", decision.domain ? `${decision.domain} (${Math.round(100 * decision.confidence)}%)` : "none");
  show("language", decision.detected_lang ? `${decision.detected_lang} (detected)` : decision.source_lang || "unknown");
  const points = [...decision.text]; // Offsets count code points.
  const rows = element("sentences");
  rows.replaceChildren();
  const addRow = (domain, text) => {
    const row = rows.insertRow();
    row.insertCell().textContent = domain;
    Object.assign(row.insertCell(), { textContent: text, dir: "auto" });
  };
  for (const { domain, start, end } of decision.sentences.slice(0, MOST_ROWS)) {
    addRow(domain, points.slice(start, end).join("").trim());
  }
  if (decision.sentences.length > MOST_ROWS) addRow("", `and ${decision.sentences.length - MOST_ROWS} more`);
  element("table").hidden = !decision.sentences.length;
  element("decision").hidden = false;
}

async function translate() {
  const [text, source_lang, target_lang, format] = ["text", "source", "target", "format"].map((id) => element(id).value);
  const body = { id: "page", text, source_lang, target_lang, format };
  const decision = await post("v1/route", body);
  if (decision.error) throw decision;
  showDecision(decision);
  show("translation", "…");
  const result = await post("v1/translate", body);
  if (result.engine) showChoice(result);
  if (result.error) throw result;
  show("translation", result.translation);
}

element("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  show("problem", "");
  element("decision").hidden = element("send").disabled = true;
  try {
    await translate();
  } catch (problem) {
    show("translation", "(none)");
    show("problem", problem.error ? `${problem.error}: ${problem.message}` : `The request failed: ${problem.message}`);
  } finally {
    element("send").disabled = false;
  }
});

fetch("languages")
  .then((response) => response.json())
  .then((all) => element("languages").replaceChildren(...all.map(({ code, name }) => new Option(name, code))));
