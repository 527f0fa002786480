// Shows the namespaces that contain every word of the filter. The address can hold it, after a #.
const input = document.getElementById("filter");
const rows = [...document.querySelectorAll("#namespaces tbody tr")];
const texts = rows.map((row) => `${row.dataset.words} ${row.textContent}`.toLowerCase());

function filter() {
  const words = input.value.toLowerCase().split(/\s+/);
  rows.forEach((row, index) => {
    row.hidden = !words.every((word) => texts[index].includes(word));
  });
  const shown = rows.filter((row) => !row.hidden).length;
  document.getElementById("shown").textContent = `${shown} of ${rows.length} shown`;
}

function filterByAddress() {
  // Unlike decodeURIComponent, this takes a stray % as it is.
  input.value = new URLSearchParams(`filter=${location.hash.slice(1)}`).get("filter");
  filter();
}

input.addEventListener("input", filter);
addEventListener("hashchange", () => {
  filterByAddress();
  document.getElementById("filtered").scrollIntoView();
});
filterByAddress();
