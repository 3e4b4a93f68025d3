"""Each starter serves the run's model to the unmodified `openai` client, and can answer in batches."""

import json
import subprocess
import sys

import pytest

import harness
from harness.public.transcript import Transcript
from support import fixture_row, program, write_jsonl
from support.chat import command_for, starter

LANGUAGES = ["python", "node", pytest.param("go", marks=pytest.mark.long)]

CLIENT = """
import sys
from concurrent.futures import ThreadPoolExecutor
import openai, pydantic

class Verdict(pydantic.BaseModel):
    verdict: str

client = openai.OpenAI()
create, asked = client.chat.completions.create, {"model": "m", "messages": [{"role": "user", "content": "قل"}]}
said = '{"verdict": "warn"}'
assert create(**asked).choices[0].message.content == said
assert "".join(chunk.choices[0].delta.content for chunk in create(**asked, stream=True)) == said
assert client.chat.completions.parse(**asked, response_format=Verdict).choices[0].message.parsed.verdict == "warn"
with ThreadPoolExecutor(4) as threads:
    assert {reply.usage.total_tokens for reply in threads.map(lambda _: create(**asked), range(4))} == {22}
with client.chat.completions.stream(**asked) as stream:
    assert stream.get_final_completion().choices[0].message.tool_calls[0].function.name == "look_up"
try:
    create(**asked)
    sys.exit("The ninth call was answered.")
except openai.BadRequestError as error:
    assert "at most 8 calls" in error.message
try:
    client.embeddings.create(model="m", input="text")
    sys.exit("Embeddings were answered.")
except openai.NotFoundError:
    pass
"""
# The client is a child of the verifier, so that the real one can be put to a server in any language.
RUNS_THE_CLIENT = {
    "python": """
import subprocess
def verify(answer, context):
    subprocess.run(COMMAND, check=True)
    return {"verdict": "fail"}
""",
    "node": """
import { execFile } from "node:child_process";
import { promisify } from "node:util";
const [program, ...rest] = COMMAND;
export const verify = () => promisify(execFile)(program, rest).then(() => ({ verdict: "fail" }));
""",
    "go": """package main
import ("encoding/json"; "os"; "os/exec")
const Method = "verify"
type Request struct{}
func Load() {}
func Respond(Request) (map[string]string, error) {
    var words []string
    json.Unmarshal([]byte(`COMMAND`), &words)
    child := exec.Command(words[0], words[1:]...)
    child.Stderr = os.Stderr
    return map[string]string{"verdict": "fail"}, child.Run()
}
""",
}
# A batch takes a tenth of a second, whatever its size, and fails if it holds a bad request.
BATCHING = {
    "python": """
import time
BATCH_SIZE = 8
def verify_batch(requests):
    time.sleep(0.1)
    assert not any("[boom]" in request["answer"] for request in requests)
    return [{"verdict": "fail", "reason": request["answer"], "score": len(requests)} for request in requests]
""",
    "node": """
import { setTimeout as sleep } from "node:timers/promises";
export const BATCH_SIZE = 8;
export async function verifyBatch(requests) {
  await sleep(100);
  if (requests.some(({ answer }) => answer.includes("[boom]"))) throw new Error("boom");
  return requests.map(({ answer }) => ({ verdict: "fail", reason: answer, score: requests.length }));
}
""",
    "go": """package main
import ("strings"; "time")
const Method = "verify"
type Request struct{ Answer string }
func Respond(Request) (any, error) { panic("the batch function takes its place") }
func Load() {
    Batch(8, func(requests []Request) (results []map[string]any, _ error) {
        time.Sleep(100 * time.Millisecond)
        for _, request := range requests {
            if strings.Contains(request.Answer, "[boom]") { panic("boom") }
            result := map[string]any{"verdict": "fail", "reason": request.Answer, "score": len(requests)}
            results = append(results, result)
        }
        return
    })
}
""",
}


