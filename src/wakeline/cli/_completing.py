"""Completing names in a shell. A title is a model's text, which no shell may run or expand."""

import os
import re
import shlex

import click
from click.shell_completion import BashComplete, CompletionItem, FishComplete, add_completion_class

from wakeline.core.errors import UserError

# click's own scripts drop backslashes and expand globs in bash, and cut at a comma in fish.
_BASH = """\
%(complete_func)s() {
    local IFS=$'\\n' line
    COMPREPLY=()
    while read -r line; do
        case $line in
            plain,*) COMPREPLY+=("${line#plain,}") ;;
            dir,*) compopt -o dirnames ;;
            file,*) compopt -o default ;;
        esac
    done <<< "$(env COMP_WORDS="${COMP_WORDS[*]}" COMP_CWORD="$COMP_CWORD" \\
        %(complete_var)s=bash_complete "$1")"
}
complete -o nosort -F %(complete_func)s %(prog_name)s
"""
_FISH = """\
function %(complete_func)s
    set -l words (commandline -cp | string collect)
    set -l word (commandline -t)
    for line in (env %(complete_var)s=fish_complete COMP_WORDS="$words" COMP_CWORD="$word" \\
            %(prog_name)s)
        set -l parts (string split --max 1 , -- $line)
        switch $parts[1]
            case dir
                __fish_complete_directories $parts[2]
            case file
                __fish_complete_path $parts[2]
            case plain
                printf '%%s\\n' $parts[2]
        end
    end
end
complete --no-files --command %(prog_name)s --arguments "(%(complete_func)s)"
"""
# A word whose last quote is still open: what stands before that quote, and the quote.
_OPEN_QUOTE = re.compile(r"""((?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^\\'"])*+)(['"]).*""")


class _Bash(BashComplete):
    source_template = _BASH

    def format_completion(self, item: CompletionItem[str]) -> str:
        """Bash puts a candidate on the command line as it is, so it is quoted here."""
        if not item.is_name:
            return super().format_completion(item)
        words = os.environ["COMP_WORDS"].split("\n")[int(os.environ["COMP_CWORD"]) :]
        return f"{item.type},{_for_bash(item.value, typed=words[0] if words else '')}"


class _Fish(FishComplete):
    source_template = _FISH


def register() -> None:
    add_completion_class(_Bash)
    add_completion_class(_Fish)


def session_names(ctx: click.Context, _: click.Parameter, start: str) -> list[CompletionItem[str]]:
    return _offer(ctx, start, with_sessions=True, kinds=())


def wake_names(ctx: click.Context, _: click.Parameter, start: str) -> list[CompletionItem[str]]:
    return _offer(ctx, start, with_sessions=True, kinds=("job", "condition", "schedule"))


def schedule_names(ctx: click.Context, _: click.Parameter, start: str) -> list[CompletionItem[str]]:
    return _offer(ctx, start, with_sessions=False, kinds=("schedule",))


def machine_names(_ctx: click.Context, _: click.Parameter, start: str) -> list[str]:
    from wakeline.machines import known

    try:
        return [machine.name for machine in known.every() if machine.name.startswith(start)]
    except (UserError, OSError):
        return []


def _offer(
    ctx: click.Context, start: str, with_sessions: bool, kinds: tuple[str, ...]
) -> list[CompletionItem[str]]:
    from wakeline.actions import name_search

    if ctx.find_root().params.get("machine"):  # this machine's names mean nothing there
        return []
    try:
        names = name_search.to_offer(with_sessions, kinds)
    except (UserError, OSError):  # an error would be printed into the line that is being typed
        return []
    fitting = (name for name in names if name.casefold().startswith(start.casefold()))
    return [CompletionItem(name, is_name=True) for name in fitting]


def _for_bash(name: str, typed: str) -> str:
    """Bash replaces the word that was typed, or only its part from an open quote on."""
    opened = _OPEN_QUOTE.fullmatch(typed)
    if not opened:
        return name if re.fullmatch(r"[\w.-]+", name) else _in_single_quotes(name)
    rest = name[len("".join(shlex.split(opened[1]))) :]
    if opened[2] == "'":
        return _in_single_quotes(rest)
    if re.search(r'[$`"\\!]', rest):  # double quotes would not keep these as text
        return f'""{_in_single_quotes(rest)}""'
    return f'"{rest}"'


def _in_single_quotes(text: str) -> str:
    """Always with the quotes, so that candidates which begin alike still do."""
    return "'" + text.replace("'", """'"'"'""") + "'"
