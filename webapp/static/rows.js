// Offers only the comparisons that the chosen column allows.

const { column, operator, value } = document.getElementById("filter").elements;
const choices = [...operator.options];

function offerOperators() {
  const allowed = column.selectedOptions[0].dataset.operators.split(" ");
  const chosen = allowed.includes(operator.value) ? operator.value : allowed[0];
  operator.replaceChildren(...choices.filter((choice) => allowed.includes(choice.value)));
  operator.value = chosen;
  offerValue();
}

function offerValue() {
  value.disabled = ["blank", "filled"].includes(operator.value);
}

column.addEventListener("change", offerOperators);
operator.addEventListener("change", offerValue);
offerOperators();