def run_starter(folder, lang, source, orders, **options):
    harness.new(folder / "mine", lang=lang).source.write_text(source)
    command = command_for(folder / "mine")
    if lang == "go":
        subprocess.run([program("go"), "build", "-o", "candidate", "."], cwd=folder / "mine", check=True)
        command = str(folder / "mine/candidate")
    elif lang == "node":
        command = f"{program('node')} {folder}/mine/serve.mjs"
    rows = [fixture_row(at, "fail", order) for at, order in enumerate(orders)]
    return harness.run(command=command, fixtures=write_jsonl(folder / "set.jsonl", rows), **options).record


@pytest.mark.long
@pytest.mark.parametrize("lang", LANGUAGES)
def test_the_openai_client_works_as_it_is(lang, endpoint, tmp_path):
    (tmp_path / "client.py").write_text(CLIENT)
    source = RUNS_THE_CLIENT[lang].replace(
        "COMMAND", json.dumps([sys.executable, str(tmp_path / "client.py")])
    )
    call = {"id": "c", "type": "function", "function": {"name": "look_up", "arguments": "{}"}}

    def call_a_tool():
        endpoint.message = {"role": "assistant", "content": None, "tool_calls": [call]}

    endpoint.message = {"role": "assistant", "content": '{"verdict": "warn"}'}
    endpoint.faults = [*[None] * 6, call_a_tool]
    heard = Transcript()
    options = {"model_url": endpoint.url, "listener": heard, "limits": {"timeout_s": 120}}
    record = run_starter(tmp_path, lang, source, ["x"], **options)
    assert not record.faults, heard.said.decode()
    assert (record.origin.model_usage.calls, record.origin.model_usage.refused) == (8, 1)
    assert endpoint.requests[0]["messages"][0]["content"] == "قل"
    assert not any("stream" in request for request in endpoint.requests)


def test_a_verifier_may_ask_the_model_as_it_loads(endpoint, tmp_path):
    folder = starter(tmp_path / "mine")
    with open(folder / "verifier.py", "a") as source:
        source.write('GREETING = {"name": chat("[say early]")}')
    done = harness.run(command=command_for(folder), ids=["pub-001"], model_url=endpoint.url)
    assert (done.record.origin.verifier.calls_itself, done.record.score["errors"]) == ("early", 0)


@pytest.mark.parametrize("lang", LANGUAGES)
def test_a_batch_function_gets_many_requests_and_a_bad_one_costs_only_itself(lang, tmp_path):
    entries = run_starter(tmp_path, lang, BATCHING[lang], ["x"] * 32 + ["[boom]"]).entries
    assert [entry.fault for entry in entries] == [None] * 32 + ["error-reply"]
    assert all(entry.reason == entry.fixture.answer for entry in entries[:-1])
    assert max(entry.score for entry in entries[:-1]) == 8
    # The sleep is a floor, so this says nothing of the machine's speed.
    assert sorted(entry.seconds for entry in entries)[len(entries) // 2] >= 0.05


@pytest.mark.long
@pytest.mark.parametrize(
    "lang", ["python", *(pytest.param(lang, marks=pytest.mark.slow) for lang in ("node", "go"))]
)
def test_a_change_to_the_code_leaves_the_weights_layer_as_it_was(lang, engine, build_image, tmp_path):
    if lang != "python":
        program(lang)
    made = harness.new(tmp_path, lang=lang)
    (tmp_path / "weights/model.bin").write_bytes(bytes(30 << 20))
    (tmp_path / "table.json").write_text("{}")

    def layers():
        image = build_image(tmp_path)
        sizes = [step["Size"] for step in engine.history(image) if "COPY" in step["CreatedBy"]]
        return engine.inspect_image(image)["RootFS"]["Layers"], sizes

    before, (code, weights) = layers()
    made.source.write_text(made.source.read_text().replace("114", "113"))
    after, _ = layers()
    assert code < 30 << 20 <= weights
    assert (before[:-1], before[-1] == after[-1]) == (after[:-1], False)


@pytest.mark.parametrize(
    ("lang", "source"),
    [("python", "import absent"), ("node", 'import "absent";'), ("node", "process.exit(1);")],
)
def test_reading_in_the_background_does_not_keep_a_verifier_from_exiting(lang, source, endpoint, tmp_path):
    with pytest.raises(harness.CheckFailed, match="exited with status 1"):
        run_starter(tmp_path, lang, source, ["x"], model_url=endpoint.url, limits={"startup_s": 20})
