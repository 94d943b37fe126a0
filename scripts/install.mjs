// Installs the dependencies, unless they are there: `npm start` and `npm test` then work on a fresh clone.
import { execSync } from "node:child_process";
import { statSync } from "node:fs";

const root = new URL("..", import.meta.url);
const changed = (file) => statSync(new URL(file, root), { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (
  changed("node_modules/.package-lock.json") + 5000 < changed("package-lock.json") ||
  !changed("node_modules/esbuild")
) {
  // Installing from a git URL with -g runs this with that option inherited.
  const options = "--include=dev --no-global --location=project --ignore-scripts --no-audit --no-fund";
  execSync(`npm ci ${options}`, { cwd: root, stdio: ["ignore", 2, 2] });
}
