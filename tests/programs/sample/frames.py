"""frames.py SCENE...: each scene spends a moment on Python call paths that tests know."""

import os
import sys
import threading
import time
import zlib


def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        [number * number for number in range(20000)]  # the hot line


class Solver:
    def step(self):
        burn(0.15)  # the call in step


def plain():
    Solver().step()  # the call in plain


def key(_):
    burn(0.05)
    return 0


def callback():
    sorted(range(3), key=key)


def native():
    block = os.urandom(1 << 20)
    end = time.thread_time() + 0.15
    while time.thread_time() < end:
        zlib.compress(block)  # the call into C


def nap():
    time.sleep(0.15)  # the sleep


def größe_λ():
    burn(0.1)


def numbers():
    yield burn(0.1)


def generator():
    return list(numbers())


def thread():
    worker = threading.Thread(target=plain)
    worker.start()
    worker.join()


def fork():
    burn(0.02)
    if not os.fork():
        plain()
        os._exit(0)
    os.wait()


def descend(depth):
    return descend(depth - 1) if depth else burn(0.1)


def deep():
    for _ in range(3):
        descend(100)


def abyss():
    descend(900)


def long():
    """Its line table takes several records."""
    source = "def vast():\n" + "    x = len([1, 2]) + len([3])\n" * 2000 + "    burn(0.15)\n"
    exec(compile(source, "odd;\nname.py", "exec"), globals())
    globals()["vast"]()


def crowd():
    """Many functions on the stack at once, whose line tables together take many records."""
    for i in range(150):
        call = f"level{i - 1}()" if i else "burn(0.3)"
        source = f"def level{i}():\n" + "    x = len([1, 2])\n" * 40 + f"    {call}\n"
        exec(compile(source, "crowd.py", "exec"), globals())
    globals()["level149"]()


for scene in sys.argv[1:]:
    globals()[scene]()
