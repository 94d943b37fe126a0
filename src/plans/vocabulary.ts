// The words that people use in tickets, in the languages we have met.
import type { TicketStatus } from "../../state/run.ts";
import { nameKey, plain } from "./markdown.ts";

export type FieldName =
  "blockers" | "blocks" | "owns" | "verify" | "status" | "labels" | "tests" | "model" | "pipeline";

const FIELDS: Record<FieldName, string> = {
  blockers: `blockedby blockedon blocker blockers isblockedby dependson dependon depends dependency dependencies deps
    dependenton dependsupon blockedbytickets prerequisite prerequisites prereq prereqs predecessors waitsfor 阻塞于 被阻塞于
    被阻塞 阻塞项 依赖 依赖于 依赖项 依赖关系 前置 前置任务 前置依赖 依賴 依賴於 阻塞於 依存 依存関係 ブロック元 의존성 선행작업 зависитот зависимости
    блокируется заблокирован заблокирована заблокировано блокеры bloqueadopor bloqueadapor dependede dependencias
    dependências bloquépar bloquéepar dépendde dépendances blockiertdurch blockiertvon abhängigvon abhängigkeiten
    bloccatoda dipendeda dipendenze`,
  blocks: "blocks blocking unblocks requiredby 阻塞了 блокирует bloquea bloqueia bloque blockiert",
  owns: "owns ownership ownedfiles ownedpaths 拥有 所有权 负责文件 文件归属 владеет",
  verify: "verify verifycommand verifycommands 验证 验证命令",
  status: "status state 状态 狀態 ステータス 状態 상태 статус estado statut état stato",
  labels: "labels label tags triage",
  tests: "tests 测试",
  model: "model 模型",
  pipeline: "pipeline 流水线",
};

const STATUSES: Record<TicketStatus, string> = {
  open: `open readyforagent ready todo pending new backlog planned draft notstarted inprogress doing wip claimed started
    active blocked review inreview needsreview needstriage approved proposed reopened notdone 待办 待处理 进行中 未开始 未完成 就绪
    открыт открыта вработе pendiente offen`,
  done: `done closed resolved complete completed finished fixed merged shipped implemented accepted 完成 已完成 已解决 已关闭 完了
    완료 готово выполнено сделано закрыт закрыта hecho completado concluído terminé erledigt fertig`,
  wontfix: `wontfix wontdo cancelled canceled dropped rejected obsolete superseded duplicate abandoned skipped notplanned 已取消 取消
    不做 不修复 отменено`,
  "ready-for-human": "readyforhuman needshuman human manual hitl 需人工 人工处理",
  "needs-info": "needsinfo needinfo needsinformation needsclarification onhold deferred postponed 待补充 需要信息 暂缓",
};

function meaning<Key extends string>(table: Record<Key, string>): (word: string) => Key | undefined {
  let index: Map<string, Key> | undefined;
  return (word) => {
    index ??= new Map(
      (Object.keys(table) as Key[]).flatMap((key) => table[key].split(/\s+/).map((each) => [each, key] as const)),
    );
    return index.get(nameKey(word));
  };
}

const fieldWord = meaning(FIELDS);
const statusWord = meaning(STATUSES);

