// Each floor imports only from floors below it, and nothing imports in a circle.
const floors = [
  "src/cli/",
  "src/room/",
  "src/tuning/",
  "src/flow/",
  "src/gates/",
  "src/agent/",
  "src/insight/",
  "components/",
  "src/plans/",
  "src/store/",
  "src/workspace/",
  "src/models/",
  "src/terminal/",
  "state/",
];

const rule = (name, from, to) => ({ name, severity: "error", from, to });

module.exports = {
  forbidden: [
    rule("no-cycles", {}, { circular: true, path: "^(src|state|components)/" }),
    ...floors
      .slice(1)
      .map((floor, above) =>
        rule("floors", { path: `^${floor}` }, { path: floors.slice(0, above + 1).map((path) => `^${path}`) }),
      ),
    rule("pi-sdk-in-agent-only", { pathNot: "^src/agent/" }, { path: "/pi-(coding-agent|ai|agent-core)/" }),
    rule("simple-git-in-workspace-only", { pathNot: "^src/workspace/" }, { path: "/simple-git/" }),
    rule("views-touch-nothing", { path: "^components/" }, { path: "^src/(?!terminal/)" }),
    rule("state-is-pure", { path: "^state/" }, { dependencyTypes: ["core"] }),
  ],
  options: {
    doNotFollow: { path: "node_modules" },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: "tsconfig.json" },
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "node", "default", "types"] },
  },
};
