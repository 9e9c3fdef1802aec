"""Keeps one session open, and takes the next result for the answer to each question."""

import asyncio
import json
import sys

from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient


async def main():
    async with ClaudeSDKClient(ClaudeAgentOptions(**json.loads(sys.argv[1]))) as client:
        while line := await asyncio.to_thread(sys.stdin.readline):
            await client.query(json.loads(line))
            *_, result = [message async for message in client.receive_response()]
            reply = {"session": result.session_id, "answers": [result.result]}
            print(json.dumps(reply), flush=True)


asyncio.run(main())
