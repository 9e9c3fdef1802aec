"""A program on Codex's Python SDK. It asks each line of its input, in one thread."""

import json
import sys

from openai_codex import Codex

with Codex() as codex:
    thread = codex.thread_resume(sys.argv[1]) if sys.argv[1:] else codex.thread_start()
    for line in sys.stdin:
        try:
            reply = {"answer": thread.run(json.loads(line)).final_response}
        except RuntimeError as error:
            reply = {"error": str(error)}
        print(json.dumps({"thread": thread.id, **reply}), flush=True)
