"""Runs Google's engine for agy-conform, through the package's public API.

Importing the package takes longer than most scenarios, so this process does it
once, and forks for each socket that arrives on its standard input. On that
socket go lines of JSON: first the settings, then agy's stream-json events, and
a "hook" event for each tool call, whose answer is the next line.
"""

import asyncio
import gc
import importlib.metadata
import json
import os
import signal
import socket
import uuid

import websockets.asyncio.client  # noqa: F401 (the package would import it in each fork)
from google.antigravity import Agent, LocalAgentConfig, types
from google.antigravity.connections.local import local_connection  # noqa: F401 (the package would import it in each fork)
from google.antigravity.hooks import hooks, policy


def configure(settings, decide):
    model = types.ModelTarget(
        name="gemini-scripted",
        types=[types.ModelType.TEXT, types.ModelType.IMAGE],
        endpoint=types.GeminiAPIEndpoint(base_url=settings["model"], api_key="dummy"),
    )
    return LocalAgentConfig(
        models=[model],
        # The scripted model reads no instructions, and the engine's own are sent with every request.
        system_instructions=types.CustomSystemInstructions(text="Follow the script."),
        capabilities=types.CapabilitiesConfig(
            enabled_tools=[tool for tool in types.BuiltinTools if tool != "ask_question"],
            run_command_config=types.RunCommandConfig(enable_sandbox=settings["sandbox"]),
        ),
        policies=[policy.allow_all()],
        hooks=[] if settings["ungated"] else [hooks.pre_tool_call_decide(decide)],
        workspaces=settings["workspaces"],
        app_data_dir=settings["data"],
        save_dir=settings["dir"],
        conversation_id=settings["conversation"] or str(uuid.uuid4()),
        session_continuation_mode=types.SessionContinuationMode.CREATE_OR_RESUME,
    )


async def converse(connection):
    reader, writer = await asyncio.open_unix_connection(sock=connection, limit=64 << 20)

    def emit(**event):
        writer.write(json.dumps(event).encode() + b"\n")

    async def decide(call):
        emit(event="hook", step=int(call.step_id.rpartition(":")[2]), args=call.args)
        return types.HookResult(**json.loads(await reader.readline()))

    emit(event="forked", pid=os.getpid())
    settings = json.loads(await reader.readline())
    os.dup2(os.open(settings["log"], os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), 2)
    os.chdir(settings["cwd"])
    os.environ.clear()
    os.environ.update(entry.split("=", 1) for entry in settings["env"])
    config = configure(settings, decide)
    async with Agent(config) as agent:
        emit(event="init", conversation_id=config.conversation_id)
        while line := await reader.readline():
            try:
                response = await agent.chat(json.loads(line)["message"]["content"])
                emit(event="result", result=await response.text())
            except types.AntigravityExecutionError as error:
                emit(event="result", result=str(error))


def main():
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the kernel reaps the forks
    importlib.metadata.version("google-antigravity")  # each fork would search for the package anew
    gc.freeze()  # a collection in a fork would copy every page of the imports
    requests = socket.socket(fileno=0)
    requests.send(b"\n")
    while descriptors := socket.recv_fds(requests, 1, 1)[1]:
        os.set_inheritable(descriptors[0], False)
        with socket.socket(fileno=descriptors[0]) as connection:
            if os.fork() == 0:
                os.setsid()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                return asyncio.run(converse(connection))


main()
