/**
 * Resolves at the first of these signals. Later ones are swallowed: under `npm start` or `npx` one Ctrl-C arrives
 * twice, from the terminal and from npm.
 */
export function stopSignal(signals: readonly NodeJS.Signals[]): Promise<NodeJS.Signals> {
  return new Promise((resolve) => {
    for (const signal of signals) process.on(signal, resolve);
  });
}
