// wakeline's plugin for OpenCode. It reports what OpenCode does not store, tells shells and tools
// their session, and carries in the prompts that wakeline has prepared. It decides nothing.
import { spawn } from "node:child_process"
import { createHash } from "node:crypto"
import fs from "node:fs"
import path from "node:path"

const HOOK = ["wakeline", "hook", "opencode"]
const SERVER = ["wakeline", "mcp", "--host", "opencode"]

// A run that the agent's shell starts inherits both variables, and its output is not wakeline's.
const OWN_RUN = process.env.WAKELINE_OPENCODE_RUN && !process.env.WAKELINE_OPENCODE_SESSION

// The SDK sets this for every server that it starts.
const MAY_SERVE_PROGRAM = process.env.OPENCODE_CONFIG_CONTENT && process.argv.includes("serve")

// One process loads the plugin once for each folder that it serves, so these are shared.
const parents = new Map()
const marks = new Map() // session -> the last status of each type, and its open questions
let places // the hook's answer: where to write
let printedAt = 0

const rootOf = (id) => (parents.has(id) ? rootOf(parents.get(id)) : id)
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms).unref())

// Enough to tell two keys apart, and far too little to recover either.
const checksum = (text) => createHash("sha256").update(String(text)).digest("hex").slice(0, 8)

// One provider's name can stand for several services and keys, each with a limit of its own.
function payerOf({ options, key }) {
  const url = URL.canParse(options?.baseURL) ? new URL(options.baseURL) : { host: "", pathname: "" }
  const route = url.pathname.replace(/\/+$/, "")
  const secret = options?.apiKey ?? key
  return {
    server: url.host + (["", "/v1"].includes(route) ? "" : `/${checksum(route)}`),
    key: secret ? checksum(secret) : "",
  }
}

// Whatever happens to wakeline, nothing here may throw into OpenCode.
const harmless =
  (action) =>
  async (...args) => {
    try {
      await action(...args)
    } catch {}
  }

const hook = (payload) =>
  new Promise((resolve, reject) => {
    const options = { stdio: ["pipe", "pipe", "ignore"], detached: true, windowsHide: true }
    const child = spawn(HOOK[0], HOOK.slice(1), { ...options, timeout: 60_000 })
    let answer = ""
    child.stdout.on("data", (data) => (answer += data))
    child.on("error", reject).on("close", () => resolve(answer))
    child.stdin.on("error", reject).end(JSON.stringify({ ...payload, pid: process.pid }))
    child.unref()
  })

// Synchronous, so that it outlives a process that is killed a moment later.
function save(id) {
  if (!places) return
  const text = JSON.stringify(marks.get(id))
  const live = path.join(places.folder, `${rootOf(id)}.${id}.json`)
  for (const file of [live, `${places.outbox}${id}.marks`]) {
    fs.writeFileSync(`${file}.${process.pid}.tmp`, text, { mode: 0o600 })
    fs.renameSync(`${file}.${process.pid}.tmp`, file)
  }
}

// Whether wakeline has nothing open, and no other process has run the session since this one.
function isOrdinary(id) {
  if (!places?.calm || !fs.existsSync(places.calm)) return false
  const file = `${places.outbox}${id}.marks`
  return fs.existsSync(file) && fs.readFileSync(file, "utf8") === JSON.stringify(marks.get(id))
}

// For wakeline's runs: OpenCode is silent before the first answer, and while it streams or waits.
function print(type, fields) {
  printedAt = Date.now()
  process.stdout.write(JSON.stringify({ type: `wakeline.${type}`, ...fields }) + "\n")
}

function printSigns(type, { sessionID, status }) {
  if (type === "session.status" && status.type === "retry") print("retry", { next: status.next })
  else if (type === "session.created" && !parents.has(sessionID)) print("session", { sessionID })
  else if (Date.now() - printedAt > 1000) print("alive")
}

// A prompt's `system` is not kept for the next one. The file goes, so no subagent gets it.
function repeatSystem(message) {
  const file = process.env.WAKELINE_OPENCODE_SYSTEM
  if (!file) return
  message.system = fs.readFileSync(file, "utf8")
  fs.unlinkSync(file)
}

// A program gets the answer to the newest prompt, whoever sent it. So its wakes join its own.
function addWaitingWake(message, parts) {
  const stem = `${places.outbox}${message.sessionID}.prompt`
  const id = `${parts.at(-1).id}w` // parts are in the order of their ids
  fs.renameSync(`${stem}.message`, `${stem}.taken`)
  const text = fs.readFileSync(`${stem}.taken`, "utf8")
  const owner = { messageID: message.id, sessionID: message.sessionID }
  parts.push({ id, ...owner, type: "text", text, synthetic: true })
}

