"""Sends one message with OpenAI's client, and prints the answer.

Usage: openai_client.py IDEMPOTENCY_KEY MESSAGE, with OPENAI_BASE_URL and OPENAI_API_KEY in the environment.
"""

import sys

from openai import OpenAI

idempotency_key, message = sys.argv[1:]
completion = OpenAI(max_retries=20).chat.completions.create(
    model="holdfast",
    messages=[{"role": "user", "content": message}],
    extra_headers={"Idempotency-Key": idempotency_key, "x-holdfast-session-key": "main"},
)
print(completion.choices[0].message.content)
