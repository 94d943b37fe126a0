#!/usr/bin/env node
// What `piroom` starts. A read command has a quick build of the same program (scripts/build-quick.mjs).
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { Script } from "node:vm";

const QUICK_BUILDS = new Map(Object.entries({ status: "status", inbox: "status", plan: "plan" }));

const [first = "", , afterFolder = ""] = process.argv.slice(2);
const quick = QUICK_BUILDS.get(first === "-C" ? afterFolder : first);

if (quick) {
  const filename = `${__dirname}/quick/${quick}.js`;
  // Another version of Node passes the bytecode over, and compiles the source.
  const cachedData = readFileSync(`${filename}.bytecode`);
  const script = new Script(readFileSync(filename, "utf8"), { filename, cachedData });
  // Reading tickets takes a hundred regular expressions, which V8 would otherwise compile twice each.
  if (quick === "plan") process.getBuiltinModule("node:v8").setFlagsFromString("--no-regexp-tier-up");
  script.runInThisContext()(require, pathToFileURL(filename).href);
} else {
  void import(pathToFileURL(`${__dirname}/piroom.js`).href);
}
