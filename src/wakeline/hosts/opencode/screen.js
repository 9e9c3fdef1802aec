// Tells wakeline which session OpenCode's terminal shows. Opening one sends the main plugin no
// event, and a session that is on somebody's screen must not be resumed a second time, headless.
// It also shows, below the session, the line that wakeline has left for it.
import { spawn } from "node:child_process"
import fs from "node:fs"
import path from "node:path"

const HOOK = ["wakeline", "hook", "opencode"]

function lineIn(file) {
  try {
    return JSON.parse(fs.readFileSync(file, "utf8")).line
  } catch {
    return "" // there is none
  }
}

// Returns a function that has a session's line follow its file. OpenCode supplies both modules.
async function showLines(api) {
  const { createSignal } = await import("solid-js")
  const { jsx } = await import("@opentui/solid/jsx-runtime")
  const [lines, setLines] = createSignal({})
  const sessions = new Map() // by the name of the file
  let watcher

  const row = () => {
    const line = lines()[api.route.current.params?.sessionID]
    if (!line) return null
    const text = jsx("text", { fg: api.theme.current.warning, children: `wakeline: ${line}` })
    return jsx("box", { paddingLeft: 2, paddingRight: 2, children: text })
  }
  api.slots.register({ slots: { app_bottom: () => jsx("box", { children: row }) } })
  api.lifecycle.onDispose(() => watcher?.close())

  return (session, file) => {
    const folder = path.dirname(file)
    const read = (name) => {
      if (!sessions.has(name)) return
      setLines({ ...lines(), [sessions.get(name)]: lineIn(path.join(folder, name)) })
    }
    sessions.set(path.basename(file), session)
    watcher ??= fs
      .watch(folder, { persistent: false }, (_, name) => read(name))
      .on("error", () => {})
    read(path.basename(file))
  }
}

export default {
  id: "wakeline",
  tui: async (api) => {
    const told = new Set()
    const following = showLines(api).catch(() => {})
    const tell = () => {
      const session = api.route.current.params?.sessionID ?? ""
      if (told.has(session)) return null
      told.add(session)
      try {
        const options = { stdio: ["pipe", "pipe", "ignore"], windowsHide: true, timeout: 60_000 }
        const child = spawn(HOOK[0], HOOK.slice(1), options).on("error", () => {})
        const payload = { event: "shown", pid: process.pid, session }
        child.stdin.on("error", () => {}).end(JSON.stringify(payload))
        let file = ""
        child.stdout.setEncoding("utf8").on("data", (data) => (file += data))
        child.on("close", () => {
          if (file) following.then((follow) => follow(session, file)).catch(() => {})
        })
        child.unref()
      } catch {}
      return null
    }
    // The terminal calls a slot's function again whenever something that it has read changes.
    api.slots.register({ slots: { app: () => tell } })
  },
}
