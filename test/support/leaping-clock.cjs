// Preloaded into the terminal view, whose keys time their steadiness by this clock. It leaps at every reading, so that a test can press at once.
let nowNs = 0n;
process.hrtime.bigint = () => {
  nowNs += 10_000_000_000n;
  return nowNs;
};
