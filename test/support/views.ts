// Every view of the screen: the room that it shows, and the keys that lead to it.
import { shownDecision, shownRun, shownTicket, shownView } from "./memory-room.ts";
import { NOON, shopRoom } from "./shop-room.ts";

const NO_MODEL = "No model is set up. Log in with `pi` and /login, or set a key such as ANTHROPIC_API_KEY.";

/** The shop before its work has begun, with one decision about the whole feature. */
function planning(stage, decision, dossier = {}) {
  const shop = shopRoom();
  const planned = shop.view.runs.discounts.tickets.map(({ id, title, blockers, ownership }) =>
    shownTicket(id, title, { blockers, ownership, stage: "waiting" }),
  );
  const run = shownRun("discounts", stage === "ticket-review" ? planned : [], {
    stage,
    request: "Add discounts",
    ticketsApproved: false,
    decisions: [shownDecision("d1", "discounts", { at: NOON, cause: decision.kind, ...decision })],
  });
  const tails = { discounts: [{ id: "1", kind: "text", text: "The research leaves **one** thing open." }] };
  return { view: shownView([run]), tails, answers: { dossier: { documents: [], evidence: [], ...dossier } } };
}

export const questionRoom = () =>
  planning("grilling", {
    kind: "question",
    title: "May a coupon and a gift card be combined?",
    body: "The repository has no discounts yet, so nothing in it says.",
    options: ["Yes: the coupon first", "No: one or the other"],
    recommended: "Yes: the coupon first",
    approve: "take the recommended answer",
    reject: "mark as needless",
    needsReason: false,
    open: true,
  });

export const specRoom = () =>
  planning(
    "spec-review",
    { kind: "spec", title: "Approve the spec of discounts?", approve: "approve", reject: "send back" },
    {
      documents: [
        {
          title: "Spec",
          file: "/runs/discounts/spec.md",
          text: "# Discounts\n\n- A coupon takes a share off.\n- Amounts never go below zero.\n\n| band | rate |\n| --- | --- |\n| food | 7% |\n| other | 19% |",
        },
      ],
      sinceLastLook:
        "--- spec\n+++ spec\n@@ -3,1 +3,2 @@\n - A coupon takes a share off.\n+- Amounts never go below zero.\n",
    },
  );

const ticketsRoom = () =>
  planning(
    "ticket-review",
    { kind: "tickets", title: "Approve 6 tickets of discounts?", approve: "approve", reject: "send back" },
    {
      documents: [{ title: "01 Money type", text: "Amounts are whole cents.\n\n- [ ] 10% of 19.99 is 2.00" }],
      schedule: {
        waves: [["01"], ["02", "03", "04"], ["05"], ["06"]],
        criticalPath: ["01", "02", "05", "06"],
        overlaps: [{ tickets: ["02", "04"], paths: ["src/index.ts"] }],
        risky: [{ ticket: "04", kinds: ["database"] }],
        setup: ["npm ci"],
        verify: ["npm test"],
      },
    },
  );

/** Sixteen tickets at work, in every state that one can be in, beside a second feature. */
export function crowdedRoom() {
  const activities = [
    { kind: "model", since: NOON - 3000 },
    { kind: "command", label: "npm run test:integration -- --runInBand --coverage", since: NOON - 245_000 },
    { kind: "queue", position: 2, since: NOON },
    { kind: "retry", until: NOON + 20_000, reason: "429 rate limit", since: NOON },
  ];
  const titles = ["Search index", "商品の検索", "Facets 🎉", "Synonyms"];
  const ids = Array.from({ length: 18 }, (_, index) => String(index + 1).padStart(2, "0"));
  const usage = { steps: 12, tokens: 60_000, usd: 0.42, ms: 0 };
  const more = {
    "05": { paused: true },
    "06": { stage: "blocked", reason: "npm test still fails after 3 rounds" },
    17: { stage: "ready", usage: { ...usage, steps: 0 } },
    18: { stage: "waiting", blockers: ["03"], usage: { ...usage, steps: 0 } },
  };
  const tickets = ids.map((id, index) =>
    shownTicket(id, titles[index % 4], { branch: `piroom/search/${id}`, usage, ...more[id] }),
  );
  const blocked = { kind: "blocked", title: "Search is blocked", body: more["06"].reason, approve: "try again" };
  const decisions = [shownDecision("d9", "search/06", { ...blocked, reject: "drop it", at: NOON })];
  const perTask = (value) => Object.fromEntries(ids.flatMap((id, i) => (more[id] ? [] : [[`search/${id}`, value(i)]])));
  const runs = [shownRun("search", tickets, { decisions, jobs: 14 }), shownRun("login", [], { stage: "accepted" })];
  const { tails } = shopRoom();
  return {
    view: shownView(runs, { live: perTask((index) => ({ activity: activities[index % 4] })), sandbox: "none" }),
    tails: perTask((index) => tails[index % 4 === 1 ? "discounts/04" : "discounts/02"]),
  };
}

/** The shop on return, after the room was stopped under it. */
function returnRoom() {
  const shop = shopRoom();
  const recap = ["merged 01", "✗ verify gate: npm test failed (exit 1)", "asks: Accept Tax rules?"];
  const answers = { ...shop.answers, recap: recap.map((text, i) => ({ ts: NOON, task: `discounts/0${i + 1}`, text })) };
  return { ...shop, answers, view: { ...shop.view, active: [], live: {}, servers: [] } };
}

export function acceptedRoom() {
  const shop = shopRoom();
  const run = shop.view.runs.discounts;
  const tickets = run.tickets.map((ticket) => ({ ...ticket, stage: "accepted", commit: "c0" }));
  return { ...shop, view: shownView([{ ...run, stage: "accepted", tickets, decisions: [] }]) };
}

export const VIEWS = {
  home: [shopRoom],
  "first-run": [() => ({ view: shownView([], { problems: [NO_MODEL] }) })],
  crowded: [crowdedRoom],
  return: [returnRoom],
  watching: [() => ({ ...shopRoom(), readOnly: true })],
  question: [questionRoom],
  spec: [specRoom, "i"],
  tickets: [ticketsRoom, "i"],
  acceptance: [shopRoom, "i"],
  comment: [shopRoom, "d", "j", "j", "j", "c", "Why a fifth?", "enter", "r"],
  session: [shopRoom, "k", "z", "o"],
  steering: [shopRoom, "k", "s", "Keep 礼品卡 apart"],
  diff: [shopRoom, "k", "d"],
  ticket: [shopRoom, "v"],
  packet: [shopRoom, "p"],
  checkpoints: [shopRoom, "C"],
  telemetry: [shopRoom, "t"],
  help: [shopRoom, "?"],
  palette: [shopRoom, ":", "re"],
  landing: [acceptedRoom, "L"],
};
