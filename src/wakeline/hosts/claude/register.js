// wakeline's Claude Code mod. It keeps the limit menu from opening by itself, and writes each
// quota reading, the `rateLimits` list as JSON, to <Claude Code's home>/wakeline-quota.json.
// It also shows wakeline's lines, as notices in the transcript, which the model is not sent.
export function register(on) {
  // The menu holds back every wake. Claude Code opens it by submitting the command in the
  // user's name, and only a person's Enter also clears the input box.
  let typed = false
  let shown = '' // wakeline's last line since a turn ended

  // A filter spares every other key, and every other prompt, the trip to this module's thread.
  on('prompt.change', { origin: { kind: 'clear' } }, async ($, e, next) => {
    typed = true
    return next(e)
  })

  on('turn.complete', async ($, e, next) => {
    typed = false
    shown = ''
    return next(e)
  })

  on('command.run', { command: 'rate-limit-options' }, async ($, e, next) => {
    const asked = typed || e.origin?.kind !== 'composer'
    typed = false
    if (asked || ((await $.env.get('WAKELINE_IGNORE')) || '0') !== '0') return next(e)
    return { text: 'This menu stays closed so that wakes can arrive. Type the command to open it.' }
  })

  // wakeline leaves a line beside the session's bell, and rings. It rings for wakes too.
  on('classic.FileChanged', async ($, e, next) => {
    if (e.file_path.endsWith(`-${e.session_id}.bell`)) {
      const notice = await $.fs.read(e.file_path.replace(/bell$/, 'notice')).catch(() => '{}')
      const { line = '' } = JSON.parse(notice)
      if (line && line !== shown) $.ui.log(line)
      shown = line
    }
    return next(e)
  })

  // Claude Code shows a wake under a fixed name, so its first line is added here.
  on('prompt.submit', { origin: { kind: 'task-notification' } }, async ($, e, next) => {
    const wake = /^wakeline: \[wakeline\] (.*) \(wl-[0-9a-f]{16}\)$/m.exec(e.text)
    if (wake && (await $.env.get('CLAUDE_CODE_ENTRYPOINT')) === 'cli') $.ui.log(wake[1])
    return next(e)
  })

  on('session.measure', async ($, e, next) => {
    if (e.rateLimits?.length) {
      const user = (await $.env.get('USERPROFILE')) || (await $.env.get('HOME'))
      const home = (await $.env.get('CLAUDE_CONFIG_DIR')) || `${user}/.claude`
      await $.fs.write(`${home}/wakeline-quota.json`, JSON.stringify(e.rateLimits)).catch(() => {})
    }
    return next(e)
  })
}
