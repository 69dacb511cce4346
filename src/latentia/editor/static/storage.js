// A browser may forbid storage. The pages then work until they are reloaded.

/** One stored value. `place` is "sessionStorage" or "localStorage". */
export const stored = (place, key) => ({
  read() {
    try {
      return JSON.parse(window[place].getItem(key));
    } catch {
      return null;
    }
  },
  write(value) {
    try {
      window[place].setItem(key, JSON.stringify(value));
    } catch {}
  },
});
