// The documents that the view's filters and search leave, and their counts in each node.

const PERIOD_COUNT = periods?.names.length ?? 0;
const RECORD_COUNT = records.count.length;

// Calls `compute` again only when its arguments differ from the last.
function remember(compute) {
  let last, result;
  return (...given) => {
    if (!last || given.some((value, at) => value !== last[at])) result = compute(...given);
    last = given;
    return result;
  };
}

function classTest(wanted) {
  const isWanted = (value) => value === wanted;
  return wanted === null ? () => true : (record) => listHas(records.classes, record, isWanted);
}

function periodTest(from, to) {
  if (from === null && to === null) return () => true;
  return (record) => records.period[record] >= from && records.period[record] <= (to ?? Infinity);
}

// A record's outcome, or 1 and 0 for being in a class. NaN where it is not known.
function measureReader(measure) {
  if (measure === null) return () => NaN;
  if (measure === OUTCOME) return (record) => records.outcome[record];
  const isInClass = classTest(measure);
  return (record) => Number(isInClass(record));
}

const indicesOfLeaf = pathOfLeaf.map((path) => path.map((node) => node.index));

// Counts a document once in each node that it mentions. Counts by period ignore the period filter.
function tally(recordCount, isKept, isInPeriod, readMeasure) {
  const [sizes, sums, measured] = [0, 0, 0].map(() => new Float64Array(nodes.length));
  const byPeriod = new Uint32Array(nodes.length * PERIOD_COUNT);
  const lastRecord = new Int32Array(nodes.length).fill(-1);
  const { starts, values: leaves } = records.leaves;
  for (let record = 0; record < recordCount; record++) {
    if (!isKept(record)) continue;
    const count = records.count[record];
    const period = PERIOD_COUNT ? records.period[record] : -1;
    const isInside = isInPeriod(record);
    const value = readMeasure(record);
    for (let at = starts[record]; at < starts[record + 1]; at++) {
      for (const node of indicesOfLeaf[leaves[at]]) {
        if (lastRecord[node] === record) continue;
        lastRecord[node] = record;
        if (period >= 0) byPeriod[node * PERIOD_COUNT + period] += count;
        if (isInside) sizes[node] += count;
        if (!isInside || Number.isNaN(value)) continue;
        sums[node] += count * value;
        measured[node] += count;
      }
    }
  }
  return {
    size: ({ index }) => sizes[index],
    measured: ({ index }) => measured[index],
    mean: ({ index }) => sums[index] / measured[index],
    byPeriod: ({ index }) => byPeriod.subarray(index * PERIOD_COUNT, (index + 1) * PERIOD_COUNT),
  };
}

const searchOnce = remember((query) => (query ? search(query) : null));
const tallyFiltered = remember((from, to, wanted, measure) =>
  tally(RECORD_COUNT, classTest(wanted), periodTest(from, to), measureReader(measure)),
);

const everything = tallyFiltered(null, null, null, FIELDS.measure.initial);

const select = remember((query, from, to, wanted, measure) => {
  const [isInClass, isInPeriod] = [classTest(wanted), periodTest(from, to)];
  const readMeasure = measureReader(measure);
  const found = searchOnce(query);
  const isKept = found ? (record) => found.has(record) && isInClass(record) : isInClass;
  const has = (record) => isKept(record) && isInPeriod(record);
  const filtered = tallyFiltered(from, to, wanted, measure);
  const isByText = Boolean(found) && !found.isByName;
  const recordCount = isByText ? everyPoint.length : RECORD_COUNT; // only points have text
  return {
    found,
    has,
    recordCount,
    readMeasure,
    points: everyPoint.filter(has),
    filtered, // counts within the filters
    matched: found ? tally(recordCount, isKept, isInPeriod, readMeasure) : filtered,
    searched: isByText ? tally(recordCount, isInClass, isInPeriod, readMeasure) : filtered,
    // Trends, bursts and drivers were tested on all documents, and say nothing of a part.
    hasWholeCurves: !found && wanted === null,
    isWhole: !found && wanted === null && from === null && to === null,
  };
});

const selection = () => select(view.query.trim(), view.from, view.to, view.class, view.measure);

const pointsWithin = remember((selected, node) =>
  node ? selected.points.filter(memberTest(node)) : selected.points,
);
const selectedPoints = () => pointsWithin(selection(), view.node);

const bySelectedSize = (members) =>
  members
    .filter((node) => selection().matched.size(node))
    .sort((a, b) => selection().matched.size(b) - selection().matched.size(a));

// The number of the node's selected documents in each class.
function countClasses(node) {
  const { has, recordCount } = selection();
  const isMember = memberTest(node);
  const { starts, values } = records.classes;
  const counts = classes.map(() => 0);
  for (let record = 0; record < recordCount; record++) {
    if (!isMember(record) || !has(record)) continue;
    for (let at = starts[record]; at < starts[record + 1]; at++) {
      counts[values[at]] += records.count[record];
    }
  }
  return counts;
}
