"""A forked child: loads the target, then answers batches of inputs.

A request is a byte that says whether to itemise the probes by call, and `[packed, has_tensors, inputs]`,
where packed inputs are each marshalled bytes. Its reply is `[answers, probes, reach, lingering]`. An
answer is a number, a boolean or None as it is; any other output as marshalled bytes; or else
`[kind, cause, message]`, to which a tracer adds the newest probes. There may be fewer answers than inputs.

The position of the running call is kept in shared memory, which tells the worker that the batch is
moving, and whom to blame if it stops.
"""

from __future__ import annotations

import gc
import marshal
import mmap
import os
import resource
import sys

from . import failures, loading, wire
from .history import History
from .steps import OutOfSteps, Pacer
from .values import NotAValue, snapshot, with_arrays

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

INLINE = frozenset({type(None), bool, int, float})
MAX_OUTPUT_BYTES = 64 << 20
NO_CALL = 2**63
TRAIL = 16
# It only reads the campaign's files, so none of them is to stand in for a module that it needs.
ANALYSIS = f"{__package__}.analysis:answer"


def serve(job: dict[str, Any], requests: int, replies: int, progress_fd: int) -> None:
    progress = memoryview(mmap.mmap(progress_fd, 16)).cast("Q")
    os.set_inheritable(requests, False)
    os.set_inheritable(replies, False)
    os.close(progress_fd)
    # A copy that the target forks off must not go on to answer in our place.
    os.register_at_fork(after_in_child=progress.release)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if job["memory"]:
        resource.setrlimit(resource.RLIMIT_DATA, (job["memory"], job["memory"]))

    try:
        caller, libraries = load(job, progress)
    except BaseException as error:
        wire.send(replies, {"error": failures.message(error, job["root"], job["folder"])})
        return
    gc.freeze()
    reply: Any = {"libraries": libraries, "probes": list(caller.hits)}
    if libraries:
        reply["installation"] = [sys.executable, sys.version, os.path.dirname(os.__file__), *libraries["path"]]
    caller.hits.clear()
    while True:
        # The worker pins us to its own core to wake us there. The target must not inherit that.
        cores = os.sched_getaffinity(0)
        wire.send(replies, reply)
        request = wire.read_frame(requests)
        try:
            os.sched_setaffinity(0, cores)
        except OSError:
            pass
        reply = caller.answer(request)
        progress[0] = NO_CALL


def load(job: dict[str, Any], progress: memoryview) -> tuple[Caller, Any]:
    # Our own imports come first, while no file of the campaign's can shadow the standard library.
    os.environ.update(job["variables"])
    modules, environ = set(sys.modules), dict(os.environ)
    pacer = Pacer(job["variables"]["MORPHGRID_PANEL"]) if job["paced"] else None
    if job["function"].startswith(__package__):
        loading.resolve(job["function"])
    codes: dict[str, Any] = {
        path: compile(source, path, "exec", dont_inherit=True) for path, source in job["sources"].items()
    }
    hits: dict[int, int] = {}
    if job["instrument"]:
        from . import probes

        codes, hits = probes.install(job["instrument"])
    if job["function"] != ANALYSIS:
        loading.enter(job["root"], job["folder"], job["zygote_root"])
    if codes:
        loading.substitute(codes)
    function = loading.resolve(job["function"])
    if job["setup"] is not None:
        function = function(job["setup"], loading.resolve)
    caller = (Tracer if job["trace"] else Caller)(job, function, progress, hits)
    if pacer:
        caller.call = pacer.paced(caller.call)
    return caller, loading.libraries(job["root"], modules, environ) if job["learn"] else None


def read_inputs(frame: bytes) -> Iterable[Any]:
    """An input that is unpacked just before its call is still in the processor's cache for it."""
    packed, has_tensors, items = marshal.loads(memoryview(frame)[1:])
    inputs: Iterable[Any] = map(marshal.loads, items) if packed else items
    return map(with_arrays, inputs) if has_tensors else inputs


def spreading(function: Callable[..., Any]) -> Callable[[Any], Any]:
    def call(x: Any) -> Any:
        if type(x) is dict:
            return function(**x)
        return function(*x) if type(x) is list else function(x)

    return call


