// Draws the rows of the result's grid with Chart.js.

const COLOURS = ["#0b6872", "#d9730d", "#5b4fc4", "#ab2520", "#3f8f29", "#b0428e", "#566571"];

let chart = null;
let lastKind = "";

export function offerChart() {
  chart?.destroy();
  const form = document.getElementById("chart-form");
  if (!form) return;
  const table = document.querySelector("#result table");
  const columns = [...form.elements.across.options].map((option, index) => ({
    name: option.text,
    isNumber: table.tHead.rows[0].cells[index].classList.contains("num"),
    isTime: /^(date|timestamp)/.test(option.dataset.type),
    // A null has no `div`.
    values: [...table.tBodies[0].rows].map((row) => row.cells[index].querySelector("div")?.textContent ?? null),
  }));
  if (!columns.some((column) => column.isNumber && column.values.length)) return;

  const across = Math.max(columns.findIndex((column) => !column.isNumber), 0);
  form.elements.across.value = across;
  form.elements.kind.value = lastKind;
  const boxes = columns.map((column, index) => column.isNumber && checkbox(column, index, index !== across || columns.length === 1));
  document.getElementById("chart-series").replaceChildren(...boxes.filter(Boolean));
  form.hidden = false;
  form.addEventListener("change", () => draw(form, columns));
  draw(form, columns);
}

function checkbox({ name }, value, checked) {
  const label = document.createElement("label");
  const box = { type: "checkbox", className: "form-check-input", name: "series", value, checked };
  label.append(Object.assign(document.createElement("input"), box), name);
  return label;
}

function draw(form, columns) {
  const kind = (lastKind = form.elements.kind.value);
  const frame = document.getElementById("chart");
  for (const part of [frame, ...form.querySelectorAll("[data-when-drawn]")]) part.hidden = !kind;
  chart?.destroy();
  if (!kind) return;

  const across = columns[form.elements.across.value];
  const series = new FormData(form).getAll("series").map((index) => columns[index]);
  // A line's slope means something only if numbers and times are spaced by their size.
  const isScaled = kind === "line" && (across.isNumber || across.isTime);
  const label = (x) => (across.isTime ? new Date(x).toISOString().replace(/T00:00:00.000Z|\.\d+Z/, "").replace("T", " ") : String(x));
  const places = across.values.map(across.isTime ? instant : number);
  const points = (values) =>
    values.map((y, row) => ({ x: places[row], y })).filter(({ x }) => x !== null).sort((a, b) => a.x - b.x);
  const datasets = series.map(({ name, values }, index) => ({
    label: name,
    data: isScaled ? points(values.map(number)) : values.map(number),
    backgroundColor: COLOURS[index % COLOURS.length],
    borderColor: COLOURS[index % COLOURS.length],
  }));

  const canvas = frame.querySelector("canvas");
  canvas.ariaLabel = `A ${kind} chart of ${series.map(({ name }) => name).join(", ")} by ${across.name}. The table below has its values.`;
  const scaled = { type: "linear", bounds: "data", ticks: across.isTime ? { callback: label } : {} };
  // Ticks on the rows' own times fall on whole days, which round numbers of milliseconds do not.
  if (across.isTime) scaled.afterBuildTicks = (axis) => (axis.ticks = spaced(places, axis));
  chart = new Chart(canvas, {
    type: kind,
    data: { labels: isScaled ? undefined : across.values.map((value) => value ?? "null"), datasets },
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "index", intersect: false },
      scales: { x: { ...(isScaled && scaled), title: { display: true, text: across.name } } },
      plugins: isScaled ? { tooltip: { callbacks: { title: ([point]) => label(point.parsed.x) } } } : {},
    },
  });
}

function spaced(places, { min, max }) {
  const ticks = [];
  for (const value of places.filter((place) => place !== null).sort((a, b) => a - b)) {
    if (!ticks.length || value - ticks.at(-1).value > (max - min) / 8) ticks.push({ value });
  }
  return ticks;
}

function number(text) {
  return text !== null && Number.isFinite(Number(text)) ? Number(text) : null;
}

// The time as the grid shows it, whatever its zone.
function instant(text) {
  const [day, time = "00:00"] = (text ?? "").split(" ");
  return number(Date.parse(`${day}T${time}Z`));
}
