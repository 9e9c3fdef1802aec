"""`wakeline --on NAME`: the rest of the command line is that machine's to parse."""

import click

_OWN_OPTIONS = ("--on", "--cd")


class Elsewhere(click.Command):
    """Stands in for any verb, also for one that only a newer wakeline has."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.args = args
        return []

    def invoke(self, ctx: click.Context) -> None:
        run(ctx.find_root(), ctx.args)


def run(root: click.Context, words: list[str]) -> None:
    from wakeline.machines import running

    folder, words = _without_folder(root.params["folder"], words)
    if folder == "":  # as from an unset variable, which must not mean the home folder
        raise click.UsageError("--cd is empty.", root)
    root.meta["json"] = "--json" in running.own_words(words)
    root.exit(running.run(root.params["machine"], folder, words))


def with_end_of_options(args: list[str]) -> list[str]:
    """After `--on NAME`, `--version` and `--help` are that machine's too."""
    end = 0
    while end < len(args) and args[end].partition("=")[0] in _OWN_OPTIONS:
        end += 1 if "=" in args[end] else 2
    is_elsewhere = any(word.partition("=")[0] == "--on" for word in args[:end])
    if is_elsewhere and args[end:] in (["--version"], ["--help"], ["-h"]):
        return [*args[:end], "--", *args[end:]]
    return args


def explained(error: click.NoSuchOption) -> click.UsageError:
    """For an option that stands on the wrong side of the verb."""
    is_before_verb = error.ctx is not None and error.ctx.parent is None
    if error.option_name == "--on":
        advice = "--on goes before the command, as in: wakeline --on NAME status"
    elif error.option_name == "--everywhere" and is_before_verb:
        advice = "--everywhere goes after the command, as in: wakeline status --everywhere"
    else:
        return error
    return click.UsageError(advice, error.ctx)


def _without_folder(folder: str | None, words: list[str]) -> tuple[str | None, list[str]]:
    """`--cd DIR` may also stand among the verb's own options, none of which has that name."""
    for place, word in enumerate(words if folder is None else ()):
        if word == "--":
            break
        if word.startswith("--cd="):
            return word.removeprefix("--cd="), words[:place] + words[place + 1 :]
        if word == "--cd" and words[place + 1 :]:
            return words[place + 1], words[:place] + words[place + 2 :]
    return folder, words
