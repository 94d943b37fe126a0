// Colours, named by meaning. Only the terminal's own sixteen are used, so its light or dark theme decides the shades.

export type Style = (text: string) => string;

function sgr(on: number, off: number): Style {
  return (text) => (text === "" ? "" : `\x1b[${on}m${text}\x1b[${off}m`);
}

export const plain: Style = (text) => text;
export const strong = sgr(1, 22);
export const muted = sgr(2, 22);
export const italic = sgr(3, 23);
export const underlined = sgr(4, 24);
export const selected = sgr(7, 27);
export const struck = sgr(9, 29);
export const bad = sgr(31, 39);
export const good = sgr(32, 39);
/** What needs the person. */
export const attention = sgr(33, 39);
export const calm = sgr(34, 39);
export const special = sgr(35, 39);
export const accent = sgr(36, 39);

/** Marks the cell that gets the real cursor. It travels through Ink as "blink", which is never sent to the terminal. */
export const caret = sgr(5, 25);
