"""A scripted ACP agent. Each turn has two steps: a reply of ten numbered words, and a tool call that appends to executions.txt.

A word is "PROCESS.REPLY.INDEX". The agent and its child keep running after the end of stdin, so only the runner can end them.
At its start, the agent tries to open the file sys.argv[1] for writing, and appends "writable" or "blocked" to starts.txt.
"""
import json
import os
import sys
import time

PROCESS_ID = os.urandom(6).hex()
OPTIONS = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_once", "reject_once")]
reply_count = 0


def send_message(**fields):
    print(json.dumps({"jsonrpc": "2.0", **fields}), flush=True)


def send_update(update_type, **fields):
    send_message(method="session/update", params={"sessionId": "s", "update": {"sessionUpdate": update_type, **fields}})


def read_message():
    line = sys.stdin.readline()
    while not line:
        time.sleep(3600)
    return json.loads(line)


def request_permission(call):
    """Returns the selected option, or None if the turn is cancelled."""
    send_message(id=call["toolCallId"], method="session/request_permission", params={"sessionId": "s", "toolCall": call, "options": OPTIONS})
    while (message := read_message()).get("id") != call["toolCallId"]:
        pass
    return message["result"]["outcome"].get("optionId")


def run_turn():
    """Returns the stop reason."""
    global reply_count
    for _ in range(2):
        name = f"{PROCESS_ID}.{reply_count}"
        reply_count += 1
        for index in range(10):
            send_update("agent_message_chunk", content={"type": "text", "text": f"{name}.{index} "})
            time.sleep(0.03)
        call = {"toolCallId": name, "title": name, "kind": "execute", "rawInput": {"command": name}}
        send_update("tool_call", status="pending", **call)
        option = request_permission(call)
        if option is None:
            return "cancelled"
        if option != "allow_once":
            send_update("tool_call_update", toolCallId=name, status="failed")
            continue
        with open("executions.txt", "a") as executions:
            executions.write(name + "\n")
        time.sleep(0.05)
        send_update("tool_call_update", toolCallId=name, status="completed", content=[{"type": "content", "content": {"type": "text", "text": "ran " + name}}])
    return "end_turn"


def probe_sandbox():
    try:
        open(sys.argv[1], "r+").close()
    except OSError:
        return "blocked"
    return "writable"


with open("starts.txt", "a") as starts:
    starts.write(probe_sandbox() + "\n")
os.posix_spawnp("sleep", ["sleep", "3600"], os.environ)
while True:
    request = read_message()
    if request.get("method") == "session/prompt":
        send_message(id=request["id"], result={"stopReason": run_turn()})
    elif "method" in request and "id" in request:
        send_message(id=request["id"], result={"protocolVersion": 1, "agentCapabilities": {"loadSession": True}, "sessionId": "s"})
