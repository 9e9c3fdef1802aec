// A program on OpenCode's SDK. It starts its server, and takes its orders as JSON-RPC on stdin.
import { createInterface } from "node:readline"
import { pathToFileURL } from "node:url"

const [library, config] = process.argv.slice(2)
const { createOpencode } = await import(pathToFileURL(`${library}/dist/index.js`))
const { client, server } = await createOpencode({
  port: 0,
  timeout: 60_000,
  config: JSON.parse(config),
})

async function obey({ id, method, params }) {
  const { data, error } = await client.session[method](params)
  console.log(JSON.stringify(error ? { id, error } : { id, result: data }))
}

for await (const line of createInterface({ input: process.stdin })) void obey(JSON.parse(line))
server.close()
