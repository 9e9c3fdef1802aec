"""What a task's rounds tell the agent, and how the agent says that the task has ended.

The signal is a word and the round's code, alone on the last line of the answer. No message holds
the two side by side, so echoing one cannot end a task, and no older text can know the code.
"""

import re
import textwrap

from wakeline.core.wording import fenced
from wakeline.features.task.rounds import Task

ASKED_TO_GO_ON = "The user has asked for the task to go on."
_FENCE = re.compile(r" {0,3}(`{3,}(?=[^`]*$)|~{3,})(.*)")


def opening(task: Task, code: str, prompt: str) -> str:
    """The prompt comes last, so that it arrives as it is, to its final byte."""
    return f"The user has left you a task to do unattended.\n{_rules(task, code)}\n\n{prompt}"


def going_on(task: Task, code: str) -> str:
    news = task.note or f"Round {task.rounds + 1} of the task begins."
    go_on = "Go on with the task from where it stands. Do not repeat work that is already done."
    return f"{news}\n{go_on}\n{_rules(task, code)}"


def answered(task: Task, code: str, headline: str, reply: str) -> str:
    """The reply comes last, as a prompt does."""
    news = task.note.removeprefix(ASKED_TO_GO_ON).strip()
    go_on = "It is at the end of this message. Take it into account, and go on with the task."
    return "\n".join(filter(None, [headline, go_on, news, _rules(task, code)])) + f"\n\n{reply}"


def check_failed(ending: str, output: str) -> str:
    return f"The task is not done: the user's check {ending}.\n{fenced(output)}"


def signal_in(answer: str, code: str) -> str:
    """What the answer's last line signals: "done", "blocked" or nothing."""
    *before, last = answer.rstrip().split("\n")
    word = rf" {{0,3}}\**`?(done|blocked)[ :-]+{re.escape(code)}[*`.]*"
    found = re.fullmatch(word, last, re.IGNORECASE) if code else None
    return found[1].lower() if found and not _in_fence(before) else ""


def without_signal(answer: str, code: str) -> str:
    return answer.rstrip().rpartition("\n")[0].rstrip() if signal_in(answer, code) else answer


def _rules(task: Task, code: str) -> str:
    alone = "Nobody is there to answer questions."
    again = "Whenever your turn ends, you are asked to go on"
    blocked = (
        "If you cannot go on without a person, say what you need, and end that answer with a line "
        "that holds only the word BLOCKED, a space and this round's code."
    )
    work = "your item of the plan" if task.plan else "all of the task"
    done = (
        f"Once {work} is done, end your final answer with a line that holds only the "
        "word DONE, a space and this round's code."
    )
    if "check" in task.gate:
        done += (
            " That counts only if the user's check then passes; if not, you are shown its output."
            f" The check is this shell command:\n{textwrap.indent(task.gate['check'], '    ')}\n"
        )
    told = f"This round's code is {code}."
    return {
        "signal": f"{alone} {again}. {done} {blocked} {told}",
        "until": f"{alone} {again}, until a check of the user's passes. {blocked} {told}",
        "once": f"{alone} Finish it in this turn.",
        "forever": f"{alone} {again}, until the user stops the task.",
    }[task.mode]


def _in_fence(lines: list[str]) -> bool:
    opened = ""
    for fence in filter(None, map(_FENCE.match, lines)):
        if not opened:
            opened = fence[1]
        elif fence[1].startswith(opened) and not fence[2].strip():
            opened = ""
    return bool(opened)
