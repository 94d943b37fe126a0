// The kinds of change that a person must look at, and the paths that make each.
import { LOCKFILES, matches, samplesOf } from "./ownership.ts";
import type { Settings } from "./settings.ts";

/** Files that decide what is installed. */
export const MANIFESTS: readonly string[] = [
  ...Object.entries(LOCKFILES).flatMap(([manifest, lockfiles]) => [manifest, ...lockfiles]),
  "{.npmrc,.yarnrc,.yarnrc.yml,pnpm-workspace.yaml,bunfig.toml}",
  "{requirements*.txt,requirements/*.txt,constraints*.txt,setup.py,setup.cfg}",
  "{pom.xml,build.gradle,build.gradle.kts,settings.gradle,settings.gradle.kts,gradle.lockfile,libs.versions.toml}",
  "{go.work,go.work.sum,.gitmodules}",
].map((name) => `**/${name}`);

const DEFAULT_PATTERNS: Readonly<Record<string, readonly string[]>> = {
  database: [
    "**/{migrations,Migrations,alembic}",
    "**/db/{migrate,migration,changelog}",
    "**/{schema.rb,structure.sql,*schema*.sql,*.prisma,*.ddl}",
    "**/{db,database,drizzle}/schema{,.*}",
  ],
  deployment: [
    "{.github/workflows,.github/actions,.circleci,.buildkite,.ci,.gitlab,.woodpecker}",
    "{.gitlab-ci.yml,.travis.yml,.drone.yml,azure-pipelines.yml,bitbucket-pipelines.yml,cloudbuild.yaml}",
    "**/{Jenkinsfile,Dockerfile,Dockerfile.*,*.Dockerfile,Containerfile,Procfile,Chart.yaml,kustomization.yaml}",
    "**/{docker-compose*.yml,docker-compose*.yaml,compose.yml,compose.yaml,*.tf,*.tfvars}",
    "**/{fly.toml,vercel.json,netlify.toml,render.yaml,serverless.yml,wrangler.toml,wrangler.jsonc}",
    "{deploy,deployment,k8s,kubernetes,helm,terraform,ansible}",
  ],
  dependencies: MANIFESTS,
  checks: [
    "{.pi/piroom.yaml,.pi/extensions,.pi/settings.json,.worktreeinclude}",
    "{.husky,.githooks,.pre-commit-config.yaml,lefthook.yml}",
    "**/{jest,vitest,vite,playwright,cypress,karma,ava,eslint}.{config,conf,workspace,setup}.*",
    "**/{.mocharc*,.taprc,.c8rc*,.nycrc*,.eslintrc*,.eslintignore,biome.json,biome.jsonc,tsconfig*.json,turbo.json}",
    "**/{pytest.ini,.pytest.ini,pytest.toml,tox.ini,noxfile.py,conftest.py,.coveragerc,ruff.toml,mypy.ini}",
    "**/{mvnw,gradlew,.mvn,gradle/wrapper,gradle.properties,junit-platform.properties,testng.xml}",
    "**/{.cargo/config.toml,.cargo/config,.config/nextest.toml,.golangci.*}",
  ],
};

/** The kinds of risk in changing a path. A kind in the settings replaces its defaults, or adds a new kind. */
export function risksOfPath(path: string, settings: Pick<Settings, "risk">): string[] {
  return Object.entries({ ...DEFAULT_PATTERNS, ...settings.risk })
    .filter(([, patterns]) => matches(patterns, path))
    .map(([kind]) => kind);
}

/** The kinds of risk that a ticket's `Owns` names outright. `src/**` names none, whatever it may come to hold. */
export function risksOfOwnership(patterns: readonly string[], settings: Pick<Settings, "risk">): string[] {
  return [...new Set(patterns.flatMap(samplesOf).flatMap((sample) => risksOfPath(sample, settings)))];
}
