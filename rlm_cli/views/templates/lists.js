// Filters and groups the long lists. It only moves and hides rows, and the page is whole without it.

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function byReply(rows) {
  const groups = new Map();
  for (const row of rows) {
    const reply = row.querySelector(".outcome").textContent;
    if (!groups.has(reply)) groups.set(reply, []);
    groups.get(reply).push(row);
  }
  return [...groups].sort((a, b) => b[1].length - a[1].length).map(([reply, same]) => {
    const count = element("span", "facts", same.length.toLocaleString("en"));
    return element("details", "bucket", element("summary", "", element("b", "", reply), count), ...same);
  });
}

// What was asked and answered, without the figures and labels around it.
function textOf(row) {
  const parts = [...row.querySelectorAll(".outcome, pre, .labelled.error > span")];
  return parts.map(part => part.textContent).join("\n").toLowerCase();
}

for (const controls of document.querySelectorAll(".controls")) {
  const list = controls.nextElementSibling;
  const rows = [...list.children];
  const [filter, grouped] = controls.querySelectorAll("input");
  let texts;

  function arrange() {
    texts ??= rows.map(textOf);
    const wanted = filter.value.trim().toLowerCase();
    const shown = rows.filter((_, index) => texts[index].includes(wanted));
    list.replaceChildren(...(grouped.checked ? byReply(shown) : shown));
    controls.querySelector("output").value = wanted ? `${shown.length} of ${rows.length}` : "";
  }

  controls.hidden = false;
  controls.addEventListener("input", arrange);
  // A bar of a chart may lead to a row that the filter has taken out.
  document.addEventListener("click", event => {
    const target = event.target.closest("a")?.getAttribute("href");
    if (target && filter.value && !document.querySelector(target)) {
      filter.value = "";
      arrange();
    }
  });
}
