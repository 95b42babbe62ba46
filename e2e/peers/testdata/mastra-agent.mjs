// Serves a Mastra agent over AG-UI. The arguments are the port and the base URL of a Chat Completions server.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { EventEncoder } from "@ag-ui/encoder";
import { MastraAgent } from "@ag-ui/mastra";
import { Agent } from "@mastra/core/agent";
import { Mastra } from "@mastra/core/mastra";
import { InMemoryStore } from "@mastra/core/storage";
import { createTool } from "@mastra/core/tools";
import { z } from "zod";

const [port, url] = process.argv.slice(2);
const model = { id: "local/scripted", url, apiKey: "none" };
const recorded = [];

const recordExpense = createTool({
  id: "recordExpense",
  description: "Records an expense",
  inputSchema: z.object({ item: z.string(), amount: z.number() }),
  requireApproval: true,
  execute: async (expense) => ({ expenseCount: recorded.push(expense) }),
});
const chooseAccount = createTool({
  id: "chooseAccount",
  description: "Asks the user for an account",
  inputSchema: z.object({}),
  suspendSchema: z.object({ message: z.string() }),
  resumeSchema: z.object({ account: z.enum(["Travel", "Office"]) }),
  execute: async (_, { agent }) => agent.resumeData ?? agent.suspend({ message: "Which account pays for this?" }),
});
const report = z.object({ to: z.string() });
const sendReport = createTool({
  id: "sendReport",
  description: "Sends the expense report",
  inputSchema: report,
  resumeSchema: z.object({ approved: z.boolean(), editedArgs: report.optional() }),
  execute: async (input, { agent }) => {
    if (!agent.resumeData) return agent.suspend({});
    return { sentTo: agent.resumeData.approved ? (agent.resumeData.editedArgs ?? input).to : null };
  },
});
const readPolicy = createTool({
  id: "read_policy",
  description: "Reads a policy",
  inputSchema: z.object({ path: z.string() }),
  execute: async () => "Trains are allowed.",
});

const auditor = new Agent({ id: "auditor", name: "auditor", description: "Checks expenses", instructions: "Check expenses.", model, tools: { read_policy: readPolicy, recordExpense } });
const clerk = new Agent({ id: "clerk", name: "clerk", instructions: "Record expenses.", model, tools: { recordExpense, chooseAccount, sendReport }, agents: { auditor } });
const mastra = new Mastra({ agents: { clerk }, storage: new InMemoryStore() });

createServer(async (request, response) => {
  if (request.method !== "POST") return response.end(JSON.stringify(recorded));
  const encoder = new EventEncoder();
  const agent = new MastraAgent({ agent: mastra.getAgent("clerk"), resourceId: "test", subagentVisibility: "attributed" });
  const input = await json(request).catch(() => null);
  if (!input) return response.writeHead(400).end();
  console.log("request:", JSON.stringify(input));
  response.setHeader("Content-Type", encoder.getContentType());
  const subscription = agent.run(input).subscribe({
    next: (event) => {
      console.log(JSON.stringify(event));
      response.write(encoder.encode(event));
    },
    error: () => response.end(),
    complete: () => response.end(),
  });
  response.on("close", () => subscription.unsubscribe());
}).listen(port, "127.0.0.1");
