"""Perform one job: run a notebook's steps within the limits, and bring back plain JSON."""

from __future__ import annotations

import contextlib
import json
import queue
import threading
import time
from dataclasses import dataclass
from typing import Any

import psutil

from autograde.execution import launching, sandbox
from autograde.execution.launching import Line, StartError

Json = dict[str, Any]

VERSION = 1
POLL_SECONDS = 0.1
PATIENCE = 5  # times its limit that a cell may take by the clock, when the machine is busy
MOST_STOPS = 12
MOST_REPLY_BYTES = 40_000_000  # of one cell: its kept output, at JSON's worst
MOST_OUTPUT_BYTES = 20_000_000  # of a notebook, after which pictures are left out


@dataclass(frozen=True)
class Limits:
    """What a student's code may use: ``seconds`` for each cell, and the rest at any moment."""

    seconds: float = 30.0
    megabytes: int = 2048
    processes: int = 32


@dataclass(frozen=True)
class Job:
    """One notebook to run. It needs no file of the course, so it can go to another machine.

    Each step is a cell's ``source`` or a check's ``inputs``. ``files`` are in base 64.
    """

    steps: list[Json]
    files: dict[str, str]
    modules: list[str]
    limits: Limits
    private: tuple[str, ...] = ()
    version: int = VERSION


class Stopped(Exception):
    """A step has passed a limit, or ended its process. The text completes "the cell ..."."""


class Conversation:
    """Orders and replies. They pass through a thread, because either pipe may block for ever."""

    def __init__(self, line: Line, limits: Limits) -> None:
        self.line, self.limits, self.received = line, limits, 0
        self.orders: queue.SimpleQueue[Json | None] = queue.SimpleQueue()
        self.replies: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self.used: dict[int, float] = {}
        threading.Thread(target=self._carry, daemon=True).start()

    def _carry(self) -> None:
        with contextlib.suppress(OSError), self.line.orders as out, self.line.replies as back:
            while (order := self.orders.get()) is not None:
                out.write(json.dumps(order).encode() + b"\n")
                out.flush()
                self.replies.put(back.readline(MOST_REPLY_BYTES))
        self.replies.put(b"")

    def ask(self, order: Json, seconds: float) -> Json:
        """Wait for a reply. Time spent waiting for a processor does not count."""
        self.orders.put(order)
        start = last = time.monotonic()
        charged = 0.0
        while True:
            with contextlib.suppress(queue.Empty):
                return self._understood(self.replies.get(timeout=POLL_SECONDS))
            worked, now = self._watch(), time.monotonic()
            charged, last = charged + min(worked or now - last, now - last), now
            if charged > seconds or now - start > PATIENCE * seconds:
                raise Stopped(f"did not finish in {seconds:g} s")

    def _understood(self, text: bytes) -> Json:
        self.received += len(text)
        try:
            reply = json.loads(text)
            limit = reply.get("limit")
        except (ValueError, AttributeError, RecursionError):
            raise Stopped("ended the Python process") from None
        if limit:
            raise self._too_big() if limit == "memory" else Stopped("printed without end")
        if self.received > MOST_OUTPUT_BYTES and isinstance(reply.get("outputs"), list):
            reply["outputs"] = [x for x in reply["outputs"] if len(json.dumps(x)) < 50_000][:50]
        return reply

    def _too_big(self) -> Stopped:
        return Stopped(f"needed more than {self.limits.megabytes} MB of memory")

    def _watch(self) -> float:
        """Hold the processes to their limits, and return the processor time used since last."""
        processes = self.line.processes()
        if len(processes) > self.limits.processes:
            raise Stopped(f"started more than {self.limits.processes} processes")
        before, self.used, sizes = self.used, {}, []
        for process in processes:
            with contextlib.suppress(psutil.Error):
                self.used[process.pid] = sum(process.cpu_times()[:2])
                sizes.append(process.memory_info().rss)
        most = self.limits.megabytes * 2**20
        if sum(sizes) > most and (len(sizes) == 1 or sum(map(_share, processes)) > most):
            raise self._too_big()
        return max(0.0, sum(used - before.get(pid, 0.0) for pid, used in self.used.items()))


def _share(process: psutil.Process) -> int:
    """Measure a process's memory slowly, counting only its share of what forks have in common."""
    with contextlib.suppress(psutil.Error):
        with contextlib.suppress(psutil.AccessDenied, AttributeError):
            return int(process.memory_full_info().pss)
        return int(process.memory_info().rss)
    return 0


_worker = threading.local()


def _process(job: Job) -> tuple[contextlib.AbstractContextManager[Line], str]:
    """Return a fresh process, and the reason if it has no sandbox. A thread keeps its nursery."""
    if not launching.FORKS:
        return launching.spawned(job.modules), "bubblewrap needs Linux"
    wrapper, why = sandbox.command(job.private)
    nursery = getattr(_worker, "nursery", None)
    if nursery is None or (nursery.modules, nursery.wrapper) != (job.modules, wrapper):
        nursery = _worker.nursery = launching.Nursery(job.modules, wrapper)
    return nursery.forked(), why


def perform(job: Job) -> Json:
    """Return a reply to each step. After one is stopped, the rest are run again without it."""
    if job.version != VERSION:
        raise StartError("the grader and its worker have different versions of me314")
    replies: dict[int, Json] = {}
    stops: dict[int, str] = {}
    while True:
        process, why = _process(job)
        with process as line:
            talk = Conversation(line, job.limits)
            try:
                finished = _attempt(job, talk, replies, stops)
            finally:
                talk.orders.put(None)
        if finished or len(stops) >= MOST_STOPS:
            break
    replies |= {number: {"stopped": text} for number, text in stops.items()}
    return {"replies": [replies.get(i) for i in range(len(job.steps))], "unprotected": why}


def _attempt(job: Job, talk: Conversation, replies: dict[int, Json], stops: dict[int, str]) -> bool:
    setup = {"files": job.files, "bytes": job.limits.megabytes * 2**20}
    try:
        talk.ask(setup, launching.START_SECONDS)
    except Stopped as stop:
        raise StartError(f"before any cell had run, Python {stop}") from None
    for number, step in enumerate(job.steps):
        if number in stops or ("inputs" in step and number in replies):
            continue
        try:
            reply = talk.ask(step, job.limits.seconds + step.get("extra_seconds", 0))
        except Stopped as stop:
            stops[number] = str(stop)
            return number == len(job.steps) - 1
        reply.pop("stopped", None)  # which is for us to say
        replies.setdefault(number, reply)
    return True
