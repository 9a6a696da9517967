"""replay.py FOLDER: leaves that recording where the collector would, as if it were made now."""

import lzma
import os
import sys
import time
from pathlib import Path

TIME_FIELDS = {"kernel": (3, 4), "copy": (3, 4), "pause": (2, 3)}


def shifted(log: str) -> str:
    records = [line.split("\t") for line in log.split("\n")]
    shift = time.monotonic_ns() - next(int(each[1]) for each in records if each[0] == "start")
    for record in records:
        for field in TIME_FIELDS.get(record[0], ()):
            record[field] = str(int(record[field]) + shift)
    return "\n".join("\t".join(record) for record in records)


for source in Path(sys.argv[1]).glob("*.xz"):
    content = lzma.decompress(source.read_bytes())
    target = Path(os.environ["HWASSAY_CUDA_FOLDER"]) / source.stem
    target.write_bytes(shifted(content.decode()).encode() if target.suffix == ".log" else content)
