// Written by `wakeline setup`. It carries wakeline's messages into an idle Copilot CLI session,
// and shows when a session that a limit has stopped will go on.
import { execFile } from "node:child_process"
import fs from "node:fs"
import path from "node:path"
import { joinSession } from "@github/copilot-sdk/extension"

const HOOK = ["wakeline", "hook", "copilot"]

const session = await joinSession({})
let shown = ""

// The answer is what the names of this session's files begin with, or "" if the hook failed.
function announce() {
  const payload = { hook_event_name: "ExtensionJoined", session_id: session.sessionId, pid: process.pid }
  return new Promise((resolve) => {
    const hook = execFile(HOOK[0], HOOK.slice(1), { windowsHide: true }, (error, said) => resolve(error ? "" : said))
    hook.stdin.on("error", () => {})
    hook.stdin.end(JSON.stringify(payload))
  })
}

// One rename decides between this, a hook, and the daemon taking the message back.
async function deliver(stem) {
  fs.rmSync(`${stem}bell`)
  fs.renameSync(`${stem}message`, `${stem}taken`)
  await session.send({ prompt: fs.readFileSync(`${stem}taken`, "utf8") })
}

// An ephemeral line is neither stored nor sent to the model.
async function show(stem) {
  const line = fs.existsSync(`${stem}notice`) ? JSON.parse(fs.readFileSync(`${stem}notice`, "utf8")).line : ""
  const isNews = line && line !== shown
  shown = line
  if (isNews) await session.log(`wakeline: ${line}`, { ephemeral: true })
}

// Either fails if its file is not there, and the daemon notices a message that has not arrived.
function look(stem) {
  deliver(stem).catch(() => {})
  show(stem).catch(() => {})
}

const stem = await announce()
if (stem) {
  const prefix = path.basename(stem)
  const watcher = fs.watch(path.dirname(stem), (_, name) => {
    if (!name || name.startsWith(prefix)) look(stem)
  })
  watcher.on("error", () => process.exit(0))
  look(stem)
}
