// Numbers and findings in words.

const whole = new Intl.NumberFormat("en").format;
const plural = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const span = (first, last) => (first === last ? first : `${first} to ${last}`);

function percent(share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share < 1 && share >= 0.995) return ">99%";
  return `${(100 * share).toFixed(share && share < 0.0995 ? 1 : 0)}%`;
}

// Enough decimals to tell a hundredth of the outcome's range.
const DECIMALS = Math.min(8, Math.max(0, 2 - Math.floor(Math.log10(outcome?.spread || 1))));
const decimal = new Intl.NumberFormat("en", {
  minimumFractionDigits: DECIMALS,
  maximumFractionDigits: DECIMALS,
}).format;

const isShare = (measure) => measure !== OUTCOME || outcome.isShare;
const measureName = (measure) => (measure === OUTCOME ? outcome.name : classes[measure]);

const measureTitle = (measure) =>
  `${isShare(measure) ? "Share" : "Mean"} of “${measureName(measure)}”`;

function measureText(value, measure) {
  if (Number.isNaN(value)) return "–";
  return isShare(measure) ? percent(value) : decimal(value);
}

function differenceText(difference) {
  const size = Math.abs(difference);
  return (difference < 0 ? "−" : "+") + (outcome.isShare ? (100 * size).toFixed(1) : decimal(size));
}

function driverText({ difference, low, high, isClear }) {
  const unit = outcome.isShare ? " points" : "";
  const others = content.hasMentions ? "the rest, allowing for their other topics" : "the rest";
  const range = `${differenceText(low)} to ${differenceText(high)}`;
  const verdict = isClear ? (difference < 0 ? "Lower than" : "Higher than") : "Not clearly unlike";
  return `${verdict} ${others}: ${differenceText(difference)}${unit} (${range}).`;
}

function burstText({ observed, expected }) {
  const usual = expected < 1 ? "under 1" : whole(Math.round(expected));
  return `${plural(observed, "document")}, ${usual} expected`;
}

function trendText({ verdict, before, after }) {
  const heading = { rising: "Rising", falling: "Falling", steady: "No clear rise or fall" }[
    verdict
  ];
  return `${heading}: ${percent(before)} before ${periods.names[periods.split]}, ${percent(after)} since.`;
}
