import json
import os
import statistics
import subprocess
import time


def milliseconds(peerage, *commands, rounds=101, pause=0):
    """The median time of each whole process. They take turns, and `{}` is the round's number."""
    times = [[] for _ in commands]
    for number in range(rounds + 1):
        for command, taken in zip(commands, times, strict=True):
            words = [str(word).replace("{}", str(number)) for word in command]
            time.sleep(pause)
            began = time.perf_counter()
            quietly(peerage, *words)
            taken.append((time.perf_counter() - began) * 1000)
    return [statistics.median(taken[1:]) for taken in times]


def quietly(peerage, *command):
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "check": True}
    return subprocess.run(command, env=peerage.env, cwd=peerage.folder, **options).stdout


def component(*arguments):
    return json.loads(
        subprocess.check_output([os.environ["COMPONENT_BENCH"], *map(str, arguments)])
    )
