import { expect, test } from "vitest";
import { Mask } from "../../src/store/mask.ts";

function maskOf(...secrets: string[]) {
  const mask = new Mask();
  mask.add(secrets);
  return mask;
}

test("harmless values are left as they are", () => {
  const values = [
    "",
    "1",
    "true",
    "3000",
    "dev",
    "production",
    "localhost",
    "http://localhost:3000",
    "lm-studio",
    "us-east-1",
  ];
  const text = `${values.join(" ")} task-runner-with-a-long-name sk-learn`;
  expect(maskOf(...values).text(text)).toBe(text);
});

test("a secret is masked as it reads in text, JSON, a URL and base64", () => {
  const secret = 'p@ss"w/rd+(1';
  const spellings = [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret), btoa(secret), "hunter2"];
  expect(maskOf(secret, "hunter2").text(spellings.join(" "))).toBe(spellings.map(() => "[masked]").join(" "));
});

test("a short password is a secret too", () => {
  expect(maskOf("monkey", "493817").text("monkey 493817")).toBe("[masked] [masked]");
});

test("so are a secret's parts, and secrets that overlap", () => {
  const mask = maskOf(
    "postgres://app:swordfish@db/shop",
    "first-line-of-a-key\nsecond-line-of-a-key",
    "abcd1234",
    "1234wxyz",
  );
  expect(mask.text("login swordfish\n+second-line-of-a-key\nabcd1234wxyz")).toBe("login [masked]\n+[masked]\n[masked]");
});

test("a key that nobody named is known by its look", () => {
  const keys = [`sk-ant-api03-${"a1".repeat(20)}`, `ghp_${"A".repeat(36)}`, `AKIA${"Z".repeat(16)}`];
  expect(maskOf().data({ keys })).toEqual({ keys: ["[masked]", "[masked]", "[masked]"] });
  const fence = (word: string) => `-----${word} PRIVATE KEY-----`;
  expect(maskOf().text(`${fence("BEGIN")}\n${"QUJD".repeat(30)}\n${fence("END")}`)).toBe(`[masked]${fence("END")}`);
});
