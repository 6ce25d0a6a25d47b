// A search input that autocompletes the store's words (ARIA combobox pattern).

import { fetchJson } from "./api.js";
import { formatInteger, renderTerm } from "./components.js";
import { h, setChildren } from "./dom.js";

export function renderSearchBox({ id, label, placeholder = label, value = "", onSelect }) {
  let words = [];
  let activeIndex = -1;
  let abortController;
  const list = h("ul", { id: `${id}-list`, role: "listbox", "aria-label": label, hidden: true });
  const input = h("input", {
    id,
    value,
    placeholder,
    role: "combobox",
    dir: "auto",
    maxlength: 256,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    "aria-label": label,
    "aria-autocomplete": "list",
    "aria-controls": list.id,
    "aria-expanded": "false",
    oninput: loadSuggestions,
    onblur: closeList,
    onkeydown: handleKeydown,
  });
  // Otherwise mousedown blurs the input, which closes the list before the click event.
  list.addEventListener("mousedown", (event) => event.preventDefault());

  async function loadSuggestions() {
    const text = input.value.trim();
    if (!text) return closeList();
    abortController?.abort();
    highlightOption(-1);
    const { signal } = (abortController = new AbortController());
    const response = await fetchJson("search", { text }, signal).catch(() => null);
    if (signal.aborted || !response) return;
    words = response.words.map(({ word }) => word);
    const options = response.words.map(({ word, count }, index) =>
      h(
        "li",
        { id: `${id}-${index}`, role: "option", onclick: () => selectWord(word) },
        renderTerm(word),
        h("small", count ? formatInteger(count) : "in no corpus"),
      ),
    );
    setChildren(list, options.length ? options : h("li.hint", "No word is spelled like that"));
    highlightOption(-1);
    setOpen(true);
  }

  function handleKeydown(event) {
    if (event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && list.hidden) loadSuggestions();
    else if (step)
      highlightOption(
        (Math.max(activeIndex, step > 0 ? -1 : 0) + step + words.length) % words.length,
      );
    else if (event.key === "Enter") selectWord(words[activeIndex] ?? input.value.trim());
    else if (event.key === "Escape") closeList();
    else return;
    event.preventDefault();
  }

  function highlightOption(index) {
    activeIndex = index;
    [...list.children].forEach((option, optionIndex) =>
      option.setAttribute("aria-selected", optionIndex === index),
    );
    input.setAttribute("aria-activedescendant", words[index] ? `${id}-${index}` : "");
  }

  function setOpen(isOpen) {
    list.hidden = !isOpen;
    input.setAttribute("aria-expanded", isOpen);
  }

  function closeList() {
    abortController?.abort();
    highlightOption(-1);
    setOpen(false);
  }

  function selectWord(word) {
    closeList();
    input.value = word;
    onSelect(word, input);
  }

  return h("div.search", input, list);
}
