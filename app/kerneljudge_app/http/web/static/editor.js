// Makes an editor of a text area. The area stays what is typed in and sent; its text is drawn behind it, in colour.
"use strict";

(() => {
  const DRAFTS = "draft ";
  const INDENT = "    ";
  const words = (text) => new Set(text.split(" "));
  const SHARED = "break class continue else for if return try while";
  const PYTHON = {
    keywords: words(`${SHARED} and as assert def del elif except False finally from global import in is lambda None nonlocal not or pass raise True with yield`),
    tokens: /(#.*)|("""[^]*?(?:"""|$(?![^]))|'''[^]*?(?:'''|$(?![^]))|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?)|(\d[\w.]*)|(@?[A-Za-z_]\w*)/g,
  };
  const CPP = {
    keywords: words(`${SHARED} asm auto bool case char const constexpr do double extern false float inline int long namespace nullptr short size_t sizeof static struct switch template true typedef typename unsigned using void volatile`),
    tokens: /(\/\/.*|\/\*[^]*?(?:\*\/|$(?![^])))|("(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?)|(\d[\w.]*)|(#?[A-Za-z_]\w*)/g,
  };
  const isCpp = (text) => /#include|__global__|::Tensor|extern "C"/.test(text);

  // Yields [class, text] for the whole text, with the classes of the server's listings.
  function* pieces(text, language) {
    let done = 0;
    for (const { 0: token, 1: comment, 2: string, 3: number, index } of text.matchAll(language.tokens)) {
      yield ["", text.slice(done, index)];
      done = index + token.length;
      if (string && /^("""|''')/.test(string) && isCpp(string) && string.length >= 6) {
        yield* [["s", string.slice(0, 3)], ...pieces(string.slice(3, -3), CPP), ["s", string.slice(-3)]];
      } else if (comment || string || number) yield [comment ? "c" : string ? "s" : "n", token];
      else if (language.keywords.has(token) || token[0] === "#" || (language === CPP && /^__\w+__$/.test(token))) yield ["k", token];
      else yield [token[0] === "@" || text[done] === "(" ? "f" : "", token];
    }
    yield ["", text.slice(done)];
  }

  function colouredLines(text, language) {
    const lines = [[]];
    for (const [kind, piece] of pieces(text, language)) {
      piece.split("\n").forEach((part, at) => {
        if (at) lines.push([]);
        if (part) lines.at(-1).push([kind, part]);
      });
    }
    return lines;
  }

  function element(tag, className, ...children) {
    const made = Object.assign(document.createElement(tag), { className });
    for (const child of children) made.append(child);
    return made;
  }

  function button(text, onclick) {
    return Object.assign(element("button", "link", text), { type: "button", onclick });
  }

  // A browser may refuse storage, or have no room. The editor then works without a draft.
  function storage(use) {
    try {
      return use(localStorage);
    } catch {
      return null;
    }
  }

  // A fault moves with its line, and goes once that line is changed.
  function moved(faults, before, after) {
    const [old, now] = [before.split("\n"), after.split("\n")];
    const most = Math.min(old.length, now.length);
    let [head, tail] = [0, 0];
    while (head < most && old[head] === now[head]) head++;
    while (tail < most - head && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
    return faults
      .filter(({ line }) => line <= head || line > old.length - tail)
      .map((fault) => (fault.line <= head ? fault : { ...fault, line: fault.line + now.length - old.length }));
  }

  function makeEditor(holder) {
    const area = holder.querySelector("textarea");
    const format = area.form.elements.format;
    const draftKey = DRAFTS + holder.dataset.draft;
    const [rows, numbers] = [element("div", "rows"), element("div", "numbers")];
    const [faultList, status] = [element("ul", "faults small"), element("span", "muted")];
    let [text, faults, lines] = [area.defaultValue, JSON.parse(holder.dataset.faults), []];
    const said = JSON.parse(holder.dataset.words); // in the page's language
    let leavesOnTab = false;

    // Only the lines in sight are drawn, so a long file types as quickly as a short one.
    function draw() {
      const height = parseFloat(getComputedStyle(area).lineHeight);
      const first = Math.max(Math.floor(area.scrollTop / height) - 1, 0);
      const shown = lines.slice(first, first + Math.ceil(area.clientHeight / height) + 2);
      rows.replaceChildren(...shown.map((line, at) => {
        const here = faults.filter((fault) => fault.line === first + at + 1);
        const spans = line.map(([kind, part]) => (kind ? element("span", kind, part) : part));
        const row = element("div", here.length ? "row marked" : "row");
        for (const child of [...spans, ...here.map((fault) => element("span", "note", fault.message.split("\n")[0]))]) row.append(child);
        return row;
      }));
      numbers.textContent = shown.map((_, at) => first + at + 1).join("\n");
      const top = first * height - area.scrollTop;
      rows.style.translate = `${-area.scrollLeft}px ${top}px`;
      numbers.style.translate = `0 ${top}px`;
    }

    function update() {
      faults = moved(faults, text, area.value);
      text = area.value;
      lines = colouredLines(text, format.value === "python" ? PYTHON : CPP);
      faultList.replaceChildren(...faults.map(({ line, message }) => element("li", "", button(said.line.replace("{line}", line), () => goTo(line)), `: ${message}`)));
      draw();
    }

    function goTo(line) {
      const start = text.split("\n", line - 1).reduce((sum, each) => sum + each.length + 1, 0);
      area.focus();
      area.setSelectionRange(start, start);
      reveal(line);
    }

    function reveal(line) {
      area.scrollTop = line * parseFloat(getComputedStyle(area).lineHeight) - area.clientHeight / 2;
    }

    // execCommand is the one way of changing a text area that can be undone.
    function type(inserted) {
      document.execCommand(inserted ? "insertText" : "delete", false, inserted);
    }

    function indent(isBackwards) {
      const { selectionStart: start, selectionEnd: end } = area;
      if (start === end && !isBackwards) return type(INDENT);
      const from = text.slice(0, start).lastIndexOf("\n") + 1;
      const next = text.indexOf("\n", Math.max(end - 1, start));
      const block = text.slice(from, next < 0 ? text.length : next);
      const changed = isBackwards ? block.replace(/^( {1,4}|\t)/gm, "") : block.replace(/^(?=.)/gm, INDENT);
      if (changed === block) return;
      area.setSelectionRange(from, from + block.length);
      type(changed);
      const caret = Math.max(start + changed.length - block.length, from);
      area.setSelectionRange(start === end ? caret : from, start === end ? caret : from + changed.length);
    }

    function onKey(event) {
      const mayLeave = leavesOnTab;
      if (event.key !== "Shift") leavesOnTab = event.key === "Escape";
      if (event.isComposing || event.altKey) return;
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) area.form.requestSubmit();
      else if (event.key === "Tab" && !mayLeave && !event.ctrlKey) indent(event.shiftKey);
      else if (event.key === "Enter") {
        const line = text.slice(0, area.selectionStart).split("\n").at(-1);
        type(`\n${line.match(/^[ \t]*/)[0]}${/[:{]$/.test(line) ? INDENT : ""}`);
      } else return;
      event.preventDefault();
    }

    function saveDraft() {
      const isKept = storage((kept) => (kept.setItem(draftKey, JSON.stringify({ text, format: format.value, address: location.search })), true));
      status.textContent = isKept ? said.kept : said.notKept;
    }

    function restore(draft) {
      area.value = draft.text;
      format.value = draft.format;
      update();
      status.textContent = said.restored;
    }

    const columns = holder.closest(".columns");
    const widen = button(said.wide, () => setWide(!columns.classList.contains("editing")));
    function setWide(isWide) {
      columns.classList.toggle("editing", isWide);
      widen.textContent = isWide ? said.narrow : said.wide;
      if (isWide) area.closest("section").scrollIntoView();
    }

    const backdrop = element("div", "backdrop", rows, element("div", "gutter", numbers));
    backdrop.ariaHidden = "true";
    const frame = element("div", "editor", backdrop);
    area.ariaLabel = area.labels[0].firstElementChild.textContent.trim();
    area.replaceWith(frame);
    frame.append(area);
    const bar = element("p", "editor-bar small", widen, status);
    holder.append(faultList, bar, element("p", "muted small", said.keys));
    // Tab passes through an editor that it has only just entered, so that the form can be crossed by keyboard.
    area.addEventListener("focus", () => (leavesOnTab = true));
    area.addEventListener("click", () => (leavesOnTab = false));
    area.addEventListener("keydown", onKey);
    area.addEventListener("input", () => (update(), saveDraft()));
    format.addEventListener("change", () => (update(), text && saveDraft()));
    area.addEventListener("scroll", draw);
    new ResizeObserver(draw).observe(area);
    update();

    // A draft never replaces a starter or a submission that was asked for, unless it was typed over that very one.
    const draft = storage((kept) => JSON.parse(kept.getItem(draftKey)));
    if (draft?.text && draft.text !== text) {
      if (!text || (draft.address === location.search && !("isRefused" in holder.dataset))) restore(draft);
      else bar.append(button(said.restore, ({ target }) => (restore(draft), saveDraft(), target.remove())));
    }
    if (area.defaultValue && !("isRefused" in holder.dataset)) setWide(true);
    if (faults.length) reveal(faults[0].line);
  }

  document.querySelectorAll("[data-draft]").forEach(makeEditor);
  // The next person at this browser must not find them.
  document.querySelector("form[action='/logout']")?.addEventListener("submit", () => {
    storage((kept) => Object.keys(kept).filter((key) => key.startsWith(DRAFTS)).forEach((key) => kept.removeItem(key)));
  });
})();