/** The field that a label names. A label in two languages, `依赖 (Blocked by)`, needs only one that we know. */
export function fieldNamed(label: string): FieldName | undefined {
  if (label.length > 60) return undefined;
  const [first = "", second = ""] = label.split(/[(（/]/);
  const bilingual = /^[ -~]*$/.test(first) !== /^[ -~]*$/.test(second.replace("）", "")) && second !== "";
  // `Blocked by (ids)` is the field, with a remark.
  const remarked = label.includes("(") && fieldWord(first) === "blockers";
  return fieldWord(label) ?? (bilingual || remarked ? (fieldWord(first) ?? fieldWord(second)) : undefined);
}

/** What a status says before its remarks: `resolved (7425cba)`, `✅ Done 2025-01-02`, `closed as wontfix`. */
export function statusNamed(value: string): TicketStatus | undefined {
  const said = plain(value.slice(0, 200)).replace(/^[^\p{L}]+/u, "");
  const phrases = said.split(/[,;.(（，；。—–→]| - |\sas\s/);
  const words = (phrases[0] ?? "").trim().split(/\s+/);
  const status = [4, 3, 2, 1].map((count) => statusWord(words.slice(0, count).join(""))).find(Boolean);
  if (status === "done" && statusWord(phrases[1] ?? "") === "wontfix") return "wontfix";
  if (status === "done" && /\b(?:except|but|partial(?:ly)?|partly|when|if)\b|\?|部分/i.test(said)) return undefined;
  return status ?? (/^\W*(?:✅|✔|✓|\[x\])\W*$/i.test(value) ? "done" : undefined);
}

/** A value that says "nothing", perhaps with a remark after it. "None of the tests…" is not one. */
export const NONE =
  /^(?:(?:none|nothing|nil|null|n\/a|no(?: (?:known |hard )?(?:blockers?|dependenc(?:y|ies)|deps|tickets?|one))?|not blocked|(?:can|ready to) start(?: immediately| now| at once)?|无(?:依赖|阻塞|前置)?|無|没有|暂无|可立即开始|なし|없음|нет|ничего|ничем|ningun[oa]|nenhuma?|nada|aucune?|rien|keine|nichts|nessun[oa])(?: yet| needed| required)?(?!-\w)(?= *(?:$|[\n!-/:-@[-`{-~\u2010-\u2bff\u3001-\u303f\uff01-\uff0f\uff1a-\uff1f]))|[-–—~∅/]+$|\[ *\]$)/iu;

export const CRITERIA = /acceptance|criteria|done when|definition of done|验收|驗收|完成标准|受け入れ|критери/i;

/** Headings that divide a ticket or a plan, and are not tickets themselves. */
const PARTS =
  /^(?:description|details|summary|overview|introduction|intro|background|context|goals?|scope|out of scope|parent|notes?|(?:implementation|technical|further) (?:notes|details)|comments|references|user stor(?:y|ies)(?: covered)?|files|steps|subtasks|testing|test strategy|open questions|risks|tickets|tasks|issues|contents|table of contents|appendix|dependency graph|(?:execution )?order|概述|背景|描述|目标|范围|备注|说明|任务|任务列表)$/i;

/** A heading that only a ticket has. `Dependencies` is not one: a plan may end with those of all its tickets. */
export function isTicketPart(text: string): boolean {
  const [said = ""] = plain(text).split(/[:：]/);
  const part =
    /^(?:what to build|acceptance(?: criteria)?|criteria|done when|definition of done|构建内容|验收标准)(?: ?[(（].*)?$/i;
  return (
    part.test(said) ||
    (fieldNamed(said) !== undefined && !/^(?:dependencies|依赖关系|tests|model|pipeline)$/i.test(said))
  );
}

export function isPartHeading(text: string): boolean {
  const said = plain(text).replace(/[:：]$/, "");
  return PARTS.test(said) || isTicketPart(text) || fieldNamed(said) !== undefined;
}

/** The heading of a spec's section on where it will be tested. */
export const SEAMS =
  /\bseams?\b|\btest(?:ing)? (?:decisions|strategy|plan|approach|boundaries)|接缝|接縫|测试(?:决策|策略|方案|计划|边界|切面|入口|缝)|測試(?:決策|策略)/i;

/** What stands between two references, as the source of a regular expression. */
export const JOINER = String.raw`[,;，；、&+/|→\n。]|\.(?=\s|$)|(?<![^\s,)])(?:and|or|then|plus|also|и|und|et|y)(?=\s)|以及|[和与及]`;

/** Programs whose arguments may be plain words, as in `npm run lint`. */
export const RUNNER =
  /^(?:npm|npx|pnpm|yarn|node|bunx?|deno|make|just|cargo|go|mvn|gradle|pytest|python3?|uv|poetry|dotnet|bundle|rake|mix|composer|php|swift|docker|git|sh|bash|cd|test|grep|echo)(?= |$)/;
