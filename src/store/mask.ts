// Takes keys and secrets out of text before it is stored, shown or sent.
import { anyOf } from "../../state/text.ts";

const MASKED = "[masked]";
/** Anything shorter turns up in ordinary text by chance. */
const SHORTEST = 6;

/** Credentials that can be told by their look, whether or not anyone named them. */
const KEY_SHAPES = anyOf(
  [
    /\bsk-(?=[\w-]{0,40}\d)[\w-]{20,}/,
    /\b[sr]k_(?:live|test)_\w{16,}/,
    /\bgh[pousr]_\w{30,}/,
    /\b(?:github_pat_|glpat-|xox[abprs]-)[\w-]{20,}/,
    /\b(?:npm|hf|gsk)_[A-Za-z\d]{30,}/,
    /\b(?:AKIA|ASIA)[A-Z\d]{16}\b/,
    /\bAIza[\w-]{35}/,
    /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:[\s\w+/=\\:,]|-(?!----)){64,8000}/,
  ],
  "g",
);

/** What .env files and keyless local servers are full of. Masking these would hide ordinary text and protect nothing. */
const HARMLESS = [
  /^(development|production|staging|testing|localhost|disabled|required|optional|standard|postgres(ql)?|sqlite3?)$/i,
  /^(default|enabled|example|public|secret|password|username|database)$/i,
  /^(ollama|lm-?studio|llama[.-]?cpp|not[-_ ]?(needed|required)|no[-_ ]?key|api[-_]?key)$/i,
  /^(https?:\/\/)?(localhost|127\.0\.0\.1|0\.0\.0\.0)(:\d+)?(\/(api|v\d))*\/?$/,
  /^(v?\d{1,3}(\.\d{1,3}){1,2}|utf-?8(mb4)?|sha\d{3}|[a-z]{2}-[a-z]{4,9}-\d|-{5}[A-Z ]+-{5})$/,
];

function isSecret(value: string): boolean {
  return value.length >= SHORTEST && !MASKED.includes(value) && !HARMLESS.some((pattern) => pattern.test(value));
}

/** The parts of a secret that turn up alone: a key's lines, a URL's password, a header's token. */
function partsOf(secret: string): string[] {
  const inner = /^\w[\w+.-]*:\/\/[^/:@]*:(.+)@|^(?:Bearer|Basic) +(.+)/i.exec(secret);
  const lines = secret.split("\n").filter((line) => line.length >= 16);
  return [secret, ...lines, inner?.[1] ?? inner?.[2] ?? ""].map((part) => part.trim());
}

/** How a secret reads in JSON, in a URL and in base64. */
function spellingsOf(secret: string): string[] {
  const bytes = Buffer.from(secret);
  return [
    secret,
    JSON.stringify(secret).slice(1, -1),
    encodeURIComponent(bytes.toString()),
    // Only whole groups of three bytes read the same whatever follows them.
    bytes.subarray(0, bytes.length - (bytes.length % 3)).toString("base64"),
  ];
}

const PLAIN_WORDS = /^[A-Z]?[a-z]{1,15}([./_-][a-z]{1,15}){0,2}$/;
const CREDENTIAL_HEADER = /auth|key|token|secret|pass|cookie|credential/i;

/** The values that may be credentials: all but plain words under an innocent name, as in `x-team: checkout`. */
export function headerSecrets(headers: Record<string, string>): string[] {
  const isPlain = ([name, value]: [string, string]) => PLAIN_WORDS.test(value) && !CREDENTIAL_HEADER.test(name);
  return Object.entries(headers).flatMap((header) => (isPlain(header) ? [] : header[1]));
}

export class Mask {
  private readonly secrets = new Set<string>();

  /** Values that are too short or too ordinary to be secrets, such as `true` and `3000`, are passed over. */
  add(secrets: readonly string[]): void {
    for (const spelling of secrets.flatMap(partsOf).filter(isSecret).flatMap(spellingsOf)) this.secrets.add(spelling);
  }

  text(text: string): string {
    return this.named(text).replace(KEY_SHAPES, MASKED);
  }

  /** Masks only the secrets that were added, and not what merely looks like one. */
  named(text: string): string {
    const found: [start: number, end: number][] = [];
    for (const secret of this.secrets) {
      for (let at = text.indexOf(secret); at >= 0; at = text.indexOf(secret, at + secret.length)) {
        found.push([at, at + secret.length]);
      }
    }
    // Ranges, not one replacement after another: a secret that overlaps another would leave its remainder showing.
    let masked = "";
    let done = 0;
    for (const [start, end] of found.sort((a, b) => a[0] - b[0])) {
      if (start >= done) masked += text.slice(done, start) + MASKED;
      done = Math.max(done, end);
    }
    return masked + text.slice(done);
  }

  /** A copy of plain data with all its text masked. */
  data<Data>(data: Data): Data {
    if (typeof data === "string") return this.text(data) as Data;
    if (Array.isArray(data)) return data.map((item) => this.data(item)) as Data;
    if (typeof data !== "object" || data === null) return data;
    return Object.fromEntries(Object.entries(data).map(([key, value]) => [this.text(key), this.data(value)])) as Data;
  }
}
