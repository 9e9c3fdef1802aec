"""The `wakeline` program. Hosts call it on hot paths, so each door imports only what it needs."""

import os
import sys


def main() -> None:
    verb, arguments = sys.argv[1:2], sys.argv[2:]
    if verb == ["hook"]:
        from wakeline import hook

        os._exit(hook.main(arguments))  # it has flushed; tearing down costs an eighth of its time
    if verb == ["mcp"] and not {"-h", "--help"} & {*arguments}:
        from wakeline.mcp import server

        sys.exit(server.main(arguments))
    if verb == ["status"] and arguments == ["--line"]:
        from wakeline import line

        sys.exit(line.main())
    from wakeline.system import collector

    collector.collect_seldom()
    collector.spare_exit()
    from wakeline import cli

    cli.main(prog_name="wakeline")


if __name__ == "__main__":
    main()
