// A process that sends requests through the queue, for tests and the benchmark. Each message is one request.
import { Servers } from "../../src/models/servers.ts";

const [lockDir, baseUrl, slots] = process.argv.slice(2);
const servers = new Servers({ lockDir, settings: () => ({ box: { slots: Number(slots) } }), onChange() {} });
const endpoint = { provider: "box", model: "demo", baseUrl, api: "openai-completions", contextWindow: 8192 };
const running = new Map<string, AbortController>();

process.on("disconnect", () => process.exit());
process.on("message", async ({ send, abort }) => {
  if (abort) return running.get(abort)?.abort();
  const { signal } = running.set(send, new AbortController()).get(send);
  const onPosition = () => process.send({ waiting: send });
  try {
    const slot = await servers.take(endpoint, { task: send, session: send, priority: 0, signal, onPosition });
    const body = JSON.stringify({ model: "demo", messages: [{ role: "user", content: send }] });
    await fetch(`${baseUrl}/chat/completions`, { method: "POST", body, signal })
      .then((response) => response.text())
      .finally(() => slot.release());
    process.send({ done: send });
  } catch (error) {
    if (!signal.aborted) throw error;
    process.send({ aborted: send });
  }
});
