"""Marks regions in every way that the module allows. Each pass of `step` does PRODUCTS FLOPs."""

import contextlib
import threading

import hwassay

PRODUCTS = 200_000


def multiply():
    value = 1.0
    for _ in range(PRODUCTS):
        value *= 1.000001
    return value


@hwassay.region("décorée")
def descend(depth):
    return descend(depth - 1) + 1 if depth else 0


def step():
    with hwassay.region("step"):
        multiply()


step()
other = threading.Thread(target=step)
other.start()
other.join()
multiply()
with contextlib.suppress(ZeroDivisionError), hwassay.region("fails"):
    print(1 // 0)
print(descend(2))
