// Written by `wheelhouse hook install opencode`. Remove it with `wheelhouse hook uninstall opencode`.
// It passes opencode's permission requests to the Wheelhouse hook, and the hook's replies to opencode.
import { spawn } from "node:child_process"

const [program, ...programArguments] = HOOK_COMMAND

// runHook starts the hook with payload, and calls onReply if the hook prints a decision.
function runHook(payload, onReply) {
  const child = spawn(program, programArguments, { stdio: ["pipe", "pipe", "ignore"] })
  const chunks = []
  child.on("error", () => {}) // After any failure, opencode's own prompt remains.
  child.stdin.on("error", () => {})
  child.stdout.on("data", (chunk) => chunks.push(chunk))
  child.on("close", (status) => status === 0 && chunks.length > 0 && onReply?.(Buffer.concat(chunks).toString()).catch(() => {}))
  child.stdin.end(JSON.stringify(payload))
  return child
}

// Some providers number their call ids from zero in each reply, so an id alone does not identify a call.
const formatCallKey = (sessionID, callID) => `${sessionID} ${callID}`

export const WheelhouseHook = async ({ client, directory }) => {
  const parentBySession = new Map()
  // argumentsByCall holds the arguments of each open call. A list has several entries if a provider reuses a call id.
  const argumentsByCall = new Map()
  // requests holds each request until it is rejected or its call ends.
  const requests = new Map()
  const findRootSession = (id) => (parentBySession.get(id) ? findRootSession(parentBySession.get(id)) : id)

  function forwardRequest(properties) {
    const callKey = formatCallKey(properties.sessionID, properties.tool?.callID)
    const candidates = argumentsByCall.get(callKey) ?? []
    // A card must show this call's arguments. If they are ambiguous or unknown, only opencode's own prompt asks.
    if (candidates.length > 1 || (properties.tool && candidates.length === 0 && Object.keys(properties.metadata ?? {}).length === 0)) return
    const payload = { type: "permission.asked", properties, directory, root_session: findRootSession(properties.sessionID), call_arguments: candidates[0] }
    // The plugin's client has no method for the route that takes a reason.
    const sendReply = async (reply) => client._client.post({ url: `/permission/${properties.id}/reply`, body: JSON.parse(reply) })
    requests.set(properties.id, { callKey, payload, child: runHook(payload, sendReply) })
  }

  function recordArguments({ sessionID, callID }, { args }) {
    const callKey = formatCallKey(sessionID, callID)
    argumentsByCall.set(callKey, [...(argumentsByCall.get(callKey) ?? []), args])
  }

  function reportResult({ sessionID, callID, state }) {
    const endedCallKey = formatCallKey(sessionID, callID)
    argumentsByCall.delete(endedCallKey)
    for (const [id, { callKey, payload, child }] of requests) {
      if (callKey !== endedCallKey) continue
      requests.delete(id)
      child.kill()
      const result = { is_error: state.status === "error", exit_status: state.metadata?.exit, duration_ms: state.time.end - state.time.start }
      if (payload.isAllowed) runHook({ ...payload, type: "call.ended", result })
    }
  }

  return {
    "tool.execute.before": async (input, output) => recordArguments(input, output),
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created" || type === "session.updated") {
        parentBySession.set(properties.info.id, properties.info.parentID)
      } else if (type === "permission.asked") {
        forwardRequest(properties)
      } else if (type === "permission.replied" && requests.has(properties.requestID)) {
        const { payload, child } = requests.get(properties.requestID)
        child.kill() // The hook then withdraws its request.
        payload.isAllowed = properties.reply !== "reject"
        if (!payload.isAllowed) requests.delete(properties.requestID)
      } else if (type === "message.part.updated" && ["completed", "error"].includes(properties.part.state?.status)) {
        reportResult(properties.part)
      }
    },
  }
}
