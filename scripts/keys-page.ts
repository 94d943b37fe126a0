// docs/keys.md with its tables made anew from the table of keys. A test holds the page to this.
import { readFileSync } from "node:fs";
import { actionsOf, BINDINGS, GROUPS, Keymap } from "../components/bindings.ts";

const TABLES = /(?<=<!-- From components\/bindings\.ts -->\n).*(?=<!-- End -->)/s;

export function keysPage(): string {
  const keymap = new Keymap();
  const tables = Object.entries(GROUPS).map(([name, group]) => {
    const rows = actionsOf(group).map((action) => {
      const keys = keymap.shown(action).map((key) => `\`${key}\``);
      return `| ${keys.join(" ")} | ${BINDINGS[action].does} | \`${action}\` |\n`;
    });
    return `### ${name}\n\n| keys | does | action |\n| --- | --- | --- |\n${rows.join("")}\n`;
  });
  const page = readFileSync(new URL("../docs/keys.md", import.meta.url), "utf8");
  if (!TABLES.test(page)) throw new Error("docs/keys.md has lost the comments around its tables.");
  return page.replace(TABLES, () => `\n${tables.join("")}`);
}
