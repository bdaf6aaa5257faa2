const form = document.getElementById("filters");
const fields = form.elements;
const choices = ["status", "category", "profile", "gate"];
const rows = [...document.querySelectorAll("#results details")].map((node) => ({
  node,
  cells: [...node.querySelectorAll("summary .badge")].map((badge) => ({ ...node.dataset, ...badge.dataset })),
  text: node.textContent.toLowerCase(),
}));

function filter() {
  const words = fields.text.value.toLowerCase().split(/\s+/);
  let shown = 0;
  for (const row of rows) {
    const wanted =
      row.cells.some((cell) => choices.every((name) => ["", cell[name]].includes(fields[name].value))) &&
      words.every((word) => row.text.includes(word));
    row.node.hidden = !wanted;
    if (wanted) shown++;
  }
  document.getElementById("shown").textContent = `${shown} of ${rows.length}`;
  document.getElementById("none").hidden = shown > 0;
}

function choose(values) {
  fields.text.value = "";
  for (const name of choices) fields[name].value = values[name] ?? "";
  filter();
}

for (const button of document.querySelectorAll(".cell button")) {
  button.addEventListener("click", () => {
    choose(button.dataset);
    document.getElementById("scenarios").scrollIntoView();
  });
}
document.getElementById("clear").addEventListener("click", () => choose({}));
form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
filter();
