"""The process that sends one message through Apprise. It prints what went wrong, if anything."""

import json
import sys


def send(url: str, title: str, body: str, urgent: bool) -> str:
    try:
        import apprise
    except ImportError:
        return "Apprise is not installed; install wakeline again, with its [notify] extra"
    sender = apprise.Apprise()
    if not sender.add(url):
        return "Apprise does not understand this entry of notify_urls"
    sent = sender.notify(
        title=title,
        body=body.replace("@", "＠"),  # or a folder's name could page a whole chat
        body_format=apprise.NotifyFormat.TEXT,  # so that it is escaped for a service with markup
        notify_type=apprise.NotifyType.WARNING if urgent else apprise.NotifyType.INFO,
    )
    return "" if sent else "the service could not be reached, or refused the message"


if __name__ == "__main__":
    problem = send(**json.load(sys.stdin))
    print(problem)
    sys.exit(bool(problem))