export const Wakeline = async ({ client, directory }) => {
  // A project may have a copy beside the user's.
  if ((globalThis[Symbol.for("wakeline")] ??= marks) !== marks) return {}

  if (OWN_RUN) print("alive")
  const served = new Set()
  const telling = new Map()
  const providers = new Map() // session -> the one that a hook has been told of
  const untold = new Map() // session -> its turn's provider, until a hook has noted the launch
  const putOff = new Map() // session -> the timer after which its turn's start is told
  let watcher, disposed

  const deliver = harmless(async (bell) => {
    const id = path.basename(bell, ".bell")
    if (!served.has(id)) await pause(200) // an instance that has served it goes first
    if (disposed || (marks.get(id)?.status ?? "idle") !== "idle") return
    const taken = `${places.outbox}${id}.taken`
    fs.renameSync(`${places.outbox}${id}.message`, taken) // of several takers, one succeeds
    await client.session.promptAsync(JSON.parse(fs.readFileSync(taken, "utf8")))
  })

  const ready = harmless(async () => {
    places = JSON.parse(await hook({ event: "loaded", directory }))
    for (const id of marks.keys()) save(id)
    if (disposed) return
    const ring = (name) => name?.endsWith(".bell") && deliver(name)
    watcher = fs.watch(places.folder, { persistent: false }, (_, name) => ring(name))
    watcher.on("error", () => {})
    fs.readdirSync(places.folder).forEach(ring)
  })()

  // A program's first prompt may be here before the hook's answer.
  const readyForPrompt = MAY_SERVE_PROGRAM && Promise.race([ready, pause(10_000)])

  // Hooks run side by side, and the daemon must know the launch when it reads how a turn ended.
  // So each of them notes the launch until one has done so.
  const tell = harmless(async (id) => {
    await ready
    if (!places) return
    const provider = untold.get(id)
    const event = provider ? "used" : "changed"
    await hook({ event, session: id, root: rootOf(id), provider, ...places })
    if (untold.get(id) === provider) untold.delete(id)
  })

  function mark(id, fields) {
    served.add(id)
    marks.set(id, { ...marks.get(id), ...fields })
    save(id)
  }

  // One hook at a time for a session, and one more if it has changed meanwhile.
  async function tellChange(id) {
    if (telling.has(id)) return telling.set(id, true)
    do {
      telling.set(id, false)
      putOff.delete(id)
      await tell(id)
    } while (telling.get(id))
    telling.delete(id)
  }

  // The start of a further turn is told with the next change, or once its request is on its way.
  async function tellLater(id) {
    const timer = pause(1000)
    putOff.set(id, timer)
    await timer
    if (putOff.get(id) === timer) await tellChange(id)
  }

  function onEvent({ event: { type, properties } }) {
    const { sessionID: id, info, status } = properties
    if (/^session\.(created|updated)$/.test(type) && info.parentID)
      parents.set(info.id, info.parentID)
    if (OWN_RUN) printSigns(type, properties)
    const asking = { ...marks.get(id)?.asking }
    if (type === "session.status" && status.type !== marks.get(id)?.status) {
      const latest = { status: status.type, [status.type]: { ...status, at: Date.now() } }
      const isFurtherTurn = status.type === "busy" && marks.get(id)?.status === "idle"
      const mayWait = isFurtherTurn && isOrdinary(id)
      mark(id, status.type === "idle" ? { ...latest, asking: {}, provider: null } : latest)
      if (mayWait) return void tellLater(id)
      if (status.type === "busy" && !OWN_RUN && !providers.has(id)) return // its request will tell
    } else if (/^(permission|question)\.asked$/.test(type)) {
      mark(id, { asking: { ...asking, [properties.id]: type.split(".")[0] } })
    } else if (/^(permission|question)\.(replied|rejected)$/.test(type)) {
      delete asking[properties.requestID]
      mark(id, { asking })
    } else return
    void tellChange(id)
  }

  return {
    event: harmless(onEvent),
    config: harmless((config) => {
      config.mcp = { wakeline: { type: "local", command: SERVER }, ...config.mcp }
      // wakeline's tools run no command. A rule of the user's that names them still wins.
      const { "*": usual, ...rules } = config.permission ?? {}
      if (usual === "ask" && Object.keys(config.permission)[0] === "*")
        config.permission = { "*": usual, "wakeline_*": "allow", ...rules }
    }),
    "chat.message": harmless(async ({ sessionID, model }, { message, parts }) => {
      await readyForPrompt
      if (!OWN_RUN) return addWaitingWake(message, parts)
      if (!process.env.WAKELINE_OPENCODE_COMPACT) return repeatSystem(message)
      // `run` has no way to compact, so wakeline's run for that ends before its prompt is stored.
      await client.session.summarize({ path: { id: sessionID }, body: model }).catch(() => {})
      process.exit(0)
    }),
    "chat.params": harmless(({ sessionID, agent, provider }) => {
      if (OWN_RUN) print("alive")
      if (agent === "title") return
      const info = provider.info ?? provider
      const { id, source, env } = info
      mark(sessionID, { ...payerOf(info), request: { at: Date.now() } })
      if (!OWN_RUN && marks.get(sessionID)?.provider !== id) {
        marks.set(sessionID, { ...marks.get(sessionID), provider: id })
        const mayWait = providers.get(sessionID) === id && putOff.has(sessionID)
        providers.set(sessionID, id)
        untold.set(sessionID, { id, source, env })
        if (!mayWait) void tell(sessionID)
      }
    }),
    "shell.env": harmless(({ sessionID }, { env }) => {
      if (sessionID) env.WAKELINE_OPENCODE_SESSION = rootOf(sessionID)
    }),
    "tool.execute.before": harmless(({ tool, sessionID }, { args }) => {
      if (tool.startsWith("wakeline_"))
        args.wakeline_caller = { root: rootOf(sessionID), session: sessionID }
    }),
    dispose: harmless(async () => {
      disposed = { at: Date.now() }
      watcher?.close()
      for (const id of served) mark(id, { status: "idle", asking: {}, disposed })
      // The daemon sees the close of older sessions at its next look.
      const newest = [...served].filter((id) => !parents.has(id)).slice(-3)
      const told = newest.map(tell)
      await Promise.race([Promise.all(told), pause(places ? 50 : 2000)])
    }),
  }
}
