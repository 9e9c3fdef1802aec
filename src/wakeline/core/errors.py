"""The one exception that a person is expected to see."""


class UserError(Exception):
    """A refusal or failure with a stable `code`, its cause in words, and the fix."""

    exit_code = 1

    def __init__(self, code: str, message: str, hint: str = "") -> None:
        super().__init__(f"{message} {hint}".strip())
        self.code = code
        self.message = message
        self.hint = hint
        self.for_terminal = message  # may have titles, which nothing else is to be given
