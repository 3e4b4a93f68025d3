"""Put a model behind any OpenAI-compatible endpoint through a public run.

harness run --task choice --command "python -m harness.adapters.openai --url URL --model NAME"
"""

import argparse
import json
import os
from urllib.parse import urlsplit

from harness.adapters.endpoint import Endpoint
from harness.adapters.model import Model
from harness.adapters.serving import announce_wait, serve


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m harness.adapters.openai", description=__doc__)
    parser.add_argument("--url", required=True, help="the API's base, such as http://127.0.0.1:8080/v1")
    parser.add_argument("--model", required=True)
    parser.add_argument("--key-env", default="OPENAI_API_KEY", metavar="NAME", help="default: %(default)s")
    parser.add_argument("--parallel", type=int, default=4, choices=range(1, 65), metavar="N")
    parser.add_argument(
        "--max-tokens", type=int, metavar="N", help="default: 10 for a letter, 512 for text, 16000 to reason"
    )
    parser.add_argument("--constrain", action="store_true", help="hold a choice to a valid letter")
    parser.add_argument("--extra", type=json.loads, default={}, metavar="JSON", help="more request fields")
    args = parser.parse_args()
    key, place = os.environ.get(args.key_env, "").strip(), urlsplit(args.url)
    if place.scheme not in ("http", "https") or not place.hostname:
        parser.error("--url must begin with http:// or https:// and name a host")
    if args.max_tokens is not None and args.max_tokens < 1:
        parser.error("--max-tokens must be 1 or more")
    if not isinstance(args.extra, dict):
        parser.error("--extra must be a JSON object")
    if not (key.isascii() and key.isprintable()):
        parser.error(f"{args.key_env} holds characters that no key has")
    if key and place.scheme == "http" and place.hostname not in ("localhost", "127.0.0.1", "::1"):
        parser.error(f"{args.key_env} would cross the network unencrypted: use https, or unset it")
    endpoint = Endpoint(args.url, key, args.parallel, announce_wait)
    model = Model(endpoint.post, args.model, args.max_tokens, args.constrain, args.extra)
    serve(model, args.parallel, has_endpoint=True)


if __name__ == "__main__":
    main()