class Caller:
    def __init__(
        self, job: dict[str, Any], function: Callable[..., Any], progress: memoryview, hits: dict[int, int]
    ) -> None:
        self.job = job
        self.function = function
        self.progress = progress
        self.hits = hits
        self.history = History(job["root"], self.show_progress)
        self.call: Callable[[Any], Any] = function
        if job["spread"]:
            self.call = spreading(function)
        elif job["batch"]:
            self.call = lambda x: self.call_together([x])[0]

    def show_progress(self) -> None:
        self.progress[1] += 1

    def answer(self, frame: bytes) -> list[Any]:
        if frame[0] and not self.job["batch"]:
            return self.itemised(frame)
        answers = self.all_at_once(frame) if self.job["batch"] else None
        if answers is None:
            answers = self.one_by_one(enumerate(read_inputs(frame)))
        probes = list(self.hits)
        self.hits.clear()
        self.history.pass_over(probes)
        return [answers, probes, None, None]

    def itemised(self, frame: bytes) -> list[Any]:
        answers, reach, room = [], [], MAX_OUTPUT_BYTES
        self.history.catch_up()
        for position, x in enumerate(read_inputs(frame)):
            [answer] = self.one_by_one([(position, x)])
            answers.append(answer)
            reach.append(sorted(self.hits))
            self.hits.clear()
            self.history.note(reach[-1])
            room -= len(answer) if type(answer) is bytes else 0
            if room < 0 or ran_out_of_memory(answer):
                break
        return [answers, list(set().union(*reach)), reach, list(self.history.lingering)]

    def one_by_one(self, inputs: Iterable[tuple[int, Any]]) -> list[Any]:
        answers: list[Any] = []
        # This loop is the cost of a call, so it does nothing for a number that only other outputs need.
        call, progress, room, type_of, usual = self.call, self.progress, MAX_OUTPUT_BYTES, type, float
        for progress[0], x in inputs:
            try:
                output = call(x)
                if type_of(output) is usual or type_of(output) in INLINE:
                    answers.append(output)
                    continue
                output = encode(output)
                answers.append(output)
            except BaseException as error:
                answers.append(self.describe(error))
                if isinstance(error, (MemoryError, OutOfSteps)):
                    break
                continue
            room -= len(output)
            if room < 0:
                break
        return answers

    def call_together(self, inputs: list[Any]) -> list[Any]:
        count = len(inputs)
        returned = self.function(inputs)
        is_sequence = hasattr(returned, "__iter__") and not isinstance(returned, (str, bytes, dict, set))
        outputs = list(returned) if is_sequence else []
        if len(outputs) != count:
            raise NotAValue("with `batch`, the function must return a list with one output for each input")
        return outputs

    def all_at_once(self, frame: bytes) -> list[Any] | None:
        """None if the batch fails, since only single calls can tell which input is to blame."""
        earlier_hits = dict(self.hits)
        try:
            return [encode(output) for output in self.call_together(list(read_inputs(frame)))]
        except BaseException:
            self.hits.clear()
            self.hits.update(earlier_hits)
            return None

    def describe(self, error: BaseException) -> list[str]:
        if isinstance(error, NotAValue):
            return ["unsendable", "", str(error)]
        if isinstance(error, OutOfSteps):
            return ["steps", "", ""]
        rejected = failures.rejection(error, self.job["rejects"])
        if rejected:
            return ["rejected", rejected, ""]
        cause = failures.cause(error, self.job["function"].rpartition(":")[2])
        message = failures.message(error, self.job["root"], self.job["folder"])
        return ["memory" if isinstance(error, MemoryError) else "raised", cause, message]


def ran_out_of_memory(answer: Any) -> bool:
    return type(answer) is list and bool(answer[0] == "memory")


def encode(output: Any) -> bytes:
    encoded = snapshot(output)
    if len(encoded) > MAX_OUTPUT_BYTES:
        raise NotAValue(f"it is larger than the limit of {MAX_OUTPUT_BYTES >> 20} MiB")
    return encoded


class Tracer(Caller):
    """Also reports the probes that each call reaches.

    A call that finds its answer in a cache depends on code that it does not run. So each input runs
    twice, and a probe whose count differs between the two is reported as reached by every call.
    """

    def __init__(
        self, job: dict[str, Any], function: Callable[..., Any], progress: memoryview, hits: dict[int, int]
    ) -> None:
        super().__init__(job, function, progress, hits)
        self.lingering: set[int] = set()
        self.forked = False
        os.register_at_fork(before=self.note_fork)

    def note_fork(self) -> None:
        self.forked = True

    def answer(self, frame: bytes) -> list[Any]:
        answers, reach = [], []
        for position, (x, x_again) in enumerate(zip(read_inputs(frame), read_inputs(frame))):
            answer, first = self.trace(position, x)
            _, second = self.trace(position, x_again)
            if first != second:
                self.lingering.update(probe for probe, _ in first.items() ^ second.items())
            answers.append([*answer, list(first)[: -TRAIL - 1 : -1]] if type(answer) is list else answer)
            reach.append(sorted(first))
            if ran_out_of_memory(answer):
                break
        if self.forked:
            # What a forked copy reaches is lost with it, so anything may have been.
            from . import probes

            self.lingering.update(range(probes.installed))
        return [answers, list(self.lingering), reach, list(self.lingering)]

    def trace(self, position: int, x: Any) -> tuple[Any, dict[int, int]]:
        self.show_progress()
        self.hits.clear()
        return self.one_by_one([(position, x)])[0], dict(self.hits)
