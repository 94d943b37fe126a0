import { expect, test } from "vitest";
import { settingsSchema } from "../../state/settings.ts";
import { applyVariant, variantSchema } from "../../state/tunables.ts";

const settings = settingsSchema.parse({ verify: ["npm test"], prompts: { research: "Cite files." } });

test("a variant can express no setting but prompts and the packet's shape", () => {
  const expressible = Object.entries({ ...settings, packet: {} }).filter(
    ([key, value]) => variantSchema.safeParse({ [key]: value }).success,
  );
  expect(expressible.map(([key]) => key)).toEqual(["prompts", "packet"]);
  expect(settingsSchema.safeParse({ bandit: { variants: { lax: { verify: [] } } } }).success).toBe(false);
});

test("a variant changes only what it names", () => {
  expect(applyVariant(settings, { prompts: { writer: "Be brief." }, packet: { summary_chars: 5 } })).toEqual({
    ...settings,
    prompts: { writer: "Be brief.", research: "Cite files." },
    packet: { ...settings.packet, summary_chars: 5 },
  });
});
