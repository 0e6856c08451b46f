// Conveniences only: every page works without this script.
"use strict";

const pause = (seconds) => new Promise((resume) => setTimeout(resume, 1000 * seconds));

async function followProgress(section) {
  for (;;) {
    const reply = await fetch(section.dataset.progress).catch(() => null);
    if (!reply || reply.status >= 500) await pause(2);
    else if (reply.status === 200) section.innerHTML = await reply.text();
    else return location.reload();
  }
}

// Sent from here so that a refused file stays chosen while its reading options are set.
async function upload(form) {
  const file = form.elements.file;
  const button = form.querySelector("button");
  const most = Number(form.dataset.mostBytes);
  if (file.files[0].size > most) {
    return refuse(file, `The file is over ${most.toLocaleString("en")} bytes (max_upload_bytes).`);
  }
  Object.assign(button, { disabled: true, textContent: "Reading…" });
  const reply = await fetch(form.action, { method: "POST", body: new FormData(form) }).catch(() => null);
  Object.assign(button, { disabled: false, textContent: "Upload" });
  if (!reply) return refuse(file, "The upload broke off. Choose the file again.");
  if (reply.redirected) return location.assign(reply.url);
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  const refused = page.getElementById("upload");
  const other = page.querySelector("main > *");
  if (!refused && !other) return refuse(file, `The upload failed with status ${reply.status}.`);
  refused?.elements.file.replaceWith(file);
  form.replaceWith(refused ?? other);
}

function refuse(input, message) {
  input.setCustomValidity(message);
  input.reportValidity();
  input.addEventListener("change", () => input.setCustomValidity(""), { once: true });
}

function showPartsOfKind(form) {
  for (const part of form.querySelectorAll("[data-kinds]")) {
    part.classList.toggle("unused", !part.dataset.kinds.split(" ").includes(form.elements.kind.value));
  }
}

function enhanceJobForm(form) {
  form.addEventListener("change", () => showPartsOfKind(form));
  // Going back restores the chosen kind after this script has run.
  addEventListener("pageshow", () => showPartsOfKind(form));
  showPartsOfKind(form);
  for (const button of form.querySelectorAll("[data-add]")) {
    const blank = button.closest("section").querySelector("template");
    button.hidden = false;
    button.addEventListener("click", () => blank.before(blank.content.cloneNode(true)));
  }
  form.querySelector(".error")?.scrollIntoView({ block: "center" });
}

document.addEventListener("submit", (event) => {
  if (event.target.id !== "upload") return;
  event.preventDefault();
  upload(event.target);
});
document.addEventListener("dragover", (event) => {
  if (event.target.closest(".drop")) event.preventDefault();
});
document.addEventListener("drop", (event) => {
  const input = event.target.closest(".drop")?.querySelector("input");
  if (!input) return;
  event.preventDefault();
  input.files = event.dataTransfer.files;
  input.dispatchEvent(new Event("change"));
});
document.addEventListener("click", (event) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(event.target);
});
document.querySelectorAll("[data-progress]").forEach(followProgress);
document.querySelectorAll("form#job").forEach(enhanceJobForm);
