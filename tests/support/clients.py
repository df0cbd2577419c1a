"""Asks a server for a hero through each library: .venv/clients/bin/python clients.py URL

Only the address is set; all else is each library's default. It prints one JSON object, with the
hero or the traceback for each way of asking.
"""

import json
import os
import runpy
import sys
import traceback
from pathlib import Path

ROOT = Path(__file__).parents[2]
Hero = runpy.run_path(str(ROOT / "structgen/schemas/builtin.py"))["Hero"]
TEXT = (
    "Batman guards Gotham City. Behind the mask is Bruce Wayne, who relies on martial arts and "
    "deduction. He first appeared in Detective Comics, issue 27, in 1939."
)
MODEL = "gpt-4o"
MESSAGES = [{"role": "user", "content": TEXT}]
WAYS = {}


def way(function):
    WAYS[function.__name__] = function
    return function


@way
def openai_chat():
    import openai

    completions = openai.OpenAI().chat.completions
    completion = completions.parse(model=MODEL, messages=MESSAGES, response_format=Hero)
    return completion.choices[0].message.parsed


@way
def openai_tool():
    import openai

    tools = [openai.pydantic_function_tool(Hero)]
    completion = openai.OpenAI().chat.completions.parse(model=MODEL, messages=MESSAGES, tools=tools)
    return completion.choices[0].message.tool_calls[0].function.parsed_arguments


@way
def openai_responses():
    import openai

    return openai.OpenAI().responses.parse(model=MODEL, input=TEXT, text_format=Hero).output_parsed


@way
def instructor_tools():
    import instructor

    client = instructor.from_provider(f"openai/{MODEL}")
    return client.create(messages=list(MESSAGES), response_model=Hero)


@way
def instructor_partial():
    import instructor

    client = instructor.from_provider(f"openai/{MODEL}")
    *_, last = client.create_partial(messages=list(MESSAGES), response_model=Hero)
    return Hero.model_validate(last.model_dump())


@way
def instructor_iterable():
    """Its list is an optional field."""
    import instructor

    client = instructor.from_provider(f"openai/{MODEL}")
    return next(iter(client.create_iterable(messages=list(MESSAGES), response_model=Hero)))


@way
def instructor_retry():
    import instructor
    import pydantic

    seen = []

    class Doubted(Hero):
        @pydantic.model_validator(mode="after")
        def refuse_the_first(self):
            seen.append(self)
            if len(seen) == 1:
                raise ValueError("Check the year.")
            return self

    client = instructor.from_provider(f"openai/{MODEL}")
    hero = client.create(messages=list(MESSAGES), response_model=Doubted)
    assert len(seen) == 2
    return hero


@way
def pydantic_ai_default():
    from pydantic_ai import Agent

    return Agent(f"openai:{MODEL}", output_type=Hero).run_sync(TEXT).output


@way
def pydantic_ai_chat():
    from pydantic_ai import Agent

    return Agent(f"openai-chat:{MODEL}", output_type=Hero).run_sync(TEXT).output


@way
def pydantic_ai_stream():
    from pydantic_ai import Agent

    return Agent(f"openai:{MODEL}", output_type=Hero).run_stream_sync(TEXT).get_output()


@way
def pydantic_ai_agent():
    """A tool of its own, an output tool, and a retry."""
    from pydantic_ai import Agent, ModelRetry

    agent, seen = Agent(f"openai:{MODEL}", output_type=Hero), []

    @agent.tool_plain
    def look_up_hero(name: str) -> str:
        """Finds the facts about a superhero."""
        return TEXT

    @agent.output_validator
    def refuse_the_first(hero):
        seen.append(hero)
        if len(seen) == 1:
            raise ModelRetry("Check the year.")
        return hero

    return agent.run_sync("Look up Batman.").output


@way
def langchain_structured():
    from langchain_openai import ChatOpenAI

    return ChatOpenAI(model=MODEL).with_structured_output(Hero).invoke(TEXT)


@way
def langchain_tools():
    from langchain_openai import ChatOpenAI

    (call,) = ChatOpenAI(model=MODEL).bind_tools([Hero]).invoke(TEXT).tool_calls
    return Hero.model_validate(call["args"])


@way
def litellm_format():
    import litellm

    completion = litellm.completion(f"openai/{MODEL}", MESSAGES, response_format=Hero)
    return Hero.model_validate_json(completion.choices[0].message.content)


@way
def litellm_tools():
    """The call goes back as the library gave it, with its result."""
    import litellm

    tool = {
        "type": "function",
        "function": {"name": "save", "parameters": Hero.model_json_schema()},
    }
    message = litellm.completion(f"openai/{MODEL}", MESSAGES, tools=[tool]).choices[0].message
    (call,) = message.tool_calls
    result = {"role": "tool", "tool_call_id": call.id, "name": "save", "content": "Saved."}
    litellm.completion(f"openai/{MODEL}", [*MESSAGES, message, result], max_tokens=4)
    return Hero.model_validate_json(call.function.arguments)


def stay_on_this_machine(name, arguments):
    if name == "socket.getaddrinfo" and arguments[0] not in ("127.0.0.1", b"127.0.0.1"):
        raise OSError(f"A library looked for {arguments[0]}.")


def main(url, *names):
    sys.addaudithook(stay_on_this_machine)
    os.environ |= {
        "OPENAI_BASE_URL": f"{url}/v1",
        "OPENAI_API_KEY": "unused",
        "NO_PROXY": "127.0.0.1",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",  # or it fetches prices on import
        "LANGSMITH_TRACING": "false",
    }
    found = {}
    for name in names or WAYS:
        try:
            found[name] = WAYS[name]().model_dump()
        except Exception:
            found[name] = traceback.format_exc()
    print(json.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
