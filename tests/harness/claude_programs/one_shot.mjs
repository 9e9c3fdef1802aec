// Makes one query() of each question. Each resumes the session of the one before.
import { createInterface } from 'node:readline'

const { query } = await import(process.argv[2])
const options = JSON.parse(process.argv[3])

for await (const line of createInterface({ input: process.stdin })) {
  const answers = []
  try {
    for await (const message of query({ prompt: JSON.parse(line), options })) {
      options.resume = message.session_id ?? options.resume
      if (message.type === 'result') answers.push(message.result)
    }
  } catch (error) {
    answers.push(`thrown: ${error.message}`)
  }
  console.log(JSON.stringify({ session: options.resume, answers }))
}
